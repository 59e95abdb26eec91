//! Adding, switching and removing plugins.

use plugwright_tests::{sandbox, skill};
use serde_json::{Value, json};

#[test]
fn a_bare_name_must_be_unambiguous_and_a_typo_gets_a_suggestion() {
    let sandbox = sandbox!();
    sandbox.publish("notes", "1.0.0", &[]);
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["marketplace", "add", "./market", "--name", "twin"]);
    sandbox.run(&["add", "notes"]).exits(1).says("`notes@m` or `notes@twin`");
    sandbox.run(&["add", "ntoes@twin"]).exits(1).says("did you mean `notes@twin`?");
    sandbox.run(&["add", "notes@twim"]).exits(1).says("did you mean `twin`?");
    sandbox.ok(&["add", "notes", "-m", "twin"]);
    sandbox.run(&["remove", "note"]).exits(1).says("did you mean `notes@twin`?");
    sandbox.ok(&["remove", "notes"]).says("Removed notes@twin");
}

#[test]
fn a_marketplace_name_stays_with_its_source() {
    let sandbox = sandbox!();
    sandbox.catalog("one", "m", json!([]));
    sandbox.catalog("other", "m", json!([]));
    sandbox.ok(&["marketplace", "add", "./one"]);
    sandbox.ok(&["marketplace", "add", "one/"]).says("up to date");
    sandbox.run(&["marketplace", "add", "./other"]).exits(1).says("--name");
    for name in ["M", "link", "openai-curated", "a/b"] {
        sandbox.run(&["marketplace", "add", "./other", "--name", name]).exits(1);
    }
}

