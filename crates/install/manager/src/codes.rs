//! The diagnostics that managing plugins can give.

plugwright_manifest::diagnostic_codes! {
    TOML_INVALID = Error "toml-invalid" "A settings file is not valid TOML.";
    SETTING_INVALID = Error "setting-invalid" "A plugin or marketplace has a bad value in the config, so it is not used.";
    ROOT_SETTINGS = Note "root-settings" "A table under `[plugins]` has no marketplace in its key, so it applies only to a selected root.";
    SETTING_IGNORED = Warning "setting-ignored" "A feature switch or skill rule has a bad value, and counts as absent.";
    ID_INVALID = Error "id-invalid" "A text is not a plugin id or a marketplace name.";
    NAME_UNKNOWN = Error "name-unknown" "Nothing has this name.";
    NAME_AMBIGUOUS = Error "name-ambiguous" "A short name fits more than one thing.";
    NAME_IN_USE = Error "name-in-use" "A marketplace or linked plugin of this name comes from somewhere else.";
    NOT_ADMITTED = Error "not-admitted" "Policy does not allow a marketplace or folder.";
    MANIFEST_PASSED_OVER = Warning "manifest-passed-over" "An agent's own manifest cannot be read, so the agent gets what another one declares.";
    NOT_INSTALLED = Error "not-installed" "A configured plugin has no active revision.";
    NOT_INSTALLABLE = Error "not-installable" "A catalog lists a plugin that cannot or may not be installed.";
    FETCH_FAILED = Error "fetch-failed" "A source is invalid or cannot be fetched.";
    STORE_FAILED = Error "store-failed" "The home cannot be read or changed, or a package is past a limit.";
    CONSENT_NEEDED = Error "consent-needed" "A trusted plugin has changed, and stays as it is until the new revision is trusted.";
    VERSION_INVALID = Error "version-invalid" "A Codex manifest has a version that cannot name a folder.";
    VERSION_UNUSABLE = Warning "version-unusable" "A version cannot name a folder, so the revision is named by its hash.";
    SPARSE_PACKAGE = Warning "sparse-package" "A plugin's folder is larger than the marketplace's sparse paths, so only those are installed.";
    NODE_DEPENDENCIES_FAILED = Warning "node-dependencies-failed" "A plugin is installed, and its Node dependencies could not be.";
    REVISION_HIDDEN = Warning "revision-hidden" "A folder `local`, placed by hand, is loaded instead of the installed revision.";
    STAGE_NOT_ADMITTED = Error "stage-not-admitted" "A service is at a stage that `services.stage` does not admit.";
    DEPENDENCY_UNRESOLVED = Error "dependency-unresolved" "No set of versions meets a plugin's dependencies.";
    DEPENDENCY_UNMET = Error "dependency-unmet" "A service lacks a plugin that it needs, so it is not loaded.";
    DEPENDENCY_MISSING = Warning "dependency-missing" "A plugin lacks another that it needs.";
    NO_ROLLBACK = Error "no-rollback" "A plugin has no previous revision to go back to.";
    OVERTAKEN = Error "overtaken" "Another process changed a plugin between a plan and its commit.";
    PROJECT_MISSING = Error "project-missing" "No folder at or above the working one has a `plugwright.toml`.";
    PROJECT_INVALID = Error "project-invalid" "A `plugwright.toml` has a bad value, or a key that a project may not set.";
    PROJECT_UNSYNCED = Warning "project-unsynced" "A project has not been synced, so its plugins and their guards are off.";
    PROJECT_OVERRULED = Warning "project-overruled" "A project turns off a guard that the user trusts, which stays on until the user agrees.";
    PROJECT_OUTDATED = Warning "project-outdated" "A project's files ask for something else than was last synced.";
    PINS_KEPT = Warning "pins-kept" "A project's pins cannot be read, or its folder cannot be reached, so `gc` keeps what it may need.";
    LOCK_INVALID = Error "lock-invalid" "A `plugwright.lock` cannot be understood.";
    LOCK_OUTDATED = Error "lock-outdated" "A `plugwright.lock` would have to change, and may not.";
    LOCK_UNMET = Error "lock-unmet" "A source no longer gives what is locked.";
    IMPORT_FAILED = Error "import-failed" "Another host's home, or a marketplace in it, cannot be read.";
    IMPORT_LEFT_OUT = Note "import-left-out" "A plugin, server, skill or hook of another host is not taken over.";
    IMPORT_COPIED = Warning "import-copied" "A plugin was copied from another host's home, since its marketplace cannot supply it.";
    GUARD_BROKEN = Error "guard-broken" "A trusted plugin's guards cannot run, so the calls that they cover are denied.";
    LEASE_FAILED = Warning "lease-failed" "The files of the plugins in use cannot be leased, so an update may delete them.";
    TRUST_LOST = Warning "trust-lost" "A damaged record of trust was replaced, and other plugins must be trusted again.";
    TRUST_OUTDATED = Warning "trust-outdated" "A plugin is no longer what the user trusted, so its parts do not run.";
    TRUST_PARTIAL = Warning "trust-partial" "A trusted plugin has parts that no review has shown, and those do not run.";
    TRUST_UNREADABLE = Warning "trust-unreadable" "The record of trust cannot be read, so nothing is trusted.";
}
