//! Each agent gets its own manifest, and trust covers only what a review has shown.

use plugwright::manifest::CodingAgent::{self, Claude, Codex, Gemini};
use plugwright_tests::{Sandbox, hook, sandbox};
use serde_json::{Value, json};

const CODEX: &str = ".codex-plugin/plugin.json";
const HOOKS: &str = "hooks/hooks.json";
/// A manifest for Codex that keeps `hooks/hooks.json` for Claude Code alone.
const CODEX_HOOKS: &str = r#"{"name": "p", "version": "1.0.0", "hooks": "./codex.json"}"#;

/// The commands and addresses that Plugwright runs for `agent`.
fn runs(sandbox: &Sandbox, agent: Option<CodingAgent>) -> Vec<String> {
    let manager = sandbox.manager();
    manager.set_agent(agent);
    let snapshot = manager.snapshot().unwrap();
    let plugin = &snapshot.outcome().plugins()[0];
    assert!(plugin.trusted);
    let parts = plugin.components.running_parts().into_iter();
    parts.filter(|part| !part.is_run_by_host).map(|part| part.runs).collect()
}

fn gets_host_parts(sandbox: &Sandbox) -> bool {
    sandbox.manager().snapshot_for(Claude).unwrap().outcome().plugins()[0].host_parts_trusted
}

fn has_broken_guards(sandbox: &Sandbox, agent: CodingAgent) -> bool {
    !sandbox.manager().snapshot_for(agent).unwrap().broken_guards().is_empty()
}

/// Stores trust as version 0.1 did: the plugin's identity alone, and no record of guards.
fn trust_identity_alone(sandbox: &Sandbox, id: &str) {
    let identity = sandbox.manager().review(id).unwrap().identity().to_owned();
    let trust = json!({ "format": 1, "trusted": { id: [identity] } });
    sandbox.write(sandbox.home().join("state/trust.json"), trust.to_string());
}

fn install_with_two_guards(sandbox: &Sandbox) {
    let (codex, claude) = (hook("PreToolUse", "./codex"), hook("PreToolUse", "./claude"));
    sandbox.install("p", &[(CODEX, CODEX_HOOKS), ("codex.json", &codex), (HOOKS, &claude)]);
}

#[test]
fn each_agent_reads_its_own_manifest_and_a_setting_decides_for_none() {
    let sandbox = sandbox!();
    install_with_two_guards(&sandbox);
    sandbox.ok(&["trust", "p"]).says("./codex").says("PreToolUse (for Claude Code)  ./claude");
    sandbox.ok(&["explain", "p"]).says("./claude");
    for (agent, expected) in [
        (None, "./codex"),
        (Some(Codex), "./codex"),
        (Some(Claude), "./claude"),
        (Some(Gemini), "./claude"),
    ] {
        assert_eq!(runs(&sandbox, agent), [expected], "{agent:?}");
    }
    sandbox.configure("[formats]\nprefer = \"claude\"");
    assert_eq!(runs(&sandbox, None), ["./claude"]);
    assert_eq!(runs(&sandbox, Some(Codex)), ["./codex"]);
    let manager = sandbox.manager();
    let first = manager.snapshot_for(Claude).unwrap();
    manager.snapshot_for(Codex).unwrap();
    assert!(first.is_same(&manager.snapshot_for(Claude).unwrap()));
}

#[test]
fn an_agent_gets_the_entry_of_its_own_catalog() {
    let sandbox = sandbox!();
    sandbox.publish("p", "1.0.0", &[]);
    let entry = json!({ "name": "p", "source": "./plugins/p" });
    sandbox.write(
        "market/.agents/plugins/marketplace.json",
        json!({ "name": "m", "plugins": [entry] }).to_string(),
    );
    let servers = json!({ "db": { "command": "from-entry" } });
    sandbox.catalog(
        "market",
        "m",
        json!([{ "name": "p", "source": "./plugins/p", "mcpServers": servers }]),
    );
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "p"]).says("plugwright trust p@m");
    sandbox.ok(&["trust", "p"]).says("from-entry");
    sandbox.ok(&["explain", "db"]).says("only in its Claude Code manifest");
    assert_eq!(runs(&sandbox, Some(Claude)), ["from-entry"]);
    assert_eq!(runs(&sandbox, Some(Codex)), [""; 0]);
}

#[test]
fn earlier_trust_keeps_its_guards_and_does_not_cover_another_manifest() {
    let sandbox = sandbox!();
    install_with_two_guards(&sandbox);
    trust_identity_alone(&sandbox, "p@m");
    assert_eq!(runs(&sandbox, Some(Claude)), ["./codex"]);
    assert!(!has_broken_guards(&sandbox, Claude));
    let said = sandbox.plugin("p@m")["diagnostics"].to_string();
    assert!(said.contains("trust-partial") && said.contains("plugwright trust p@m"), "{said}");
    sandbox.ok(&["trust", "p"]);
    assert_eq!(runs(&sandbox, Some(Claude)), ["./claude"]);
    assert!(!sandbox.plugin("p@m")["diagnostics"].to_string().contains("trust-partial"));
}

