//! Events that hooks may answer, and so block or change what happens.

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Diagnostic, ExtensionContext, Fragment, Role, hook_event};

/// Can block or change events, such as the tool calls that pass through the router.
///
/// ```
/// use plugwright_registry::*;
///
/// struct NoShell;
///
/// #[async_trait]
/// impl Interceptor for NoShell {
///     async fn intercept(&self, _: &ExtensionContext, event: &HookEvent) -> Result<HookOutcome, Diagnostic> {
///         let is_shell = event.name == "PreToolUse" && event.fields["tool_name"] == "shell";
///         Ok(if is_shell { HookOutcome::decided(Decision::Deny, "no shell here") } else { HookOutcome::default() })
///     }
/// }
/// ```
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// Whether it may answer events of this name. If nobody does, the event need not be built.
    async fn listens_to(&self, context: &ExtensionContext, event: &str) -> bool {
        let _ = (context, event);
        true
    }

    /// Its answer. An error or a panic is reported. On an event that can block a tool it denies,
    /// and on any other it decides nothing.
    ///
    /// It is asked again about the same call if somebody else changes the tool's input.
    async fn intercept(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic>;

    /// The answer of each handler that `round` includes, for an interceptor that runs plugins'
    /// hooks. By default it is one handler, which speaks for the host.
    async fn intercept_each(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
        round: Round,
    ) -> Result<Vec<HandlerAnswer>, Diagnostic> {
        if !round.includes(0) {
            return Ok(Vec::new());
        }
        let outcome = self.intercept(context, event).await?;
        Ok(vec![HandlerAnswer { handler: 0, plugin: None, outcome }])
    }
}

/// Which of an interceptor's handlers are asked. An event is repeated after a handler has
/// replaced the tool's input or output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Round {
    /// All of them, for the first time.
    First,
    /// All of them, again.
    Repeat,
    /// All but the one whose replacement the event carries.
    Except(usize),
    /// This one, again.
    Only(usize),
}

/// The answer of one handler of an interceptor.
#[derive(Clone, Debug, PartialEq)]
pub struct HandlerAnswer {
    /// Tells this handler from the interceptor's other handlers, for the length of a step.
    pub handler: usize,
    /// The plugin that it belongs to; `None` if it speaks for the host.
    pub plugin: Option<String>,
    /// Its answer.
    pub outcome: HookOutcome,
}

/// Something that happens, in the terms of the peers' hook protocol.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HookEvent {
    /// Its name, such as `PreToolUse`.
    pub name: String,
    /// Its members, such as `tool_name` and `tool_input`. Those that every event has may be left out.
    pub fields: Map<String, Value>,
    /// Other names of its tool that matchers may use.
    pub tool_aliases: Vec<String>,
}

/// A verdict on an event. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// Go ahead. The host's `Allow` waives approval, and a plugin's does not.
    Allow,
    /// Go ahead only with approval.
    Ask,
    /// Block: refuse the prompt or the call or, for `Stop`, keep working.
    Deny,
}

/// What hooks said about an event. Its texts are theirs, not escaped.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HookOutcome {
    /// The strongest verdict.
    pub decision: Option<Decision>,
    /// The reason for that verdict.
    pub reason: Option<String>,
    /// Set if the agent is to stop altogether, with the reason for the user.
    pub stop_reason: Option<String>,
    /// Arguments to call the tool with instead.
    pub updated_input: Option<Value>,
    /// What to show in place of the tool's result; see
    /// [`ToolOutput::from_hook`](crate::ToolOutput::from_hook).
    pub updated_output: Option<Value>,
    /// Text for the model.
    pub additional_context: Vec<String>,
    /// Text for the user.
    pub system_messages: Vec<String>,
}

impl HookEvent {
    /// An event with the members of the JSON object `fields`.
    pub fn new(name: impl Into<String>, fields: Value) -> Self {
        let fields = if let Value::Object(fields) = fields { fields } else { Map::new() };
        Self { name: name.into(), fields, tool_aliases: Vec::new() }
    }

