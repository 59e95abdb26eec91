//! The diagnostics that reading a catalog can give.

plugwright_manifest::diagnostic_codes! {
    CATALOG_MISSING = Error "catalog-missing" "A marketplace has no catalog file.";
    CATALOG_INVALID = Error "catalog-invalid" "A catalog has no list of plugins, is past a limit, or is a link out of its repository.";
    ENTRY_SKIPPED = Warning "entry-skipped" "A catalog entry has a bad name, source or policy, or repeats a name.";
    ENTRY_MISMATCH = Error "entry-mismatch" "A service's id or version is not that of its catalog entry.";
}
