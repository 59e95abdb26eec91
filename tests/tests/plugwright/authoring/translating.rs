//! `manifests`: what each part becomes in another host's terms.

use plugwright_tests::skill;
use serde_json::json;

use super::support::*;

const WRITE: &[&str] = &["manifests", "p", "--write"];
const URL: &str = "https://mcp.example";

#[test]
fn servers_lose_their_variables_for_codex() {
    let sandbox = plugin(json!({ CLAUDE: manifest(json!({})), "p/.mcp.json": {
        "local": { "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/s.js"], "env": { "KEY": "${KEY}", "OTHER": "${KEY}" } },
        "far": { "type": "http", "url": URL, "timeout": 1500, "headers": { "Authorization": "Bearer ${TOKEN}", "X-Team": "${TEAM}", "X-From": "p" } },
    } }));
    sandbox.ok(WRITE).says("Codex does not fill in `${KEY}` for the server `local`");
    assert_eq!(
        read(&sandbox, CODEX)["mcpServers"],
        json!({
            "local": { "command": "node", "args": ["./s.js"], "cwd": ".", "env_vars": ["KEY"], "env": { "OTHER": "${KEY}" } },
            "far": {
                "type": "http", "url": URL, "tool_timeout_sec": 1.5, "bearer_token_env_var": "TOKEN",
                "env_http_headers": { "X-Team": "TEAM" }, "http_headers": { "X-From": "p" },
            },
        })
    );
    assert_eq!(
        read(&sandbox, CURSOR)["mcpServers"]["local"]["args"],
        json!(["${CURSOR_PLUGIN_ROOT}/s.js"])
    );
}

#[test]
fn servers_of_codex_get_variables_for_claude_code() {
    let sandbox = plugin(
        json!({ CODEX: manifest(json!({ "apps": "./.app.json" })), "p/mcp/s.js": "", "p/.mcp.json": {
        "local": { "command": "node", "args": ["s.js", "--quiet"], "cwd": "./mcp", "env_vars": ["KEY"] },
        "far": { "url": URL, "bearer_token_env_var": "TOKEN", "disabled_tools": ["wipe"] },
    } }),
    );
    sandbox
        .ok(WRITE)
        .says("no counterpart of `apps`")
        .says("no counterpart of `disabled_tools` for the server `far`");
    assert_eq!(
        read(&sandbox, CLAUDE)["mcpServers"],
        json!({
            "local": { "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/mcp/s.js", "--quiet"], "env": { "KEY": "${KEY:-}" } },
            "far": { "type": "http", "url": URL, "headers": { "Authorization": "Bearer ${TOKEN}" } },
        })
    );
}

#[test]
fn files_that_a_host_can_read_are_pointed_at_and_not_copied() {
    let hooks = json!({ "hooks": events("Stop", json!({ "type": "command", "command": "true" })) });
    let own = manifest(
        json!({ "skills": "./more", "hooks": "./h.json", "author": { "name": "Team", "url": URL } }),
    );
    let sandbox = plugin(
        json!({ CLAUDE: own, "p/more/wave/SKILL.md": skill("Waves."), "p/h.json": hooks, "p/.mcp.json": { "s": { "command": "x" } } }),
    );
    sandbox.ok(WRITE);
    let codex =
        json!({ "author": own["author"], "skills": ["./more", "./skills"], "hooks": "./h.json" });
    assert_eq!(read(&sandbox, CODEX), manifest(codex));
    let cursor = read(&sandbox, CURSOR);
    assert_eq!(
        (&cursor["mcpServers"], &cursor["author"]),
        (&json!("./.mcp.json"), &json!({ "name": "Team" }))
    );
}

