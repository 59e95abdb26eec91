//! `validate`, by Plugwright's own rules.

use plugwright_tests::{hook, sandbox, skill};
use serde_json::json;

use super::support::*;

#[test]
fn a_broken_manifest_is_found_behind_a_good_one() {
    let sandbox = plugin(json!({ CODEX: manifest(json!({})), CURSOR: "{\n  \"name\": \"p\",\n}" }));
    sandbox.run(&["validate", "p"]).exits(1).says("plugin.json:").says("Failed: 1 error");
    let report = sandbox.run(&["validate", CODEX, "--json"]).exits(1).json();
    assert_eq!((&report["ok"], &report["errors"]), (&json!(false), &json!(1)));
    assert_eq!(said(&report["plugins"][0]), [("json-invalid", ".cursor-plugin/plugin.json")]);
}

#[test]
fn drift_between_manifests_fails_only_when_warnings_are_denied() {
    let other = manifest(json!({ "version": "1.1.0", "mcpServers": { "s": { "command": "x" } } }));
    let sandbox = plugin(json!({ CODEX: manifest(json!({})), CLAUDE: other }));
    sandbox
        .ok(&["validate", "p"])
        .says("the version is `1.1.0` here, but `1.0.0`")
        .says("has servers that");
    let report = sandbox.run(&["validate", "p", "--deny-warnings", "--json"]).exits(1).json();
    assert_eq!(said(&report["plugins"][0]), [("manifest-drift", ".claude-plugin/plugin.json"); 2]);
}

#[test]
fn every_catalog_is_read_and_compared() {
    let sandbox = sandbox!();
    for name in ["a", "b", "forgotten"] {
        sandbox.publish(name, "1.0.0", &[("skills/s/SKILL.md", &skill("Does it."))]);
    }
    let entry = |name: &str| json!({ "name": name, "source": format!("./plugins/{name}") });
    let remote = json!({ "name": "far", "source": { "source": "url", "url": "https://git.example/far.git" } });
    let stale = json!({ "name": "a", "source": "./plugins/a", "version": "0.9.0" });
    sandbox.catalog("market", "m", json!([stale, entry("b"), entry("gone"), remote]));
    let first = json!({ "name": "m", "plugins": [entry("a"), entry("gone"), remote] });
    sandbox.write("market/.agents/plugins/marketplace.json", first.to_string());
    sandbox.write("market/.cursor-plugin/marketplace.json", "{");

    let report = sandbox.run(&["validate", "market", "--json"]).exits(1).json();
    assert_eq!(
        said(&report),
        [
            ("json-invalid", ".cursor-plugin/marketplace.json"),
            ("catalog-drift", ".agents/plugins/marketplace.json")
        ]
    );
    assert_eq!(report["remoteEntries"], json!(["far"]));
    let of = |name: &str| {
        said(
            report["plugins"]
                .as_array()
                .unwrap()
                .iter()
                .find(|plugin| plugin["name"] == name)
                .unwrap(),
        )
    };
    assert_eq!(of("a"), [("manifest-drift", ".claude-plugin/marketplace.json")]);
    assert_eq!(of("b"), []);
    assert_eq!(of("gone")[0].0, "not-installable");
    assert_eq!(of("forgotten"), [("plugin-unlisted", "plugins/forgotten")]);
}

#[test]
fn a_script_that_a_hook_names_must_be_there() {
    let hooks = hook("Stop", "sh ${CLAUDE_PLUGIN_ROOT}/stop.sh");
    let sandbox = plugin(json!({ CLAUDE: manifest(json!({})), "p/hooks/hooks.json": hooks }));
    sandbox
        .run(&["validate", "p", "--deny-warnings"])
        .exits(1)
        .says("names `stop.sh`, which does not exist");
    sandbox.write("p/stop.sh", "");
    sandbox.ok(&["validate", "p", "--deny-warnings"]).says("p 1.0.0: 1 hook, 1 skill");
}

#[test]
fn what_is_no_plugin_is_named() {
    let sandbox = sandbox!();
    sandbox.run(&["validate"]).exits(1).says("neither a plugin manifest nor a catalog");
    sandbox.run(&["validate", "absent"]).exits(1).says("absent");
    sandbox.run(&["validate", "--host", "emacs"]).exits(2).says("codex, claude, cursor");
}

#[test]
#[cfg(unix)]
fn servers_are_started_only_when_asked_and_a_bad_one_costs_only_itself() {
    let sandbox = plugin(
        json!({ CLAUDE: manifest(json!({})), "p/server.sh": include_str!("../runtime/server.sh"), "marks/.keep": "" }),
    );
    let server = |name: &str| json!({ "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/server.sh", name, name], "env": { "MARKS": sandbox.path("marks") } });
    sandbox.write(
        "p/.mcp.json",
        json!({ "good": server("good"), "crash": server("crash") }).to_string(),
    );
    sandbox.ok(&["validate", "p"]);
    assert_eq!(sandbox.names_in("marks"), [".keep"]);

    let report =
        sandbox.run(&["validate", "p", "--live", "--json"]).exits(1).says("out of cheese").json();
    let mut tools = report["plugins"][0]["tools"].clone();
    tools["good"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
    assert_eq!(tools, json!({ "good": ["fail", "search", "wait"] }));
    assert!(!sandbox.home().exists());
}
