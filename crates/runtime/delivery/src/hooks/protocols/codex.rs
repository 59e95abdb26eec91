//! Codex 0.177. It reads Claude Code's form, but runs the tool after any answer that it does not
//! support, so none may be given.

use plugwright_hooks::{ForwardedAnswer, ForwardedEvent, HookProtocol, HostTool};
use plugwright_manifest::{CodingAgent, Dialect, hook_event};
use plugwright_registry::{Decision, HookOutcome};
use serde_json::json;

use crate::hooks::{Protocol, Shell};

/// Codex's hooks.
pub static CODEX: Protocol = Protocol {
    agent: CodingAgent::Codex,
    wire: HookProtocol {
        native_dialect: Some(Dialect::Codex),
        tools: &[
            HostTool::new("Bash", &["Bash"]),
            HostTool::new("apply_patch", &["apply_patch"]),
            HostTool::new("view_image", &["Read"]).with(&[("path", "file_path")]),
            HostTool::new("spawn_agent", &["Agent"])
                .with(&[("message", "prompt"), ("agent_type", "subagent_type")]),
        ],
        result_text: |event| event.fields.get("tool_response")?.as_str().map(str::to_owned),
        replaces_result: |_| true,
        write,
        ..HookProtocol::COMMON
    },
    events: &[],
    is_sender: |members| {
        members.contains_key("turn_id") && !members.contains_key("conversation_id")
    },
    is_extra: |_, _| false,
    also_runs: &[],
    settings_file: Some("hooks.json"),
    has_background_entries: false,
    reloads_skills: false,
    windows_shell: Shell::PowerShell,
    entry: |entry| {
        entry.group(json!({
            "type": "command",
            "command": entry.command(),
            "timeout": entry.timeout.as_secs(),
            "statusMessage": entry.status_message,
        }))
    },
    module: None,
};

fn write(event: &ForwardedEvent, mut outcome: HookOutcome) -> ForwardedAnswer {
    // Codex has no member for a new result, but shows the reason of a block in the result's place.
    if let Some(result) = ForwardedAnswer::result_text(&outcome) {
        let texts: Vec<_> = std::iter::once(result).chain(outcome.reason).collect();
        outcome.updated_output = None;
        outcome.decision = Some(Decision::Deny);
        outcome.reason = ForwardedAnswer::paragraphs(&texts);
        // On exit code 2 the reason would be all of stderr.
        return ForwardedAnswer::new(event.common_answer(outcome).stdout);
    }
    if outcome.decision == Some(Decision::Deny) {
        // Before a tool, `continue: false` fails the hook.
        outcome.stop_reason = None;
    } else if event.is(hook_event::PRE_TOOL_USE) {
        // There, `allow` means no more than that the input is replaced.
        outcome.decision = outcome.updated_input.as_ref().map(|_| Decision::Allow);
    } else if outcome.updated_input.take().is_some() {
        // What was allowed is not the call that would be made.
        outcome.decision = None;
    }
    event.common_answer(outcome)
}
