//! The diagnostics that offering a home can give.

plugwright_manifest::diagnostic_codes! {
    HOME_UNREADABLE = Error "home-unreadable" "The home's config cannot be read, so the plugins that were loaded last stay in use.";
    PLUGIN_INACTIVE = Warning "plugin-inactive" "An enabled plugin did not load, so nothing of it is in the turn.";
    ENV_FILE_IGNORED = Warning "env-file-ignored" "The file `env`, or a line of it, is not used.";
    ENV_VALUE_AMBIGUOUS = Warning "env-value-ambiguous" "A value in the file `env` can be read in two ways. The message says which is used.";
    SKILL_SHADOWED = Note "skill-shadowed" "A standalone skill gives way to one of the same name in a nearer folder.";
}
