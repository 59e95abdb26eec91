//! Running a thread for another thread, and viewing the step that asks for it.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{
    Diagnostic, ExtensionContext, Fragment, HookEvent, HookOutcome, ModelInfo, ThreadSettings,
    TurnEnd,
};

/// Lets a thread have children. Whoever samples a thread's model gives it one with
/// [`ExtensionContext::set_runner`].
///
/// It lives in the thread's data, so it must hold neither that thread nor one of its contexts.
pub trait ThreadRunner: Send + Sync {
    /// The tools that a step lets its model call.
    fn offered_tools(&self, step: &ExtensionContext) -> Vec<OfferedTool>;

    /// The models that a child may be given in place of its parent's.
    fn models(&self) -> Vec<ModelChoice> {
        Vec::new()
    }

    /// Prepares a child of the step's thread, with the history as it is now.
    fn child(&self, step: &ExtensionContext, request: ChildRequest) -> Box<dyn ChildThread>;
}

/// A thread that works for another. Any of these futures but `end`'s may be dropped.
#[async_trait]
pub trait ChildThread: Send {
    /// Starts the thread, and gives a context of it. It is called before anything else but `end`.
    async fn start(&mut self) -> Result<ExtensionContext, Diagnostic>;

    /// Fires an event in the thread, and passes on what the hooks say to its model and the user.
    async fn fire(&mut self, event: &HookEvent) -> HookOutcome;

    /// Takes one turn, and gives the model's last answer or says why there is none.
    ///
    /// The task reaches the model as mail; `task` is its text, for finding mentions. A `note` is
    /// added to the history first.
    async fn run(&mut self, task: &str, note: Option<Fragment>) -> Result<String, ChildError>;

    /// Closes the turn whose `run` was dropped or panicked, if there is one.
    async fn abandon(&mut self, how: TurnEnd);

    /// Ends the thread.
    async fn end(&mut self);
}

/// Why a child's turn gave no answer. Its parent is told the message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ChildError {
    /// A hook stopped the child, for this reason.
    #[error("a hook stopped it: {0}")]
    Stopped(String),
    /// Its thread has ended, or never started.
    #[error("its thread was ended")]
    Ended,
    /// Its model failed, or it reached a limit.
    #[error("{}", crate::tool_error::with_causes(&**.0))]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}

/// A tool that a step offers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OfferedTool {
    /// Its qualified name.
    pub name: String,
    /// The other names that an agent role may know it by.
    pub aliases: Vec<String>,
}

/// A model that the host can run a child on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelChoice {
    /// Its name and what it can do.
    pub info: ModelInfo,
    /// Other names for it, such as the `haiku` that a role may ask for.
    pub aliases: Vec<String>,
    /// The reasoning efforts that it accepts.
    pub efforts: Vec<String>,
}

/// What a child is made from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChildRequest {
    /// Its settings, already narrowed.
    pub settings: ThreadSettings,
    /// How much of its parent's history it begins with.
    pub fork: ForkTurns,
    /// The most samplings that its role allows a turn.
    pub max_steps: Option<u32>,
}

/// How much of its parent's history a child begins with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ForkTurns {
    /// Everything.
    #[default]
    All,
    /// This many of the latest turns, the one under way included. 0 is nothing.
    Last(usize),
}

impl OfferedTool {
    /// A tool from its names.
    pub fn new(name: impl Into<String>, aliases: Vec<String>) -> Self {
        Self { name: name.into(), aliases }
    }
}

impl ModelChoice {
    /// The model of this name, with the default abilities.
    pub fn new(name: impl Into<String>) -> Self {
        let info = ModelInfo { name: Some(name.into()), ..ModelInfo::default() };
        Self { info, aliases: Vec::new(), efforts: Vec::new() }
    }

    /// Sets its other names.
    #[must_use]
    pub fn with_aliases(self, aliases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { aliases: aliases.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the reasoning efforts that it accepts.
    #[must_use]
    pub fn with_efforts(self, efforts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { efforts: efforts.into_iter().map(Into::into).collect(), ..self }
    }
}

impl ChildRequest {
    /// A request from its parts.
    pub fn new(settings: ThreadSettings, fork: ForkTurns, max_steps: Option<u32>) -> Self {
        Self { settings, fork, max_steps }
    }
}

struct Runner(Arc<dyn ThreadRunner>);

impl ExtensionContext {
    /// Lets this thread have children.
    pub fn set_runner(&self, runner: Arc<dyn ThreadRunner>) {
        self.thread_data().insert(Runner(runner));
    }

    /// What runs this thread's children, if it can have any.
    pub fn runner(&self) -> Option<Arc<dyn ThreadRunner>> {
        Some(self.thread_data().get::<Runner>()?.0.clone())
    }
}
