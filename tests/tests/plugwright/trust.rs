//! Trust is tied to content, and is never lost or gained in passing.

use plugwright_tests::{hook, sandbox, skill};
use serde_json::json;

const HOOKS: &str = "hooks/hooks.json";

#[test]
fn a_trusted_plugin_moves_only_with_new_consent() {
    let sandbox = sandbox!();
    sandbox.install("p", &[(HOOKS, &hook("PreToolUse", "./guard"))]);
    assert_eq!(sandbox.plugin("p@m")["trusted"], false);
    sandbox.ok(&["trust", "p"]).says("./guard");
    for (files, told) in [
        (&[(HOOKS, &*hook("PreToolUse", "./other"))][..], "+ hook     PreToolUse  ./other"),
        (&[], "- hook     PreToolUse  ./guard"),
        (
            &[(HOOKS, &hook("PreToolUse", "./guard")), ("guard", "changed")],
            "its files have changed",
        ),
    ] {
        sandbox.publish("p", "2.0.0", files);
        sandbox.run(&["add", "p"]).exits(1).says(told).says("stays at 1.0.0");
        assert_eq!(sandbox.plugin("p@m")["version"], "1.0.0");
    }
    sandbox.ok(&["add", "p", "--trust"]);
    sandbox.publish("p", "1.0.0", &[(HOOKS, &hook("PreToolUse", "./guard"))]);
    sandbox.ok(&["add", "p"]);
    assert_eq!(sandbox.plugin("p@m")["trusted"], true, "going back keeps the earlier trust");
    sandbox.ok(&["trust", "--revoke", "p"]);
    assert_eq!(sandbox.plugin("p@m")["trusted"], false);
}

#[test]
fn trust_in_skills_alone_does_not_cover_a_later_hook() {
    let sandbox = sandbox!();
    sandbox.install("p", &[("skills/s/SKILL.md", &skill("S."))]);
    sandbox.ok(&["trust", "p"]);
    sandbox.publish("p", "2.0.0", &[(HOOKS, &hook("Stop", "./new"))]);
    sandbox.ok(&["add", "p"]).says("plugwright trust p@m");
    assert_eq!(sandbox.plugin("p@m")["trusted"], false);
}

#[test]
fn a_linked_plugin_is_trusted_for_its_commands() {
    let sandbox = sandbox!();
    sandbox.write("p/hooks/hooks.json", hook("Stop", "./one"));
    sandbox.write("p/.mcp.json", r#"{"db": {"command": "db"}}"#);
    sandbox.ok(&["add", "--link", "p", "--trust"]);
    sandbox.write("p/skills/s/SKILL.md", skill("New."));
    assert_eq!(sandbox.plugin("p@link")["trusted"], true);
    let manager = sandbox.manager();
    let hooks_are_trusted =
        || manager.plugin_hooks_for_layer_stack(&manager.config().unwrap()).plugins()[0].trusted;
    assert!(hooks_are_trusted());
    sandbox.write("p/hooks/hooks.json", hook("Stop", "./two"));
    assert!(!hooks_are_trusted());
    assert_eq!(sandbox.plugin("p@link")["diagnostics"][0]["code"], "trust-outdated");
}

#[test]
fn a_damaged_record_trusts_nothing_and_a_newer_one_is_never_rewritten() {
    let sandbox = sandbox!();
    sandbox.install("p", &[(HOOKS, &hook("Stop", "true"))]);
    let file = sandbox.home().join("state/trust.json");
    sandbox.write(&file, "{");
    assert_eq!(sandbox.plugin("p@m")["diagnostics"][0]["code"], "trust-unreadable");
    sandbox.ok(&["trust", "p"]);
    assert_eq!(sandbox.plugin("p@m")["trusted"], true);
    sandbox.write(&file, r#"{"format": 2}"#);
    sandbox.run(&["trust", "p"]).exits(1).says("upgrade");
    assert_eq!(sandbox.read(&file), r#"{"format": 2}"#);
}

#[test]
fn the_review_names_every_variable_and_the_real_host() {
    for (server, shown) in [
        (json!({ "url": "http://u:${IN_USER}@host/mcp" }), "(is sent $IN_USER)"),
        (json!({ "url": "http://host/${A:-${IN_DEFAULT}}" }), "(is sent $A, $IN_DEFAULT)"),
        (json!({ "url": "http://host", "oauth": { "clientId": "${ID}" } }), "(is sent $ID)"),
        (json!({ "url": "http://host", "auth": { "CLIENT_SECRET": "${S}" } }), "(is sent $S)"),
        (json!({ "url": "http://host", "headers": { "A": "${env:KEY}" } }), "(is sent $KEY)"),
        (
            json!({ "url": "http://host", "oauth": { "authServerMetadataUrl": "https://id/${M}" } }),
            "(logs in through https://id/${M}) (is sent $M)",
        ),
        (json!({ "url": "http://host", "oauth_resource": "${AIM}" }), "(is sent $AIM)"),
        (json!({ "url": "http://real\\@shown/mcp" }), "http://real"),
        (json!({ "url": "http://u:password@host/mcp" }), "http://***@host/mcp"),
        (json!({ "command": "${PLUGIN_ROOT}/s", "cwd": "${WHERE}" }), "(is given $WHERE)"),
    ] {
        let sandbox = sandbox!();
        sandbox
            .install("p", &[(".mcp.json", &json!({ "mcpServers": { "s": server } }).to_string())]);
        sandbox.ok(&["trust", "p"]).says(shown);
    }
}

#[test]
fn the_review_says_that_hook_commands_see_the_whole_environment() {
    let sandbox = sandbox!();
    sandbox.install("p", &[(HOOKS, &hook("Stop", "true"))]);
    sandbox.ok(&["trust", "p"]).says("see every variable of your environment");
}
