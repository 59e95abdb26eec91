//! The diagnostics that delivery can give.

plugwright_manifest::diagnostic_codes! {
    DELIVERY_FAILED = Error "delivery-failed" "A connected agent could not be brought up to date.";
    AGENT_SETTINGS_UNUSABLE = Error "agent-settings-unusable" "An agent's settings file cannot be edited, and is left as it is.";
    DELIVERY_NAME_TAKEN = Error "delivery-name-taken" "A file or entry that Plugwright did not write has a name that it needs.";
    DELIVERY_EDITED = Warning "delivery-edited" "A delivered file or entry was edited, and is left as it is.";
    DELIVERY_STALE = Warning "delivery-stale" "A connected agent's files differ from what the installed plugins call for.";
    DELIVERY_DOUBLED = Note "delivery-doubled" "An agent also reads what was delivered to another agent.";
}
