//! What a host supplies: a way to sample a model.

use std::fmt;
use std::sync::Arc;

use plugwright_agents::TaskPath;
use plugwright_registry::{ModelChoice, ThreadSettings, TokenUsage, async_trait};
use plugwright_turn::{ToolCall, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::event::Reporter;
use super::{EventKind, History};

/// Any error of the host's. The [`Model`] does its own retries.
pub type ModelError = Box<dyn std::error::Error + Send + Sync>;

/// Samples a model, for an agent and all its subagents, several at once.
///
/// The system prompt is yours to add. An interruption drops the future.
#[async_trait]
pub trait Model: Send + Sync {
    /// The next reply. Use the model and effort in `request.settings.model`.
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError>;

    /// The models that a subagent may be given. With none, each uses its parent's model.
    fn choices(&self) -> Vec<ModelChoice> {
        Vec::new()
    }

    /// Called before each step of each agent, so that a history can be compacted within a turn.
    ///
    /// By default a history is never compacted.
    async fn compaction(
        &self,
        settings: &ThreadSettings,
        history: &History,
    ) -> Result<Option<Compaction>, ModelError> {
        let _ = (settings, history);
        Ok(None)
    }
}

/// The input of one sampling.
#[non_exhaustive]
pub struct Request<'a> {
    /// Which agent is sampled.
    pub agent: &'a TaskPath,
    /// The agent's settings at this step.
    pub settings: &'a ThreadSettings,
    /// The conversation so far.
    pub history: &'a History,
    /// The step's menu, then the tools that `tool_search` has found, in the order found.
    pub tools: &'a [&'a ToolSpec],
    /// What the reply is for.
    pub purpose: Purpose,
    /// `None` if the text is not for the user.
    pub(super) reporter: Option<&'a Reporter>,
}

/// Why a model is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// To go on with the agent's turn.
    Turn,
    /// To answer a `prompt` or `agent` hook. The history has the instructions, so add none.
    Hook,
}

/// What a model answered. A reply with no calls ends the turn.
///
/// Begin with [`text`](Self::text()) or [`calls`](Self::calls()), and set the other fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// The model's text.
    pub text: String,
    /// The model's tool calls.
    pub calls: Vec<Call>,
    /// The tokens used, if the provider reports them. Goals count them against their budgets.
    pub usage: Option<TokenUsage>,
    /// Data that the provider wants sent back, such as signed reasoning. The history keeps it.
    pub provider_data: Value,
}

/// A model's call of a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The provider's id for the call. An empty id, or one repeated in its reply, is replaced.
    pub id: String,
    /// The tool's qualified name.
    pub name: String,
    /// The arguments. Anything but an object is refused with a result that says so.
    pub input: Value,
}

/// A shorter history: a summary, then the latest turns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// The text that replaces the dropped turns.
    pub summary: String,
    /// How many of the latest turns stay, counting the one under way once it has an item.
    pub kept_turns: usize,
}

impl Request<'_> {
    /// Shows the host a piece of text as it arrives. The reply must still hold the full text.
    pub fn stream(&self, delta: &str) {
        if let Some(reporter) = self.reporter {
            reporter.emit(|| EventKind::TextDelta(delta.to_owned()));
        }
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Request").field("agent", self.agent).finish_non_exhaustive()
    }
}

impl Reply {
    /// A reply with this text and no calls.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A reply that only calls tools.
    pub fn calls(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { calls: calls.into_iter().collect(), ..Self::default() }
    }
}

impl Call {
    /// A call that will be given an id.
    pub fn new(name: impl Into<String>, input: Value) -> Self {
        Self { id: String::new(), name: name.into(), input }
    }

    /// A call with its arguments as JSON text. Blank text means none; invalid JSON stays a string.
    pub fn from_text(id: impl Into<String>, name: impl Into<String>, arguments: &str) -> Self {
        let input = match arguments.trim() {
            "" => json!({}),
            text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        Self { id: id.into(), name: name.into(), input }
    }
}

impl From<&Call> for ToolCall {
    fn from(call: &Call) -> Self {
        Self::new(&call.name, call.input.clone()).with_id(&call.id)
    }
}

impl From<&ToolCall> for Call {
    fn from(call: &ToolCall) -> Self {
        let id = call.id.clone().unwrap_or_default();
        Self { id, name: call.name.clone(), input: call.input.clone() }
    }
}

impl Compaction {
    /// A compaction from its parts.
    pub fn new(summary: impl Into<String>, kept_turns: usize) -> Self {
        Self { summary: summary.into(), kept_turns }
    }
}

#[async_trait]
impl<Inner: Model + ?Sized> Model for Arc<Inner> {
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        (**self).sample(request).await
    }

    fn choices(&self) -> Vec<ModelChoice> {
        (**self).choices()
    }

    async fn compaction(
        &self,
        settings: &ThreadSettings,
        history: &History,
    ) -> Result<Option<Compaction>, ModelError> {
        (**self).compaction(settings, history).await
    }
}
