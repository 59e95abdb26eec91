//! One call on its way through hooks, approval and its tool.

use plugwright_manifest::hook_event;
use plugwright_registry::{
    ApprovalCause, ApprovalRequest, Decision, Diagnostic, ExtensionContext, HookEvent, HookOutcome,
    Round, Ruling, ToolOutput,
};
use serde_json::{Value, json};

use super::{CallStatus, ToolSpec, approval};

/// A call that did not end with the tool's own output, and what the model is told.
pub(super) type Refusal = (CallStatus, String);

pub(super) struct PendingCall<'a> {
    pub(super) context: &'a ExtensionContext,
    pub(super) spec: &'a ToolSpec,
    pub(super) id: String,
    pub(super) input: Value,
    /// The merged outcome of the hooks that have run for this call.
    pub(super) hooks: &'a mut HookOutcome,
}

impl PendingCall<'_> {
    /// Succeeds once every guard has passed the final input, and it has the approval that it needs.
    pub(super) async fn authorize(&mut self) -> Result<(), Refusal> {
        let mut guards = self.run_pre_hooks(hook_event::PRE_TOOL_USE, Round::First).await?;
        if !self.tool_needs_approval(&guards) && guards.asked_by.is_empty() {
            return Ok(());
        }
        let guarded_input = self.input.clone();
        let permission = self.run_pre_hooks(hook_event::PERMISSION_REQUEST, Round::First).await?;
        if self.input != guarded_input {
            self.guard_changed_input(&mut guards).await?;
        }

        let allows = |who: &Option<String>| permission.allowed_by.contains(who);
        // A plugin may answer its own question, but neither the host's nor another plugin's.
        let is_asked = !permission.asked_by.is_empty() || !guards.asked_by.iter().all(allows);
        let is_allowed_by_host = allows(&None) && permission.asked_by.is_empty();
        if is_allowed_by_host || !(is_asked || self.tool_needs_approval(&guards)) {
            return Ok(());
        }

        let name = self.spec.name();
        let tool = self.spec.tool();
        let mut request = ApprovalRequest::new(name, self.input.clone());
        request.plugin = tool.origin.as_ref().map(|origin| origin.plugin.clone());
        request.server.clone_from(&tool.server);
        request.is_allowed_by_plugin =
            guards.allowed_by.iter().chain(&permission.allowed_by).any(Option::is_some);
        if is_asked {
            request.cause = ApprovalCause::Hook;
            guards.outcome.merge(permission.outcome);
            request.reason = guards.outcome.reason;
        } else if tool.remembers_approval {
            request.cause = ApprovalCause::FirstUse;
        } else if tool.is_redefined {
            request.cause = ApprovalCause::Redefined;
        }
        let reviewed = approval::review(self.context, tool, &request).await;
        reviewed.map_err(|reason| {
            (CallStatus::Denied, format!("The call of `{name}` was denied: {reason}"))
        })
    }

    /// Whether the tool's own need for approval stands. Only the host can waive it.
    fn tool_needs_approval(&self, guards: &Ruling) -> bool {
        let tool = self.spec.tool();
        let is_waived = guards.allowed_by.contains(&None);
        tool.needs_approval && !is_waived && !approval::is_remembered(self.context, tool)
    }

    /// Shows the guards an input that a `PermissionRequest` hook changed after they had passed it.
    async fn guard_changed_input(&mut self, guards: &mut Ruling) -> Result<(), Refusal> {
        let permitted_input = self.input.clone();
        let again = self.run_pre_hooks(hook_event::PRE_TOOL_USE, Round::Repeat).await?;
        if self.input != permitted_input {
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
        if outcome.blocks() {
            let reason = outcome.stop_reason.as_deref().or(outcome.reason.as_deref());
            return Err(self.blocked(event, reason.unwrap_or("no reason was given")));
        }
        match updated_input {
            Some(input @ Value::Object(_)) => self.input = input,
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
    pub(super) async fn run(mut self) -> (CallStatus, ToolOutput) {
        let (mut status, mut output) = self.run_tool().await;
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
        (status, output)
    }

    async fn run_tool(&self) -> (CallStatus, ToolOutput) {
        let tool = self.spec.tool();
        let running = tool.run(self.context, self.input.clone());
        let ended = match tool.timeout {
            Some(limit) => tokio::time::timeout(limit, running).await.map_err(|_| limit),
            None => Ok(running.await),
        };
        match ended {
            Ok(Ok(output)) if output.is_error => (CallStatus::Failed, output),
            Ok(Ok(output)) => (CallStatus::Completed, output),
            Ok(Err(failure)) => (CallStatus::Failed, ToolOutput::error(with_hint_line(&failure))),
            Err(limit) => {
                let message = format!("`{}` did not finish within {limit:?}.", self.spec.name());
                (CallStatus::TimedOut, ToolOutput::error(message))
            }
        }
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
            "tool_input": self.input,
            "tool_use_id": self.id,
        });
        let mut event = HookEvent::new(name, fields);
        event.tool_aliases = self.spec.aliases();
        event
    }
}

fn with_hint_line(failure: &Diagnostic) -> String {
    failure.hint().map_or_else(|| failure.to_string(), |hint| format!("{failure}\nhint: {hint}"))
}
