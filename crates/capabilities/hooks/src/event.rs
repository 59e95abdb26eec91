//! What differs from event to event, and the members that all of them have.

use std::time::Duration;

use plugwright_manifest::{Dialect, HookHandler};
use plugwright_registry::{ExtensionContext, HookEvent, Origin, ThreadSource};
use serde_json::{Map, Value, json};

/// The JSON object that a handler is given.
pub(crate) type Payload = Map<String, Value>;

/// An event's name, in its usual spelling if some host fires it.
#[derive(Clone, Copy)]
pub(crate) struct Kind<'a>(pub(crate) &'a str);

impl<'a> Kind<'a> {
    pub(crate) fn of(name: &'a str) -> Self {
        Self(HookHandler::canonical_event(name).unwrap_or(name.trim()))
    }

    pub(crate) fn is_handled_by(self, handler: &HookHandler) -> bool {
        handler.event.eq_ignore_ascii_case(self.0)
    }

    pub(crate) fn is_about_a_tool(self) -> bool {
        matches!(
            self.0,
            "PreToolUse"
                | "PostToolUse"
                | "PostToolUseFailure"
                | "PermissionRequest"
                | "PermissionDenied"
                | "beforeMCPExecution"
                | "afterMCPExecution"
        )
    }

    /// The member that matchers are tried on. Events without one ignore matchers.
    pub(crate) fn matched_member(self) -> Option<&'static str> {
        Some(match self.0 {
            _ if self.is_about_a_tool() => "tool_name",
            "SessionStart" | "ConfigChange" | "DirectoryAdded" => "source",
            "SessionEnd" => "reason",
            "PreCompact" | "PostCompact" | "Setup" => "trigger",
            "SubagentStart" | "SubagentStop" => "agent_type",
            "Notification" => "notification_type",
            "StopFailure" => "error",
            "InstructionsLoaded" => "load_reason",
            "UserPromptExpansion" => "command_name",
            "Elicitation" | "ElicitationResult" => "mcp_server_name",
            "FileChanged" => "file_path",
            "beforeShellExecution" | "afterShellExecution" => "command",
            _ => return None,
        })
    }

    /// Whether there is anything to refuse. An event of the host's own may be refused.
    pub(crate) fn can_be_blocked(self) -> bool {
        let is_news = matches!(
            self.0,
            "SessionStart"
                | "SessionEnd"
                | "Setup"
                | "SubagentStart"
                | "PostCompact"
                | "Notification"
                | "Interrupt"
                | "StopFailure"
                | "PermissionDenied"
                | "InstructionsLoaded"
                | "CwdChanged"
                | "DirectoryAdded"
                | "FileChanged"
                | "WorktreeRemove"
                | "MessageDisplay"
                | "workspaceOpen"
        );
        !is_news && !self.0.starts_with("after")
    }

    pub(crate) fn is_stop(self) -> bool {
        matches!(self.0, "Stop" | "SubagentStop")
    }

    pub(crate) fn takes_plain_context(self) -> bool {
        matches!(self.0, "SessionStart" | "UserPromptSubmit" | "UserPromptExpansion")
    }

    pub(crate) fn timeout(self, declared: Option<Duration>) -> Duration {
        let declared = declared.filter(|timeout| !timeout.is_zero());
        match self.0 {
            // Somebody is waiting to leave.
            "SessionEnd" => {
                declared.unwrap_or(Duration::from_millis(1500)).min(Duration::from_secs(3))
            }
            "Interrupt" => declared.unwrap_or(Duration::from_secs(1)),
            "UserPromptSubmit" => declared.unwrap_or(Duration::from_secs(30)),
            _ => declared.unwrap_or(Duration::from_secs(600)),
        }
    }
}

/// The event's own members, then the common ones that it lacks.
pub(crate) fn payload(context: &ExtensionContext, origin: &Origin, event: &HookEvent) -> Payload {
    let settings = context.settings();
    let mut payload = event.fields.clone();
    let mut add = |name: &str, value: Value| {
        payload.entry(name).or_insert(value);
    };
    let mut session = &settings.id;
    if let ThreadSource::SubAgent { parent, .. } = &settings.source {
        session = parent;
        add("agent_id", json!(settings.id));
        add("agent_type", json!(agent_type(context)));
    }
    let folder = match origin.is_local() {
        true => settings.working_folder.to_string_lossy(),
        false => origin.root.as_str().into(),
    };
    add("session_id", json!(session));
    // Scripts written for Claude Code count on text here, so what is unknown is empty, not null.
    add("transcript_path", json!(""));
    add("model", json!(settings.model.name.as_deref().unwrap_or_default()));
    add("cwd", json!(folder));
    add("hook_event_name", json!(Kind::of(&event.name).0));
    add("permission_mode", json!(settings.permission_mode));
    add("turn_id", json!(format!("{}-{}", settings.id, context.turn_number())));
    if origin.dialect == Some(Dialect::Cursor) {
        add("conversation_id", json!(session));
        add("workspace_roots", json!([folder]));
    }
    payload
}

/// The role of this thread, if it is a subagent.
pub(crate) fn agent_type(context: &ExtensionContext) -> Option<&str> {
    match &context.settings().source {
        ThreadSource::SubAgent { role, .. } => Some(role.as_deref().unwrap_or("default")),
        _ => None,
    }
}
