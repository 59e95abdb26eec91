//! `manifests`: keeping files in step, and keeping what was written by hand.

use plugwright_tests::{Sandbox, sandbox};
use serde_json::json;

use super::support::*;

const WRITE: &[&str] = &["manifests", "p", "--write"];
const CHECK: &[&str] = &["manifests", "p", "--check"];
const RECORD: &str = "p/.plugwright-manifests.json";

fn derived() -> Sandbox {
    let sandbox = plugin(
        json!({ CLAUDE: manifest(json!({ "description": "Old.", "displayName": "P", "license": "MIT" })) }),
    );
    sandbox.ok(WRITE);
    sandbox
}

#[test]
fn a_new_plugin_becomes_whole_in_every_host() {
    let sandbox = sandbox!();
    sandbox.ok(&["new", "p", "--with", "mcp,hooks"]);
    let own = sandbox.read(CLAUDE);
    sandbox.run(CHECK).exits(1).says("the manifest for Codex is missing");
    assert!(!sandbox.path(CODEX).exists() && !sandbox.path(RECORD).exists());

    sandbox.ok(WRITE).says("plugin.json: created");
    assert_eq!(sandbox.ok(CHECK).says("up to date").stderr, "");
    assert_eq!(sandbox.ok(&["validate", "p", "--host", "codex,claude,cursor"]).stderr, "");
    assert_eq!(sandbox.read(CLAUDE), own);
    sandbox.run(&["manifests", "p"]).exits(2);
    sandbox.run(&["manifests", "p", "--write", "--check"]).exits(2);
}

#[test]
fn the_author_of_a_linked_plugin_is_told_that_it_needs_trust_again() {
    let sandbox = sandbox!();
    sandbox.ok(&["new", "p", "--with", "mcp,hooks"]);
    sandbox.ok(&["add", "--link", "p", "--trust"]);
    sandbox.ok(WRITE).says("`p@link` has changed").says("`plugwright trust p@link`");
    sandbox.ok(&["trust", "p"]);
    assert_eq!(sandbox.ok(WRITE).stderr, "");
}

#[test]
fn a_change_in_the_source_is_named_and_then_passed_on() {
    let sandbox = derived();
    sandbox.write(
        CLAUDE,
        json!({ "name": "p", "version": "1.1.0", "description": "Old.", "displayName": "Q" })
            .to_string(),
    );
    sandbox.run(CHECK).exits(1).says("behind `.claude-plugin/plugin.json` in `version`");
    let report = sandbox.run(&[CHECK, &["--json"]].concat()).exits(1).json();
    assert_eq!(
        report["manifests"][0],
        json!({
            "host": "codex", "path": ".codex-plugin/plugin.json", "source": ".claude-plugin/plugin.json",
            "state": "stale", "changed": ["version", "interface.displayName", "license"], "kept": [],
        })
    );
    sandbox.ok(WRITE);
    assert_eq!(
        read(&sandbox, CODEX),
        json!({ "name": "p", "version": "1.1.0", "description": "Old.", "interface": { "displayName": "Q" } })
    );
    sandbox.ok(CHECK);
}

#[test]
fn what_is_written_by_hand_stays() {
    let sandbox = derived();
    edit(&sandbox, CODEX, |codex| codex["interface"]["brandColor"] = json!("#112233"));
    sandbox.ok(CHECK);
    edit(&sandbox, CODEX, |codex| {
        (codex["description"], codex["license"]) = (json!("Mine."), json!("0BSD"))
    });
    sandbox.run(CHECK).exits(1).says("`description` was written by hand");
    sandbox.ok(WRITE).says("it is kept");
    sandbox.ok(CHECK).says("has its own description");

    sandbox
        .write(CLAUDE, manifest(json!({ "version": "2.0.0", "description": "New." })).to_string());
    sandbox.ok(WRITE);
    let mine = json!({ "version": "2.0.0", "description": "Mine.", "license": "0BSD", "interface": { "brandColor": "#112233" } });
    assert_eq!(read(&sandbox, CODEX), manifest(mine));
    assert_eq!(read(&sandbox, CURSOR)["description"], "New.");

    sandbox.ok(&[WRITE, &["--force"]].concat());
    let codex = read(&sandbox, CODEX);
    assert_eq!((&codex["description"], &codex["license"]), (&json!("New."), &json!("0BSD")));
}

