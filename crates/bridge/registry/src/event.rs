//! Events that hooks may answer, and so block or change what happens.

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Diagnostic, ExtensionContext, Fragment, Role};

/// Has a say in events, such as the tool calls that pass through the router.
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

    /// Its answer. An error or a panic is reported and decides nothing, so a guard that must hold
    /// answers with [`Decision::Deny`] instead.
    async fn intercept(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic>;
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
    /// Go ahead without approval.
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
    /// Why.
    pub reason: Option<String>,
    /// Set if the agent is to stop altogether, with the reason for the user.
    pub stop_reason: Option<String>,
    /// Arguments to call the tool with instead.
    pub updated_input: Option<Value>,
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

    /// The additional context, as fragments of the kind `hooks.context`.
    pub fn fragments(&self) -> Vec<Fragment> {
        let fragment =
            |text: &String| Fragment::new(Role::Developer, "hooks.context", "hook_context", text);
        self.additional_context.iter().map(fragment).collect()
    }

    /// Adds a later answer. The stronger verdict stands, and equal ones keep both reasons.
    pub fn merge(&mut self, later: Self) {
        if later.decision > self.decision {
            (self.decision, self.reason) = (later.decision, later.reason);
        } else if later.decision == self.decision {
            self.reason = self
                .reason
                .take()
                .into_iter()
                .chain(later.reason)
                .reduce(|first, second| format!("{first}\n{second}"));
        }
        self.stop_reason = self.stop_reason.take().or(later.stop_reason);
        self.updated_input = later.updated_input.or(self.updated_input.take());
        self.additional_context.extend(later.additional_context);
        self.system_messages.extend(later.system_messages);
    }
}

impl ExtensionContext {
    /// Whether any [`Interceptor`] may answer events of this name.
    pub async fn is_intercepted(&self, event: &str) -> bool {
        for interceptor in self.registry().all::<dyn Interceptor>() {
            if self.attempt(async { Ok(interceptor.listens_to(self, event).await) }).await
                == Some(true)
            {
                return true;
            }
        }
        false
    }

    /// Shows an event to every [`Interceptor`] at once, and merges their answers.
    pub async fn fire(&self, event: &HookEvent) -> HookOutcome {
        let interceptors = self.registry().all::<dyn Interceptor>().iter();
        let asked = interceptors.map(|interceptor| async {
            match interceptor.listens_to(self, &event.name).await {
                true => interceptor.intercept(self, event).await,
                false => Ok(HookOutcome::default()),
            }
        });
        let mut outcome = HookOutcome::default();
        self.attempt_all(asked.collect())
            .await
            .into_iter()
            .for_each(|answer| outcome.merge(answer));
        outcome
    }
}
