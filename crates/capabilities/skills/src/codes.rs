//! The diagnostics of this crate.

plugwright_manifest::diagnostic_codes! {
    CATALOG_UNAVAILABLE = Warning "skill-catalog-unavailable" "A catalog of skills failed or did not answer; the others go on.";
    CATALOG_INCOMPLETE = Warning "skill-catalog-incomplete" "Some of an MCP server's skills could not be listed.";
    RESOURCE_INVALID = Warning "skill-resource-invalid" "An MCP resource claims to be a skill, but its address or name is unusable.";
    DESCRIPTIONS_SHORTENED = Note "skill-descriptions-shortened" "Descriptions are shortened so that the catalog fits its budget.";
    LEFT_OUT = Warning "skills-left-out" "Skills are left out of the catalog; they can still be found and mentioned.";
    PIN_IGNORED = Warning "skill-pin-ignored" "A pinned skill is unknown, unlisted or too long for the budget.";
    HIDDEN = Note "skill-hidden" "A host skill gives way to a selected root's or a server's skill of the same name.";
    RULE_IGNORED = Warning "skill-rule-ignored" "An entry of `skills.config` lacks `enabled`, or has not exactly one of `name` and `path`.";
    AMBIGUOUS = Warning "skill-ambiguous" "A name fits several skills, so it selects none.";
    UNKNOWN = Warning "skill-unknown" "No enabled skill has this name or locator.";
    NOT_INVOCABLE = Warning "skill-not-invocable" "A skill's author lets only the model choose it.";
    UNREADABLE = Warning "skill-unreadable" "A skill's text or one of its files could not be read.";
    BODY_CUT = Warning "skill-body-cut" "A skill is too long, so only its start enters the context.";
    BUNDLE_FAILED = Warning "skill-bundle-failed" "A file of the skills that the host ships cannot be written to the home.";
    ACTIONS_UNTRUSTED = Warning "skill-actions-untrusted" "A skill's shell commands and `allowed-tools` have no effect, since trust does not cover them.";
    COMMAND_FAILED = Warning "skill-command-failed" "A shell command in a skill was refused or failed. The model is told why, and gets the rest of the skill.";
    GRANT_IGNORED = Note "skill-grant-ignored" "A rule of a skill's `allowed-tools` has a pattern that is not supported, so its calls still need approval.";
    NOT_FORKED = Note "skill-not-forked" "A skill with `context: fork` enters the conversation, since the thread cannot have subagents.";
    OPTION_WITHHELD = Warning "skill-option-withheld" "An option in a skill's text is unset or may be secret, so it stays as written.";
}
