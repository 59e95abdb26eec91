//! The names of the hook events that Plugwright fires or treats specially.
//!
//! [`HookEventKind`](crate::HookEventKind) has the facts about these and all other events.

/// A conversation starts, resumes or has been compacted.
pub const SESSION_START: &str = "SessionStart";
/// A conversation ends.
pub const SESSION_END: &str = "SessionEnd";
/// The user has sent a prompt.
pub const USER_PROMPT_SUBMIT: &str = "UserPromptSubmit";
/// A tool is about to be called.
pub const PRE_TOOL_USE: &str = "PreToolUse";
/// The user is about to be asked to approve a call.
pub const PERMISSION_REQUEST: &str = "PermissionRequest";
/// A tool call has succeeded.
pub const POST_TOOL_USE: &str = "PostToolUse";
/// A tool call has failed.
pub const POST_TOOL_USE_FAILURE: &str = "PostToolUseFailure";
/// A subagent starts.
pub const SUBAGENT_START: &str = "SubagentStart";
/// A subagent is about to stop.
pub const SUBAGENT_STOP: &str = "SubagentStop";
/// The agent is about to end its turn.
pub const STOP: &str = "Stop";
