//! How each agent's settings name a server and a hook.

use std::collections::BTreeSet;

use plugwright::manifest::hook_event::{POST_TOOL_USE, POST_TOOL_USE_FAILURE, PRE_TOOL_USE};
use plugwright::manifest::{CodingAgent, HookEventKind, HookForwarding};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::serve::Menu;

const SERVER: &str = "plugwright";

const TOOL_EVENTS: [&str; 3] = [PRE_TOOL_USE, POST_TOOL_USE, POST_TOOL_USE_FAILURE];

/// How this program is started. The home is always named, because hosts give servers few variables.
pub(super) struct Launcher {
    pub(super) program: String,
    pub(super) home: String,
    pub(super) expose: Menu,
}

/// What to add to one file.
#[derive(Serialize)]
pub(super) struct Addition {
    pub(super) file: Option<&'static str>,
    settings: Value,
    /// The settings in that file's syntax.
    pub(super) text: String,
}

/// The entry for the gateway. Without an `agent`, it is in the form that most MCP clients read.
pub(super) fn mcp(agent: Option<CodingAgent>, launcher: &Launcher) -> Addition {
    let mut arguments = vec!["serve", "--home", &launcher.home];
    if launcher.expose == Menu::All {
        arguments.extend(["--expose", "all"]);
    }
    // Cursor does not start a user's servers in the project.
    if agent == Some(CodingAgent::Cursor) {
        arguments.extend(["--project", "${workspaceFolder}"]);
    }
    let server = json!({ "command": launcher.program, "args": arguments });
    let file = match agent {
        None => None,
        Some(CodingAgent::Claude) => Some("~/.claude.json"),
        Some(CodingAgent::Cursor) => Some("~/.cursor/mcp.json"),
        Some(CodingAgent::Codex) => {
            // JSON's strings and arrays are TOML's too.
            let text = format!(
                "[mcp_servers.{SERVER}]\ncommand = {}\nargs = {}\n",
                server["command"], server["args"]
            );
            let settings = json!({ "mcp_servers": { SERVER: server } });
            return Addition { file: Some("~/.codex/config.toml"), settings, text };
        }
    };
    Addition::json(file, json!({ "mcpServers": { SERVER: server } }))
}

/// The entries that forward events. `handled` has the events for which some plugin has a hook.
pub(super) fn hooks(agent: CodingAgent, launcher: &Launcher, handled: &BTreeSet<&str>) -> Addition {
    let Launcher { program, home, .. } = launcher;
    let mut hooks = Map::new();
    let forwarded = HookEventKind::all().iter().filter(|kind| is_forwarded(kind, handled));
    for event in forwarded.filter_map(|kind| kind.name_in(agent)) {
        let words = [program, "hooks", "run", event, "--host", agent.key(), "--home", home];
        // Only a NUL byte cannot be quoted, and no path has one.
        let command = shlex::try_join(words).unwrap_or_default();
        hooks.insert(event.to_owned(), json!([hook_entry(agent, event, &command)]));
    }
    let (file, settings) = match agent {
        CodingAgent::Claude => ("~/.claude/settings.json", json!({ "hooks": hooks })),
        CodingAgent::Codex => ("~/.codex/hooks.json", json!({ "hooks": hooks })),
        CodingAgent::Cursor => ("~/.cursor/hooks.json", json!({ "version": 1, "hooks": hooks })),
    };
    Addition::json(Some(file), settings)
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
        // The gateway fires these itself for its own tools. The other hosts' matchers cannot say "not".
        CodingAgent::Claude if TOOL_EVENTS.contains(&event) => {
            json!({ "matcher": format!("^(?!mcp__{SERVER}__)"), "hooks": handlers })
        }
        CodingAgent::Claude | CodingAgent::Codex => json!({ "hooks": handlers }),
    }
}

impl Addition {
    fn json(file: Option<&'static str>, settings: Value) -> Self {
        Self { file, text: layout(&settings, 0) + "\n", settings }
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
