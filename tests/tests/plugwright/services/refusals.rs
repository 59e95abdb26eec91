//! Each refusal at install, and that it leaves nothing behind.

use std::fs;

use plugwright_tests::{Sandbox, sandbox};
use serde_json::{Value, json};

use super::support::{contract, pack};

/// Publishes `test.a`, `test.b` and `test.c` in that order, lets `spoil` at the entries, and adds `test.a`.
#[track_caller]
fn is_refused(spoil: impl FnOnce(&Sandbox, &mut Value), words: &[&str]) {
    let sandbox = sandbox!();
    for id in ["test.a", "test.b", "test.c"] {
        pack(
            &sandbox,
            &contract(json!({ "type": "process", "command": "true" }), json!({ "id": id })),
        );
    }
    let mut entries = serde_json::from_str(&sandbox.read("team/marketplace.json")).unwrap();
    spoil(&sandbox, &mut entries);
    sandbox.write("team/marketplace.json", entries.to_string());
    sandbox.ok(&["marketplace", "add", "./team"]);
    let config = sandbox.read(sandbox.home().join("config.toml"));

    let run = sandbox.run(&["add", "test.a@team", "--trust"]).exits(1);
    for word in words {
        assert!(run.mentions(word), "no `{word}` in {run:?}");
    }
    assert_eq!(sandbox.read(sandbox.home().join("config.toml")), config);
    for folder in ["plugins/cache/team", "plugins/data/team", "state/staging"] {
        assert_eq!(sandbox.names_in(sandbox.home().join(folder)), [""; 0], "{folder}");
    }
}

fn archive(sandbox: &Sandbox, entry: &Value) -> std::path::PathBuf {
    sandbox.path("team").join(entry["plugin_url"].as_str().unwrap())
}

#[test]
fn a_wrong_checksum() {
    let wrong = "0".repeat(64);
    is_refused(
        |_, entries| entries[0]["checksum"] = format!("sha256:{wrong}").into(),
        &["checksum", &wrong],
    );
}

#[test]
fn another_version_than_the_entrys() {
    is_refused(|_, entries| entries[0]["version"] = "2.2.0".into(), &["2.2.0", "2.1.3"]);
}

#[test]
fn another_id_than_the_entrys() {
    let swap = |_: &Sandbox, entries: &mut Value| {
        for key in ["plugin_url", "checksum"] {
            entries[0][key] = entries[1][key].clone();
        }
    };
    is_refused(swap, &["test.a", "test.b"]);
}

#[test]
fn a_missing_archive() {
    is_refused(
        |sandbox, entries| fs::remove_file(archive(sandbox, &entries[0])).unwrap(),
        &[".zip"],
    );
}

#[test]
fn a_stage_that_is_not_admitted() {
    is_refused(|_, entries| entries[0]["stage"] = "beta".into(), &["beta", "services.stage"]);
}

#[test]
fn a_missing_dependency() {
    let chain = |_: &Sandbox, entries: &mut Value| {
        entries[0]["dependencies"] = json!(["test.b@^2.0.0"]);
        entries[1]["dependencies"] = json!(["test.absent@1.0.0"]);
    };
    is_refused(chain, &["test.a", "test.b", "test.absent"]);
}

#[test]
fn dependencies_that_conflict() {
    let conflict = |_: &Sandbox, entries: &mut Value| {
        entries[0]["dependencies"] = json!(["test.b@^2.0.0", "test.c@^2.0.0"]);
        entries[1]["dependencies"] = json!(["test.c@^3.0.0"]);
    };
    is_refused(conflict, &["test.b", "test.c", "^3.0.0"]);
}

#[test]
fn a_cycle_of_dependencies() {
    let cycle = |_: &Sandbox, entries: &mut Value| {
        entries[0]["dependencies"] = json!(["test.b@^2.0.0"]);
        entries[1]["dependencies"] = json!(["test.a@^2.0.0"]);
    };
    is_refused(cycle, &["test.a", "test.b"]);
}

#[test]
fn a_damaged_archive_on_either_side_of_a_dependency() {
    for damaged in [0, 1] {
        let damage = |sandbox: &Sandbox, entries: &mut Value| {
            entries[0]["dependencies"] = json!(["test.b@^2.0.0"]);
            fs::write(archive(sandbox, &entries[damaged]), "cut short").unwrap();
        };
        is_refused(damage, &["checksum"]);
    }
}
