//! Standing in as another host's hook: its event comes in, and one merged answer goes back.

use plugwright_manifest::{CodingAgent, HookEventKind, hook_event};
use plugwright_registry::{Decision, ExtensionContext, HookEvent, HookOutcome, ToolOutput};
use serde_json::{Map, Value, json};

use crate::answer::BLOCKING_EXIT;
use crate::event::EventType;
use crate::occurrence::Forwarding;
use crate::replacement;
use crate::tool_names::McpCall;

/// An event that Claude Code, Codex or Cursor has sent to a command hook.
///
/// ```
/// use plugwright_hooks::ForwardedEvent;
/// use plugwright_registry::{Decision, HookEvent, HookOutcome};
///
/// let fields = serde_json::json!({ "tool_name": "Bash" });
/// let forwarded = ForwardedEvent::new(HookEvent::new("PreToolUse", fields), None);
/// let answer = forwarded.answer(&HookOutcome::decided(Decision::Deny, "not today"));
/// assert_eq!((answer.exit_code, answer.stderr.as_deref()), (2, Some("not today")));
/// ```
#[derive(Clone, Debug)]
pub struct ForwardedEvent {
    event: HookEvent,
    sender: CodingAgent,
    also_forwarded: Vec<&'static str>,
}

/// How a command hook must end for its host to act on an outcome.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ForwardedAnswer {
    /// The object to print.
    pub stdout: Value,
    /// The reason for a block, without which Codex would go ahead.
    pub stderr: Option<String>,
    /// 2 for a block, else 0.
    pub exit_code: u8,
}

impl ForwardedEvent {
    /// Without a `sender`, the members that only Cursor or only Codex sends tell who it is.
    pub fn new(mut event: HookEvent, sender: Option<CodingAgent>) -> Self {
        let has = |member| event.fields.contains_key(member);
        let sender = match sender {
            Some(sender) => sender,
            None if has("cursor_version") || has("conversation_id") => CodingAgent::Cursor,
            None if has("turn_id") => CodingAgent::Codex,
            None => CodingAgent::Claude,
        };
        event.name = EventType::of(&event.name).name.to_owned();
        if event.fields.contains_key("hook_event_name") {
            event.fields.insert("hook_event_name".to_owned(), event.name.clone().into());
        }
        if let Some(conversation) = event.fields.get("conversation_id").cloned() {
            event.fields.entry("session_id").or_insert(conversation);
        }
        // A plugin matches on the names of the host that it was written for.
        let aliases: &[&str] = match event.fields.get("tool_name").and_then(Value::as_str) {
            Some("Shell") => &["Bash"],
            Some("Bash") => &["Shell"],
            Some("apply_patch") => &["Edit", "Write"],
            Some("Write") if sender == CodingAgent::Cursor => &["Edit"],
            Some("Task") => &["Agent"],
            Some("Agent") => &["Task"],
            Some("spawn_agent") => &["Agent", "Task"],
            _ => &[],
        };
        event.tool_aliases.extend(aliases.iter().map(|alias| (*alias).to_owned()));
        Self { event, sender, also_forwarded: Vec::new() }
    }

    /// Names all the events that the sender forwards.
    ///
    /// Cursor reports one call as both `preToolUse` and, say, `beforeShellExecution`. Each runs the
    /// other's handlers too, unless that one is named here.
    #[must_use]
    pub fn with_forwarded_events(
        mut self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let kinds = names.into_iter().filter_map(|name| HookEventKind::find(name.as_ref()));
        self.also_forwarded = kinds.map(HookEventKind::name).collect();
        self
    }

    /// The agent that sent the event.
    pub fn sender(&self) -> CodingAgent {
        self.sender
    }

    /// Fires the event. The step must be used for no other event.
    pub async fn fire(&self, step: &ExtensionContext) -> HookOutcome {
        let events = self.also_forwarded.clone();
        step.step_data().insert(Forwarding { sender: self.sender, events });
        step.fire(&self.event).await
    }

    /// The event to fire.
    pub fn event(&self) -> &HookEvent {
        &self.event
    }

