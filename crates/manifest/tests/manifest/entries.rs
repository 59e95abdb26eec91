//! Catalog entries beside, or instead of, a manifest.

use plugwright_manifest::Dialect::{Claude, Codex};
use serde_json::json;

use crate::package::*;

#[test]
fn an_entry_stands_in_for_a_missing_manifest() {
    for dialect in [Claude, Codex] {
        let fields = json!({"version": "2.0.0", "mcpServers": server("s")});
        let package = Package::default().skill("skills/a").entry(dialect, false, fields);
        package.check("folder:a mcp=s", "");
        let found = package.found();
        assert_eq!((found.path(), found.manifest().version.as_deref()), (None, Some("2.0.0")));
    }
}

#[test]
fn a_claude_entry_adds_to_a_manifest_and_a_codex_entry_gives_only_its_category() {
    for (dialect, expected, version) in [(Claude, "p:a p:b", Some("2")), (Codex, "p:a", None)] {
        let fields = json!({"skills": "./more", "version": "2", "category": "Listed"});
        let package = plugin(CLAUDE, json!({"category": "Own"}))
            .skill("skills/a")
            .skill("more/b")
            .entry(dialect, false, fields);
        package.check(expected, "");
        let manifest = package.found().manifest().clone();
        assert_eq!(
            (manifest.version.as_deref(), manifest.interface.category.as_deref()),
            (version, Some("Listed"))
        );
    }
}

#[test]
fn an_entry_at_the_catalogs_root_picks_its_skills() {
    for (at_root, expected) in [(true, "folder:a"), (false, "folder:a folder:b")] {
        let package = Package::default().skill("skills/a").skill("skills/b");
        package.entry(Claude, at_root, json!({"skills": ["./skills/a"]})).check(expected, "");
    }
}

#[test]
fn a_whole_entry_conflicts_with_a_manifests_components() {
    let entry = json!({"strict": false, "mcpServers": server("s")});
    plugin(CLAUDE, json!({})).entry(Claude, false, entry.clone()).check("mcp=s", "");
    let both = plugin(CLAUDE, json!({"skills": "./more"})).entry(Claude, false, entry);
    assert_eq!(both.find().unwrap_err().code(), "manifest-invalid");
}

#[test]
fn hooks_that_an_entry_repeats_run_once() {
    let fields = json!({"hooks": hook("Stop")});
    plugin(CLAUDE, fields.clone()).entry(Claude, false, fields).check("hook=Stop", "");
}

#[test]
fn an_entrys_servers_keep_its_dialect() {
    let fields = json!({"mcpServers": server("s")});
    plugin(PORTABLE, json!({})).entry(Claude, false, fields).check("mcp=s", "");
}

#[test]
fn a_misspelt_key_of_an_entry_is_named() {
    Package::default().entry(Claude, false, json!({"skils": "./more"})).check("", "key-misspelt");
}
