//! What a host supplies: a way to sample a model.

use std::fmt;
use std::sync::Arc;

use plugwright_agents::TaskPath;
use plugwright_registry::{ModelChoice, ThreadSettings, TokenUsage, async_trait};
use plugwright_turn::ToolSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::event::Reporter;
use super::{EventKind, History};

/// Any error of the host's. Retrying is the [`Model`]'s business.
pub type ModelError = Box<dyn std::error::Error + Send + Sync>;

/// Samples a model, for an agent and all its subagents, several at once.
///
/// The system prompt is yours to add. An interruption drops the future.
#[async_trait]
pub trait Model: Send + Sync {
    /// The next reply. Use the model and effort in `request.settings.model`.
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError>;

    /// The models that a subagent may be given. With none, each has its parent's.
    fn choices(&self) -> Vec<ModelChoice> {
        Vec::new()
    }

    /// Asked before each step of each agent, so that a history can be shortened within a turn.
    ///
    /// By default it never is.
    async fn compaction(
        &self,
        settings: &ThreadSettings,
        history: &History,
    ) -> Result<Option<Compaction>, ModelError> {
        let _ = (settings, history);
        Ok(None)
    }
}

/// All that one sampling is given.
#[non_exhaustive]
pub struct Request<'a> {
    /// Which agent is sampled.
    pub agent: &'a TaskPath,
    /// Its settings at this step.
    pub settings: &'a ThreadSettings,
    /// Its conversation so far.
    pub history: &'a History,
    /// Its menu, then the tools that `tool_search` has found for it, in the order of finding.
    pub tools: &'a [&'a ToolSpec],
    pub(super) reporter: &'a Reporter,
}

/// What a model answered. With no calls, it ends the turn.
///
/// Begin with [`text`](Self::text()) or [`calls`](Self::calls()), and set the other fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// What it said.
    pub text: String,
    /// The tools that it calls.
    pub calls: Vec<Call>,
    /// What it cost, if the provider says. Goals count it against their budgets.
    pub usage: Option<TokenUsage>,
    /// Whatever the provider wants to be sent back, such as signed reasoning. The history keeps it.
    pub provider_data: Value,
}

/// A model's call of a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The provider's id for it. One that is empty, or repeated in its reply, is replaced.
    pub id: String,
    /// The tool's qualified name.
    pub name: String,
    /// Its arguments. Anything but an object is refused with a result that says so.
    pub input: Value,
}

/// A shorter history: a summary, then the latest turns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// What the model is told in place of the turns that go.
    pub summary: String,
    /// How many of the latest turns stay, counting the one under way once it has an item.
    pub kept_turns: usize,
}

impl Request<'_> {
    /// Shows the host a piece of text as it arrives. The reply must still hold the whole.
    pub fn stream(&self, delta: &str) {
        self.reporter.emit(|| EventKind::TextDelta(delta.to_owned()));
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Request").field("agent", self.agent).finish_non_exhaustive()
    }
}

impl Reply {
    /// A reply that says this.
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

    /// A call whose arguments came as JSON text. Blank text is none; broken JSON is kept as a string.
    pub fn from_text(id: impl Into<String>, name: impl Into<String>, arguments: &str) -> Self {
        let input = match arguments.trim() {
            "" => json!({}),
            text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        Self { id: id.into(), name: name.into(), input }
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
