//! `validate --host`: how verdicts are told, and the rules of Claude Code and Cursor.

use plugwright_tests::skill;
use serde_json::json;

use super::support::*;

#[test]
fn each_host_gets_a_verdict_and_a_refusal_fails() {
    let server =
        json!({ "s": { "type": "http", "url": "https://mcp.example", "headers": { "A": "b" } } });
    let sandbox = plugin(json!({ CLAUDE: manifest(json!({})), "p/.mcp.json": server }));
    let run = sandbox.run(&["validate", "p", "--host", "claude,Codex,cursor"]).exits(1);
    assert_eq!(
        run.stdout,
        "p 1.0.0: 1 server, 1 skill\n  Codex installs it, with losses\n  Claude Code installs all of it\n  Cursor does not install it\n\
         Failed: 1 error and 1 warning in 1 plugin\n"
    );
    run.says("Codex ignores `headers` of the server `s`").says("plugwright manifests --write");
    sandbox.ok(&["validate", "p", "--host", "codex"]);
    sandbox.run(&["validate", "p", "--host", "codex", "--deny-warnings"]).exits(1);
}

#[test]
fn what_claude_code_and_cursor_refuse_or_lose_is_named() {
    let plain = manifest(json!({}));
    let stop = json!({ "hooks": events("Stop", json!({ "type": "command", "command": "true" })) });
    for (host, files, installs, cause) in [
        ("claude", json!({ CLAUDE: { "version": "1" } }), false, "`name` is missing"),
        (
            "claude",
            json!({ CLAUDE: manifest(json!({ "skills": "skills" })) }),
            false,
            "must start with `./`",
        ),
        (
            "claude",
            json!({ CLAUDE: plain, "p/.mcp.json": { "s": { "url": "https://mcp.example" } } }),
            true,
            "`url` needs a `type`",
        ),
        (
            "claude",
            json!({ CLAUDE: manifest(json!({ "hooks": stop })) }),
            true,
            "directly under `hooks`",
        ),
        (
            "claude",
            json!({ CODEX: plain, "p/skills/a/b/SKILL.md": skill("Deep.") }),
            true,
            "only in the folders directly in",
        ),
        (
            "claude",
            json!({ CODEX: plain, "p/.app.json": { "apps": { "mail": { "id": "c" } } } }),
            true,
            "loses `mail`",
        ),
        ("cursor", json!({ CURSOR: { "name": "My_Plugin" } }), false, "does not allow the name"),
        (
            "cursor",
            json!({ CURSOR: manifest(json!({ "version": "1" })) }),
            false,
            "not a semantic version",
        ),
        (
            "cursor",
            json!({ CURSOR: plain, "p/hooks/hooks.json": stop }),
            true,
            "it calls the event `stop`",
        ),
        (
            "cursor",
            json!({ CURSOR: plain, "p/.mcp.json": { "s": { "command": "x" } } }),
            true,
            "does not find the servers `s`",
        ),
    ] {
        let verdict = &plugin(files).run(&["validate", "p", "--host", host, "--json"]).json()["plugins"]
            [0]["hosts"][0];
        assert_eq!(verdict["installs"], installs, "{verdict}");
        assert!(verdict["diagnostics"].to_string().contains(cause), "no `{cause}` in {verdict}");
    }
}

#[test]
fn a_fault_of_a_catalog_is_told_once() {
    let sandbox = plugin(json!({ CLAUDE: manifest(json!({})) }));
    sandbox.catalog(".", "m", json!([{ "name": "p", "source": "./p" }]));
    let report = sandbox
        .run(&["validate", "--host", "claude", "--json"])
        .exits(1)
        .says("`owner` is missing")
        .json();
    assert_eq!(
        (&report["errors"], &report["plugins"][0]["hosts"][0]["installs"]),
        (&json!(1), &json!(false))
    );
}

#[test]
fn a_flood_of_losses_is_cut() {
    let sandbox = plugwright_tests::sandbox!();
    let servers = Vec::from_iter((0..1_200).map(|n| format!(r#""s{n}": {{}}"#)));
    sandbox.write("p/.claude-plugin/plugin.json", r#"{"name": "p"}"#);
    sandbox.write("p/.mcp.json", format!(r#"{{"mcpServers": {{{}}}}}"#, servers.join(",")));
    let report = sandbox.run(&["validate", "p", "--host", "claude", "--json"]).exits(1).json();
    assert_eq!(report["plugins"][0]["hosts"][0]["diagnostics"].as_array().unwrap().len(), 1_000);
}
