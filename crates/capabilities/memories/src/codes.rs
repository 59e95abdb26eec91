//! The diagnostics that memories can give.

plugwright_manifest::diagnostic_codes! {
    MEMORY_UNAVAILABLE = Error "memory-unavailable" "A memory cannot be read or saved.";
    MEMORY_OUTSIDE_FOLDER = Error "memory-outside-folder" "A path is hidden, is a link, or leads out of the memories folder.";
    MEMORY_SUMMARY_CUT = Warning "memory-summary-cut" "The summary of memories is over its limit, so the model sees its beginning.";
}
