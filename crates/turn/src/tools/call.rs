//! A request to the router, and its answer.

use plugwright_registry::{CallProgress, Decision, Diagnostic, Fragment, HookOutcome, ToolOutput};
use serde::Serialize;
use serde_json::Value;

use super::ToolRun;

/// One call of a tool.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's qualified name.
    pub name: String,
    /// The arguments: an object, or null for none.
    pub input: Value,
    /// The model's id for the call, which hooks get. Without one, the router makes one.
    pub id: Option<String>,
    /// Whether a code-mode script makes the call, rather than the model.
    pub is_from_script: bool,
}

/// How far a call got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum CallStatus {
    /// The tool ran and succeeded.
    Completed,
    /// The tool failed, or its arguments were unusable.
    Failed,
    /// The step does not offer a tool of that name to this caller.
    NotOffered,
    /// A hook blocked the call.
    Blocked,
    /// The call needed approval and got none.
    Denied,
    /// The tool exceeded its time-out.
    TimedOut,
    /// The turn or thread ended first.
    Cancelled,
}

/// The result of a call. Whatever the status, `output` can be given to the model.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallResult {
    /// How far the call got.
    pub status: CallStatus,
    /// The tool's output, or an error that says why there is none.
    #[serde(flatten)]
    pub output: ToolOutput,
    /// Context that hooks added, for the model.
    pub fragments: Vec<Fragment>,
    /// Messages from hooks for the user.
    pub system_messages: Vec<String>,
    /// Set if a hook wants the agent to stop altogether.
    pub stop_reason: Option<String>,
    /// Why a hook objects to the result of a tool that ran. The last block of `output` says so too.
    #[serde(skip)]
    pub objection: Option<String>,
    /// The error, if the tool gave one in place of a result. It is for the host alone, since hooks
    /// and layers redact only `output`.
    #[serde(skip)]
    pub failure: Option<Diagnostic>,
}

/// A stage of a call. Each call here has its [`id`](ToolCall::id).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum CallEvent<'a> {
    /// The call has yet to pass its hooks and approval.
    Started(&'a ToolCall),
    /// It has passed them with this input, and the tool runs as soon as the listener returns.
    Running(&'a ToolCall),
    /// The tool says how far it has got.
    Progress(&'a CallProgress),
    /// It is over. A call whose future is dropped has no such event.
    Ended(&'a ToolCall, &'a CallResult),
}

impl ToolCall {
    /// A call that the model makes.
    pub fn new(name: impl Into<String>, input: Value) -> Self {
        Self { name: name.into(), input, id: None, is_from_script: false }
    }

    /// Adds the model's id for the call.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }
}

impl CallResult {
    pub(super) fn new(ToolRun { status, output, failure }: ToolRun, hooks: HookOutcome) -> Self {
        let has_run = !matches!(status, CallStatus::Blocked | CallStatus::Denied);
        let is_objected_to = has_run && hooks.decision == Some(Decision::Deny);
        Self {
            status,
            output,
            failure,
            objection: if is_objected_to { hooks.reason.clone() } else { None },
            fragments: hooks.fragments(),
            system_messages: hooks.system_messages,
            stop_reason: hooks.stop_reason,
        }
    }

    /// The output with the hooks' context, and their reason to stop, added as text.
    pub fn into_output(mut self) -> ToolOutput {
        for fragment in &self.fragments {
            self.output.content.extend(ToolOutput::text(fragment.text()).content);
        }
        if let Some(reason) = self.stop_reason {
            let stop = ToolOutput::text(format!("A hook asks you to stop here: {reason}"));
            self.output.content.extend(stop.content);
        }
        self.output
    }
}
