//! `plugwright hooks read-only`.

use plugwright::manifest::hook_event::PRE_TOOL_USE;
use serde_json::json;

use super::run::members;
use crate::commands::delivery::delivery;
use crate::commands::runtime::input;
use crate::context::Context;
use crate::failure::CommandResult;

pub(super) fn run(context: &Context) -> CommandResult {
    let event = members(input::STDIN)?;
    let mut answer = json!({});
    if let Some(reason) = delivery(context)?.read_only_denial(&event) {
        answer["hookSpecificOutput"] = json!({
            "hookEventName": PRE_TOOL_USE,
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        });
    }
    context.terminal.json(&answer);
    Ok(())
}
