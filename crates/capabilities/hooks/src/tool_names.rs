//! What each host calls a tool.

use plugwright_registry::HookEvent;
use serde_json::Value;

pub(crate) const MCP_PREFIX: &str = "mcp__";
const CURSOR_MCP_PREFIX: &str = "MCP:";

/// The tools that Cursor has events of its own for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Builtin {
    Shell,
    Read,
    Edit,
    Subagent,
}

/// A call of an MCP tool.
pub(crate) struct McpCall<'a> {
    /// Cursor's `preToolUse` does not name the server.
    pub(crate) server: Option<&'a str>,
    pub(crate) tool: &'a str,
}

impl Builtin {
    pub(crate) fn of(event: &HookEvent) -> Option<Self> {
        name_and_aliases(event).find_map(|name| match name {
            "Bash" | "Shell" => Some(Self::Shell),
            "Read" => Some(Self::Read),
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" | "apply_patch" => Some(Self::Edit),
            "Agent" | "Task" | "spawn_agent" => Some(Self::Subagent),
            _ => None,
        })
    }

    fn cursor_name(self) -> &'static str {
        match self {
            Self::Shell => "Shell",
            Self::Read => "Read",
            Self::Edit => "Write",
            Self::Subagent => "Task",
        }
    }
}

impl<'a> McpCall<'a> {
    pub(crate) fn of(event: &'a HookEvent) -> Option<Self> {
        let name = text(event, "tool_name")?;
        let server = text(event, "mcp_server_name");
        if let Some(tool) = name.strip_prefix(CURSOR_MCP_PREFIX) {
            return Some(Self { server, tool });
        }
        if event.name.ends_with("MCPExecution") {
            return Some(Self { server, tool: name });
        }
        if let Some(tool) = text(event, "mcp_tool_name") {
            return Some(Self { server, tool });
        }
        // The router shortens a long name and replaces characters in it, and keeps the exact one
        // as an alias. That one is the longest, or has a character that was replaced.
        let is_replaced = |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c);
        let calls = name_and_aliases(event)
            .filter_map(|name| name.strip_prefix(MCP_PREFIX)?.split_once("__"));
        let (server, tool) = calls.reduce(|best, other| {
            let is_exact = other.1.len() > best.1.len() || other.1.contains(is_replaced);
            if is_exact { other } else { best }
        })?;
        Some(Self { server: Some(server), tool })
    }

    pub(crate) fn cursor_name(&self) -> String {
        format!("{CURSOR_MCP_PREFIX}{}", self.tool)
    }
}

/// The other names that handlers use for the tool of this name.
pub(crate) fn aliases(name: &str) -> &'static [&'static str] {
    match name {
        "Shell" => &["Bash"],
        "Bash" => &["Shell"],
        "apply_patch" => &["Edit", "Write"],
        "Task" => &["Agent"],
        "Agent" => &["Task"],
        "spawn_agent" => &["Agent", "Task"],
        _ => &[],
    }
}

/// The names of the event's tool, starting with the one that such a handler expects.
pub(crate) fn all(event: &HookEvent, is_for_cursor: bool) -> Vec<String> {
    let mut names = Vec::new();
    let mcp = McpCall::of(event);
    if is_for_cursor {
        names.extend(mcp.iter().flat_map(|call| [call.cursor_name(), "MCP".to_owned()]));
        names.extend(Builtin::of(event).map(|tool| tool.cursor_name().to_owned()));
    } else if text(event, "tool_name") == Some("Shell") {
        names.push("Bash".to_owned());
    }
    if let Some(McpCall { server: Some(server), tool }) = mcp
        && !name_and_aliases(event).any(|name| name.starts_with(MCP_PREFIX))
    {
        names.push(format!("{MCP_PREFIX}{server}__{tool}"));
    }
    names.extend(name_and_aliases(event).map(str::to_owned));
    if Builtin::of(event) == Some(Builtin::Shell) && is_for_cursor {
        names.push("Bash".to_owned());
    }
    names
}

pub(crate) fn text<'a>(event: &'a HookEvent, member: &str) -> Option<&'a str> {
    event.fields.get(member).and_then(Value::as_str)
}

fn name_and_aliases(event: &HookEvent) -> impl Iterator<Item = &str> {
    let name = text(event, "tool_name").unwrap_or_default();
    std::iter::once(name).chain(event.tool_aliases.iter().map(String::as_str))
}
