//! The agents' hook protocols, and the entries that make an agent call `plugwright hooks run`.
//!
//! Invariant: an entry fires for at least the calls that its plugin's handlers match, and the agent
//! waits for a guard for as long as the guard can take.

mod command_line;
mod entries;
mod protocols;
mod settings;

use plugwright_hooks::{ForwardedAnswer, HookProtocol};
use plugwright_manifest::{CodingAgent, HookEventKind, hook_event};
use serde_json::{Map, Value, json};

use self::command_line::Shell;
use self::entries::Entry;
pub use self::entries::{HookEntries, LostHook, PluginHooks};
pub use self::protocols::{CLAUDE, CODEX, COPILOT, CURSOR, GEMINI, OPENCODE};
use crate::protocol;

/// All that Plugwright knows about one agent's hooks.
#[derive(Debug)]
pub struct Protocol {
    /// The agent that speaks it.
    pub agent: CodingAgent,
    /// What the agent sends to a hook, and which answers it obeys.
    pub wire: HookProtocol,
    /// The agent's name and the common name of each event that [`HookEventKind`] does not name
    /// for it. An event of the agent's that stands for two has two rows.
    events: &'static [(&'static str, &'static str)],
    /// Whether an event's members show that this agent sent it.
    is_sender: fn(&Map<String, Value>) -> bool,
    /// Whether an event is one that Claude Code would not have fired, so that no handler runs.
    is_extra: fn(&str, &Map<String, Value>) -> bool,
    /// The agents whose hook entries this one runs too.
    also_runs: &'static [CodingAgent],
    /// The file with the user's hooks, relative to the agent's folder.
    settings_file: Option<&'static str>,
    /// Whether the agent runs an entry in the background on request, and can be woken by it.
    has_background_entries: bool,
    /// Whether an answer to `SessionStart` can have the agent read its skills again.
    reloads_skills: bool,
    /// The shell that reads an entry's command on Windows.
    windows_shell: Shell,
    /// Writes an entry as one element of its event's list.
    entry: fn(&Entry<'_>) -> Value,
    /// For an agent without command hooks: the code that runs a list of entries.
    module: Option<fn(&Value) -> String>,
}

impl Protocol {
    /// The protocol of the agent that sent an event. `named` is the agent whose entry was run, which
    /// is the sender unless another agent has read that entry.
    pub fn of_sender(named: Option<CodingAgent>, members: &Map<String, Value>) -> &'static Self {
        let sender = CodingAgent::ALL.iter().map(|agent| protocol(*agent)).find(|candidate| {
            named.is_none_or(|named| candidate.also_runs.contains(&named))
                && (candidate.is_sender)(members)
        });
        sender.unwrap_or(protocol(named.unwrap_or(CodingAgent::Claude)))
    }

    /// The common name of an event, which may be given as any agent names it.
    pub fn common_event(name: &str) -> &str {
        let rows = CodingAgent::ALL.iter().flat_map(|agent| protocol(*agent).events);
        let mut renamed = rows.filter(|(own, _)| own.eq_ignore_ascii_case(name.trim()));
        match HookEventKind::find(name) {
            Some(kind) => kind.name(),
            None => renamed.next().map_or(name, |(_, common)| common),
        }
    }

    /// The agent's name for the event with this common name, if it fires that event.
    pub fn own_event(&self, common: &str) -> Option<&'static str> {
        let renamed = self.events.iter().find(|(_, name)| *name == common).map(|(own, _)| *own);
        renamed.or_else(|| HookEventKind::find(common)?.name_in(self.agent))
    }

    /// Adds to an answer to `SessionStart` that skills have changed since the agent read them.
    pub fn announce_changed_skills(&self, answer: &mut ForwardedAnswer) {
        if self.reloads_skills {
            let specific = &mut answer.stdout["hookSpecificOutput"];
            specific["hookEventName"] = json!(hook_event::SESSION_START);
            specific["reloadSkills"] = json!(true);
        }
    }

    /// Whether Claude Code would not have fired this event, so that no handler should run.
    pub fn is_extra(&self, common: &str, members: &Map<String, Value>) -> bool {
        (self.is_extra)(common, members)
    }
}
