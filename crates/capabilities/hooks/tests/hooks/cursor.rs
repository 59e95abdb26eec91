//! Cursor's events and their counterparts in the other hosts.

use plugwright_manifest::Dialect;
use plugwright_registry::{HookEvent, ThreadSource};
use serde_json::{Value, json};

use crate::plugin::*;

fn cursor_plugin() -> Plugin {
    let mut plugin = Plugin::new();
    plugin.origin.dialect = Some(Dialect::Cursor);
    plugin
}

/// Checks that the handler runs once and is sent these members or, for null, does not run.
async fn check(plugin: &Plugin, handled: &str, matcher: &str, fired: HookEvent, expected: Value) {
    let hook = with(shell(handled, ECHO), |hook| hook.matcher = Some(matcher.into()));
    let outcome = plugin.context([hook]).fire(&fired).await;
    let runs = usize::from(!expected.is_null());
    assert_eq!(outcome.additional_context.len(), runs, "{handled} {matcher} on {fired:?}");
    for (member, value) in expected.as_object().into_iter().flatten() {
        assert_eq!(&sent(&outcome)[member], value, "{member} of {handled}");
    }
}

#[tokio::test]
async fn cursors_handlers_hear_the_other_hosts_calls_in_cursors_form() {
    let plugin = cursor_plugin();
    let file = plugin.settings.working_folder.join("notes");
    std::fs::write(&file, "tides").unwrap();
    let before = |tool, input: Value| {
        HookEvent::new("PreToolUse", json!({ "tool_name": tool, "tool_input": input }))
    };
    let after = |tool, input: Value, response: Value| {
        let fields = json!({ "tool_name": tool, "tool_input": input, "tool_response": response });
        HookEvent::new("PostToolUse", fields)
    };
    let curl = || json!({ "command": "curl x" });
    let echo = || before("mcp__s__echo", json!({ "a": 1 }));
    for (handled, matcher, fired, expected) in [
        ("beforeShellExecution", "curl", before("Bash", curl()), curl()),
        ("beforeShellExecution", "wget", before("Bash", curl()), Value::Null),
        ("beforeShellExecution", "", echo(), Value::Null),
        (
            "beforeMCPExecution",
            "",
            echo(),
            json!({ "tool_name": "echo", "tool_input": r#"{"a":1}"#, "mcp_server_name": "s" }),
        ),
        ("beforeMCPExecution", "MCP:echo", echo(), json!({ "tool_name": "echo" })),
        ("beforeMCPExecution", "other", echo(), Value::Null),
        (
            "PreToolUse",
            "MCP:echo",
            echo(),
            json!({ "tool_name": "MCP:echo", "hook_event_name": "preToolUse" }),
        ),
        ("PreToolUse", "Shell", before("Bash", curl()), json!({ "tool_name": "Shell" })),
        ("PreToolUse", "Write", before("Edit", json!({})), json!({ "tool_name": "Write" })),
        (
            "beforeReadFile",
            "",
            before("Read", json!({ "file_path": "notes" })),
            json!({ "file_path": file, "content": "tides" }),
        ),
        (
            "SubagentStart",
            "explore",
            before("Agent", json!({ "subagent_type": "Explore", "prompt": "look" })),
            json!({ "subagent_type": "explore", "task": "look", "hook_event_name": "subagentStart" }),
        ),
        (
            "afterShellExecution",
            "",
            after("Bash", curl(), json!({ "stdout": "ok", "stderr": "" })),
            json!({ "command": "curl x", "output": "ok" }),
        ),
        (
            "afterMCPExecution",
            "",
            after("mcp__s__echo", json!({}), json!({ "content": [] })),
            json!({ "result_json": r#"{"content":[]}"# }),
        ),
        (
            "afterFileEdit",
            "",
            after("Write", json!({ "file_path": "notes", "content": "new" }), json!({})),
            json!({ "file_path": file, "edits": [{ "old_string": "", "new_string": "new" }] }),
        ),
    ] {
        check(&plugin, handled, matcher, fired, expected).await;
    }
}

#[tokio::test]
async fn the_other_hosts_handlers_hear_cursors_calls_in_their_own_form() {
    let plugin = Plugin::new();
    let mcp = || {
        let fields =
            json!({ "tool_name": "echo", "tool_input": "{\"a\":1}", "mcp_server_name": "s" });
        HookEvent::new("beforeMCPExecution", fields)
    };
    let without_server = || HookEvent::new("preToolUse", json!({ "tool_name": "MCP:echo" }));
    for (handled, matcher, fired, expected) in [
        (
            "PreToolUse",
            "Bash",
            HookEvent::new("beforeShellExecution", json!({ "command": "ls" })),
            json!({ "tool_name": "Bash", "tool_input": { "command": "ls" } }),
        ),
        (
            "PreToolUse",
            "mcp__s__.*",
            mcp(),
            json!({ "tool_name": "mcp__s__echo", "tool_input": { "a": 1 } }),
        ),
        ("PreToolUse", "mcp__other__echo", mcp(), Value::Null),
        ("PreToolUse", "s__echo", mcp(), json!({})),
        ("PreToolUse", "mcp__s__echo", without_server(), json!({ "tool_name": "mcp__s__echo" })),
        ("PreToolUse", "mcp__.*", without_server(), json!({})),
        ("PreToolUse", "mcp__s__other", without_server(), Value::Null),
        (
            "PreToolUse",
            "Agent",
            HookEvent::new("subagentStart", json!({ "subagent_type": "explore", "task": "look" })),
            json!({ "tool_input": { "subagent_type": "explore", "prompt": "look" } }),
        ),
        (
            "PostToolUse",
            "Edit",
            HookEvent::new("afterFileEdit", json!({ "file_path": "/a" })),
            json!({ "hook_event_name": "PostToolUse" }),
        ),
        (
            "SubagentStart",
            "",
            HookEvent::new("PreToolUse", json!({ "tool_name": "Task" })),
            Value::Null,
        ),
    ] {
        check(&plugin, handled, matcher, fired, expected).await;
    }
}

#[tokio::test]
async fn a_subagent_guard_is_asked_at_the_call_and_not_again_in_the_subagent() {
    let mut plugin = cursor_plugin();
    let spawn = HookEvent::new("PreToolUse", json!({ "tool_name": "spawn_agent" }));
    assert!(plugin.context([shell("SubagentStart", "exit 2")]).fire(&spawn).await.blocks());
    plugin.settings.source = ThreadSource::sub_agent("parent", 1, None);
    check(&plugin, "SubagentStart", "", event("SubagentStart"), Value::Null).await;
}

#[tokio::test]
async fn cursors_allow_approves_nothing_in_another_host() {
    let hook = shell("beforeShellExecution", r#"echo '{"permission":"allow"}'"#);
    let call = HookEvent::new("PreToolUse", json!({ "tool_name": "Bash" }));
    assert_eq!(cursor_plugin().context([hook]).fire(&call).await.decision, None);
}
