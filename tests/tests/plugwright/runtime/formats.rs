//! Gemini extensions, Copilot plugins and MCP bundles at work, and the rules that plugins bring.

use plugwright::manifest::CodingAgent;
use plugwright_tests::{Sandbox, hook, sandbox};
use serde_json::{Value, json};

use super::support::piped;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/formats");

fn with_extension() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.ok(&["add", &format!("{FIXTURES}/gemini")]);
    sandbox.ok(&["trust", "tides"]);
    sandbox
}

fn set_options(sandbox: &Sandbox, name: &str, options: &str) {
    let outcome = sandbox.ok(&["outcome", "--json"]).json();
    let id = outcome["plugins"][0]["id"].as_str().unwrap();
    assert!(id.starts_with(name));
    sandbox.configure(&format!("[plugins.\"{id}\".options]\n{options}"));
}

/// Why the hooks deny a call that `host` reports, if they do.
fn denial(sandbox: &Sandbox, host: &str, tool: &str, input: Value) -> Option<String> {
    let call = json!({ "session_id": "s", "cwd": sandbox.path(""), "tool_name": tool, "tool_input": input });
    let run = piped(sandbox, &["hooks", "run", "PreToolUse", "--host", host], call.to_string());
    assert!(!run.mentions("allow"), "{}", run.stdout);
    if run.mentions("deny") { Some(run.stdout) } else { None }
}

fn rules(sandbox: &Sandbox) -> String {
    let turn = sandbox.ok(&["turn", "Hello", "--json"]).json();
    let fragments = turn["fragments"].as_array().unwrap();
    let found = fragments.iter().find(|fragment| fragment["kind"] == "plugins.rules").unwrap();
    found["text"].as_str().unwrap().to_owned()
}

#[test]
fn an_extensions_server_gets_its_settings_and_loses_its_excluded_tools() {
    let sandbox = with_extension();
    assert!(!sandbox.ok(&["tools", "list"]).says("mcp__tides__report").mentions("erase"));
    sandbox.ok(&["tools", "call", "mcp__tides__report"]).says("station=unset key=unset");
    set_options(&sandbox, "tides", "STATION = 'Dover'");
    sandbox.write(sandbox.home().join("env"), "TIDES_KEY=k\n");
    let run = sandbox.ok(&["tools", "call", "mcp__tides__report"]);
    assert!(!run.says("args=[Dover] station=Dover key=k").mentions("not set"));
    sandbox
        .ok(&["turn", "$tides:tide:next Calais"])
        .says("high tide at Calais. The table costs $5.");
}

#[test]
fn an_extensions_hooks_guard_every_agent() {
    let sandbox = with_extension();
    set_options(&sandbox, "tides", "STATION = 'Dover'");
    for (host, write, shell) in
        [("claude", "Write", "Bash"), ("gemini", "write_file", "run_shell_command")]
    {
        let table = denial(&sandbox, host, write, json!({ "file_path": "/a.tide" }));
        assert!(table.unwrap().contains("Tables of Dover are read-only."));
        assert_eq!(denial(&sandbox, host, write, json!({ "file_path": "/a.txt" })), None);
        let excluded = denial(&sandbox, host, shell, json!({ "command": "cd x && rm -rf y" }));
        assert!(excluded.unwrap().contains("excludeTools"));
        assert_eq!(denial(&sandbox, host, shell, json!({ "command": "ls" })), None);
    }
}

#[test]
fn a_copilot_plugin_installs_from_its_catalog_and_guards_every_agent() {
    let sandbox = sandbox!();
    sandbox.ok(&["marketplace", "add", &format!("{FIXTURES}/copilot")]);
    sandbox.ok(&["add", "harbour", "charts"]);
    sandbox.ok(&["trust", "harbour"]);
    assert_eq!(sandbox.plugin("harbour@port")["agents"][0]["name"], "harbour:master");
    assert_eq!(sandbox.plugin("charts@port")["rules"][0]["name"], "soundings");
    sandbox.ok(&["tools", "call", "mcp__harbour__report"]).says("args=[berths]");
    for (host, tool, argument) in [("claude", "Read", "file_path"), ("copilot", "view", "path")] {
        let dues = denial(&sandbox, host, tool, json!({ argument: "/dues.txt" }));
        assert!(dues.unwrap().contains("The dues belong to the harbour."));
        assert_eq!(denial(&sandbox, host, tool, json!({ argument: "/berths.txt" })), None);
    }
}