#[test]
fn hooks_are_regrouped_and_what_a_host_cannot_run_is_named() {
    let guard = json!({ "type": "command", "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/guard.sh", "$5 \"a\""] });
    let hooks = json!({ "hooks": {
        "PreToolUse": [{ "matcher": "Bash", "hooks": [guard, { "type": "http", "url": URL }] }],
        "Notification": [{ "hooks": [{ "type": "command", "command": "true" }] }],
    } });
    let sandbox = plugin(json!({ CLAUDE: manifest(json!({})), "p/hooks/hooks.json": hooks }));
    sandbox
        .ok(WRITE)
        .says("Codex runs no `http` handler")
        .says("Cursor fires no event like `Notification`");
    let line = |host: &str| format!(r#"sh "${{{host}_PLUGIN_ROOT}}/guard.sh" "\$5 \"a\"""#);
    assert_eq!(
        read(&sandbox, CODEX)["hooks"]["hooks"],
        json!({
            "PreToolUse": [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": line("CLAUDE") }] }],
            "Notification": hooks["hooks"]["Notification"],
        })
    );
    assert_eq!(
        read(&sandbox, CURSOR)["hooks"],
        json!({ "version": 1, "hooks": { "preToolUse": [{ "matcher": "Bash", "type": "command", "command": line("CURSOR") }] } })
    );
}

#[test]
fn cursors_patterns_and_flat_hooks_are_spelt_out() {
    let hooks = json!({ "version": 1, "hooks": { "beforeSubmitPrompt": [{ "command": "${CURSOR_PLUGIN_ROOT}/x" }] } });
    let own = manifest(json!({ "skills": "more/w*", "logo": "logo.png" }));
    let sandbox = plugin(
        json!({ CURSOR: own, "p/more/wave/SKILL.md": skill("Waves."), "p/more/nod/SKILL.md": skill("Nods."), "p/hooks/hooks.json": hooks }),
    );
    sandbox.ok(WRITE).says("Claude Code loads all of `skills/` too");
    let events = events(
        "UserPromptSubmit",
        json!({ "type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/x" }),
    );
    assert_eq!(
        read(&sandbox, CLAUDE),
        manifest(json!({ "icon": "./logo.png", "skills": "./more/wave", "hooks": events }))
    );
    assert_eq!(read(&sandbox, CODEX)["hooks"], json!({ "hooks": events }));
}

#[test]
fn a_portable_plugin_needs_a_manifest_only_for_claude_code() {
    let server = json!({ "type": "stdio", "command": "./run", "args": ["${PLUGIN_DATA}"] });
    let sandbox = plugin(json!({
        "p/plugin.json": { "$schema": PORTABLE, "name": "p" },
        "p/mcp.json": { "$schema": PORTABLE.replace("plugin.schema", "mcp.schema"), "mcpServers": { "s": server } },
    }));
    sandbox.ok(WRITE);
    let server = json!({ "type": "stdio", "command": "${CLAUDE_PLUGIN_ROOT}/run", "args": ["${CLAUDE_PLUGIN_DATA}"] });
    assert_eq!(read(&sandbox, CLAUDE), json!({ "name": "p", "mcpServers": { "s": server } }));
    assert!(!sandbox.path(CODEX).exists() && !sandbox.path(CURSOR).exists());
    sandbox.ok(&["manifests", "p", "--check"]);
}

#[test]
fn plugwright_keeps_what_codex_has_no_use_for() {
    let keys = json!({ "agents": ["./roles/a.md"], "dependencies": ["q"], "userConfig": { "key": { "type": "string" } } });
    let sandbox =
        plugin(json!({ CLAUDE: manifest(keys.clone()), "p/roles/a.md": skill("Reviews.") }));
    let parts = || sandbox.ok(&["validate", "p", "--json"]).json()["plugins"][0]["parts"].take();
    let before = parts();
    sandbox.ok(WRITE);
    let codex = read(&sandbox, CODEX);
    assert_eq!(
        (parts(), &codex["dependencies"], &codex["userConfig"]),
        (before, &keys["dependencies"], &keys["userConfig"])
    );
}
