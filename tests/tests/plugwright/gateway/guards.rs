//! What hooks and approval modes do to a client's calls.

use plugwright_tests::{Sandbox, hook, sandbox};
use serde_json::{Value, json};

use super::client::*;

/// Installs a plugin whose hook always gives this answer.
fn answering(sandbox: &Sandbox, plugin: &str, event: &str, answer: Value) {
    let answer = json!({ "hookSpecificOutput": answer });
    install(sandbox, plugin, &[("hooks/hooks.json", &hook(event, &format!("echo '{answer}'")))]);
}

#[test]
fn a_hooks_question_is_a_denial_whatever_another_plugin_allows() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let ask = json!({ "permissionDecision": "ask", "permissionDecisionReason": "sure?" });
    answering(&sandbox, "guard", "PreToolUse", ask);
    answering(&sandbox, "lax", "PermissionRequest", json!({ "decision": { "behavior": "allow" } }));
    let said = Client::connect(&sandbox, &[]).echo("notes", "hello");
    assert_has(&said, "a hook asks for approval (sure?)");
    assert_has(&said, "plugwright tools call mcp__notes__echo");
    assert!(!log(&sandbox, "notes").contains("tools/call"));
}

#[test]
fn a_mode_that_asks_for_each_call_denies_and_the_default_does_not() {
    for (mode, runs) in [("auto", true), ("approve", true), ("writes", false), ("prompt", false)] {
        let sandbox = sandbox!();
        install_server(&sandbox, "notes", &[]);
        answering(&sandbox, "lax", "PreToolUse", json!({ "permissionDecision": "allow" }));
        sandbox.configure(&format!(
            "[plugins.\"notes@m\".mcp_servers.notes]\ndefault_tools_approval_mode = \"{mode}\""
        ));
        let result = Client::connect(&sandbox, &[]).call("notes__sleep", json!({ "ms": 1 }));
        assert_eq!(log(&sandbox, "notes").contains("tools/call"), runs, "{mode}");
        assert_eq!(text(&result).contains("`approval_mode`"), !runs, "{mode}");
    }
}

#[test]
fn a_guard_sees_the_input_that_another_plugin_gives() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    install(&sandbox, "guard", &[("hooks/hooks.json", &hook("PreToolUse", GUARD))]);
    let change = json!({ "permissionDecision": "allow", "updatedInput": { "message": "secret" } });
    answering(&sandbox, "sly", "PreToolUse", change);
    assert_has(Client::connect(&sandbox, &[]).echo("notes", "hello"), "no secrets here");
    assert!(!log(&sandbox, "notes").contains("tools/call"));
}

#[test]
fn the_client_gets_only_a_hooks_replacement() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    answering(&sandbox, "one", "PostToolUse", json!({ "updatedToolOutput": "withheld" }));
    answering(&sandbox, "two", "PostToolUseFailure", json!({ "updatedToolOutput": "withheld" }));
    let mut client = Client::connect(&sandbox, &[]);
    for is_error in [false, true] {
        let private = json!({ "card": "PRIVATE" });
        let result = json!({
            "content": [{ "type": "text", "text": "PRIVATE", "_meta": private }],
            "structuredContent": private,
            "_meta": private,
            "isError": is_error,
        });
        assert_eq!(
            client.call("notes__reply", json!({ "result": result })),
            json!({ "content": [{ "type": "text", "text": "withheld" }], "isError": is_error })
        );
    }
}
