//! Cursor, by its documentation.

use plugwright_hooks::{ForwardedAnswer, ForwardedEvent, HookProtocol, HostTool};
use plugwright_manifest::{CodingAgent, hook_event};
use plugwright_registry::{Decision, HookOutcome, ToolOutput};
use serde_json::{Value, json};

use crate::hooks::{Entry, Protocol, Shell};

/// Cursor's hooks.
pub static CURSOR: Protocol = Protocol {
    agent: CodingAgent::Cursor,
    wire: HookProtocol {
        members: &[("/conversation_id", "session_id")],
        tools: &[HostTool::new("Shell", &["Bash"]), HostTool::new("Write", &["Write", "Edit"])],
        has_cursor_events: true,
        asks_on: &["beforeShellExecution", "beforeMCPExecution"],
        replaces_result: |event| event.is(hook_event::POST_TOOL_USE) && event.is_mcp_call(),
        write,
        ..HookProtocol::COMMON
    },
    events: &[],
    is_sender: |members| {
        members.contains_key("cursor_version") || members.contains_key("conversation_id")
    },
    is_extra: |_, _| false,
    also_runs: &[CodingAgent::Claude],
    settings_file: Some("hooks.json"),
    has_background_entries: false,
    reloads_skills: false,
    windows_shell: Shell::PowerShell,
    entry,
    module: None,
};

/// There is no matcher, since Cursor tries it on another member for each event.
fn entry(entry: &Entry<'_>) -> Value {
    let mut handler = json!({ "command": entry.command(), "timeout": entry.timeout.as_secs() });
    if entry.is_guard {
        handler["failClosed"] = json!(true);
    }
    handler
}

fn write(event: &ForwardedEvent, outcome: HookOutcome) -> ForwardedAnswer {
    let denial = ForwardedAnswer::denial(&outcome);
    // On a stop, exit code 2 counts as a failure of the hook and only the object is heeded.
    if event.is_stop() {
        return ForwardedAnswer::new(json!({ "followup_message": denial }));
    }
    let is_objection = outcome.decision > Some(Decision::Allow);
    let objection = if is_objection { outcome.reason.as_ref() } else { None };
    let explanation = objection.or(outcome.stop_reason.as_ref());
    let to_user: Vec<_> =
        explanation.into_iter().chain(&outcome.system_messages).cloned().collect();
    let mut answer = json!({
        "user_message": ForwardedAnswer::paragraphs(&to_user),
        "additional_context": ForwardedAnswer::paragraphs(&outcome.additional_context),
    });
    if event.is(hook_event::USER_PROMPT_SUBMIT) {
        answer["continue"] = json!(!outcome.blocks());
    } else {
        answer["permission"] = json!(outcome.decision);
        answer["agent_message"] = json!(objection);
        answer["updated_input"] = json!(outcome.updated_input);
    }
    if let Some(output) = &outcome.updated_output {
        answer["updated_mcp_tool_output"] = match output {
            Value::Object(_) => output.clone(),
            _ => json!(ToolOutput::from_hook(output.clone())),
        };
    }
    ForwardedAnswer::new(answer).blocking(denial)
}
