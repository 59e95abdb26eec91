//! The diagnostics that reading a package can give.

crate::diagnostic_codes! {
    FILE_UNREADABLE = Error "file-unreadable" "A file or folder cannot be read, is not a regular file, or is past a size limit.";
    LINK_OUTSIDE_ROOT = Error "link-outside-root" "A link leads out of the package, so it is not followed.";
    ENCODING_INVALID = Error "encoding-invalid" "A JSON or TOML file is neither UTF-8 nor UTF-16 with a byte order mark.";
    ENCODING_REPLACED = Warning "encoding-replaced" "A Markdown file has bytes that are not UTF-8; they are read as U+FFFD.";
    JSON_INVALID = Error "json-invalid" "A file is not valid JSON, or nests too deeply.";
    KEY_REPEATED = Warning "key-repeated" "An object has one key twice; the later value is used.";
    KEY_UNKNOWN = Note "key-unknown" "A key has no meaning here and is ignored.";
    KEY_MISSPELT = Warning "key-misspelt" "An unknown key is close to a known one, and is ignored.";
    FIELD_IGNORED = Warning "field-ignored" "An optional field has a value of the wrong kind, and counts as absent.";
    MANIFEST_MISSING = Error "manifest-missing" "A package has no manifest, and no catalog entry describes it.";
    MANIFEST_INVALID = Error "manifest-invalid" "A manifest breaks a rule of its dialect, so the plugin does not load.";
    PATH_DROPPED = Warning "path-dropped" "A declared path is not of the form `./inside/the/package`, and counts as absent.";
    PATH_MISSING = Warning "path-missing" "A declared path does not exist, or is the wrong kind of thing.";
    FILE_UNUSED = Note "file-unused" "A declaration file lies where nothing reads it.";
    FEATURE_UNSUPPORTED = Note "feature-unsupported" "A feature of another host takes effect in some places only, or in none. The message says where.";
    SCAN_TRUNCATED = Warning "scan-truncated" "A folder has too many entries to be searched to its end.";
    FRONT_MATTER_AMBIGUOUS = Warning "front-matter-ambiguous" "Front matter may be read in another way than its author meant.";
    SKILL_INVALID = Error "skill-invalid" "A skill or command is skipped because of its front matter.";
    SKILL_METADATA_IGNORED = Warning "skill-metadata-ignored" "A skill's `agents/openai.yaml` is broken; the skill loads without it.";
    NAME_TAKEN = Warning "name-taken" "Two skills, agents or servers of one plugin have one name; one of them is skipped.";
    COMMAND_SHADOWED = Note "command-shadowed" "A command gives way to a skill of the same name.";
    AGENT_INVALID = Error "agent-invalid" "An agent role is skipped because of its front matter.";
    SERVER_INVALID = Error "server-invalid" "An MCP server is skipped because of its settings.";
    SERVER_PLACEHOLDER = Note "server-placeholder" "An MCP server has an empty `url`, so there is nothing to connect to.";
    SERVER_SETTING_INVALID = Error "server-setting-invalid" "The user's table for an MCP server has an unknown key or a bad value, so that server does not start.";
    RULE_UNMATCHED = Warning "rule-unmatched" "A setting names a server or a tool that is not there, so it has no effect.";
    SERVER_UNSUPPORTED = Warning "server-unsupported" "An MCP server uses a transport or packaging that Plugwright does not run.";
    APP_INVALID = Error "app-invalid" "An app is skipped because it names no connector.";
    HOOK_INVALID = Error "hook-invalid" "A hook handler, group or file is skipped because of its settings.";
    HOOK_EVENT_UNKNOWN = Warning "hook-event-unknown" "No host fires this event, so its handlers are skipped.";
    SERVICE_MANY_CAPABILITIES = Warning "service-many-capabilities" "A service has more than one capability, so they cannot be versioned apart.";
    SERVICE_SCHEMA_EMPTY = Warning "service-schema-empty" "A capability's schema has no JSON Schema keyword, so it checks nothing.";
    SERVICE_IMAGE_REFUSED = Error "service-image-refused" "A service's image is on Docker Hub, and `services.allow_docker_hub` is off.";
    SERVICE_DEBUG = Warning "service-debug" "A service has `debug` on, so its raw input and output are logged.";
}
