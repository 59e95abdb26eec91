//! Running a handler that is written for a host with its own input and answers.

use std::time::SystemTime;

use plugwright_manifest::{HookCall, HookSyntax, HostTool};
use plugwright_registry::HookEvent;
use serde_json::Value;

use crate::event::{self, EventType, Hook, Payload};
use crate::replacement;
use crate::tool_names::{self, McpCall};

pub(crate) fn of(hook: &Hook) -> Option<&'static HookSyntax> {
    hook.item.written_for?.rules().hooks
}

/// Adds the members that the handler's host would send.
pub(crate) fn write_input(syntax: &HookSyntax, event: &HookEvent, payload: &mut Payload) {
    let kind = EventType::of(&event.name);
    let tool = own_tool(syntax, event);
    if let Some(Value::Object(input)) = payload.get_mut("tool_input") {
        for (own, common) in tool.map_or(&[][..], |tool| tool.arguments) {
            // The tool reads the common name. A value under the other must not be what is checked.
            if let Some(value) = input.get(*common).cloned() {
                input.insert((*own).to_owned(), value);
            }
        }
    }
    let (prefix, separator) = syntax.mcp_affixes;
    let name = match McpCall::of(event) {
        Some(McpCall { server: Some(server), tool }) => {
            Some(format!("{prefix}{server}{separator}{tool}"))
        }
        _ => tool.map(|tool| tool.name).or(tool_names::text(event, "tool_name")).map(str::to_owned),
    };
    let own_event = syntax.events.iter().find(|(_, common)| *common == kind.name);
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let call = HookCall {
        event: own_event.map_or(kind.name, |(own, _)| own),
        tool: name,
        result: payload.get("tool_response").map(replacement::text_of),
        time: since_1970.as_millis().try_into().unwrap_or(u64::MAX),
    };
    (syntax.write_input)(&call, payload);
}

/// Rewrites an answer into the common form, and new arguments under their common names.
pub(crate) fn read_answer(syntax: &HookSyntax, event: &HookEvent, answer: &mut Value) {
    let Value::Object(members) = answer else { return };
    let arguments = event.fields.get("tool_input").map(event::decoded).unwrap_or_default();
    (syntax.read_answer)(members, &arguments);
    if let Some(Value::Object(updated)) = answer.pointer_mut("/hookSpecificOutput/updatedInput") {
        for (own, common) in own_tool(syntax, event).map_or(&[][..], |tool| tool.arguments) {
            if let Some(value) = updated.remove(*own)
                && (arguments.get(common) != Some(&value) || !updated.contains_key(*common))
            {
                updated.insert((*common).to_owned(), value);
            }
        }
    }
}

/// The host's tool that made the call, or else the one that stands for it there.
fn own_tool(syntax: &HookSyntax, event: &HookEvent) -> Option<&'static HostTool> {
    let names = tool_names::all(event, false);
    let is_called = |tool: &&HostTool| {
        !tool.common_names.contains(&tool.name) && names.iter().any(|name| name == tool.name)
    };
    let standing_for =
        |name: &String| syntax.tools.iter().find(|tool| tool.common_names.contains(&name.as_str()));
    syntax.tools.iter().find(is_called).or_else(|| names.iter().find_map(standing_for))
}
