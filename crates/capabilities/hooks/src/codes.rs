//! The diagnostics that running hooks can give.

plugwright_manifest::diagnostic_codes! {
    HOOKS_OFF = Note "hooks-off" "The settings turn all hooks off.";
    HOOKS_NOT_FORWARDED = Note "hooks-not-forwarded" "A client's own tools and events reach hooks only if it forwards them.";
    EVENT_INVALID = Error "hook-event-invalid" "An event has a misspelt name, or is not a JSON object.";
    HOOK_UNSUPPORTED = Warning "hook-unsupported" "A hook is skipped because its type, shell or condition cannot be honoured.";
    HOOK_PROGRAM_UNUSABLE = Error "hook-program-unusable" "A hook's program or script is missing or cannot be executed.";
    HOOK_FAILED = Warning "hook-failed" "A hook ended in an error, or gave an answer that cannot be read.";
    HOOK_TIMED_OUT = Warning "hook-timed-out" "A hook was ended because it took too long.";
    HOOK_OUTPUT_CUT = Note "hook-output-cut" "A hook's text is past the limit, so its end is dropped.";
    HOOK_OVERRULED = Warning "hook-overruled" "Hooks kept the agent from stopping too many times in a row.";
    HOOK_NOT_STARTED = Warning "hook-not-started" "A hook did not start because too many are running, or the host is ending.";
}
