//! From the merged outcome to what the sender obeys.

use plugwright_manifest::{CodingAgent, Remedy, hook_event};
use plugwright_registry::{Decision, HookEvent, HookOutcome, ToolOutput};
use serde_json::{Map, Value, json};

use super::{ForwardedEvent, arguments};
use crate::answer::BLOCKING_EXIT;
use crate::patch::Patch;
use crate::{event, replacement};

/// How a command hook must end for its host to act on an outcome.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ForwardedAnswer {
    /// The object to print.
    pub stdout: Value,
    /// The reason for a block, without which Codex would go ahead.
    pub stderr: Option<String>,
    /// 2 for a block that the host learns of by the status, else 0.
    pub exit_code: u8,
}

impl ForwardedAnswer {
    /// Prints the object without its null members, and exits with 0.
    pub fn new(object: Value) -> Self {
        Self { stdout: without_nulls(object), stderr: None, exit_code: 0 }
    }

    /// Also exits with 2 and the reason on stderr, if there is a reason.
    #[must_use]
    pub fn blocking(self, reason: Option<&str>) -> Self {
        match reason {
            Some(reason) => {
                Self { stderr: Some(reason.to_owned()), exit_code: BLOCKING_EXIT, ..self }
            }
            None => self,
        }
    }

    /// The texts as paragraphs of one member, if there are any.
    pub fn paragraphs(texts: &[String]) -> Option<String> {
        if texts.is_empty() { None } else { Some(texts.join("\n\n")) }
    }

    /// The reason of the outcome, if it is a denial.
    pub fn denial(outcome: &HookOutcome) -> Option<&str> {
        if outcome.decision == Some(Decision::Deny) { outcome.reason.as_deref() } else { None }
    }

    /// The text of the outcome's new result, for a host whose results are text.
    pub fn result_text(outcome: &HookOutcome) -> Option<String> {
        let text = replacement::text_of(outcome.updated_output.as_ref()?);
        // Hosts take an empty text for no answer, and show the original.
        Some(if text.trim().is_empty() { "(no output)".to_owned() } else { text })
    }
}

impl ForwardedEvent {
    /// The outcome in the sender's protocol. A refusal that it has no word for becomes a denial.
    pub fn answer(&self, outcome: &HookOutcome) -> ForwardedAnswer {
        (self.protocol().write)(self, self.adapt(outcome.clone()))
    }

    /// Writes an outcome in Claude Code's form.
    pub fn common_answer(&self, outcome: HookOutcome) -> ForwardedAnswer {
        let denial = ForwardedAnswer::denial(&outcome);
        let mut answer = json!({
            "continue": outcome.stop_reason.as_ref().map(|_| false),
            "stopReason": outcome.stop_reason,
            "systemMessage": ForwardedAnswer::paragraphs(&outcome.system_messages),
        });
        let context = ForwardedAnswer::paragraphs(&outcome.additional_context);
        let mut specific = json!({ "additionalContext": context });
        if self.is(hook_event::PRE_TOOL_USE) {
            specific["permissionDecision"] = json!(outcome.decision);
            specific["permissionDecisionReason"] =
                json!(outcome.decision.and(outcome.reason.as_ref()));
            specific["updatedInput"] = json!(outcome.updated_input);
        } else if self.is(hook_event::PERMISSION_REQUEST) {
            let behavior = outcome.decision.filter(|decision| *decision != Decision::Ask);
            let decision = json!({ "behavior": behavior, "message": denial, "updatedInput": outcome.updated_input });
            specific = json!({ "decision": behavior.map(|_| without_nulls(decision)) });
        } else if denial.is_some() {
            answer["decision"] = json!("block");
            answer["reason"] = json!(denial);
        }
        if let Some(output) = &outcome.updated_output {
            if self.is_mcp_call() {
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
        let answer = ForwardedAnswer::new(answer);
        // On this event, exit code 2 counts as a failure of the hook and only the object is heeded.
        if self.is(hook_event::PERMISSION_REQUEST) { answer } else { answer.blocking(denial) }
    }

    /// Leaves nothing in the outcome that the sender would ignore and then go ahead.
    fn adapt(&self, mut outcome: HookOutcome) -> HookOutcome {
        let protocol = self.protocol();
        if let Some(reason) = outcome.stop_reason.clone() {
            outcome.decision = None;
            outcome.reason = None;
            if self.guards_a_tool() || self.is(hook_event::PERMISSION_REQUEST) {
                outcome.merge(HookOutcome::decided(Decision::Deny, reason));
            }
        }
        if !(protocol.replaces_result)(self) && outcome.updated_output.take().is_some() {
            let warning = "A hook has replaced this result, but the host cannot hide the original.";
            outcome.system_messages.push(warning.to_owned());
        }
        if let Some(updated) = outcome.updated_input.take() {
            match self.own_input(updated) {
                Ok(input) => outcome.updated_input = Some(input),
                Err(reason) => outcome.merge(HookOutcome::decided(Decision::Deny, reason)),
            }
        }
        let can_ask = protocol.asks_on.contains(&self.event.name.as_str());
        if outcome.decision == Some(Decision::Ask) && self.guards_a_tool() && !can_ask {
            let reason = outcome.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            outcome.decision = Some(Decision::Deny);
            outcome.reason = Some(format!(
                "a hook wants the user's approval, which cannot be asked for here{reason}"
            ));
        }
        if outcome.decision == Some(Decision::Deny) {
            outcome.reason.get_or_insert_with(|| "blocked by a hook".to_owned());
            outcome.updated_input = None;
        }
        outcome
    }

    /// A handler's new arguments in the sender's terms, or why the call cannot be made with them.
    fn own_input(&self, mut updated: Value) -> Result<Value, String> {
        if self.guards_a_tool() && !self.is(hook_event::PRE_TOOL_USE) {
            let settings = Remedy::ShowClientSettings { agent: Some(CodingAgent::Cursor) };
            let hint =
                settings.worded_or("forward that event too, as {} shows", "forward that event too");
            return Err(format!(
                "a hook changes this call's input, which the host takes only on \
                `preToolUse`\nhint: {hint}"
            ));
        }
        let input_of = |event: &HookEvent| {
            event.fields.get("tool_input").map(event::decoded).unwrap_or_default()
        };
        let sent = input_of(&self.forwarding.sent);
        if let Some(patch) = Patch::of(&self.event) {
            let text = patch.rewritten(&updated).ok_or(
                "a hook changes this edit, and its change cannot be written back into the patch",
            )?;
            if sent.is_string() {
                return Ok(text.into());
            }
            updated = json!({ "command": text });
        }
        Ok(match self.tool {
            Some(tool) if !tool.is_common() => {
                arguments::to_own(tool, &sent, &input_of(&self.event), updated)
            }
            _ => updated,
        })
    }
}

/// Only the object's own members go: a null inside a tool's input means something.
fn without_nulls(object: Value) -> Value {
    let Value::Object(members) = object else {
        return object;
    };
    members.into_iter().filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into()
}