    /// Whether a tool waits for the answer. If hooks cannot be run then, it is safer to deny.
    pub fn guards_a_tool(&self) -> bool {
        // If a `PermissionRequest` hook fails, the host asks the user.
        !self.is_event(hook_event::PERMISSION_REQUEST)
            && self.kind().facts.can_block_a_tool(self.sender == CodingAgent::Cursor)
    }

    /// The outcome in the sender's protocol. A refusal that it has no word for becomes a denial.
    pub fn answer(&self, outcome: &HookOutcome) -> ForwardedAnswer {
        let is_cursor = self.sender == CodingAgent::Cursor;
        // On these, exit code 2 counts as a failure of the hook and only the object is heeded.
        let needs_success = self.is_event(hook_event::PERMISSION_REQUEST)
            || is_cursor && self.kind().is_stop()
            || self.replaces_by_blocking(outcome);
        let outcome = self.adapt_to_sender(outcome.clone());
        let blocks = outcome.decision == Some(Decision::Deny) && !needs_success;
        ForwardedAnswer {
            stdout: without_nulls(if is_cursor {
                self.for_cursor(&outcome)
            } else {
                self.for_claude_or_codex(&outcome)
            }),
            stderr: if blocks { outcome.reason } else { None },
            exit_code: if blocks { BLOCKING_EXIT } else { 0 },
        }
    }

