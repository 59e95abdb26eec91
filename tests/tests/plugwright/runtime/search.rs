//! `search`.

use plugwright_tests::sandbox;
use serde_json::json;

use super::support::each;

#[test]
fn plugins_are_found_by_name_purpose_or_keyword_and_installed_ones_are_marked() {
    let sandbox = sandbox!();
    sandbox.ok(&["search", "anything"]).says("no marketplaces");
    sandbox.write("market/p/skills/a/SKILL.md", plugwright_tests::skill("Does."));
    let entries = json!([
        { "name": "review-tools", "source": "./p", "description": "Review, review and review again." },
        { "name": "review", "source": "./p", "description": "Looks at changes." },
        { "name": "postgres", "source": "./p", "description": "Explains queries.", "keywords": ["database"] },
    ]);
    sandbox.catalog("market", "m", entries);
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "review"]);
    let found = |words: &[&str]| {
        sandbox.ok(&[&["search", "--json"], words].concat()).json()["plugins"].take()
    };

    assert_eq!(each(&found(&["Review"]), "id"), ["review@m", "review-tools@m"]);
    assert_eq!(each(&found(&["review"]), "status"), ["installed", "available"]);
    for words in [&["explaining", "a", "query"][..], &["databases"], &["postg"]] {
        assert_eq!(each(&found(words), "id"), ["postgres@m"], "{words:?}");
    }
    assert_eq!(each(&found(&["review", "--limit", "1"]), "id"), ["review@m"]);
    sandbox.ok(&["search", "zebra"]).says("No plugin matches");
}

#[test]
fn an_entry_without_a_description_is_found_by_its_manifest() {
    let sandbox = sandbox!();
    let manifest =
        json!({ "name": "tides", "version": "2.0.0", "description": "Predicts high water." });
    sandbox.publish("tides", "2.0.0", &[(".claude-plugin/plugin.json", &manifest.to_string())]);
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["search", "water"]).says("tides@m  2.0.0    available  Predicts high water.");
}

#[test]
fn a_plugin_is_found_by_what_one_of_its_skills_does() {
    let sandbox = sandbox!();
    let skill = plugwright_tests::skill("Edits spreadsheets.");
    sandbox.publish("office", "1.0.0", &[("skills/xlsx/SKILL.md", &skill)]);
    sandbox.publish("other", "1.0.0", &[]);
    sandbox.ok(&["marketplace", "add", "./market"]);
    let run = sandbox.ok(&["search", "spreadsheet"]).says("skill xlsx: Edits spreadsheets.");
    assert!(run.mentions("office@m") && !run.mentions("other@m"));
}
