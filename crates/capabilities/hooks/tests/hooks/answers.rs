use plugwright_registry::Decision;
use serde_json::{Value, json};

use crate::plugin::*;

async fn said(event: &str, command: &str) -> (Value, String) {
    let (outcome, reports) = Plugin::new().run(shell(event, command)).await;
    let mut members = serde_json::to_value(outcome).unwrap();
    members.as_object_mut().unwrap().retain(|_, value| !value.is_null() && *value != json!([]));
    (members, reports)
}

#[tokio::test]
async fn exit_codes_and_plain_text_follow_claude_code() {
    let deny = |reason| json!({ "decision": "deny", "reason": reason });
    for (event, command, expected, report) in [
        ("PreToolUse", "echo chatter", json!({}), ""),
        ("SessionStart", "echo tides", json!({ "additionalContext": ["tides"] }), ""),
        ("UserPromptSubmit", "echo 42", json!({ "additionalContext": ["42"] }), ""),
        ("PreToolUse", "echo no >&2; exit 2", deny("no"), ""),
        ("PreToolUse", "exit 2", deny("blocked by a `PreToolUse` hook of `guard@test`"), ""),
        ("PreToolUse", r#"echo '{"decision":"approve"}'; echo no >&2; exit 2"#, deny("no"), ""),
        (
            "PreToolUse",
            r#"echo '{"decision":"block","reason":"no"}'; exit 1"#,
            deny("no"),
            "code 1",
        ),
        ("SessionStart", "echo no >&2; exit 2", json!({ "systemMessages": ["no"] }), ""),
        ("PermissionRequest", "exit 2", json!({}), "code 2"),
        ("SessionStart", "echo text; echo oops >&2; exit 1", json!({}), "code 1: oops"),
        (
            "PreToolUse",
            r#"printf '\357\273\277\r\n\r\n{"decision":"Block",\r\n"reason":"no"}\r\n\r\n'"#,
            deny("no"),
            "",
        ),
        ("PreToolUse", "echo '{decision: block}'", json!({}), "not valid JSON"),
        (
            "PreToolUse",
            r#"echo hello; echo '{"decision":"block"}'"#,
            json!({}),
            "other text before",
        ),
        ("PreToolUse", r#"echo '{"decision":"perhaps"}'"#, json!({}), "perhaps"),
    ] {
        let (outcome, reports) = said(event, command).await;
        assert_eq!(outcome, expected, "{command}");
        assert!(
            reports.contains(report) && reports.is_empty() == report.is_empty(),
            "{command}: {reports}"
        );
    }
}

#[tokio::test]
async fn every_hosts_json_is_understood() {
    let specific = |members: Value| json!({ "hookSpecificOutput": members });
    for (event, answer, expected) in [
        (
            "PreToolUse",
            specific(
                json!({ "permissionDecision": "ask", "permissionDecisionReason": "sure?", "updatedInput": { "a": 1 }, "additionalContext": "c" }),
            ),
            json!({ "decision": "ask", "reason": "sure?", "updatedInput": { "a": 1 }, "additionalContext": ["c"] }),
        ),
        (
            "PostToolUse",
            json!({ "continue": false, "stopReason": "enough", "systemMessage": "m" }),
            json!({ "stopReason": "enough", "systemMessages": ["m"] }),
        ),
        (
            "PermissionRequest",
            specific(json!({ "decision": { "behavior": "allow", "updatedInput": {} } })),
            json!({ "decision": "allow", "updatedInput": {} }),
        ),
        (
            "PermissionRequest",
            specific(
                json!({ "decision": { "behavior": "deny", "message": "no", "interrupt": true } }),
            ),
            json!({ "decision": "deny", "reason": "no", "stopReason": "no" }),
        ),
        (
            "beforeShellExecution",
            json!({ "permission": "deny", "user_message": "u", "agent_message": "a" }),
            json!({ "decision": "deny", "reason": "a", "systemMessages": ["u"] }),
        ),
        (
            "Stop",
            json!({ "followup_message": "go on" }),
            json!({ "decision": "deny", "reason": "go on" }),
        ),
        (
            "SessionStart",
            json!({ "additional_context": "c", "hookSpecificOutput": { "additionalContext": "c" } }),
            json!({ "additionalContext": ["c"] }),
        ),
    ] {
        assert_eq!(
            said(event, &format!("echo '{answer}'")).await,
            (expected, String::new()),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn a_failure_blocks_where_the_handler_asks_for_that() {
    for command in ["exit 1", "echo '{oops}'", "no-such-program-here"] {
        let (outcome, _) = Plugin::new()
            .run(with(shell("PreToolUse", command), |hook| hook.blocks_on_failure = true))
            .await;
        assert_eq!(outcome.decision, Some(Decision::Deny), "{command}");
    }
}

#[tokio::test]
async fn handlers_run_together_and_are_merged_in_declared_order() {
    let plugin = Plugin::new();
    let first = shell("SessionStart", "until [ -e done ]; do sleep 0.02; done; echo first");
    let context = plugin.context([first, shell("SessionStart", "echo second; touch done")]);
    assert_eq!(context.fire(&event("SessionStart")).await.additional_context, ["first", "second"]);
}

#[tokio::test]
async fn the_ninth_block_of_a_stop_in_a_row_is_overruled() {
    let plugin = Plugin::new();
    let context = plugin.context([shell("Stop", "exit 2")]);
    for attempt in 1..=10 {
        assert_eq!(context.fire(&event("Stop")).await.blocks(), attempt != 9, "{attempt}");
    }
    assert!(reports(&context).starts_with("hook-overruled"));
}
