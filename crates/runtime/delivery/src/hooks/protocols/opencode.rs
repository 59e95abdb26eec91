//! OpenCode 1.19. It has no command hooks, so a module of ours sends the events and obeys the answers.

use plugwright_hooks::{ForwardedAnswer, ForwardedEvent, HookProtocol, HostTool, McpNaming};
use plugwright_manifest::CodingAgent;
use plugwright_manifest::hook_event::{
    POST_TOOL_USE, PRE_TOOL_USE, SESSION_END, SESSION_START, STOP, USER_PROMPT_SUBMIT,
};
use plugwright_registry::HookOutcome;
use serde_json::{Value, json};

use crate::hooks::{Entry, Protocol, Shell};

const MODULE: &str = include_str!("opencode.js");
const EMPTY_ENTRIES: &str = "const ENTRIES = [];";

/// OpenCode's hooks.
pub static OPENCODE: Protocol = Protocol {
    agent: CodingAgent::OpenCode,
    wire: HookProtocol {
        tools: &[
            HostTool::new("bash", &["Bash"]),
            HostTool::new("read", &["Read"]).with(&[("filePath", "file_path")]),
            HostTool::new("write", &["Write"]).with(&[("filePath", "file_path")]),
            HostTool::new("edit", &["Edit"]).with(&[
                ("filePath", "file_path"),
                ("oldString", "old_string"),
                ("newString", "new_string"),
                ("replaceAll", "replace_all"),
            ]),
            HostTool::new("apply_patch", &["apply_patch"]).with(&[("patchText", "command")]),
            HostTool::new("glob", &["Glob"]),
            HostTool::new("grep", &["Grep"]).with(&[("include", "glob")]),
            HostTool::new("webfetch", &["WebFetch"]),
            HostTool::new("websearch", &["WebSearch"]),
            HostTool::new("todowrite", &["TodoWrite"]),
            HostTool::new("question", &["AskUserQuestion"]),
            HostTool::new("plan_enter", &["EnterPlanMode"]),
            HostTool::new("plan_exit", &["ExitPlanMode"]),
            HostTool::new("skill", &["Skill"]).with(&[("name", "skill")]),
            HostTool::new("task", &["Agent"]),
            HostTool::new("list_mcp_resources", &["ListMcpResourcesTool"]),
            HostTool::new("list_mcp_resource_templates", &["ListMcpResourcesTool"]),
            HostTool::new("read_mcp_resource", &["ReadMcpResourceTool"]),
        ],
        mcp_naming: McpNaming::new("", "_"),
        result_text: |event| event.fields.get("tool_response")?.as_str().map(str::to_owned),
        objects_through_context: true,
        write,
        ..HookProtocol::COMMON
    },
    events: &[
        (SESSION_START, SESSION_START),
        (SESSION_END, SESSION_END),
        (USER_PROMPT_SUBMIT, USER_PROMPT_SUBMIT),
        (STOP, STOP),
        (PRE_TOOL_USE, PRE_TOOL_USE),
        (POST_TOOL_USE, POST_TOOL_USE),
        ("PreCompact", "PreCompact"),
        ("PostCompact", "PostCompact"),
    ],
    // The module always names its host.
    is_sender: |_| false,
    is_extra: |_, _| false,
    also_runs: &[],
    settings_file: None,
    has_background_entries: false,
    reloads_skills: false,
    // The module starts Plugwright without a shell.
    windows_shell: Shell::Posix,
    entry,
    module: Some(module),
};

fn entry(entry: &Entry<'_>) -> Value {
    json!({
        "event": entry.event,
        "plugin": entry.plugin,
        "tools": entry.matcher.as_ref().map(|names| names.split('|').collect::<Vec<_>>()),
        "words": entry.words,
        "timeout": entry.timeout.as_secs(),
        "isGuard": entry.is_guard,
    })
}

/// JSON is JavaScript, so no text of a plugin becomes code.
fn module(entries: &Value) -> String {
    let entries = entries.as_array().into_iter().flatten();
    let lines: Vec<_> = entries.map(|entry| format!("  {entry},\n")).collect();
    MODULE.replacen(EMPTY_ENTRIES, &format!("const ENTRIES = [\n{}];", lines.concat()), 1)
}

fn write(event: &ForwardedEvent, outcome: HookOutcome) -> ForwardedAnswer {
    let halt = if event.is(USER_PROMPT_SUBMIT) { outcome.stop_reason.as_deref() } else { None };
    ForwardedAnswer::new(json!({
        "denial": ForwardedAnswer::denial(&outcome).or(halt),
        "input": outcome.updated_input,
        "result": ForwardedAnswer::result_text(&outcome),
        "context": ForwardedAnswer::paragraphs(&outcome.additional_context),
        "message": ForwardedAnswer::paragraphs(&outcome.system_messages),
    }))
}