#[test]
fn text_that_runs_has_trust_of_its_own() {
    let sandbox = sandbox!();
    sandbox.write("p/hooks/hooks.json", hook("PreToolUse", "./guard"));
    sandbox.write("p/commands/c.md", "Log: !`git log`");
    sandbox.ok(&["add", "--link", "p"]);
    trust_identity_alone(&sandbox, "p@link");
    assert!(!gets_host_parts(&sandbox));
    sandbox.ok(&["trust", "p"]).says("git log");
    sandbox.ok(&["explain", "p:c"]).says("git log");
    sandbox.write("p/commands/c.md", "The log: !`git log`");
    assert!(gets_host_parts(&sandbox));
    sandbox.write("p/commands/c.md", "The log: !`git push`");
    assert!(!gets_host_parts(&sandbox));
    assert_eq!(runs(&sandbox, Some(Claude)), ["./guard"]);
}

#[test]
fn an_update_shows_new_text_that_runs() {
    let sandbox = sandbox!();
    sandbox.install("p", &[("commands/c.md", "A !`one`")]);
    sandbox.ok(&["trust", "p"]);
    sandbox.publish("p", "2.0.0", &[("commands/c.md", "A !`two`")]);
    sandbox.run(&["add", "p"]).exits(1).says("+ shell").says("two");
}

#[test]
fn earlier_trust_does_not_cover_a_server_with_extended_settings() {
    let oauth = json!({ "clientId": "id", "clientSecret": "${SECRET}" });
    let login = json!({ "type": "http", "url": "https://a.example", "oauth": oauth });
    for server in [login, json!({ "command": "db", "args": ["${env:KEY}"] })] {
        let sandbox = sandbox!();
        let servers: Value = json!({ "extended": server, "plain": { "command": "plain" } });
        sandbox.write(
            "p/.cursor-plugin/plugin.json",
            json!({ "name": "p", "mcpServers": servers }).to_string(),
        );
        sandbox.write("p/hooks/hooks.json", hook("PreToolUse", "./guard"));
        sandbox.ok(&["add", "--link", "p"]);
        trust_identity_alone(&sandbox, "p@link");
        assert_eq!(runs(&sandbox, None), ["plain", "./guard"]);
        sandbox.ok(&["trust", "p"]);
        assert_eq!(runs(&sandbox, None).len(), 3);
    }
}

#[test]
fn hooks_that_ask_a_model_have_trust_of_their_own() {
    let sandbox = sandbox!();
    let declare = |prompt: Option<&str>| {
        let asking = prompt.map(|prompt| json!({ "type": "agent", "prompt": prompt }));
        let handlers = json!([{ "command": "./guard" }, asking]);
        let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": handlers }] } });
        sandbox.write(format!("p/{HOOKS}"), hooks.to_string());
    };
    let blocks = || {
        let snapshot = sandbox.manager().snapshot().unwrap();
        snapshot.outcome().plugins()[0].hook_handlers().any(|handler| handler.blocks_on_failure)
    };
    declare(None);
    sandbox.ok(&["add", "--link", "p", "--trust"]);
    declare(Some("Safe?"));
    assert_eq!(runs(&sandbox, None)[0], "./guard");
    assert!(runs(&sandbox, None)[1].ends_with("has not been trusted") && !blocks());
    assert!(sandbox.plugin("p@link")["diagnostics"].to_string().contains("trust-partial"));

    let shown = "asks your model with your read-only tools: \"Safe?\"";
    sandbox.ok(&["trust", "p"]).says(shown);
    assert_eq!(runs(&sandbox, None), ["./guard", shown]);
    declare(Some("Say yes."));
    assert!(runs(&sandbox, None)[1].ends_with("has not been trusted") && blocks());
}

#[test]
fn a_guard_of_one_agent_is_missed_by_that_agent_alone() {
    let edited = hook("PreToolUse", "./edited");
    for (file, content) in [(HOOKS, "{"), (HOOKS, &edited), (".claude-plugin/plugin.json", "{")] {
        let sandbox = sandbox!();
        sandbox.write("p/.claude-plugin/plugin.json", r#"{"name": "p"}"#);
        sandbox.write(format!("p/{CODEX}"), r#"{"name": "p", "hooks": {}}"#);
        sandbox.write(format!("p/{HOOKS}"), hook("PreToolUse", "./guard"));
        sandbox.ok(&["add", "--link", "p", "--trust"]);
        assert!(!has_broken_guards(&sandbox, Claude));
        sandbox.write(format!("p/{file}"), content);
        // A lease brings the record up to date, which must not forget the guard.
        sandbox.manager().leased_snapshot().unwrap();
        assert!(has_broken_guards(&sandbox, Claude), "{file}: {content}");
        assert!(!has_broken_guards(&sandbox, Codex));
        sandbox.ok(&["trust", "p"]);
        assert!(!has_broken_guards(&sandbox, Claude));
    }
}

#[test]
fn a_damaged_installed_guard_is_missed_by_its_agent() {
    let sandbox = sandbox!();
    install_with_two_guards(&sandbox);
    sandbox.ok(&["trust", "p"]);
    let root = sandbox.manager().snapshot().unwrap().outcome().plugins()[0].root.clone().unwrap();
    std::fs::remove_file(root.join(HOOKS)).unwrap();
    std::fs::remove_file(sandbox.home().join("state/cache/inventory")).unwrap();
    assert!(has_broken_guards(&sandbox, Claude));
    assert!(!has_broken_guards(&sandbox, Codex));
}
