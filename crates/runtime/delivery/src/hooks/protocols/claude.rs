//! Claude Code 2.1, whose protocol is the common one.

use plugwright_hooks::{HandlerKind, HookProtocol, HostTool, McpNaming};
use plugwright_manifest::{CodingAgent, hook_event};
use serde_json::{Value, json};

use crate::hooks::{Entry, Protocol, Shell};

/// Claude Code's hooks.
pub static CLAUDE: Protocol = Protocol {
    agent: CodingAgent::Claude,
    wire: HookProtocol {
        tools: &[
            HostTool::new("Bash", &["Bash"]),
            HostTool::new("Agent", &["Agent"]),
            HostTool::new("Task", &["Task"]),
        ],
        mcp_naming: McpNaming { names_plugin: true, ..McpNaming::COMMON },
        asks_on: &[hook_event::PRE_TOOL_USE],
        ..HookProtocol::COMMON
    },
    events: &[],
    // It sends no member of its own, and is assumed when no other agent is recognised.
    is_sender: |_| false,
    is_extra: |_, _| false,
    also_runs: &[],
    settings_file: Some("settings.json"),
    has_background_entries: true,
    reloads_skills: true,
    // It runs hooks in Git Bash.
    windows_shell: Shell::Posix,
    entry,
    module: None,
};

fn entry(entry: &Entry<'_>) -> Value {
    let mut handler = json!({
        "type": "command",
        "command": entry.command(),
        "timeout": entry.timeout.as_secs(),
        "statusMessage": entry.status_message,
    });
    if entry.kind == HandlerKind::Async {
        handler["async"] = json!(true);
    }
    if let Some(rewake) = entry.rewake {
        handler["asyncRewake"] = json!(true);
        handler["rewakeMessage"] = json!(rewake.message);
        handler["rewakeSummary"] = json!(rewake.summary);
    }
    entry.group(handler)
}
