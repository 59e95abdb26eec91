//! The diagnostics that preparing a step can give.

plugwright_manifest::diagnostic_codes! {
    CONTRIBUTOR_SLOW = Error "contributor-slow" "An extension did not answer in time, so the step goes on without it.";
    TOOL_NAME_TAKEN = Warning "tool-name-taken" "A tool is skipped because its name is reserved, or an earlier tool has it.";
    ALLOWED_TOOL_UNKNOWN = Warning "allowed-tool-unknown" "An entry of a thread's `allowed_tools` names no tool, and so allows nothing.";
    SECTION_TAKEN = Warning "section-taken" "Two extensions give a section of world state one id; the later is skipped.";
    STATE_UNUSABLE = Error "thread-state-unusable" "A thread's saved state cannot be read or written.";
    LISTING_INVALID = Error "tool-list-invalid" "A file is not the result of an MCP `tools/list`.";
    LISTING_ITEM_SKIPPED = Warning "tool-list-item-skipped" "Items of a tool list have no name, and are skipped.";
}
