//! The diagnostics of the tools for authors.

plugwright_manifest::diagnostic_codes! {
    NOT_CREATED = Error "not-created" "A new plugin has an unusable name, or its folder is not empty.";
    FILE_UNWRITABLE = Error "file-unwritable" "A file of a new, derived or packed plugin cannot be written.";
    PACK_REFUSED = Error "pack-refused" "A service is not packed, because of its content, its dependencies or a version that is already published.";
    MANIFEST_DRIFT = Warning "manifest-drift" "Two manifests of one plugin, or a manifest and its catalog entry, disagree.";
    CATALOG_DRIFT = Warning "catalog-drift" "Two catalogs of one marketplace disagree.";
    WORDING_DRIFT = Note "wording-drift" "Two manifests describe one plugin in different words.";
    PLUGIN_UNLISTED = Note "plugin-unlisted" "A plugin lies beside those of a marketplace, but no catalog lists it.";
    PLUGIN_EMPTY = Note "plugin-empty" "A plugin has no skill, command, agent, server, hook, app or service.";
    PACKAGE_TOO_LARGE = Warning "package-too-large" "A plugin's folder is past the limits of a package, so it cannot be installed as it is.";
    SCRIPT_NOT_EXECUTABLE = Warning "script-not-executable" "A server or hook starts a file of the plugin that is not executable.";
    DEPENDENCY_UNLISTED = Warning "dependency-unlisted" "A plugin needs one that its own marketplace does not offer.";
    RELEASE_MISMATCH = Error "release-mismatch" "A service's version is not in the catalog, or its content does not have the entry's checksum.";
    LIMIT_UNENFORCED = Note "limit-unenforced" "A service was started without a limit that this machine cannot enforce.";
    HIDDEN_TEXT = Error "hidden-text" "A file has invisible text that spells something, or that reorders what a person reads.";
    INVISIBLE_CHARACTERS = Warning "invisible-characters" "A file has a few invisible characters that no emoji or script needs.";
    UNPINNED_CODE = Warning "unpinned-code" "A command fetches code without naming its exact version, and runs it.";
    NOT_AUDITED = Warning "not-audited" "A plugin or one of its files cannot be read, or is too large, so it is not audited.";
    HOST_REFUSES = Error "host-refuses" "Another host would not install the plugin, or not read the catalog.";
    HOST_INVALID = Error "host-invalid" "Another host would install the plugin, but its own validator fails it.";
    HOST_LOSES = Warning "host-loses" "Another host would install the plugin, but skip or ignore a part of it.";
    HOST_DIFFERS = Note "host-differs" "Another host would load a part of the plugin in another way.";
    SOURCE_UNCLEAR = Error "manifest-source-unclear" "It is not known which manifest the others are to be derived from, or what was derived before.";
    MANIFEST_STALE = Error "manifest-stale" "A derived manifest is missing, or differs from what would be derived now.";
    VALUE_KEPT = Note "manifest-value-kept" "A value written by hand into a derived manifest is kept, though another would be derived.";
    NOT_DERIVED = Note "manifest-part-not-derived" "A key, server or hook of the author's manifest has no counterpart in another host's.";
}
