//! The settings that give a client every plugin through one MCP server, for a user to paste.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use plugwright_manifest::hook_event::{POST_TOOL_USE, POST_TOOL_USE_FAILURE, PRE_TOOL_USE};
use plugwright_manifest::{CodingAgent, HookEventKind, HookForwarding};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::agents::{Agent, HookPlace};
use crate::render::Server;
use crate::settings::{self, Entry, WantedSettings};
use crate::{Connection, Launcher};

const SERVER: &str = "plugwright";
const TOOL_EVENTS: [&str; 3] = [PRE_TOOL_USE, POST_TOOL_USE, POST_TOOL_USE_FAILURE];
/// Claude Code keeps servers beside its folder, or inside one that a variable has moved.
const CLAUDE_SERVERS: &str = ".claude.json";
const USUAL_KEY: &str = "mcpServers";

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
fn hook_settings(agent: CodingAgent) -> Option<(&'static str, &'static str)> {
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

/// Marks the pasted entries for this home in the user's settings as replaced.
pub(crate) fn replace_pasted(
    connection: &Connection,
    home: &Path,
    wanted: &mut BTreeMap<PathBuf, WantedSettings>,
) {
    let folder = &connection.folder;
    let mut replace = |file: &Path, container: &[&str], name: Option<&str>, value: &Value| {
        let entry = Entry {
            plugin: String::new(),
            container: container.iter().map(|&key| key.to_owned()).collect(),
            name: name.map(str::to_owned),
            value: value.clone(),
        };
        wanted.entry(file.to_owned()).or_default().replaced.push(entry);
    };
    let (file, key) = match &Agent::of(connection.agent).parts {
        Some(parts) => (parts.servers.file(folder, None), parts.servers.key),
        None if folder.ends_with(connection.agent.home_folder())
            && !folder.join(CLAUDE_SERVERS).exists() =>
        {
            (folder.with_file_name(CLAUDE_SERVERS), USUAL_KEY)
        }
        None => (folder.join(CLAUDE_SERVERS), USUAL_KEY),
    };
    let server = &settings::value_of(&file)[key][SERVER];
    let words = server["args"].as_array().or(server["command"].as_array()).into_iter().flatten();
    let words: Vec<_> = words.filter_map(Value::as_str).collect();
    if words.iter().take(2).any(|word| *word == "serve") && serves_all_of(home, &words) {
        replace(&file, &[key], Some(SERVER), server);
    }

    let Some((file, _)) = hook_settings(connection.agent) else { return };
    let file = folder.join(file);
    let is_pasted = |handler: &Value| {
        let words = handler["command"].as_str().and_then(shlex::split).unwrap_or_default();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        matches!(words[..], [_, "hooks", "run", _, "--host", _, "--home", _])
            && serves_all_of(home, &words)
    };
    for (event, entries) in settings::value_of(&file)["hooks"].as_object().into_iter().flatten() {
        for entry in entries.as_array().into_iter().flatten() {
            let handlers =
                entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
            if !handlers.is_empty() && handlers.iter().all(is_pasted) {
                replace(&file, &["hooks", event], None, entry);
            }
        }
    }
}

/// Whether a command line is for this home, and for no one plugin or server of it.
fn serves_all_of(home: &Path, words: &[&str]) -> bool {
    let names_home = words.windows(2).any(|pair| pair[0] == "--home" && Path::new(pair[1]) == home);
    names_home && !words.contains(&"--plugin") && !words.contains(&"--server")
}