#[test]
fn an_invalid_version_is_refused_only_in_the_codex_dialect() {
    let sandbox = sandbox!();
    sandbox.publish("claude", "1.0 beta", &[]);
    sandbox.publish(
        "codex",
        "1.0.0",
        &[(".codex-plugin/plugin.json", r#"{"name": "codex", "version": "../1"}"#)],
    );
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.run(&["add", "--all", "-m", "m"]).exits(1).says("`../1` is not a valid version");
    let plugin = sandbox.plugin("claude@m");
    assert_eq!(
        (&plugin["version"], &plugin["diagnostics"][0]["code"]),
        (&json!("1.0 beta"), &json!("version-unusable"))
    );
    assert!(plugin["revision"].as_str().unwrap().starts_with("local+"));
    assert_eq!(sandbox.names_in(sandbox.home().join("plugins/cache/m")), ["claude"]);
}

#[test]
fn an_entry_that_is_not_available_is_refused_by_name_and_left_out_of_all() {
    let sandbox = sandbox!();
    sandbox.write("market/p/skills/s/SKILL.md", skill("S."));
    sandbox.catalog(
        "market",
        "m",
        json!([{ "name": "p", "source": "./p", "policy": { "installation": "NOT_AVAILABLE" } }]),
    );
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.run(&["add", "p"]).exits(1).says("not available");
    sandbox.ok(&["add", "--all", "-m", "m"]).says("left out");
    assert_eq!(sandbox.plugin("p@m"), Value::Null);
}

#[test]
fn switches_survive_adding_again() {
    let sandbox = sandbox!();
    sandbox.install(
        "p",
        &[("skills/s/SKILL.md", &skill("S.")), (".mcp.json", r#"{"db": {"command": "db"}}"#)],
    );
    sandbox.ok(&["disable", "p", "--skill", "s", "--server", "db"]);
    sandbox.ok(&["disable", "p"]);
    assert_eq!(sandbox.plugin("p@m")["skills"], json!([]));
    sandbox.ok(&["add", "p"]);
    let plugin = sandbox.plugin("p@m");
    assert_eq!(
        [
            &plugin["active"],
            &plugin["skills"][0]["enabled"],
            &plugin["mcpServers"]["db"]["enabled"]
        ],
        [true, false, false]
    );
    sandbox.ok(&["explain", "p:s"]).says("enable --skill p:s");
    sandbox.ok(&["enable", "--skill", "p:s", "--server", "db"]);
    assert_eq!(sandbox.plugin("p@m")["skills"][0]["enabled"], true);
    assert_eq!(
        sandbox.ok(&["outcome", "--json"]).json()["effective"]["mcpServers"]["db"]["plugin"],
        "p@m"
    );
}

#[test]
fn data_survives_removal_unless_it_is_purged() {
    let sandbox = sandbox!();
    sandbox.install("p", &[]);
    let data = sandbox.home().join("plugins/data/m/p/notes.txt");
    sandbox.write(&data, "mine");
    sandbox.ok(&["remove", "p"]).says("--purge");
    assert!(data.exists());
    sandbox.ok(&["remove", "--purge", "p@m"]);
    assert!(!data.exists());
}

#[test]
fn a_linked_folder_is_read_live_and_never_deleted() {
    let sandbox = sandbox!();
    sandbox.write("My Draft/skills/s/SKILL.md", skill("One."));
    sandbox.ok(&["add", "--link", "My Draft"]).says("Linked My-Draft@link");
    sandbox.write("My Draft/skills/s/SKILL.md", skill("Two."));
    assert_eq!(sandbox.plugin("My-Draft@link")["skills"][0]["description"], "Two.");
    sandbox.write("other/My Draft/skills/s/SKILL.md", skill("Other."));
    sandbox.run(&["add", "--link", "other/My Draft"]).exits(1).says("in use");
    sandbox.run(&["add", "--link", "other"]).exits(1).says("no plugin manifest");
    sandbox.ok(&["remove", "--purge", "My-Draft"]);
    assert!(sandbox.path("My Draft/skills/s/SKILL.md").exists());
}

#[test]
fn a_home_that_codex_made_loads_as_it_is() {
    let sandbox = sandbox!();
    for version in ["1.9.0", "1.10.0"] {
        let root = sandbox.home().join("plugins/cache/dock/tide").join(version);
        sandbox.write(root.join(".codex-plugin/plugin.json"), r#"{"name": "tide"}"#);
    }
    sandbox.catalog(
        "my plugíns/.tmp/marketplaces/dock",
        "dock",
        json!([{ "name": "tide", "source": "./tide" }]),
    );
    sandbox.configure(&format!(
        "model = 'x'\n[marketplaces.dock]\nsource_type = 'git'\nsource = '{}'\nlast_updated = 2026-01-01T00:00:00Z\n[plugins.\"tide@dock\"]",
        sandbox.url("gone")
    ));
    let plugin = sandbox.plugin("tide@dock");
    assert_eq!(
        [&plugin["active"], &plugin["version"], &plugin["diagnostics"]],
        [&json!(true), &json!("1.10.0"), &json!([])]
    );
    sandbox.ok(&["list", "--available"]).says("installed");
}

#[test]
fn adding_again_repairs_a_damaged_receipt_and_a_deleted_folder() {
    let sandbox = sandbox!();
    sandbox.install("p", &[]);
    let folder = sandbox.home().join("plugins/cache/m/p");
    sandbox.write(folder.join(".receipt.json"), "{");
    sandbox.ok(&["outcome"]).says("damaged");
    sandbox.ok(&["add", "p"]);
    std::fs::remove_dir_all(sandbox.plugin("p@m")["root"].as_str().unwrap()).unwrap();
    assert_eq!(sandbox.plugin("p@m")["active"], false);
    sandbox.ok(&["add", "p"]).says("Repaired");
    assert_eq!(sandbox.plugin("p@m")["active"], true);
}

#[test]
fn a_hand_placed_local_folder_wins_and_is_named() {
    let sandbox = sandbox!();
    sandbox.install("p", &[]);
    sandbox.write(
        sandbox.home().join("plugins/cache/m/p/local/.codex-plugin/plugin.json"),
        r#"{"name": "p"}"#,
    );
    sandbox.ok(&["add", "p"]).says("hides the installed revision 1.0.0");
    sandbox.ok(&["explain", "p"]).says("hides the installed revision 1.0.0");
    assert_eq!(sandbox.plugin("p@m")["revision"], "local");
}