#[test]
fn another_version_is_neither_replaced_nor_accepted() {
    let sandbox = derived();
    edit(&sandbox, CURSOR, |cursor| cursor["version"] = json!("3.0.0"));
    sandbox.run(WRITE).exits(1).says("every host needs the same version");
    sandbox.run(CHECK).exits(1);
    assert_eq!(read(&sandbox, CURSOR)["version"], "3.0.0");
    edit(&sandbox, CLAUDE, |claude| claude["version"] = json!("3.0.0"));
    sandbox.ok(WRITE);
}

#[test]
fn the_source_and_the_hosts_are_asked_for_once() {
    let saved = "\u{feff}{\r\n\t\"name\": \"p\",\r\n\t\"apps\": \"./a.json\"\r\n}\r\n";
    let sandbox = plugin(json!({ CLAUDE: manifest(json!({})), CODEX: saved }));
    sandbox.run(WRITE).exits(1).says("`--from codex` or `--from claude`");
    sandbox
        .run(&[WRITE, &["--from", "cursor"]].concat())
        .exits(1)
        .says("there is no `.cursor-plugin/plugin.json`");
    sandbox.ok(&[WRITE, &["--from", "claude", "--host", "codex"]].concat());
    assert_eq!(
        sandbox.read(CODEX),
        "{\r\n\t\"name\": \"p\",\r\n\t\"apps\": \"./a.json\",\r\n\t\"version\": \"1.0.0\"\r\n}\r\n"
    );
    sandbox.ok(WRITE);
    assert!(!sandbox.path(CURSOR).exists());
}

#[test]
fn a_file_that_cannot_be_rewritten_without_loss_is_left_alone() {
    for text in ["{\"name\": \"p\",}", "[]", "{\"a\": 1, \"a\": 2}"] {
        let sandbox = plugin(json!({ CLAUDE: manifest(json!({})), CODEX: text }));
        sandbox
            .run(&[WRITE, &["--from", "claude", "--force"]].concat())
            .exits(1)
            .says(".codex-plugin");
        assert_eq!(
            (sandbox.read(CODEX), read(&sandbox, CURSOR)),
            (text.to_owned(), manifest(json!({})))
        );
    }
    for (text, cause) in [("{\"format\": 99}", "newer format"), ("{}", "damaged")] {
        let sandbox = derived();
        sandbox.write(RECORD, text);
        sandbox.run(WRITE).exits(1).says(cause);
        assert_eq!(sandbox.read(RECORD), text);
    }
}

#[test]
#[cfg(unix)]
fn the_source_is_not_written_through_a_link() {
    let sandbox = plugin(json!({ CLAUDE: manifest(json!({ "displayName": "P" })) }));
    std::os::unix::fs::symlink(".claude-plugin", sandbox.path("p/.codex-plugin")).unwrap();
    let own = sandbox.read(CLAUDE);
    sandbox.run(&[WRITE, &["--from", "claude"]].concat()).exits(1).says("through a link");
    assert_eq!(sandbox.read(CLAUDE), own);
}

#[test]
fn in_a_marketplace_a_bad_plugin_costs_only_itself() {
    let sandbox = sandbox!();
    sandbox.publish("bad", "1.0.0", &[(".mcp.json", "{")]);
    sandbox.publish("good", "1.0.0", &[]);
    let report = sandbox.run(&["manifests", "market", "--write", "--json"]).exits(1).json();
    assert_eq!(
        said(&report).iter().map(|(_, file)| *file).collect::<Vec<_>>(),
        ["plugins/bad/.mcp.json"]
    );
    assert_eq!(report["manifests"][1]["path"], "plugins/good/.cursor-plugin/plugin.json");
    assert_eq!(sandbox.names_in("market/plugins/bad"), [".claude-plugin", ".mcp.json"]);
    sandbox.ok(&["manifests", "market/plugins/good", "--check"]);

    std::fs::remove_file(sandbox.path("market/plugins/bad/.mcp.json")).unwrap();
    let folder = |host: &str| sandbox.path(format!("market/plugins/bad/.{host}-plugin"));
    std::fs::rename(folder("claude"), folder("codex")).unwrap();
    sandbox.ok(&["manifests", "market", "--write", "--from", "claude"]);
    assert!(folder("claude").exists());
}
