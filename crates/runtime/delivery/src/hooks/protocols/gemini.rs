//! Gemini CLI 0.72. It runs the tool after a denial in Claude Code's form.

use plugwright_hooks::{ForwardedAnswer, ForwardedEvent, HookProtocol, McpNaming};
use plugwright_manifest::hook_event::{POST_TOOL_USE, POST_TOOL_USE_FAILURE};
use plugwright_manifest::{CodingAgent, Dialect, HookSyntax};
use plugwright_registry::{HookEvent, HookOutcome};
use serde_json::{Value, json};

use crate::hooks::entries::present;
use crate::hooks::{Protocol, Shell};

const SYNTAX: &HookSyntax = Dialect::Gemini.rules().hooks.expect("the format has its own hooks");

/// Gemini CLI's hooks.
pub static GEMINI: Protocol = Protocol {
    agent: CodingAgent::Gemini,
    wire: HookProtocol {
        members: &[
            ("/mcp_context/server_name", "mcp_server_name"),
            ("/mcp_context/tool_name", "mcp_tool_name"),
            ("/prompt_response", "last_assistant_message"),
            ("/tool_response/error/message", "error"),
        ],
        complete,
        native_dialect: Some(Dialect::Gemini),
        tools: SYNTAX.tools,
        mcp_naming: McpNaming::new("mcp_", "_"),
        result_text,
        // Without a terminal, Gemini waits for ever after an `ask`, and no event says whether it has one.
        asks_on: &[],
        replaces_result: |event| event.is(POST_TOOL_USE) || event.is(POST_TOOL_USE_FAILURE),
        objects_through_context: true,
        write,
        ..HookProtocol::COMMON
    },
    events: SYNTAX.events,
    is_sender: |members| {
        members.get("session_id").and_then(Value::as_str).is_some_and(|session| {
            std::env::var("GEMINI_SESSION_ID").is_ok_and(|own| own == session)
        })
    },
    is_extra: |_, _| false,
    also_runs: &[],
    settings_file: Some("settings.json"),
    has_background_entries: false,
    reloads_skills: false,
    windows_shell: Shell::PowerShell,
    entry: |entry| {
        let milliseconds = entry.timeout.as_secs() * 1000;
        entry.group(
            json!({ "type": "command", "command": entry.command(), "timeout": milliseconds }),
        )
    },
    module: None,
};

fn complete(event: &mut HookEvent) {
    let fields = &mut event.fields;
    if event.name == POST_TOOL_USE && fields.contains_key("error") {
        POST_TOOL_USE_FAILURE.clone_into(&mut event.name);
    }
    if let Some(kind) = fields.get_mut("notification_type")
        && kind == "ToolPermission"
    {
        *kind = json!("permission_prompt");
    }
    if let Some(address) = fetched_address(event)
        && let Some(Value::Object(input)) = event.fields.get_mut("tool_input")
    {
        input.insert("url".to_owned(), address.into());
    }
}

/// The address in the prompt of `web_fetch`. Of several, none may stand for the others.
fn fetched_address(event: &HookEvent) -> Option<String> {
    if !matches!(event.fields.get("tool_name")?.as_str()?, "web_fetch" | "WebFetch") {
        return None;
    }
    let prompt = event.fields.get("tool_input")?["prompt"].as_str()?;
    let mut addresses = prompt.split_whitespace().filter(|word| word.contains("://"));
    let first = addresses.next()?;
    if addresses.next().is_some() { None } else { Some(first.to_owned()) }
}

/// `llmContent` is a text, a part or a list of parts.
fn result_text(event: &HookEvent) -> Option<String> {
    let content = event.fields.get("tool_response")?.get("llmContent")?;
    let parts = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let texts = parts.iter().filter_map(|part| part.as_str().or(part["text"].as_str()));
    Some(texts.collect::<Vec<_>>().join("\n"))
}

/// Any status but 0 also shows the user a warning that the hook has failed.
fn write(event: &ForwardedEvent, mut outcome: HookOutcome) -> ForwardedAnswer {
    if let Some(old) = fetched_address(event.event())
        && let Some(Value::Object(input)) = &mut outcome.updated_input
        && let Some(Value::String(new)) = input.remove("url")
        && let Some(Value::String(prompt)) = input.get_mut("prompt")
    {
        *prompt = prompt.replace(&old, &new);
    }
    // After a tool, the reason of a denial takes the result's place.
    let result = ForwardedAnswer::result_text(&outcome);
    let reason = result.as_deref().or(ForwardedAnswer::denial(&outcome));
    let specific = present(json!({
        "additionalContext": ForwardedAnswer::paragraphs(&outcome.additional_context),
        "tool_input": outcome.updated_input,
    }));
    ForwardedAnswer::new(json!({
        "decision": reason.map(|_| "deny"),
        "reason": reason,
        "continue": outcome.stop_reason.as_ref().map(|_| false),
        "stopReason": outcome.stop_reason,
        "systemMessage": ForwardedAnswer::paragraphs(&outcome.system_messages),
        "hookSpecificOutput": if specific == json!({}) { Value::Null } else { specific },
    }))
}
