//! The diagnostics that any contributor can give.

plugwright_manifest::diagnostic_codes! {
    CONTRIBUTOR_FAILED = Error "contributor-failed" "An extension failed or panicked; the others go on.";
    SETTING_DEFAULTED = Warning "setting-defaulted" "A setting has a value of the wrong kind, so its default applies.";
    UNTRUSTED = Warning "untrusted" "A plugin's servers, hooks and services are not used until it is trusted.";
    VARIABLE_MISSING = Error "variable-missing" "A server, hook or service needs a variable or option that is not set.";
    SECRET_IN_ARGUMENTS = Error "secret-in-arguments" "A program is not started, because a secret would be in its arguments, which other users can read.";
    PROCESS_FAILED = Error "process-failed" "A plugin's program could not be started.";
    SERVER_REPLACED = Note "server-replaced" "An MCP server gives way to another of the same name.";
    TOOL_FAILED = Error "tool-failed" "One of the host's own tools returned an error.";
    TOOL_INPUT_INVALID = Error "tool-input-invalid" "A tool was called with arguments that it cannot use.";
    THREAD_SETTING_REFUSED = Error "thread-setting-refused" "A host gave a thread a setting that holds only for a whole home.";
}
