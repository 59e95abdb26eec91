//! The settings that give a client every plugin through one MCP server, for a user to paste.

use std::collections::BTreeSet;

use plugwright_manifest::hook_event::{POST_TOOL_USE, POST_TOOL_USE_FAILURE, PRE_TOOL_USE};
use plugwright_manifest::{CodingAgent, HookEventKind, HookForwarding};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::agents::{Agent, HookPlace};
use crate::render::Server;
use crate::{Launcher, settings};

pub(crate) const SERVER: &str = "plugwright";
const TOOL_EVENTS: [&str; 3] = [PRE_TOOL_USE, POST_TOOL_USE, POST_TOOL_USE_FAILURE];
/// Claude Code keeps servers beside its folder, or inside one that a variable has moved.
pub(crate) const CLAUDE_SERVERS: &str = ".claude.json";
pub(crate) const USUAL_KEY: &str = "mcpServers";

/// What to add to one file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Snippet {
    /// The file's usual place, if the client is known.
    pub file: Option<String>,
    /// The settings.
    pub settings: Value,
    /// The settings in that file's syntax.
    pub text: String,
}

impl Snippet {
    /// The entry for the gateway. Without an `agent`, it is in the form that most MCP clients read.
    pub fn server(agent: Option<CodingAgent>, launcher: &Launcher, exposes_all: bool) -> Self {
        let mut server = Server { words: launcher.words(&["serve"]), ..Server::default() };
        if exposes_all {
            server.words.extend(["--expose", "all"].map(str::to_owned));
        }
        let Some((agent, parts)) =
            agent.and_then(|agent| Some((agent, Agent::of(agent).parts.as_ref()?)))
        else {
            let file = agent.map(|_| format!("~/{CLAUDE_SERVERS}"));
            return Self::json(
                file,
                json!({ USUAL_KEY: { SERVER: server.command_and_arguments() } }),
            );
        };
        let place = &parts.servers;
        server.words.extend(place.arguments.iter().map(|&word| word.to_owned()));
        let entry = (place.entry)(&server);
        let file = format!("~/{}/{}", agent.home_folder(), place.user_files[0]);
        let settings = json!({ place.key: { SERVER: entry } });
        if file.ends_with(".toml") {
            let text = format!("[{}.{SERVER}]\n{}", place.key, settings::to_table(&entry));
            return Self { file: Some(file), settings, text };
        }
        Self::json(Some(file), settings)
    }

    /// The entries that forward the agent's events to every plugin, if it can take such entries.
    /// `handled` has the events for which some plugin has a hook.
    pub fn hooks(
        agent: CodingAgent,
        launcher: &Launcher,
        handled: &BTreeSet<&str>,
    ) -> Option<Self> {
        let mut hooks = Map::new();
        let forwarded = HookEventKind::all().iter().filter(|kind| is_forwarded(kind, handled));
        for event in forwarded.filter_map(|kind| kind.name_in(agent)) {
            let command = launcher.command_line(&["hooks", "run", event, "--host", agent.key()]);
            hooks.insert(event.to_owned(), json!([hook_entry(agent, event, &command)]));
        }
        if hooks.is_empty() {
            return None;
        }
        let (file, seed) = hook_settings(agent)?;
        let mut settings: Value = serde_json::from_str(seed).ok()?;
        settings["hooks"] = Value::Object(hooks);
        Some(Self::json(Some(format!("~/{}/{file}", agent.home_folder())), settings))
    }

    fn json(file: Option<String>, settings: Value) -> Self {
        Self { file, text: layout(&settings, 0) + "\n", settings }
    }
}

/// The user's file for hooks, below the agent's folder, and the text that it begins with.
pub(crate) fn hook_settings(agent: CodingAgent) -> Option<(&'static str, &'static str)> {
    match Agent::of(agent).parts.as_ref().map(|parts| &parts.hooks) {
        None => Some(("settings.json", "{}")),
        Some(HookPlace::Settings { file, seed }) => Some((file, seed)),
        Some(HookPlace::File(_) | HookPlace::Module(_)) => None,
    }
}

fn is_forwarded(kind: &HookEventKind, handled: &BTreeSet<&str>) -> bool {
    // Only this event of Cursor names a tool's server, which a guard may match on.
    let serves_a_guard = kind.name() == "beforeMCPExecution" && handled.contains(PRE_TOOL_USE);
    match kind.forwarding() {
        HookForwarding::Always => true,
        HookForwarding::IfHandled => serves_a_guard || handled.contains(kind.name()),
        HookForwarding::Never => false,
    }
}

fn hook_entry(agent: CodingAgent, event: &str, command: &str) -> Value {
    let handlers = json!([{ "type": "command", "command": command }]);
    match agent {
        CodingAgent::Cursor => json!({ "command": command }),
        // The gateway fires these itself for its own tools. The other agents' matchers cannot say "not".
        CodingAgent::Claude if TOOL_EVENTS.contains(&event) => {
            json!({ "matcher": format!("^(?!mcp__{SERVER}__)"), "hooks": handlers })
        }
        _ => json!({ "hooks": handlers }),
    }
}

/// Objects get a line for each member, and lists stay on one line, so that an event takes one line.
fn layout(value: &Value, depth: usize) -> String {
    let Value::Object(members) = value else { return value.to_string() };
    let indent = "  ".repeat(depth);
    let lines = members
        .iter()
        .map(|(key, value)| format!("{indent}  {}: {}", json!(key), layout(value, depth + 1)));
    format!("{{\n{}\n{indent}}}", Vec::from_iter(lines).join(",\n"))
}
