//! The model that answers `prompt` and `agent` hooks.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{Diagnostic, ExtensionContext};

/// Puts the question of a `prompt` or `agent` hook to a model of the host's.
///
/// Register one for all threads, or give it to one with [`ExtensionContext::set_hook_model`].
#[async_trait]
pub trait HookModel: Send + Sync {
    /// The model's last text. The future is dropped when the hook's time is up.
    ///
    /// `None` means that the question is not asked, because this thread is itself answering an
    /// `agent` hook and another would follow without end.
    async fn ask(
        &self,
        context: &ExtensionContext,
        question: &HookQuestion,
    ) -> Result<Option<String>, Diagnostic>;
}

/// What a hook asks a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookQuestion {
    /// How the model is to answer.
    pub instructions: String,
    /// The plugin's prompt, with the event in it.
    pub prompt: String,
    /// The model that the plugin would like. It may be one that the host lacks.
    pub model: Option<String>,
    /// Whether the model may call read-only tools before it answers.
    pub may_use_tools: bool,
    /// Whether the model is shown the conversation so far, if that is known.
    pub needs_conversation: bool,
}

impl HookQuestion {
    /// A question for the thread's own model, without tools or the conversation.
    pub fn new(instructions: impl Into<String>, prompt: impl Into<String>) -> Self {
        Self {
            instructions: instructions.into(),
            prompt: prompt.into(),
            model: None,
            may_use_tools: false,
            needs_conversation: false,
        }
    }
}

struct ThreadHookModel(Arc<dyn HookModel>);

impl ExtensionContext {
    /// Sets the model for this thread's hooks. It must hold neither the thread nor a context of it.
    pub fn set_hook_model(&self, model: Arc<dyn HookModel>) {
        self.thread_data().insert(ThreadHookModel(model));
    }

    /// The model for hooks: the one in the registry, or else the thread's own.
    pub fn hook_model(&self) -> Option<Arc<dyn HookModel>> {
        match self.registry().all::<dyn HookModel>().first() {
            Some(registered) => Some(registered.clone()),
            None => Some(self.thread_data().get::<ThreadHookModel>()?.0.clone()),
        }
    }
}
