//! The entries for an agent's settings: one for each plugin and event, so that each plugin's text
//! counts against the agent's limit alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use plugwright_hooks::{ForwardedEvent, HandlerKind};
use plugwright_manager::BrokenGuards;
use plugwright_manifest::hook_event::{
    PERMISSION_REQUEST, POST_TOOL_USE, POST_TOOL_USE_FAILURE, PRE_TOOL_USE, SESSION_START,
    SUBAGENT_START, USER_PROMPT_SUBMIT,
};
use plugwright_manifest::{HookEventKind, HookForwarding, HookHandler, HookRewake};
use serde_json::{Value, json};

use super::Protocol;
use super::command_line::{OnFailure, Shell};
use crate::Launcher;

/// What Plugwright may take beside the handlers, to load the plugins and to end a process.
const OVERHEAD: Duration = Duration::from_secs(60);
/// JavaScript's timers fire at once when they are set for over 2³¹ ms.
const MAX_TIMEOUT: Duration = Duration::from_secs(2_000_000);
/// Claude Code watches the files that this event's matcher names.
const FILE_CHANGED: &str = "FileChanged";
/// The option of an entry that suggests skills. Such an entry forwards nothing to plugins.
pub(super) const SUGGEST: &str = "--suggest";

/// What one plugin needs of an agent's hooks.
#[derive(Clone, Debug, Default)]
pub struct PluginHooks<'a> {
    /// The plugin's key in the config.
    pub id: &'a str,
    /// Its handlers, if it is trusted.
    pub handlers: Vec<&'a HookHandler>,
    /// Its guards that do not load. The calls that they cover are forwarded, to be denied.
    pub broken_guards: Vec<&'a BrokenGuards>,
    /// A file whose text the model is given when a session starts.
    pub context: Option<PathBuf>,
}

/// What to write into an agent's settings.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HookEntries {
    /// The agent's name for an event, and one element of that event's list.
    pub events: Vec<(String, Value)>,
    /// The module that takes the place of `events` in an agent without command hooks.
    pub module: Option<String>,
    /// What the agent cannot run.
    pub lost: Vec<LostHook>,
}

/// Something of a plugin's hooks that an agent does not get.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LostHook {
    /// The plugin's key in the config.
    pub plugin: String,
    /// What is lost.
    pub part: String,
    /// Why.
    pub reason: String,
}

/// One call of `hooks run`, which a protocol writes in its agent's form.
pub(super) struct Entry<'a> {
    /// The event's common name.
    pub(super) event: &'static str,
    pub(super) plugin: &'a str,
    pub(super) words: Vec<String>,
    /// Names joined by `|`, which every agent reads as at least those names. `None` is everything.
    pub(super) matcher: Option<String>,
    pub(super) timeout: Duration,
    /// Whether a tool must not run without this entry's answer.
    pub(super) is_guard: bool,
    pub(super) kind: HandlerKind,
    pub(super) rewake: Option<&'a HookRewake>,
    pub(super) status_message: Option<&'a str>,
    shell: Shell,
}

/// A handler, or a guard that does not load.
#[derive(Clone, Copy)]
struct Listener<'a> {
    event: &'a str,
    matcher: Option<&'a str>,
    handler: Option<&'a HookHandler>,
}

/// The listeners of one entry, by the agent's event and the kind of entry.
type Groups<'a> = BTreeMap<(&'static str, &'static str), Group<'a>>;

struct Group<'a> {
    kind: HandlerKind,
    listeners: Vec<Listener<'a>>,
}

impl Entry<'_> {
    /// The command for this machine's shell.
    pub(super) fn command(&self) -> String {
        let on_failure = if self.is_guard { OnFailure::Block } else { OnFailure::Report };
        self.shell.command_line(&self.words, on_failure)
    }

    /// A group in Claude Code's form: the matcher, and this handler.
    pub(super) fn group(&self, handler: Value) -> Value {
        present(json!({ "matcher": self.matcher, "hooks": [present(handler)] }))
    }
}

/// The object without its null members.
pub(super) fn present(mut object: Value) -> Value {
    if let Value::Object(members) = &mut object {
        members.retain(|_, value| !value.is_null());
    }
    object
}

