//! One call on its way through hooks, approval and its tool.

use plugwright_manifest::hook_event;
use plugwright_registry::{
    Approval, ApprovalCause, ApprovalRequest, Decision, ExtensionContext, HookEvent, HookOutcome,
    Round, Ruling, ToolOutput,
};
use serde_json::{Value, json};

use super::{CallStatus, Next, ToolCall, ToolRun, ToolSpec, approval};

/// Ends a call whose approver and hooks keep undoing each other's changes.
const MAX_EDITS: usize = 8;
/// It does not show the new arguments, because a host may have added a secret to them.
const EDIT_NOTE: &str = "The arguments of this call were edited when it was approved.";

/// A call that did not end with the tool's own output, and what the model is told.
pub(super) type Refusal = (CallStatus, String);

pub(super) struct PendingCall<'a> {
    pub(super) context: &'a ExtensionContext,
    pub(super) spec: &'a ToolSpec,
    /// It has an id, and its input is an object.
    pub(super) call: ToolCall,
    /// The merged outcome of the hooks that have run for this call.
    pub(super) hooks: &'a mut HookOutcome,
}

impl PendingCall<'_> {
    /// Succeeds once every guard has passed the final input, and it has the approval that it needs.
    pub(super) async fn authorize(&mut self) -> Result<(), Refusal> {
        // The last request, with the input that the approver wrote in place of its own.
        let mut edited: Option<ApprovalRequest> = None;
        for _ in 0..=MAX_EDITS {
            let round = if edited.is_some() { Round::Repeat } else { Round::First };
            let Some(request) = self.run_guards(round).await? else { return Ok(()) };
            if edited.as_ref().is_some_and(|edited| covers(edited, &request)) {
                return Ok(());
            }
            match self.context.ask_approval(&request).await {
                Approval::Once => return Ok(()),
                Approval::ForThread => {
                    approval::remember(self.context, self.spec.tool());
                    return Ok(());
                }
                Approval::Edited(input) if input == request.input => return Ok(()),
                Approval::Edited(input @ Value::Object(_)) => {
                    if edited.is_none() {
                        self.hooks.additional_context.push(EDIT_NOTE.to_owned());
                    }
                    self.call.input = input.clone();
                    edited.insert(request).input = input;
                }
                Approval::Edited(_) => {
                    return Err(self.denied("the edited input is not a JSON object"));
                }
                Approval::Denied(reason) => return Err(self.denied(&reason)),
                _ => return Err(self.denied("the answer is of an unknown kind")),
            }
        }
        Err(self.denied("the approver and a hook keep changing each other's input"))
    }

    /// Shows the input to every guard, and returns what must still be approved, if anything must.
    async fn run_guards(&mut self, round: Round) -> Result<Option<ApprovalRequest>, Refusal> {
        let mut guards = self.run_pre_hooks(hook_event::PRE_TOOL_USE, round).await?;
        if !self.tool_needs_approval(&guards) && guards.asked_by.is_empty() {
            return Ok(None);
        }
        let guarded_input = self.call.input.clone();
        let permission = self.run_pre_hooks(hook_event::PERMISSION_REQUEST, round).await?;
        if self.call.input != guarded_input {
            self.guard_changed_input(&mut guards).await?;
        }

        let allows = |who: &Option<String>| permission.allowed_by.contains(who);
        // A plugin may answer its own question, but neither the host's nor another plugin's.
        let is_asked = !permission.asked_by.is_empty() || !guards.asked_by.iter().all(allows);
        let is_allowed_by_host = allows(&None) && permission.asked_by.is_empty();
        if is_allowed_by_host || !(is_asked || self.tool_needs_approval(&guards)) {
            return Ok(None);
        }

        let tool = self.spec.tool();
        let mut request = ApprovalRequest::new(self.spec.name(), self.call.input.clone());
        request.call_id = self.call.id.clone().unwrap_or_default();
        request.annotations = tool.annotations();
        request.plugin = tool.origin.as_ref().map(|origin| origin.plugin.clone());
        request.server.clone_from(&tool.server);
        request.is_allowed_by_plugin =
            guards.allowed_by.iter().chain(&permission.allowed_by).any(Option::is_some)
                || self.is_granted();
        if is_asked {
            request.cause = ApprovalCause::Hook;
            guards.outcome.merge(permission.outcome);
            request.reason = guards.outcome.reason;
        } else if tool.remembers_approval {
            request.cause = ApprovalCause::FirstUse;
        } else if tool.is_redefined {
            request.cause = ApprovalCause::Redefined;
        }
        Ok(Some(request))
    }

    fn denied(&self, reason: &str) -> Refusal {
        (CallStatus::Denied, format!("The call of `{}` was denied: {reason}", self.spec.name()))
    }

    /// Whether the tool's own need for approval stands. The host can waive it, and so can the
    /// `allowed-tools` of a skill that the user has trusted.
    fn tool_needs_approval(&self, guards: &Ruling) -> bool {
        let tool = self.spec.tool();
        // A plugin's tool that asks every time does so by the user's setting, or for a good reason.
        let is_hosts = tool.origin.is_none() && tool.server.is_none();
        let may_be_granted = !tool.is_redefined && (is_hosts || tool.remembers_approval);
        let is_waived = guards.allowed_by.contains(&None) || (may_be_granted && self.is_granted());
        tool.needs_approval && !is_waived && !approval::is_remembered(self.context, tool)
    }

    fn is_granted(&self) -> bool {
        let mut names = self.spec.aliases();
        names.push(self.spec.name().to_owned());
        self.context.is_granted(&names, &self.call.input)
    }

    /// Shows the guards an input that a `PermissionRequest` hook changed after they had passed it.
    async fn guard_changed_input(&mut self, guards: &mut Ruling) -> Result<(), Refusal> {
        let permitted_input = self.call.input.clone();
        let again = self.run_pre_hooks(hook_event::PRE_TOOL_USE, Round::Repeat).await?;
        if self.call.input != permitted_input {
            let reason = "it and a `PermissionRequest` hook keep changing each other's input";
            return Err(self.blocked(hook_event::PRE_TOOL_USE, reason));
        }
        guards.allowed_by = again.allowed_by;
        guards.asked_by.extend(again.asked_by);
        if again.outcome.reason != guards.outcome.reason {
            guards.outcome.merge(again.outcome);
        }
        Ok(())
    }

    /// Fires an event before the call, which may change its input or refuse it.
    async fn run_pre_hooks(&mut self, event: &str, round: Round) -> Result<Ruling, Refusal> {
        if !self.context.is_intercepted(event).await {
            return Ok(Ruling::default());
        }
        let mut ruling = self.context.settle_input(&self.event(event), round).await;
        let outcome = &mut ruling.outcome;
        let updated_input = outcome.updated_input.take();
        if round.is_repeat() {
            outcome.additional_context.retain(|text| !self.hooks.additional_context.contains(text));
            outcome.system_messages.retain(|text| !self.hooks.system_messages.contains(text));
        }
        self.hooks.merge(outcome.clone());
        if let Some(reason) = outcome.block_reason() {
            return Err(self.blocked(event, reason));
        }
        match updated_input {
            Some(input @ Value::Object(_)) => self.call.input = input,
            Some(_) => return Err(self.blocked(event, "its updated input is not a JSON object")),
            None => {}
        }
        Ok(ruling)
    }

    fn blocked(&self, event: &str, reason: &str) -> Refusal {
        let status = if event == hook_event::PERMISSION_REQUEST {
            CallStatus::Denied
        } else {
            CallStatus::Blocked
        };
        (status, format!("A `{event}` hook blocked the call of `{}`: {reason}", self.spec.name()))
    }

    /// Runs the tool and the hooks that follow it.
    pub(super) async fn run(mut self) -> ToolRun {
        let context = self.context.for_call(self.call.id.clone().unwrap_or_default());
        let ToolRun { mut status, mut output, failure } =
            Next::new(&context, self.spec, &self.call).run().await;
        let after = self.run_post_hooks(&output).await;
        if let Some(replacement) = after.updated_output {
            // A hook can change what a failure says, but not that the tool failed.
            let has_failed = output.is_error;
            output = ToolOutput::from_hook(replacement);
            if output.is_error && !has_failed {
                status = CallStatus::Failed;
            }
            output.is_error |= has_failed;
        }
        if let (Some(Decision::Deny), Some(reason)) = (after.decision, after.reason) {
            let objection = ToolOutput::text(format!("A hook objects to this result: {reason}"));
            output.content.extend(objection.content);
        }
        ToolRun { status, output, failure }
    }

    async fn run_post_hooks(&mut self, output: &ToolOutput) -> HookOutcome {
        let name = if output.is_error {
            hook_event::POST_TOOL_USE_FAILURE
        } else {
            hook_event::POST_TOOL_USE
        };
        if !self.context.is_intercepted(name).await {
            return HookOutcome::default();
        }
        let mut event = self.event(name);
        if output.is_error {
            event.fields.insert("error".to_owned(), output.to_text().into());
        } else {
            event.fields.insert("tool_response".to_owned(), json!(output));
        }
        let outcome = self.context.fire(&event).await;
        self.hooks.merge(outcome.clone());
        outcome
    }

    fn event(&self, name: &str) -> HookEvent {
        let fields = json!({
            "tool_name": self.spec.name(),
            "tool_input": self.call.input,
            "tool_use_id": self.call.id,
        });
        let mut event = HookEvent::new(name, fields);
        event.tool_aliases = self.spec.aliases();
        event
    }
}

/// Whether an edit answers the request that follows from it. It does not if a hook has changed the
/// input since, or asks something that the approver has not read.
fn covers(edited: &ApprovalRequest, request: &ApprovalRequest) -> bool {
    let is_same_question = edited.cause == request.cause && edited.reason == request.reason;
    edited.input == request.input && (request.cause != ApprovalCause::Hook || is_same_question)
}
