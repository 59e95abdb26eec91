//! What each host makes of a hook file.

use plugwright_manifest::syntax::{Fault, Node, is_comment};
use plugwright_manifest::{CodingAgent, HookEventKind, HookMatcher, hook_event};

use super::servers::{is_foreign_folder, unknown_variables};
use super::shape::{self, Shape, exact, exact_text, required};
use crate::some_of;

const CODEX_HANDLER: &shape::Shapes = &[
    (&["type"], Shape::OneOf(&["command", "mcp_tool", "prompt", "agent"])),
    (&["command", "commandWindows", "statusMessage", "server", "tool"], Shape::Text),
    (&["timeout", "additionalContextLimit"], Shape::Whole),
    (&["async"], Shape::Flag),
    (&["onFailure"], Shape::OneOf(&["continue", "block"])),
];

#[derive(Default)]
pub(crate) struct LoadedHooks {
    /// The event of each handler that the host would run.
    pub(crate) events: Vec<String>,
    pub(crate) losses: Vec<Fault>,
}

/// The host's own name for an event of any host, if it fires that event.
pub(crate) fn event_name(host: CodingAgent, event: &str) -> Option<String> {
    HookEventKind::find(event)?.name_in(host).map(str::to_owned)
}

/// An error means that the host skips every hook of the file.
pub(crate) fn check(host: CodingAgent, file: &Node, is_inline: bool) -> Result<LoadedHooks, Fault> {
    let mut loaded = LoadedHooks::default();
    for (event, groups) in
        events(host, file, is_inline)?.iter().filter(|(event, _)| !is_comment(event))
    {
        match event_name(host, event) {
            Some(own) if own == *event => Shape::List.check(event, groups)?,
            own => {
                let message =
                    format!("skips the hooks for `{event}`, since it fires no event of that name");
                loaded.losses.push(Fault {
                    line: groups.line,
                    message,
                    hint: own.map(|own| format!("it calls the event `{own}`")),
                });
                continue;
            }
        }
        for group in groups.one_or_many() {
            loaded.add_group(host, event, group)?;
        }
    }
    Ok(loaded)
}

fn events(host: CodingAgent, file: &Node, is_inline: bool) -> Result<&[(String, Node)], Fault> {
    let pairs = file.expect_map("the set of hooks")?;
    let events = match (exact(file, "hooks"), host == CodingAgent::Claude && is_inline) {
        (None, true) => return Ok(pairs),
        (Some(wrapped), true) => {
            return Err(wrapped.fault("in a manifest, events must stand directly under `hooks`"));
        }
        (None, false) if pairs.is_empty() => return Ok(pairs),
        (None, false) => return Err(file.fault("the events must be wrapped as `{\"hooks\": {…}}`")),
        (Some(wrapped), false) => wrapped.expect_map("`hooks`")?,
    };
    let is_stray = |(key, _): &&(String, Node)| {
        host == CodingAgent::Codex && key != "hooks" && key != "description"
    };
    match pairs.iter().find(is_stray) {
        Some((key, value)) => {
            Err(value.fault(format!("it allows no `{key}` beside `hooks` and `description`")))
        }
        None => Ok(events),
    }
}

impl LoadedHooks {
    fn add_group(&mut self, host: CodingAgent, event: &str, group: &Node) -> Result<(), Fault> {
        group.expect_map("a hook")?;
        shape::check(group, &[(&["matcher"], Shape::Text), (&["hooks"], Shape::List)])?;
        let skipped = |fault: Fault| fault.within(format!("skips a `{event}` hook"));
        let handlers = match (exact(group, "hooks"), host == CodingAgent::Cursor) {
            (Some(handlers), false) => handlers.one_or_many(),
            (None, true) => std::slice::from_ref(group),
            (handlers, _) => {
                let place = if handlers.is_some() {
                    "directly under the event"
                } else {
                    "in a group's `hooks`"
                };
                self.losses.push(skipped(group.fault(format!("it takes handlers {place}"))));
                return Ok(());
            }
        };
        for handler in handlers {
            if host == CodingAgent::Codex {
                check_codex_handler(handler)?;
            }
            match reason_to_skip(host, event, group, handler) {
                Some(cause) => self.losses.push(skipped(handler.fault(cause))),
                None => {
                    self.events.push(event.to_owned());
                    self.losses.extend(ignored_settings(host, event, handler));
                }
            }
        }
        Ok(())
    }
}

fn check_codex_handler(handler: &Node) -> Result<(), Fault> {
    shape::check(handler, CODEX_HANDLER)?;
    let needed: &[&str] = match shape::text(required(handler, "type")?) {
        Some("command") => &["command"],
        Some("mcp_tool") => &["server", "tool"],
        _ => &[],
    };
    needed.iter().try_for_each(|key| required(handler, key).map(drop))
}

/// The types of handler that the host runs for this event.
pub(crate) fn handler_kinds(host: CodingAgent, event: &str) -> &'static [&'static str] {
    match host {
        CodingAgent::Codex if event == hook_event::SESSION_END => &["command"],
        CodingAgent::Codex => &["command", "mcp_tool"],
        CodingAgent::Cursor => &["command", "prompt"],
        _ => &["command", "mcp_tool", "http", "prompt", "agent"],
    }
}

/// Why the host skips this one handler.
fn reason_to_skip(host: CodingAgent, event: &str, group: &Node, handler: &Node) -> Option<String> {
    let kinds = handler_kinds(host, event);
    // Hosts ignore the matcher of these events, so there it cannot be at fault.
    let ignores_matcher = [hook_event::STOP, hook_event::USER_PROMPT_SUBMIT].contains(&event);
    let matcher =
        if ignores_matcher { "" } else { exact_text(group, "matcher").unwrap_or_default() };
    let looks_around = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|syntax| matcher.contains(syntax));
    let default_type = if host == CodingAgent::Cursor { Some("command") } else { None };
    match exact_text(handler, "type").or(default_type) {
        None => Some("`type` is missing".to_owned()),
        Some(kind) if !kinds.contains(&kind) => Some(format!("it runs no `{kind}` handler there")),
        Some("command") if exact_text(handler, "command").unwrap_or_default().trim().is_empty() => {
            Some("it has no command".to_owned())
        }
        _ if host == CodingAgent::Codex && looks_around => {
            Some("its regular expressions cannot look ahead or behind".to_owned())
        }
        _ => HookMatcher::new(matcher).err().map(|error| error.message().to_owned()),
    }
}

fn ignored_settings(host: CodingAgent, event: &str, handler: &Node) -> Vec<Fault> {
    let (keys, prefixes): (&[&str], &[&str]) = match host {
        CodingAgent::Codex => {
            (&["if", "args", "once", "asyncRewake", "shell"], &["PLUGIN_", "CLAUDE_"])
        }
        CodingAgent::Cursor => (&["if", "args", "once", "onFailure"], &["CURSOR_"]),
        _ => (&["onFailure", "commandWindows"], &["CLAUDE_"]),
    };
    let keys: Vec<_> = shape::present(handler, keys).map(|(key, _)| key).collect();
    let literal = unknown_variables(exact_text(handler, "command"), |name| {
        !is_foreign_folder(name, prefixes)
    });
    let mut losses = Vec::new();
    if !keys.is_empty() {
        losses.push(handler.fault(format!("runs a `{event}` hook without its {}", some_of(keys))));
    }
    if !literal.is_empty() {
        let message = format!("does not fill in {} for a `{event}` hook", some_of(literal));
        losses.push(handler.fault(message));
    }
    losses
}
