//! What each host makes of a hook file.

use plugwright_manifest::syntax::{Fault, Node, is_comment};
use plugwright_manifest::{Dialect, HookEventKind, HookMatcher};

use super::servers::{is_foreign_folder, unknown_variables};
use super::shape::{self, Shape, exact, exact_text, required};
use crate::{Vendor, some_of};

const CODEX_HANDLER: &shape::Shapes = &[
    (&["type"], Shape::OneOf(&["command", "mcp_tool", "prompt", "agent"])),
    (&["command", "commandWindows", "statusMessage", "server", "tool"], Shape::Text),
    (&["timeout", "additionalContextLimit"], Shape::Whole),
    (&["async"], Shape::Flag),
    (&["onFailure"], Shape::OneOf(&["continue", "block"])),
];

#[derive(Default)]
pub(crate) struct Loaded {
    /// The event of each handler that the host would run.
    pub(crate) events: Vec<String>,
    pub(crate) losses: Vec<Fault>,
}

/// The host's own name for an event of any host, if it fires that event.
pub(crate) fn event_name(host: Vendor, event: &str) -> Option<String> {
    let dialect = match host {
        Vendor::Codex => Dialect::Codex,
        Vendor::Claude => Dialect::Claude,
        Vendor::Cursor => Dialect::Cursor,
    };
    HookEventKind::find(event)?.name_in(dialect).map(str::to_owned)
}

/// An error costs every hook of the file.
pub(crate) fn check(host: Vendor, file: &Node, is_inline: bool) -> Result<Loaded, Fault> {
    let mut loaded = Loaded::default();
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

fn events(host: Vendor, file: &Node, is_inline: bool) -> Result<&[(String, Node)], Fault> {
    let pairs = file.expect_map("the set of hooks")?;
    let events = match (exact(file, "hooks"), host == Vendor::Claude && is_inline) {
        (None, true) => return Ok(pairs),
        (Some(wrapped), true) => {
            return Err(wrapped.fault("in a manifest, events must stand directly under `hooks`"));
        }
        (None, false) if pairs.is_empty() => return Ok(pairs),
        (None, false) => return Err(file.fault("the events must be wrapped as `{\"hooks\": {…}}`")),
        (Some(wrapped), false) => wrapped.expect_map("`hooks`")?,
    };
    let is_stray = |(key, _): &&(String, Node)| {
        host == Vendor::Codex && key != "hooks" && key != "description"
    };
    match pairs.iter().find(is_stray) {
        Some((key, value)) => {
            Err(value.fault(format!("it allows no `{key}` beside `hooks` and `description`")))
        }
        None => Ok(events),
    }
}

impl Loaded {
    fn add_group(&mut self, host: Vendor, event: &str, group: &Node) -> Result<(), Fault> {
        group.expect_map("a hook")?;
        shape::check(group, &[(&["matcher"], Shape::Text), (&["hooks"], Shape::List)])?;
        let skipped = |fault: Fault| fault.within(format!("skips a `{event}` hook"));
        let handlers = match (exact(group, "hooks"), host == Vendor::Cursor) {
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
            if host == Vendor::Codex {
                check_codex_handler(handler)?;
            }
            match obstacle(host, event, group, handler) {
                Some(cause) => self.losses.push(skipped(handler.fault(cause))),
                None => {
                    self.events.push(event.to_owned());
                    self.losses.extend(ignored(host, event, handler));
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
pub(crate) fn handler_kinds(host: Vendor, event: &str) -> &'static [&'static str] {
    match host {
        Vendor::Codex if event == "SessionEnd" => &["command"],
        Vendor::Codex => &["command", "mcp_tool"],
        Vendor::Claude => &["command", "mcp_tool", "http", "prompt", "agent"],
        Vendor::Cursor => &["command", "prompt"],
    }
}

/// Why the host skips this one handler.
fn obstacle(host: Vendor, event: &str, group: &Node, handler: &Node) -> Option<String> {
    let kinds = handler_kinds(host, event);
    let matcher = exact_text(group, "matcher")
        .filter(|_| !["Stop", "UserPromptSubmit"].contains(&event))
        .unwrap_or_default();
    let looks_around = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|syntax| matcher.contains(syntax));
    match exact_text(handler, "type").or((host == Vendor::Cursor).then_some("command")) {
        None => Some("`type` is missing".to_owned()),
        Some(kind) if !kinds.contains(&kind) => Some(format!("it runs no `{kind}` handler there")),
        Some("command") if exact_text(handler, "command").unwrap_or_default().trim().is_empty() => {
            Some("it has no command".to_owned())
        }
        _ if host == Vendor::Codex && looks_around => {
            Some("its regular expressions cannot look ahead or behind".to_owned())
        }
        _ => HookMatcher::new(matcher).err().map(|error| error.message().to_owned()),
    }
}

fn ignored(host: Vendor, event: &str, handler: &Node) -> Vec<Fault> {
    let (keys, prefixes): (&[&str], &[&str]) = match host {
        Vendor::Codex => (&["if", "args", "once", "asyncRewake", "shell"], &["PLUGIN_", "CLAUDE_"]),
        Vendor::Claude => (&["onFailure", "commandWindows"], &["CLAUDE_"]),
        Vendor::Cursor => (&["if", "args", "once", "onFailure"], &["CURSOR_"]),
    };
    let keys: Vec<_> = shape::present(handler, keys).map(|(key, _)| key).collect();
    let literal = unknown_variables(exact_text(handler, "command"), |name| {
        !is_foreign_folder(name, prefixes)
    });
    let losses = [
        (!keys.is_empty()).then(|| format!("runs a `{event}` hook without its {}", some_of(keys))),
        (!literal.is_empty())
            .then(|| format!("does not fill in {} for a `{event}` hook", some_of(literal))),
    ];
    losses.into_iter().flatten().map(|message| handler.fault(message)).collect()
}
