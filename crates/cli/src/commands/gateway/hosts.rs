//! How each agent's settings name a server and a hook.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::serve::Menu;

const SERVER: &str = "plugwright";

/// Always forwarded, so that a plugin which is installed later needs no new settings.
const USUAL_EVENTS: &str = "SessionStart SessionEnd UserPromptSubmit PreToolUse PermissionRequest PostToolUse \
    PreCompact PostCompact SubagentStart SubagentStop Stop";
/// Forwarded only if a plugin handles them, since each costs a process. Claude Code's `Worktree…`
/// events are never forwarded: a hook on them replaces the host's own work.
const CLAUDE_EVENTS: &str = "Setup UserPromptExpansion PermissionDenied PostToolUseFailure PostToolBatch Notification \
    MessageDisplay TaskCreated TaskCompleted StopFailure TeammateIdle InstructionsLoaded ConfigChange CwdChanged \
    DirectoryAdded FileChanged Elicitation ElicitationResult";
const CODEX_EVENTS: &str = "PreModelRequest PostModelRequest Interrupt";
const USUAL_CURSOR_EVENTS: &str = "sessionStart sessionEnd beforeSubmitPrompt preToolUse postToolUse \
    preCompact subagentStart subagentStop stop";
const CURSOR_EVENTS: &str = "postToolUseFailure beforeShellExecution afterShellExecution beforeMCPExecution \
    afterMCPExecution beforeReadFile afterFileEdit afterAgentResponse afterAgentThought";
const TOOL_EVENTS: [&str; 3] = ["PreToolUse", "PostToolUse", "PostToolUseFailure"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Agent {
    /// Claude Code
    #[value(alias = "claude-code")]
    Claude,
    /// Codex
    Codex,
    /// Cursor
    Cursor,
    /// Any other MCP client
    Generic,
}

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

impl Agent {
    pub(super) fn mcp(self, launcher: &Launcher) -> Addition {
        let mut arguments = vec!["serve", "--home", &launcher.home];
        if launcher.expose == Menu::All {
            arguments.extend(["--expose", "all"]);
        }
        // Cursor does not start a user's servers in the project.
        if self == Self::Cursor {
            arguments.extend(["--project", "${workspaceFolder}"]);
        }
        let server = json!({ "command": launcher.program, "args": arguments });
        let file = match self {
            Self::Claude => Some("~/.claude.json"),
            Self::Cursor => Some("~/.cursor/mcp.json"),
            Self::Generic => None,
            Self::Codex => {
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

    /// `handled` has the events for which some plugin has a hook.
    pub(super) fn hooks(self, launcher: &Launcher, handled: &BTreeSet<&str>) -> Option<Addition> {
        let (name, file, usual, rare) = match self {
            Self::Claude => ("claude", "~/.claude/settings.json", USUAL_EVENTS, CLAUDE_EVENTS),
            Self::Codex => ("codex", "~/.codex/hooks.json", USUAL_EVENTS, CODEX_EVENTS),
            Self::Cursor => ("cursor", "~/.cursor/hooks.json", USUAL_CURSOR_EVENTS, CURSOR_EVENTS),
            Self::Generic => return None,
        };
        let is_handled = |event: &&str| {
            // Only this event of Cursor names a tool's server, which a guard may match on.
            *event == "beforeMCPExecution" && handled.contains("PreToolUse")
                || handled.iter().any(|known| known.eq_ignore_ascii_case(event))
        };
        let entry = |event: &str| {
            let words = [
                &*launcher.program,
                "hooks",
                "run",
                event,
                "--host",
                name,
                "--home",
                &launcher.home,
            ];
            // Only a NUL byte cannot be quoted, and no path has one.
            let command = shlex::try_join(words).unwrap_or_default();
            (event.to_owned(), json!([self.hook_entry(event, &command)]))
        };
        let events = usual.split_whitespace().chain(rare.split_whitespace().filter(is_handled));
        let hooks = Map::from_iter(events.map(entry));
        let settings = if self == Self::Cursor {
            json!({ "version": 1, "hooks": hooks })
        } else {
            json!({ "hooks": hooks })
        };
        Some(Addition::json(Some(file), settings))
    }

    fn hook_entry(self, event: &str, command: &str) -> Value {
        let handlers = json!([{ "type": "command", "command": command }]);
        match self {
            Self::Cursor => json!({ "command": command }),
            // The gateway fires these itself for its own tools. The other hosts' matchers cannot say "not".
            Self::Claude if TOOL_EVENTS.contains(&event) => {
                json!({ "matcher": format!("^(?!mcp__{SERVER}__)"), "hooks": handlers })
            }
            _ => json!({ "hooks": handlers }),
        }
    }

    pub(super) fn advice(self) -> Option<&'static str> {
        (self == Self::Codex)
            .then_some("Codex runs new hooks only after you have reviewed them with `/hooks`")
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
