//! The events that hosts fire, and what differs from one to the next.

use std::time::Duration;

use self::Blocks::{Action, Nothing, Tool};
use crate::CodingAgent;
use crate::hook_event::{
    PERMISSION_REQUEST, POST_TOOL_USE, POST_TOOL_USE_FAILURE, PRE_TOOL_USE, SESSION_END,
    SESSION_START, STOP, SUBAGENT_START, SUBAGENT_STOP, USER_PROMPT_SUBMIT,
};

/// The facts about one hook event.
///
/// ```
/// use plugwright_manifest::{CodingAgent, HookEventKind};
/// let kind = HookEventKind::find("user_prompt_submit").unwrap();
/// assert_eq!(kind.name_in(CodingAgent::Cursor), Some("beforeSubmitPrompt"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookEventKind {
    name: &'static str,
    in_claude: bool,
    in_codex: bool,
    cursor_name: Option<&'static str>,
    matched_field: Option<&'static str>,
    blocks: Blocks,
    blocks_in_cursor: Blocks,
    takes_plain_context: bool,
    default_timeout: Duration,
    max_timeout: Duration,
    forwarding: HookForwarding,
}

/// When an agent's settings should pass an event on to Plugwright.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookForwarding {
    /// From the start, so that a plugin which is installed later needs no new settings.
    Always,
    /// Only if a plugin handles the event, since each occurrence costs a process.
    IfHandled,
    /// Never: a hook would replace the agent's own work, or the event is no part of a conversation.
    Never,
}

/// What a handler's denial stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Blocks {
    Nothing,
    /// A prompt, a stop or something else that is no tool call.
    Action,
    Tool,
}

const TOOL_NAME: &str = "tool_name";

const EVENTS: &[HookEventKind] = &[
    shared(SESSION_START, Nothing).cursor("sessionStart").matches("source").plain_context(),
    // The user is waiting to leave, so handlers get little time.
    shared(SESSION_END, Nothing)
        .cursor("sessionEnd")
        .matches("reason")
        .timeout_ms(1500)
        .max_timeout_ms(3000),
    shared(USER_PROMPT_SUBMIT, Action)
        .cursor("beforeSubmitPrompt")
        .plain_context()
        .timeout_ms(30_000),
    shared(PRE_TOOL_USE, Tool).cursor("preToolUse").matches(TOOL_NAME),
    shared(PERMISSION_REQUEST, Tool).matches(TOOL_NAME),
    shared(POST_TOOL_USE, Action).cursor("postToolUse").matches(TOOL_NAME),
    shared("PreCompact", Action).cursor("preCompact").matches("trigger"),
    shared("PostCompact", Nothing).matches("trigger"),
    shared(SUBAGENT_START, Nothing).cursor("subagentStart").matches("agent_type").cursor_guard(),
    shared(SUBAGENT_STOP, Action).cursor("subagentStop").matches("agent_type"),
    shared(STOP, Action).cursor("stop"),
    codex("PreModelRequest", Action),
    codex("PostModelRequest", Action),
    codex("Interrupt", Nothing).timeout_ms(1000),
    claude("Setup", Nothing).matches("trigger"),
    claude("UserPromptExpansion", Action).matches("command_name").plain_context(),
    claude("PermissionDenied", Nothing).matches(TOOL_NAME),
    claude(POST_TOOL_USE_FAILURE, Action).cursor("postToolUseFailure").matches(TOOL_NAME),
    claude("PostToolBatch", Action),
    claude("Notification", Nothing).matches("notification_type"),
    claude("MessageDisplay", Nothing),
    claude("TaskCreated", Action),
    claude("TaskCompleted", Action),
    claude("StopFailure", Nothing).matches("error"),
    claude("TeammateIdle", Action),
    claude("InstructionsLoaded", Nothing).matches("load_reason"),
    claude("ConfigChange", Action).matches("source"),
    claude("CwdChanged", Nothing),
    claude("DirectoryAdded", Nothing).matches("source"),
    claude("FileChanged", Nothing).matches("file_path"),
    claude("WorktreeCreate", Action).never_forwarded(),
    claude("WorktreeRemove", Nothing).never_forwarded(),
    claude("Elicitation", Action).matches("mcp_server_name"),
    claude("ElicitationResult", Action).matches("mcp_server_name"),
    cursor("beforeShellExecution", Tool).matches("command"),
    cursor("afterShellExecution", Nothing).matches("command"),
    cursor("beforeMCPExecution", Tool).matches(TOOL_NAME),
    cursor("afterMCPExecution", Nothing).matches(TOOL_NAME),
    cursor("beforeReadFile", Tool),
    cursor("afterFileEdit", Nothing),
    cursor("afterAgentResponse", Nothing),
    cursor("afterAgentThought", Nothing),
    cursor("beforeTabFileRead", Tool).never_forwarded(),
    cursor("afterTabFileEdit", Nothing).never_forwarded(),
    cursor("workspaceOpen", Nothing).never_forwarded(),
];

