//! Which events the user's own settings of an agent forward to `hooks run`.
//!
//! Whatever cannot be read counts as not forwarded. A handler may then run twice, but is never left out.

use std::path::Path;

use jsonc_parser::cst::CstRootNode;
use plugwright_manifest::text;
use serde_json::Value;

use super::Protocol;
use super::entries::SUGGEST;
use crate::Connection;

/// One `hooks run` command in an agent's settings.
struct Command {
    /// The agent's name for the event.
    event: String,
    /// The command's words, without the event.
    words: Vec<String>,
    is_for_every_tool: bool,
}

impl Command {
    fn option(&self, name: &str) -> Option<&str> {
        self.words.iter().skip_while(|word| *word != name).nth(1).map(String::as_str)
    }
}

impl Protocol {
    /// The events that are forwarded for every plugin and tool, with the same command as `event`.
    pub fn forwarded_events(&self, event: &str) -> Vec<String> {
        let mut commands = self.commands();
        commands
            .retain(|command| command.is_for_every_tool && command.option("--plugin").is_none());
        let is_for_event =
            |command: &&Command| Some(command.event.as_str()) == self.own_event(event);
        let own: Vec<_> = commands.iter().filter(is_for_event).map(|own| &own.words).collect();
        let alike = commands.iter().filter(|command| own.contains(&&command.words));
        alike.map(|command| command.event.clone()).collect()
    }

    /// Whether the user's settings already give this event to this plugin of this home, or with
    /// `is_context` to the plugin's context file. No `plugin` means all of them.
    pub fn forwards(
        &self,
        event: &str,
        home: &Path,
        plugin: Option<&str>,
        is_context: bool,
    ) -> bool {
        self.commands().iter().any(|command| {
            let is_for_plugin = match command.option("--plugin") {
                Some(named) => Some(named) == plugin,
                None => command.is_for_every_tool,
            };
            Some(command.event.as_str()) == self.own_event(event)
                && command.option("--home").is_some_and(|named| Path::new(named) == home)
                && command.option("--context").is_some() == is_context
                // An entry must not stand back for itself.
                && !command.words.iter().any(|word| word == "--fallback")
                && command.option("--host").is_none_or(|host| host == self.agent.key())
                && is_for_plugin
        })
    }

    fn read_settings(&self) -> Option<Value> {
        let file = Connection::user(self.agent).ok()?.folder().join(self.settings_file?);
        let bytes = std::fs::read(file).ok()?;
        CstRootNode::parse(&text::decode(&bytes).0, &Default::default()).ok()?.to_serde_value()
    }

    fn commands(&self) -> Vec<Command> {
        let settings = self.read_settings().unwrap_or_default();
        let mut commands = Vec::new();
        for (event, entries) in settings["hooks"].as_object().into_iter().flatten() {
            for entry in entries.as_array().into_iter().flatten() {
                commands.extend(commands_of(event, entry));
            }
        }
        commands
    }
}

fn commands_of(event: &str, entry: &Value) -> Vec<Command> {
    // The entries for the gateway leave out its tools, whose events it fires itself.
    let is_for_every_tool = entry["matcher"]
        .as_str()
        .is_none_or(|matcher| matches!(matcher, "" | "*" | "^(?!mcp__plugwright__)"));
    let handlers = entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
    let command = |handler: &Value| {
        let mut words = shlex::split(handler["command"].as_str().or(handler["bash"].as_str())?)?;
        let start = words.windows(3).position(|call| call == ["hooks", "run", event])?;
        if words.iter().any(|word| word == SUGGEST) {
            return None;
        }
        words.remove(start + 2);
        Some(Command { event: event.to_owned(), words, is_for_every_tool })
    };
    handlers.iter().filter_map(command).collect()
}