    /// `SessionStart`. The source is `startup`, `resume`, `clear` or `compact`.
    pub fn session_start(source: &str) -> Self {
        Self::new(hook_event::SESSION_START, json!({ "source": source }))
    }

    /// `UserPromptSubmit`, for a message that no extension has seen yet.
    pub fn user_prompt_submit(prompt: &str) -> Self {
        Self::new(hook_event::USER_PROMPT_SUBMIT, json!({ "prompt": prompt }))
    }

    /// `Stop`. `is_repeat` says whether a hook has already kept this turn from stopping.
    pub fn stop(answer: &str, is_repeat: bool) -> Self {
        let fields = json!({ "stop_hook_active": is_repeat, "last_assistant_message": answer });
        Self::new(hook_event::STOP, fields)
    }

    /// `SessionEnd`, for no particular reason.
    pub fn session_end() -> Self {
        Self::new(hook_event::SESSION_END, json!({ "reason": "other" }))
    }
}

impl HookOutcome {
    /// A verdict with its reason.
    pub fn decided(decision: Decision, reason: impl Into<String>) -> Self {
        Self { decision: Some(decision), reason: Some(reason.into()), ..Self::default() }
    }

    /// Whether the action must not go ahead.
    pub fn blocks(&self) -> bool {
        self.decision == Some(Decision::Deny) || self.stop_reason.is_some()
    }

    /// Why the action must not go ahead, if it must not.
    pub fn block_reason(&self) -> Option<&str> {
        if !self.blocks() {
            return None;
        }
        let reason = self.stop_reason.as_deref().or(self.reason.as_deref());
        Some(reason.unwrap_or("no reason was given"))
    }

    /// What to tell a model that a `Stop` or `SubagentStop` hook keeps working, if one does.
    pub fn continuation(&self) -> Option<Fragment> {
        if self.decision != Some(Decision::Deny) || self.stop_reason.is_some() {
            return None;
        }
        let reason = self.reason.as_deref().unwrap_or("Keep working.");
        Some(Fragment::new(Role::User, "hooks.stop", "hook_feedback", reason))
    }

    /// The additional context, as fragments of the kind `hooks.context`.
    pub fn fragments(&self) -> Vec<Fragment> {
        let fragment =
            |text: &String| Fragment::new(Role::Developer, "hooks.context", "hook_context", text);
        self.additional_context.iter().map(fragment).collect()
    }

    /// Adds a later answer. The stronger verdict stands, equal ones keep both reasons, and the
    /// later replacement of an input or output stands.
    pub fn merge(&mut self, later: Self) {
        if later.decision > self.decision {
            self.decision = later.decision;
            self.reason = later.reason;
        } else if later.decision == self.decision {
            self.reason = match (self.reason.take(), later.reason) {
                (Some(first), Some(second)) => Some(format!("{first}\n{second}")),
                (first, second) => first.or(second),
            };
        }
        self.stop_reason = self.stop_reason.take().or(later.stop_reason);
        self.updated_input = later.updated_input.or(self.updated_input.take());
        self.updated_output = later.updated_output.or(self.updated_output.take());
        self.additional_context.extend(later.additional_context);
        self.system_messages.extend(later.system_messages);
    }
}

impl Round {
    /// Whether this handler is to be asked.
    pub fn includes(self, handler: usize) -> bool {
        match self {
            Self::First | Self::Repeat => true,
            Self::Except(skipped) => handler != skipped,
            Self::Only(asked) => handler == asked,
        }
    }

    /// Whether the event has been fired before for the same call.
    pub fn is_repeat(self) -> bool {
        self != Self::First
    }
}

impl HandlerAnswer {
    /// The outcome of these answers, merged in order.
    pub fn merge(answers: impl IntoIterator<Item = Self>) -> HookOutcome {
        let mut outcome = HookOutcome::default();
        for answer in answers {
            outcome.merge(answer.outcome);
        }
        outcome
    }
}
