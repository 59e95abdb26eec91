//! The events that hosts fire.

pub(super) const EVENTS: &[&str] = &[
    // Codex and Claude Code.
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PreCompact",
    "PostCompact",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    // Codex alone.
    "PreModelRequest",
    "PostModelRequest",
    "Interrupt",
    // Claude Code alone.
    "Setup",
    "UserPromptExpansion",
    "PermissionDenied",
    "PostToolUseFailure",
    "PostToolBatch",
    "Notification",
    "MessageDisplay",
    "TaskCreated",
    "TaskCompleted",
    "StopFailure",
    "TeammateIdle",
    "InstructionsLoaded",
    "ConfigChange",
    "CwdChanged",
    "DirectoryAdded",
    "FileChanged",
    "WorktreeCreate",
    "WorktreeRemove",
    "Elicitation",
    "ElicitationResult",
    // Cursor alone. Their input is Cursor's own, so they are not folded into the events above.
    "beforeShellExecution",
    "afterShellExecution",
    "beforeMCPExecution",
    "afterMCPExecution",
    "beforeReadFile",
    "afterFileEdit",
    "afterAgentResponse",
    "afterAgentThought",
    "beforeTabFileRead",
    "afterTabFileEdit",
    "workspaceOpen",
];

pub(super) fn canonical(name: &str) -> Option<&'static str> {
    let name = name.trim().replace(['_', '-'], "");
    if name.eq_ignore_ascii_case("beforeSubmitPrompt") {
        return Some("UserPromptSubmit");
    }
    EVENTS.iter().copied().find(|event| event.eq_ignore_ascii_case(&name))
}