impl Protocol {
    /// The entries that forward to these plugins' hooks whatever the agent fires of their events.
    pub fn entries(&self, launcher: &Launcher, plugins: &[PluginHooks<'_>]) -> HookEntries {
        let mut entries = HookEntries::default();
        for plugin in plugins {
            if let Some(file) = &plugin.context
                && let Some(event) = self.own_event(SESSION_START)
            {
                let options = ["--context", &file.to_string_lossy()];
                let entry = self.new_entry(launcher, plugin.id, event, &options);
                entries.events.push((event.into(), (self.entry)(&entry)));
            }
            let groups = self.groups(plugin, &mut entries.lost);
            let events: BTreeSet<_> = groups.keys().map(|(event, _)| *event).collect();
            for ((event, _), group) in &groups {
                let entry = self.entry_of(launcher, plugin.id, event, group, &events);
                entries.events.push(((*event).into(), (self.entry)(&entry)));
            }
        }
        if let Some(module) = self.module
            && !entries.events.is_empty()
        {
            let list = entries.events.drain(..).map(|(_, entry)| entry).collect();
            entries.module = Some(module(&list));
        }
        entries
    }

    /// The event and the entry of the hook that confines read-only subagents.
    pub(crate) fn read_only_entry(&self, launcher: &Launcher) -> (String, Value) {
        let words = launcher.words(&["hooks", "read-only"]);
        let entry = Entry { words, ..self.new_entry(launcher, "", PRE_TOOL_USE, &[]) };
        (PRE_TOOL_USE.to_owned(), (self.entry)(&entry))
    }

    /// The event and the entry of the hook that suggests the skills in `file`.
    pub(crate) fn suggestion_entry(
        &self,
        launcher: &Launcher,
        file: &Path,
    ) -> Option<(String, Value)> {
        let event = self.own_event(USER_PROMPT_SUBMIT)?;
        let file = file.to_string_lossy();
        let words =
            launcher.words(&["hooks", "run", event, "--host", self.agent.key(), SUGGEST, &file]);
        let entry = Entry { words, ..self.new_entry(launcher, "", event, &[]) };
        Some((event.to_owned(), (self.entry)(&entry)))
    }

    fn groups<'a>(&self, plugin: &PluginHooks<'a>, lost: &mut Vec<LostHook>) -> Groups<'a> {
        let mut lose = |part: String, reason: String| {
            let loss = LostHook { plugin: plugin.id.to_owned(), part, reason };
            if !lost.contains(&loss) {
                lost.push(loss);
            }
        };
        let mut groups = Groups::new();
        for listener in listeners(plugin) {
            if let Some(handler) = listener.handler
                && handler.needs_model()
            {
                let part = format!("`prompt` and `agent` hooks on `{}`", listener.event);
                lose(part, format!("Plugwright cannot ask the model of {}", self.agent));
                if !handler.blocks_on_failure {
                    continue;
                }
            }
            let events = self.carriers(listener);
            let mut kind = listener.handler.map_or(HandlerKind::Blocking, HandlerKind::of);
            if events.is_empty() {
                lose(format!("`{}` hooks", listener.event), self.why_not_forwarded(listener.event));
            } else if kind == HandlerKind::Rewake && !self.has_background_entries {
                let reason = format!("the hook runs, but cannot wake {}", self.agent);
                lose(format!("`asyncRewake` on `{}`", listener.event), reason);
            }
            if !self.has_background_entries {
                kind = HandlerKind::Blocking;
            }
            for event in events {
                let group = groups.entry((event, kind.key()));
                group.or_insert(Group { kind, listeners: Vec::new() }).listeners.push(listener);
            }
        }
        groups
    }

    /// The agent's events through which a listener hears of its own.
    fn carriers(&self, listener: Listener<'_>) -> Vec<&'static str> {
        let Some(kind) = HookEventKind::find(listener.event) else { return Vec::new() };
        if kind.forwarding() == HookForwarding::Never {
            return Vec::new();
        }
        let name = kind.name();
        let mut carriers = vec![name];
        if self.wire.has_cursor_events {
            // Only this event of Cursor names a tool's server, which a guard may match on.
            if name == PRE_TOOL_USE {
                carriers.push("beforeMCPExecution");
            }
        } else if listener.is_for_cursor() {
            match ForwardedEvent::counterparts(name) {
                [PRE_TOOL_USE] => carriers = vec![PRE_TOOL_USE],
                [POST_TOOL_USE] => carriers = vec![POST_TOOL_USE, POST_TOOL_USE_FAILURE],
                _ => {}
            }
        }
        carriers.into_iter().filter_map(|name| self.own_event(name)).collect()
    }

    fn why_not_forwarded(&self, event: &str) -> String {
        if self.own_event(event).is_some() {
            "Plugwright does not forward this event".to_owned()
        } else {
            format!("{} has no such event", self.agent)
        }
    }

    fn new_entry<'a>(
        &self,
        launcher: &Launcher,
        plugin: &'a str,
        event: &'static str,
        options: &[&str],
    ) -> Entry<'a> {
        let mut words = vec!["hooks", "run", event, "--host", self.agent.key(), "--plugin", plugin];
        words.extend(options);
        // A project's entry names no home. The agent runs it beside the user's own entries.
        if launcher.home.is_none() && self.settings_file.is_some() && !self.has_background_entries {
            words.push("--fallback");
        }
        Entry {
            event: Self::common_event(event),
            plugin,
            words: launcher.words(&words),
            matcher: None,
            timeout: OVERHEAD,
            is_guard: false,
            kind: HandlerKind::Blocking,
            rewake: None,
            status_message: None,
            shell: if cfg!(windows) { self.windows_shell } else { Shell::Posix },
        }
    }

    fn entry_of<'a>(
        &self,
        launcher: &Launcher,
        plugin: &'a str,
        event: &'static str,
        group: &Group<'a>,
        forwarded: &BTreeSet<&str>,
    ) -> Entry<'a> {
        let common = Self::common_event(event);
        let mut options = Vec::new();
        if self.has_background_entries {
            options.extend(["--handlers", group.kind.key()]);
        }
        // These events decide which of its counterparts this one stands in for.
        let mut related = Vec::new();
        if self.wire.has_cursor_events || common == SUBAGENT_START {
            let counterparts = ForwardedEvent::counterparts(common).iter();
            related.extend(counterparts.filter_map(|name| self.own_event(name)));
            related.retain(|name| forwarded.contains(name));
        }
        for name in related {
            options.extend(["--forwarded", name]);
        }
        let kind = HookEventKind::find(common).unwrap_or(&HookEventKind::CUSTOM);
        let is_guard = common != PERMISSION_REQUEST
            && kind.can_block_a_tool(self.wire.has_cursor_events)
            && group.listeners.iter().any(Listener::is_guard);
        let handlers = || group.listeners.iter().filter_map(|listener| listener.handler);
        Entry {
            matcher: self.matcher(common, &group.listeners),
            timeout: timeout(kind, group),
            is_guard,
            kind: group.kind,
            rewake: handlers().find_map(|handler| handler.rewake.as_ref()),
            status_message: handlers().find_map(|handler| handler.status_message.as_deref()),
            ..self.new_entry(launcher, plugin, event, &options)
        }
    }

    /// The listeners' matchers in the agent's terms. One that cannot be translated exactly widens
    /// the entry to everything, and `hooks run` applies it.
    fn matcher(&self, event: &str, listeners: &[Listener<'_>]) -> Option<String> {
        if event == FILE_CHANGED {
            let files: Vec<_> = listeners.iter().filter_map(|listener| listener.matcher).collect();
            return if files.is_empty() { None } else { Some(files.join("|")) };
        }
        let tool_events = [PRE_TOOL_USE, POST_TOOL_USE, POST_TOOL_USE_FAILURE];
        let mut names = BTreeSet::new();
        for listener in listeners {
            if !tool_events.contains(&listener.event) || listener.is_for_cursor() {
                return None;
            }
            for word in listener.matcher?.split(['|', ',']).map(str::trim) {
                let is_name = word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                if word.is_empty() || !is_name || word.contains("__") {
                    return None;
                }
                names.extend(self.wire.tools_matching(word));
            }
        }
        Some(Vec::from_iter(names).join("|"))
    }
}

