//! How one host's hook protocol differs from the common one, which is Claude Code's.

use plugwright_manifest::{Dialect, HostTool};
use plugwright_registry::{HookEvent, HookOutcome};

use super::{ForwardedAnswer, ForwardedEvent};
use crate::tool_names;

/// What a host sends to a command hook, and which answers it obeys.
///
/// Write only what differs, and end with `..HookProtocol::COMMON`. Events have their common names.
#[derive(Clone, Copy, Debug)]
pub struct HookProtocol {
    /// The format of the plugins that are written for this protocol. Their handlers get a tool's
    /// name and result as the host sent them.
    pub native_dialect: Option<Dialect>,
    /// The event's members under other names: a JSON pointer, and the common name to copy it to.
    pub members: &'static [(&'static str, &'static str)],
    /// Finishes the translation of an event, after `members` and before `tools`.
    pub complete: fn(&mut HookEvent),
    /// The host's own tools.
    pub tools: &'static [HostTool],
    /// How the host names the tool of an MCP server.
    pub mcp_naming: McpNaming,
    /// The text of a tool's result, if the result is not in Claude Code's form.
    pub result_text: fn(&HookEvent) -> Option<String>,
    /// Whether a call is also reported under one of Cursor's events, such as `beforeShellExecution`.
    pub has_cursor_events: bool,
    /// The events on which the host can ask the user. On any other, `ask` becomes a denial.
    pub asks_on: &'static [&'static str],
    /// Whether the host can show the model another result for this call.
    pub replaces_result: fn(&ForwardedEvent) -> bool,
    /// Whether an objection to a result is sent as context, since a block would hide the result.
    pub objects_through_context: bool,
    /// Writes an outcome, which is already in the host's terms, in the host's form.
    pub write: fn(&ForwardedEvent, HookOutcome) -> ForwardedAnswer,
}

/// An MCP tool is named by `prefix`, its server, `separator` and its own name.
#[derive(Clone, Copy, Debug)]
pub struct McpNaming {
    /// What comes before the server.
    pub prefix: &'static str,
    /// What comes between the server and the tool.
    pub separator: &'static str,
    /// The length at which the host cuts off the end of a name.
    pub max_length: usize,
    /// Whether a plugin's server is called `plugin_<plugin>_<server>`, and not by its own name.
    pub names_plugin: bool,
}

impl HookProtocol {
    /// Claude Code's form, for a host that is not known to be able to ask the user.
    pub const COMMON: Self = Self {
        native_dialect: None,
        members: &[],
        complete: |_| {},
        tools: &[],
        mcp_naming: McpNaming::COMMON,
        result_text: |_| None,
        has_cursor_events: false,
        asks_on: &[],
        replaces_result: |event| event.is(plugwright_manifest::hook_event::POST_TOOL_USE),
        objects_through_context: false,
        write: ForwardedEvent::common_answer,
    };

    /// The host's names for the tools that a matcher's word covers.
    pub fn tools_matching<'a>(&self, word: &'a str) -> Vec<&'a str> {
        let is_covered = |name: &str| name == word || tool_names::aliases(name).contains(&word);
        let mut names = Vec::new();
        for tool in self.tools {
            if is_covered(tool.name) || tool.common_names.iter().copied().any(is_covered) {
                names.push(tool.name);
            }
        }
        if names.is_empty() {
            names.push(word);
        }
        names
    }
}

impl McpNaming {
    /// `mcp__<server>__<tool>`.
    pub const COMMON: Self = Self::new(tool_names::MCP_PREFIX, "__");

    /// A naming that cuts no name.
    pub const fn new(prefix: &'static str, separator: &'static str) -> Self {
        Self { prefix, separator, max_length: usize::MAX, names_plugin: false }
    }
}
