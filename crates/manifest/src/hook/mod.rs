//! Hooks as a plugin declares them.

mod budget;
mod events;
mod matcher;
pub(crate) mod parse;
mod syntax;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use self::budget::Budget;
pub use self::events::{HookEventKind, HookForwarding};
pub use self::matcher::HookMatcher;
pub use self::syntax::{HookCall, HookSyntax, HostTool};
use crate::Dialect;

/// The handlers of one hook file or inline object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HookFile {
    /// The file that holds them, relative to the plugin's root.
    pub source: String,
    /// The handlers, in the order written.
    pub handlers: Vec<HookHandler>,
}

/// One thing to do when an event fires.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HookHandler {
    /// The event, such as `PreToolUse`.
    pub event: String,
    /// Which occurrences of the event it is for; see [`HookMatcher`].
    pub matcher: Option<String>,
    /// A further condition on the tool call, such as `Bash(git *)`.
    pub condition: Option<String>,
    /// What to do.
    pub action: HookAction,
    /// How long it may take.
    pub timeout: Option<Duration>,
    /// What to show while it runs.
    pub status_message: Option<String>,
    /// Whether it runs in the background, with no say in the event.
    pub is_async: bool,
    /// Whether it runs only the first time in a session.
    pub once: bool,
    /// Whether its failure blocks the action.
    pub blocks_on_failure: bool,
    /// Whether it is written for Cursor, and so expects Cursor's names and payloads.
    #[serde(default)]
    pub is_for_cursor: bool,
    /// The format whose [`HookSyntax`] its input and answer have, if not the common one.
    #[serde(default)]
    pub written_for: Option<Dialect>,
    /// Set if it runs in the background, and wakes the agent by exiting with 2.
    #[serde(default)]
    pub rewake: Option<HookRewake>,
}

/// What a host says when a background handler wakes the agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HookRewake {
    /// What the model reads before the handler's own text.
    pub message: Option<String>,
    /// What the user is shown.
    pub summary: Option<String>,
}

/// The tool calls that one handler has a say in. Trust remembers these, so that the same calls can
/// be denied when the handler does not load.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Guard {
    /// The event, such as `PreToolUse`.
    pub event: String,
    /// The handler's matcher.
    pub matcher: Option<String>,
    /// The handler's `if`.
    pub condition: Option<String>,
}

/// What a hook handler does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HookAction {
    /// Runs a program.
    #[non_exhaustive]
    Command {
        /// A shell command or, with `args`, a program.
        command: String,
        /// Arguments. With these, no shell is used.
        args: Option<Vec<String>>,
        /// The command to use on Windows instead.
        command_windows: Option<String>,
        /// The shell that it is written for, such as `powershell`.
        shell: Option<String>,
    },
    /// Calls a tool of an MCP server.
    #[non_exhaustive]
    McpTool {
        /// The server's name.
        server: String,
        /// The tool's name.
        tool: String,
        /// The arguments, as JSON text.
        input: Option<String>,
    },
    /// Posts the event to an address.
    #[non_exhaustive]
    Http {
        /// The address.
        url: String,
        /// Headers to send.
        headers: BTreeMap<String, String>,
        /// The only variables that the headers may use.
        allowed_env_vars: Vec<String>,
    },
    /// Runs nothing and always fails. It stands for a handler that could not be loaded, and whose
    /// events must not go ahead without it.
    #[non_exhaustive]
    Unusable {
        /// Why it could not be loaded.
        cause: String,
    },
    /// Asks the host's model whether the event may go ahead.
    #[non_exhaustive]
    Model {
        /// The question. `$ARGUMENTS` stands for the event.
        prompt: String,
        /// The model that the plugin would like.
        model: Option<String>,
        /// Whether the model may read with tools first, as the type `agent` has it.
        uses_tools: bool,
        /// Whether the agent goes on working after a call is refused.
        continues_on_block: bool,
    },
}

impl Guard {
    /// Covers every tool call, for when it cannot be told what a plugin guards.
    pub fn every_tool() -> Self {
        Self { event: crate::hook_event::PRE_TOOL_USE.to_owned(), matcher: None, condition: None }
    }
}

impl HookHandler {
    /// Whether it is of the type `prompt` or `agent`.
    pub fn needs_model(&self) -> bool {
        matches!(self.action, HookAction::Model { .. })
    }

    /// Keeps it from running. Wherever it would have run, `cause` is reported as its failure.
    pub fn withhold(&mut self, cause: impl Into<String>) {
        self.action = HookAction::Unusable { cause: cause.into() };
    }

    /// What it guards, if a tool waits for its answer.
    pub fn guard(&self) -> Option<Guard> {
        let kind = HookEventKind::find(&self.event)?;
        if self.is_async || !kind.can_block_a_tool(self.is_for_cursor) {
            return None;
        }
        Some(Guard {
            event: kind.name().to_owned(),
            matcher: self.matcher.clone(),
            condition: self.condition.clone(),
        })
    }

    /// The name that Plugwright uses for an event of any host, given in any letter case.
    pub fn canonical_event(name: &str) -> Option<&'static str> {
        HookEventKind::find(name).map(HookEventKind::name)
    }

    /// Every event that some host fires.
    pub fn known_events() -> impl Iterator<Item = &'static str> {
        HookEventKind::all().iter().map(HookEventKind::name)
    }
}