impl HookEventKind {
    /// What holds for an event that a program makes up: it ignores matchers, and can be refused.
    pub const CUSTOM: Self = event("", Action);

    /// The event that some host fires under this name, given in any letter case.
    pub fn find(name: &str) -> Option<&'static Self> {
        let name = name.trim().replace(['_', '-'], "");
        let is_named = |known: &str| known.eq_ignore_ascii_case(&name);
        EVENTS.iter().find(|kind| is_named(kind.name) || kind.cursor_name.is_some_and(is_named))
    }

    /// Every event that some agent fires.
    pub fn all() -> &'static [Self] {
        EVENTS
    }

    /// When an agent's settings should pass the event on.
    pub fn forwarding(&self) -> HookForwarding {
        self.forwarding
    }

    /// The name that Plugwright uses.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The agent's own name for the event, if that agent fires it. Only the agents
    /// [with a format](CodingAgent::WITH_FORMAT) have names here.
    pub fn name_in(&self, agent: CodingAgent) -> Option<&'static str> {
        match agent {
            CodingAgent::Claude if self.in_claude => Some(self.name),
            CodingAgent::Codex if self.in_codex => Some(self.name),
            CodingAgent::Cursor => self.cursor_name,
            _ => None,
        }
    }

    /// The member that matchers are tried on. An event without one ignores matchers.
    pub fn matched_field(&self) -> Option<&'static str> {
        self.matched_field
    }

    /// Whether a denial stops anything, in Cursor's protocol or in that of the other hosts.
    pub fn can_block(&self, is_for_cursor: bool) -> bool {
        self.blocks(is_for_cursor) != Nothing
    }

    /// Whether a tool waits for the answer, in Cursor's protocol or in that of the other hosts.
    pub fn can_block_a_tool(&self, is_for_cursor: bool) -> bool {
        self.blocks(is_for_cursor) == Tool
    }

    /// Whether output that is not JSON is text for the model.
    pub fn takes_plain_context(&self) -> bool {
        self.takes_plain_context
    }

    /// How long a handler with this declared `timeout` may take.
    pub fn timeout(&self, declared: Option<Duration>) -> Duration {
        let declared = declared.filter(|timeout| !timeout.is_zero());
        declared.unwrap_or(self.default_timeout).min(self.max_timeout)
    }

    fn blocks(&self, is_for_cursor: bool) -> Blocks {
        if is_for_cursor { self.blocks_in_cursor } else { self.blocks }
    }

    const fn cursor(self, name: &'static str) -> Self {
        Self { cursor_name: Some(name), ..self }
    }

    const fn never_forwarded(self) -> Self {
        Self { forwarding: HookForwarding::Never, ..self }
    }

    const fn cursor_guard(self) -> Self {
        Self { blocks_in_cursor: Tool, ..self }
    }

    const fn matches(self, field: &'static str) -> Self {
        Self { matched_field: Some(field), ..self }
    }

    const fn plain_context(self) -> Self {
        Self { takes_plain_context: true, ..self }
    }

    const fn timeout_ms(self, default_timeout: u64) -> Self {
        Self { default_timeout: Duration::from_millis(default_timeout), ..self }
    }

    const fn max_timeout_ms(self, max_timeout: u64) -> Self {
        Self { max_timeout: Duration::from_millis(max_timeout), ..self }
    }
}

const fn event(name: &'static str, blocks: Blocks) -> HookEventKind {
    HookEventKind {
        name,
        in_claude: false,
        in_codex: false,
        cursor_name: None,
        matched_field: None,
        blocks,
        blocks_in_cursor: blocks,
        takes_plain_context: false,
        default_timeout: Duration::from_secs(600),
        max_timeout: Duration::MAX,
        forwarding: HookForwarding::IfHandled,
    }
}

/// An event of both Claude Code and Codex.
const fn shared(name: &'static str, blocks: Blocks) -> HookEventKind {
    HookEventKind {
        in_claude: true,
        in_codex: true,
        forwarding: HookForwarding::Always,
        ..event(name, blocks)
    }
}

const fn claude(name: &'static str, blocks: Blocks) -> HookEventKind {
    HookEventKind { in_claude: true, ..event(name, blocks) }
}

const fn codex(name: &'static str, blocks: Blocks) -> HookEventKind {
    HookEventKind { in_codex: true, ..event(name, blocks) }
}

const fn cursor(name: &'static str, blocks: Blocks) -> HookEventKind {
    event(name, blocks).cursor(name)
}
