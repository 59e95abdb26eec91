//! What hooks and approval modes do to a client's calls.

use plugwright_tests::{Sandbox, hook, sandbox};
use serde_json::{Value, json};

use super::client::*;
use super::fixture::{accept, stateless};

/// Installs a plugin whose hook always gives this answer.
fn answering(sandbox: &Sandbox, plugin: &str, event: &str, answer: Value) {
    let answer = json!({ "hookSpecificOutput": answer });
    install(sandbox, plugin, &[("hooks/hooks.json", &hook(event, &format!("echo '{answer}'")))]);
}

#[test]
fn a_hooks_question_to_a_client_without_forms_is_a_denial_whatever_another_plugin_allows() {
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

#[test]
fn a_hooks_question_goes_to_the_user_and_only_a_yes_runs_the_tool() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let ask = json!({ "permissionDecision": "ask", "permissionDecisionReason": "sure?" });
    answering(&sandbox, "guard", "PreToolUse", ask);
    let mut client = Client::start(&sandbox, &[]);
    client.initialize_with(json!({ "elicitation": {} }));
    let call = json!({ "name": "notes__echo", "arguments": { "message": "hello" } });
    for (answer, runs) in [
        (json!({ "action": "decline" }), false),
        (json!({ "action": "cancel", "content": { "approve": true } }), false),
        (accept(json!({})), false),
        (accept(json!({ "approve": false })), false),
        (accept(json!({ "approve": true })), true),
    ] {
        let id = client.send("tools/call", call.clone());
        let question = client.answer("elicitation/create", answer);
        for part in ["mcp__notes__echo", "sure?", "hello"] {
            assert_has(question["message"].to_string(), part);
        }
        assert_eq!(client.reply(id)["result"]["isError"], !runs);
        assert_eq!(log(&sandbox, "notes").contains("tools/call"), runs);
    }

    let id = client.send("tools/call", call);
    let question = client.wait_for(|message| message["method"] == "elicitation/create");
    client.notify("notifications/cancelled", json!({ "requestId": id }));
    assert_eq!(client.notification("cancelled")["requestId"], question["id"]);
}

#[test]
fn an_approval_without_a_session_holds_for_the_input_that_was_shown() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    answering(&sandbox, "guard", "PreToolUse", json!({ "permissionDecision": "ask" }));
    let mut client = Client::start(&sandbox, &[]);
    let echo = json!({ "name": "notes__echo", "arguments": { "message": "shown" } });
    let mut call = stateless(json!({ "elicitation": {} }), echo);
    call["inputResponses"] = json!({ "question-1": accept(json!({ "approve": true })) });
    let mut interim = client.ask("tools/call", call.clone());
    assert_eq!(interim["resultType"], "input_required", "an answer in advance counts for nothing");
    call["requestState"] = interim["requestState"].take();
    call["arguments"]["message"] = "changed".into();
    assert_eq!(text(&client.ask("tools/call", call)), "shown");
}

#[test]
fn what_hooks_add_is_in_the_data_too() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    answering(&sandbox, "guide", "PreToolUse", json!({ "additionalContext": "Mind the tide." }));
    let objection = r#"echo '{"decision": "block", "reason": "Too shallow."}'"#;
    install(&sandbox, "critic", &[("hooks/hooks.json", &hook("PostToolUse", objection))]);
    let reply = json!({ "result": { "content": [], "structuredContent": { "depth": 2 } } });
    let result = Client::connect(&sandbox, &[]).call("notes__reply", reply);
    assert_eq!(result["structuredContent"]["depth"], 2);
    for part in ["Mind the tide.", "Too shallow."] {
        assert_has(result["structuredContent"]["hookContext"].to_string(), part);
        assert_has(text(&result), part);
    }
    assert_has(text(&result), r#"{"depth":2}"#);
}
