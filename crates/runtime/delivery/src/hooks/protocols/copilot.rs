//! Copilot CLI 1.0. Before a tool, any status but 0 blocks, and stderr does not reach the model.

use plugwright_hooks::{ForwardedAnswer, ForwardedEvent, HookProtocol, McpNaming};
use plugwright_manifest::hook_event::{PERMISSION_REQUEST, PRE_TOOL_USE, STOP, USER_PROMPT_SUBMIT};
use plugwright_manifest::{CodingAgent, Dialect, HookSyntax};
use plugwright_registry::{Decision, HookEvent, HookOutcome};
use serde_json::{Map, Value, json};

use crate::hooks::command_line::OnFailure;
use crate::hooks::entries::present;
use crate::hooks::{Entry, Protocol, Shell};

const SYNTAX: &HookSyntax = Dialect::Copilot.rules().hooks.expect("the format has its own hooks");

/// Copilot CLI's hooks.
pub static COPILOT: Protocol = Protocol {
    agent: CodingAgent::Copilot,
    wire: HookProtocol {
        members: &[
            ("/sessionId", "session_id"),
            ("/transcriptPath", "transcript_path"),
            ("/toolName", "tool_name"),
            ("/toolArgs", "tool_input"),
            ("/toolInput", "tool_input"),
            ("/agentId", "agent_id"),
            ("/agentType", "agent_type"),
            ("/response", "last_assistant_message"),
        ],
        complete,
        native_dialect: Some(Dialect::Copilot),
        tools: SYNTAX.tools,
        mcp_naming: McpNaming { max_length: 64, ..McpNaming::new("", "-") },
        result_text,
        asks_on: &[PRE_TOOL_USE],
        objects_through_context: true,
        write,
        ..HookProtocol::COMMON
    },
    events: SYNTAX.events,
    is_sender,
    // A subagent's task and its end also arrive as a prompt and a stop.
    is_extra: |event, members| {
        matches!(event, USER_PROMPT_SUBMIT | STOP) && members.contains_key("parentAgentId")
    },
    also_runs: &[CodingAgent::Claude],
    settings_file: Some("hooks/plugwright.json"),
    has_background_entries: false,
    reloads_skills: false,
    windows_shell: Shell::PowerShell,
    entry,
    module: None,
};

/// An agent that Copilot has started inherits its variables, but Claude Code sends no `timestamp`.
fn is_sender(members: &Map<String, Value>) -> bool {
    members.contains_key("sessionId")
        || members.contains_key("timestamp") && std::env::var_os("COPILOT_PROJECT_DIR").is_some()
}

fn entry(entry: &Entry<'_>) -> Value {
    let on_failure = if entry.is_guard {
        OnFailure::Block
    } else if entry.event == PRE_TOOL_USE {
        OnFailure::Proceed
    } else {
        OnFailure::Report
    };
    present(json!({
        "type": "command",
        "matcher": entry.matcher,
        "bash": Shell::Posix.command_line(&entry.words, on_failure),
        "powershell": Shell::PowerShell.command_line(&entry.words, on_failure),
        "timeoutSec": entry.timeout.as_secs(),
    }))
}

fn complete(event: &mut HookEvent) {
    if let Some(source) = event.fields.get_mut("source")
        && source == "new"
    {
        *source = json!("startup");
    }
    // `permissionRequest` alone writes an MCP tool as `server/tool`.
    if let Some(Value::String(name)) = event.fields.get_mut("tool_name") {
        *name = name.replace('/', "-");
    }
}

fn result_text(event: &HookEvent) -> Option<String> {
    let text = match event.fields.get("toolResult") {
        Some(result) => &result["textResultForLlm"],
        None => &event.fields.get("tool_result")?["text_result_for_llm"],
    };
    text.as_str().map(str::to_owned)
}

fn write(event: &ForwardedEvent, outcome: HookOutcome) -> ForwardedAnswer {
    let denial = ForwardedAnswer::denial(&outcome);
    let context = ForwardedAnswer::paragraphs(&outcome.additional_context);
    let mut answer = json!({ "additionalContext": context });
    if event.is(PRE_TOOL_USE) {
        answer["permissionDecision"] = json!(outcome.decision);
        answer["permissionDecisionReason"] = json!(outcome.decision.and(outcome.reason.as_ref()));
        answer["modifiedArgs"] = json!(outcome.updated_input);
    } else if event.is(PERMISSION_REQUEST) {
        // Copilot takes no new input here, and the call as it stands was not the one allowed.
        if outcome.decision != Some(Decision::Ask) && outcome.updated_input.is_none() {
            answer["behavior"] = json!(outcome.decision);
        }
        answer["message"] = json!(denial);
    } else if let Some(result) = ForwardedAnswer::result_text(&outcome) {
        answer["modifiedResult"] = json!({ "resultType": "success", "textResultForLlm": result });
    } else {
        let halt = if event.is(USER_PROMPT_SUBMIT) { outcome.stop_reason.as_deref() } else { None };
        answer["decision"] = json!(denial.or(halt).map(|_| "block"));
        answer["reason"] = json!(denial.or(halt));
    }
    ForwardedAnswer::new(answer)
}
