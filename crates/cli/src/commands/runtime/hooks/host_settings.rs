//! Which events a host forwards to `hooks run`, by the user's settings of that host.

use plugwright::manifest::{CodingAgent, HookEventKind, hook_event, text};
use serde_json::Value;

/// The events that the host forwards, for every tool, with the same command as `event`.
///
/// Whatever cannot be read counts as not forwarded. A handler may then run twice, but is never left out.
pub(super) fn forwarded_events(host: CodingAgent, event: &str) -> Vec<String> {
    let file = match host {
        CodingAgent::Cursor => ".cursor/hooks.json",
        CodingAgent::Claude if event == hook_event::SUBAGENT_START => ".claude/settings.json",
        _ => return Vec::new(),
    };
    let bytes = std::env::home_dir().and_then(|home| std::fs::read(home.join(file)).ok());
    let settings: Value =
        serde_json::from_str(&text::decode(&bytes.unwrap_or_default()).0).unwrap_or_default();
    let Some(own_name) = HookEventKind::find(event).and_then(|kind| kind.name_in(host)) else {
        return Vec::new();
    };
    let own = commands(own_name, &settings["hooks"][own_name]);
    let events = settings["hooks"].as_object().into_iter().flatten();
    let forwarded = events.filter(|(name, entries)| {
        let is_fired = HookEventKind::find(name).and_then(|kind| kind.name_in(host)) == Some(name);
        is_fired && commands(name, entries).iter().any(|command| own.contains(command))
    });
    forwarded.map(|(name, _)| name.clone()).collect()
}

/// The `hooks run` commands among an event's entries, each without the event's name.
fn commands(event: &str, entries: &Value) -> Vec<String> {
    let call = format!(" hooks run {event}");
    // `connect` leaves out the gateway's tools, whose events the gateway fires itself.
    let is_for_all = |entry: &&Value| {
        entry["matcher"].as_str().is_none_or(|it| matches!(it, "" | "*" | "^(?!mcp__plugwright__)"))
    };
    let mut commands = Vec::new();
    for entry in entries.as_array().into_iter().flatten().filter(is_for_all) {
        let handlers = entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
        let lines = handlers.iter().filter_map(|handler| handler["command"].as_str());
        commands
            .extend(lines.filter(|line| line.contains(&call)).map(|line| line.replace(&call, "")));
    }
    commands
}
