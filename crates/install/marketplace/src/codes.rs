//! The diagnostics that reading a catalog or fetching a plugin can give.

plugwright_manifest::diagnostic_codes! {
    CATALOG_MISSING = Error "catalog-missing" "A marketplace has no catalog file.";
    CATALOG_INVALID = Error "catalog-invalid" "A catalog has no list of plugins, is past a limit, or is a link out of its repository.";
    CATALOG_SKIPPED = Warning "catalog-skipped" "One of a marketplace's several catalogs cannot be used; the entries of the others are still offered.";
    ENTRY_SKIPPED = Warning "entry-skipped" "A catalog entry has a bad name, source or policy, or repeats a name.";
    SUBMODULE_SKIPPED = Warning "submodule-skipped" "A git submodule has no address, is marked not to be fetched, or was not searched for plugins.";
    NODE_DEPENDENCIES_SKIPPED = Warning "node-dependencies-skipped" "A plugin's `package.json` has dependencies, and no lock file from which they can be installed.";
    NODE_SCRIPTS_SKIPPED = Warning "node-scripts-skipped" "A Node dependency of a plugin has an install script, which is never run.";
    NPM_DEPRECATED = Warning "npm-deprecated" "The installed version of an npm package is deprecated.";
    ENTRY_MISMATCH = Error "entry-mismatch" "A service's id or version is not that of its catalog entry.";
}