impl Listener<'_> {
    fn is_guard(&self) -> bool {
        self.handler.is_none_or(|handler| handler.guard().is_some())
    }

    /// Whether it is written for Cursor, or may be.
    fn is_for_cursor(&self) -> bool {
        let is_cursors_event = HookEventKind::find(self.event)
            .is_some_and(|kind| super::CURSOR.own_event(kind.name()) == Some(kind.name()));
        match self.handler {
            Some(handler) => handler.is_for_cursor || is_cursors_event,
            None => is_cursors_event || self.event == SUBAGENT_START,
        }
    }
}

fn listeners<'a>(plugin: &PluginHooks<'a>) -> Vec<Listener<'a>> {
    let mut listeners = Vec::new();
    for &handler in &plugin.handlers {
        let matcher = handler.matcher.as_deref();
        listeners.push(Listener { event: &handler.event, matcher, handler: Some(handler) });
    }
    for guard in plugin.broken_guards.iter().flat_map(|&broken| &broken.guards) {
        let matcher = guard.matcher.as_deref();
        listeners.push(Listener { event: &guard.event, matcher, handler: None });
    }
    listeners
}

/// Longer than the handlers can take. An agent that gives up on a guard lets the call pass.
fn timeout(event: &HookEventKind, group: &Group<'_>) -> Duration {
    let limits = if group.kind == HandlerKind::Blocking { event } else { &HookEventKind::CUSTOM };
    let handlers = group.listeners.iter().filter_map(|listener| listener.handler);
    let longest = handlers.map(|handler| limits.timeout(handler.timeout)).max().unwrap_or_default();
    // A handler may wait its turn for the default time, and has its own to start and again to run.
    let total = limits.timeout(None) + longest.min(MAX_TIMEOUT) * 2 + OVERHEAD;
    limits.timeout(Some(total.min(MAX_TIMEOUT)))
}
