//! An event's kind, and the object that a handler is sent.

use std::path::Path;

use plugwright_manifest::{CodingAgent, HookEventKind, HookHandler, hook_event};
use plugwright_registry::{Contribution, ExtensionContext, HookEvent, Origin, ThreadSource};
use serde_json::{Map, Value, json};

use crate::json::parse_json;
use crate::tool_names::text;

/// The JSON object that a handler is given.
pub(crate) type Payload = Map<String, Value>;

pub(crate) type Hook = Contribution<HookHandler>;

/// An event, which some host fires or a program has made up.
#[derive(Clone, Copy)]
pub(crate) struct EventType<'a> {
    /// In its usual spelling, if it has one.
    pub(crate) name: &'a str,
    pub(crate) facts: &'static HookEventKind,
}

impl<'a> EventType<'a> {
    pub(crate) fn of(name: &'a str) -> Self {
        match HookEventKind::find(name) {
            Some(facts) => Self { name: facts.name(), facts },
            None => Self { name: name.trim(), facts: &HookEventKind::CUSTOM },
        }
    }

    pub(crate) fn is_tool_event(self) -> bool {
        self.facts.matched_field() == Some("tool_name")
    }

    pub(crate) fn has_tool_result(self) -> bool {
        matches!(self.name, hook_event::POST_TOOL_USE | hook_event::POST_TOOL_USE_FAILURE)
    }

    pub(crate) fn is_stop(self) -> bool {
        matches!(self.name, hook_event::STOP | hook_event::SUBAGENT_STOP)
    }

    /// Whether no other host fires it.
    pub(crate) fn is_cursor_only(self) -> bool {
        self.facts.name_in(CodingAgent::Cursor) == Some(self.name)
    }
}

/// Whether the handler expects Cursor's names and payloads.
pub(crate) fn is_for_cursor(hook: &Hook) -> bool {
    hook.item.is_for_cursor
        || hook.origin.dialect.is_some_and(|dialect| dialect.rules().has_cursor_hooks)
        || EventType::of(&hook.item.event).is_cursor_only()
}

/// The event's own members, then those that it lacks and the handler's host would send.
pub(crate) fn payload(context: &ExtensionContext, hook: &Hook, event: &HookEvent) -> Payload {
    let settings = context.settings();
    let kind = EventType::of(&event.name);
    let mut payload = event.fields.clone();
    if is_for_cursor(hook) {
        add_cursor_spellings(kind, &mut payload);
    } else {
        add_common_spellings(kind, &mut payload);
    }
    let mut add = |name: &str, value: Value| {
        payload.entry(name).or_insert(value);
    };
    let mut session = &settings.id;
    if let ThreadSource::SubAgent { parent, .. } = &settings.source {
        session = parent;
        add("agent_id", json!(settings.id));
        add("agent_type", json!(agent_type(context)));
    }
    let folder = project_folder(context, &hook.origin);
    let turn = format!("{}-{}", settings.id, context.turn_number());
    add("session_id", json!(session));
    // Scripts written for Claude Code count on text here, so what is unknown is empty, not null.
    add("transcript_path", json!(""));
    add("model", json!(settings.model.name.as_deref().unwrap_or_default()));
    add("cwd", json!(folder));
    add("hook_event_name", json!(kind.name));
    add("permission_mode", json!(settings.permission_mode));
    add("turn_id", json!(turn));
    if is_for_cursor(hook) {
        add("conversation_id", json!(text(event, "session_id").unwrap_or(session)));
        add("generation_id", json!(text(event, "turn_id").unwrap_or(&turn)));
        add("workspace_roots", json!([folder]));
    }
    payload
}

fn add_cursor_spellings(kind: EventType<'_>, payload: &mut Payload) {
    if let Some(name) = kind.facts.name_in(CodingAgent::Cursor) {
        payload.insert("hook_event_name".to_owned(), name.into());
    }
    if kind.has_tool_result() {
        copy(payload, "tool_response", "tool_output", |response| response.to_string().into());
        copy(payload, "error", "error_message", Value::clone);
    }
    if kind.facts.matched_field() == Some("agent_type") {
        copy(payload, "agent_type", "subagent_type", Value::clone);
    }
}

fn add_common_spellings(kind: EventType<'_>, payload: &mut Payload) {
    if let Some(input) = payload.get_mut("tool_input").filter(|input| input.is_string()) {
        *input = decoded(input);
    }
    if kind.has_tool_result() {
        copy(payload, "tool_output", "tool_response", decoded);
        copy(payload, "error_message", "error", Value::clone);
    }
    if kind.facts.matched_field() == Some("agent_type") {
        copy(payload, "subagent_type", "agent_type", Value::clone);
    }
}

fn copy(payload: &mut Payload, from: &str, to: &str, convert: impl FnOnce(&Value) -> Value) {
    if !payload.contains_key(to)
        && let Some(value) = payload.get(from).map(convert)
    {
        payload.insert(to.to_owned(), value);
    }
}

/// The object or list that Cursor has sent as JSON in a string. Any other value stays as it is.
pub(crate) fn decoded(value: &Value) -> Value {
    match value.as_str().map(parse_json) {
        Some(Ok(inner @ (Value::Object(_) | Value::Array(_)))) => inner,
        _ => value.clone(),
    }
}

fn project_folder(context: &ExtensionContext, origin: &Origin) -> String {
    if origin.is_local() {
        context.settings().working_folder.to_string_lossy().into_owned()
    } else {
        origin.root.clone()
    }
}

/// The folder that the agent is in, which may have left the project.
pub(crate) fn current_folder<'a>(context: &'a ExtensionContext, event: &'a HookEvent) -> &'a Path {
    let named = text(event, "cwd").filter(|folder| !folder.is_empty());
    named.map_or(context.settings().working_folder.as_path(), Path::new)
}

/// The role of this thread, if it is a subagent.
pub(crate) fn agent_type(context: &ExtensionContext) -> Option<&str> {
    match &context.settings().source {
        ThreadSource::SubAgent { role, .. } => Some(role.as_deref().unwrap_or("default")),
        _ => None,
    }
}