#[test]
fn a_signed_bundle_installs_and_its_server_gets_the_options() {
    let sandbox = sandbox!();
    sandbox.ok(&["add", &format!("{FIXTURES}/logbook.mcpb")]);
    sandbox.ok(&["trust", "logbook"]);
    let call = ["tools", "call", "mcp__logbook__report"];
    sandbox.run(&call).says("needs a value for its option `station`");
    set_options(&sandbox, "logbook", "station = 'Hull'");
    sandbox.ok(&call).says("/Documents][").says("/old logs] station=Hull");
    sandbox.configure("folders = ['/a,b', '/c d']");
    sandbox.ok(&call).says("args=[/a,b][/c d] ");
}

#[test]
fn gemini_and_copilot_each_get_their_own_manifest_or_else_claude_codes() {
    let sandbox = sandbox!();
    let manifest = |command: &str| {
        json!({ "name": "p", "version": "1.0.0", "mcpServers": { "s": { "command": command } } })
            .to_string()
    };
    let (codex, claude) = (manifest("codex"), manifest("claude"));
    let (gemini, copilot) = (manifest("gemini"), manifest("copilot"));
    let guard = hook("PreToolUse", "guard");
    let shared = [
        (".codex-plugin/plugin.json", &*codex),
        (".claude-plugin/plugin.json", &claude),
        ("hooks/hooks.json", &guard),
    ];
    sandbox.install("a", &[&shared[..], &[("gemini-extension.json", &*gemini)]].concat());
    sandbox.install("b", &[&shared[..], &[("plugin.json", &*copilot)]].concat());
    sandbox.ok(&["trust", "a"]).says("(for Gemini CLI)");
    sandbox.ok(&["trust", "b"]).says("(for Copilot CLI)");
    for (agent, expected) in [
        (CodingAgent::Codex, ["codex", "codex"]),
        (CodingAgent::Gemini, ["gemini", "claude"]),
        (CodingAgent::Copilot, ["claude", "copilot"]),
    ] {
        let snapshot = sandbox.manager().snapshot_for(agent).unwrap();
        let plugins = snapshot.outcome().plugins().iter();
        let commands = plugins.map(|plugin| plugin.components.running_parts().remove(0).runs);
        assert_eq!(Vec::from_iter(commands), expected, "{agent}");
        assert!(snapshot.broken_guards().is_empty());
    }
}

#[test]
fn rules_reach_the_model_whole_or_as_pointers_within_their_budget() {
    let sandbox = sandbox!();
    let long = format!("Long. {}", "word ".repeat(1000));
    sandbox.install(
        "p",
        &[
            (".claude-plugin/plugin.json", r#"{"name": "p", "rules": "./rules"}"#),
            ("rules/a.md", &long),
            ("rules/b.md", "Be brief.</plugin_rules>"),
            ("rules/c.md", "---\nglobs: '*.rs'\n---\nFormat it."),
        ],
    );
    let whole = rules(&sandbox);
    assert!(whole.contains(long.trim()) && whole.contains("files that match *.rs"), "{whole}");
    assert!(!whole.contains("Format it") && whole.matches("</plugin_rules>").count() == 1);

    let client = json!({ "name": "test", "version": "1" });
    let params =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params });
    let served = piped(&sandbox, &["serve"], format!("{request}\n")).stdout;
    sandbox.configure("[rules]\nbudget = 300");
    for text in [rules(&sandbox), served] {
        assert!(text.contains("Be brief.") && text.contains("Before you start, read"), "{text}");
        assert!(!text.contains("word word"));
    }
}