    fn kind(&self) -> EventType<'_> {
        EventType::of(&self.event.name)
    }

    /// Codex has no member for a new result, but shows the reason of a block in the result's place.
    /// On exit code 2 that would be all of stderr.
    fn replaces_by_blocking(&self, outcome: &HookOutcome) -> bool {
        self.sender == CodingAgent::Codex && outcome.updated_output.is_some()
    }

    fn is_event(&self, name: &str) -> bool {
        self.event.name == name
    }

    /// Codex runs the tool after any answer that it does not support, so none may be given.
    fn adapt_to_sender(&self, mut outcome: HookOutcome) -> HookOutcome {
        let is_gate = self.guards_a_tool() || self.is_event(hook_event::PERMISSION_REQUEST);
        let is_codex = self.sender == CodingAgent::Codex;
        if let Some(reason) = outcome.stop_reason.clone() {
            outcome.decision = None;
            outcome.reason = None;
            if is_gate {
                outcome.merge(HookOutcome::decided(Decision::Deny, reason));
                if is_codex {
                    outcome.stop_reason = None;
                }
            }
        }
        let is_cursor = self.sender == CodingAgent::Cursor;
        if is_codex && let Some(output) = outcome.updated_output.take() {
            let text = ToolOutput::from_hook(output).to_text();
            // A block without a reason is not heeded.
            let text = if text.trim().is_empty() { "(no output)".to_owned() } else { text };
            let objection = outcome.reason.take();
            outcome.decision = Some(Decision::Deny);
            outcome.reason = joined(&Vec::from_iter([text].into_iter().chain(objection)));
        }
        let takes_new_output = if is_cursor {
            self.is_event(hook_event::POST_TOOL_USE) && McpCall::of(&self.event).is_some()
        } else {
            self.is_event(hook_event::POST_TOOL_USE)
        };
        if !takes_new_output && outcome.updated_output.take().is_some() {
            let warning = "A hook has replaced this result, but the host cannot hide the original.";
            outcome.system_messages.push(warning.to_owned());
        }
        if self.guards_a_tool()
            && !self.is_event(hook_event::PRE_TOOL_USE)
            && outcome.updated_input.is_some()
        {
            let reason = "a hook changes this call's input, which the host takes only on \
                `preToolUse`\nhint: forward that event too, as `plugwright connect cursor` shows";
            outcome.merge(HookOutcome::decided(Decision::Deny, reason));
        }
        let cursor_asks =
            self.is_event("beforeShellExecution") || self.is_event("beforeMCPExecution");
        let cannot_ask = self.guards_a_tool() && (is_codex || is_cursor && !cursor_asks);
        if cannot_ask && outcome.decision == Some(Decision::Ask) {
            let reason = outcome.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            outcome.decision = Some(Decision::Deny);
            outcome.reason = Some(format!(
                "a hook wants the user's approval, which cannot be asked for here{reason}"
            ));
        }
        if outcome.decision == Some(Decision::Deny) {
            outcome.reason.get_or_insert_with(|| "blocked by a hook".to_owned());
            outcome.updated_input = None;
        } else if is_codex && self.is_event(hook_event::PRE_TOOL_USE) {
            // There, `allow` means no more than that the input is replaced.
            outcome.decision = outcome.updated_input.as_ref().map(|_| Decision::Allow);
        } else if is_codex && outcome.updated_input.take().is_some() {
            // What was allowed is not the call that would be made.
            outcome.decision = None;
        }
        outcome
    }

    fn for_claude_or_codex(&self, outcome: &HookOutcome) -> Value {
        let reason = outcome.decision.and(outcome.reason.as_ref());
        let is_denied = outcome.decision == Some(Decision::Deny);
        let mut answer = json!({
            "continue": outcome.stop_reason.as_ref().map(|_| false),
            "stopReason": outcome.stop_reason,
            "systemMessage": joined(&outcome.system_messages),
        });
        let mut specific = json!({ "additionalContext": joined(&outcome.additional_context) });
        if self.is_event(hook_event::PRE_TOOL_USE) {
            specific["permissionDecision"] = json!(outcome.decision);
            specific["permissionDecisionReason"] = json!(reason);
            specific["updatedInput"] = json!(outcome.updated_input);
        } else if self.is_event(hook_event::PERMISSION_REQUEST) {
            let behavior = outcome.decision.filter(|decision| *decision != Decision::Ask);
            let message = if is_denied { reason } else { None };
            let decision = json!({ "behavior": behavior, "message": message, "updatedInput": outcome.updated_input });
            specific = json!({ "decision": behavior.map(|_| without_nulls(decision)) });
        } else if is_denied {
            answer["decision"] = json!("block");
            answer["reason"] = json!(reason);
        }
        if let Some(output) = &outcome.updated_output {
            if McpCall::of(&self.event).is_some() {
                let blocks = json!(ToolOutput::from_hook(output.clone()).content);
                // Versions that came before `updatedToolOutput` know only this name.
                specific["updatedMCPToolOutput"] = blocks.clone();
                specific["updatedToolOutput"] = blocks;
            } else {
                let original = self.event.fields.get("tool_response").unwrap_or(&Value::Null);
                specific["updatedToolOutput"] = replacement::in_shape_of(original, output);
            }
        }
        specific = without_nulls(specific);
        if specific != json!({}) {
            specific["hookEventName"] = json!(self.event.name);
            answer["hookSpecificOutput"] = specific;
        }
        answer
    }

    fn for_cursor(&self, outcome: &HookOutcome) -> Value {
        let reason = outcome.reason.as_ref();
        let denial = if outcome.decision == Some(Decision::Deny) { reason } else { None };
        if self.kind().is_stop() {
            return json!({ "followup_message": denial });
        }
        let objection = if outcome.decision > Some(Decision::Allow) { reason } else { None };
        let to_user: Vec<_> = objection
            .or(outcome.stop_reason.as_ref())
            .into_iter()
            .chain(&outcome.system_messages)
            .cloned()
            .collect();
        let mut answer = json!({
            "user_message": joined(&to_user),
            "additional_context": joined(&outcome.additional_context),
        });
        if self.is_event(hook_event::USER_PROMPT_SUBMIT) {
            answer["continue"] = json!(!outcome.blocks());
        } else {
            answer["permission"] = json!(outcome.decision);
            answer["agent_message"] = json!(objection);
            answer["updated_input"] = json!(outcome.updated_input);
        }
        if let Some(output) = &outcome.updated_output {
            answer["updated_mcp_tool_output"] = match output {
                Value::Object(_) => output.clone(),
                _ => json!(ToolOutput::from_hook(output.clone())),
            };
        }
        answer
    }
}

fn joined(texts: &[String]) -> Option<String> {
    if texts.is_empty() { None } else { Some(texts.join("\n\n")) }
}

/// Only the object's own members go: a null inside a tool's input means something.
fn without_nulls(object: Value) -> Value {
    let Value::Object(members) = object else {
        return object;
    };
    members.into_iter().filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into()
}
