//! Answering `prompt` and `agent` hooks with the host's [`Model`].

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use plugwright_agents::{AgentControl, model_named};
use plugwright_registry::{
    Diagnostic, ExtensionContext, Fragment, HookModel, HookQuestion, LifecycleEvent, Role,
    ThreadSettings, ThreadSource, async_trait, codes,
};
use plugwright_turn::{Exposure, Thread, ThreadManager, ToolSpec};

use super::calls::assign_ids;
use super::checkpoint::Checkpoint;
use super::{AgentError, History, Item, Model, Purpose, Reply, Request};

/// As in Claude Code.
const MAX_STEPS: u32 = 50;

/// Lets a [`Model`] answer the `prompt` and `agent` hooks of plugins.
///
/// An [`Agent`](super::Agent) does this by itself. For a loop of your own, or to give hooks another
/// model, register it with `add_hook_model`.
#[derive(Clone)]
pub struct ModelForHooks(pub(super) Arc<dyn Model>);

/// Marks the thread in which an `agent` hook uses its tools.
struct HookThread;

impl ModelForHooks {
    /// Puts the hooks' questions to `model`.
    pub fn new(model: impl Model + 'static) -> Self {
        Self(Arc::new(model))
    }

    async fn sample(
        &self,
        context: &ExtensionContext,
        settings: &ThreadSettings,
        history: &History,
        tools: &[&ToolSpec],
    ) -> Result<Reply, AgentError> {
        let control = AgentControl::of(context);
        let agent = control.path();
        let purpose = Purpose::Hook;
        let request = Request { agent, settings, history, tools, purpose, reporter: None };
        let reply = self.0.sample(request).await.map_err(AgentError::Model)?;
        if let Some(usage) = reply.usage {
            context.notify(LifecycleEvent::TokensUsed(usage)).await;
        }
        Ok(reply)
    }

    /// A thread with those tools of `context`'s thread that only read and need no approval.
    async fn start_reader(
        &self,
        context: &ExtensionContext,
        mut settings: ThreadSettings,
    ) -> Thread {
        let depth = match settings.source {
            ThreadSource::SubAgent { depth, .. } => depth.saturating_add(1),
            _ => 1,
        };
        let id = format!("hook-{:032x}", fastrand::u128(..));
        settings.source =
            ThreadSource::sub_agent(std::mem::replace(&mut settings.id, id), depth, None);
        let threads = ThreadManager::new(context.registry().clone());
        let thread = threads.start_beside(context, settings).await;
        thread.context().thread_data().insert(HookThread);
        thread.context().set_hook_model(Arc::new(self.clone()));
        let mut readers = BTreeSet::new();
        for spec in thread.router().await.tools() {
            if matches!(spec.exposure(), Exposure::Direct | Exposure::Deferred)
                && spec.tool().annotations().read_only == Some(true)
                && !spec.tool().needs_approval
            {
                readers.insert(spec.name().to_owned());
            }
        }
        thread.update_settings(|settings| settings.allowed_tools = Some(Arc::new(readers)));
        thread
    }

    async fn investigate(
        &self,
        context: &ExtensionContext,
        reader: &Thread,
        mut history: History,
    ) -> Result<String, AgentError> {
        for _ in 0..MAX_STEPS {
            let router = reader.router().await;
            let mut reply =
                self.sample(context, &reader.settings(), &history, &router.menu()).await?;
            if reply.calls.is_empty() {
                return Ok(reply.text);
            }
            assign_ids(&mut reply.calls);
            let mut calls = Vec::new();
            for call in reply.calls {
                let output = router.route((&call).into()).await.into_output();
                calls.push((call, output));
            }
            history.push(Item::Reply {
                text: reply.text,
                calls,
                provider_data: reply.provider_data,
            });
        }
        Err(AgentError::TooManySteps(MAX_STEPS))
    }
}

#[async_trait]
impl HookModel for ModelForHooks {
    async fn ask(
        &self,
        context: &ExtensionContext,
        question: &HookQuestion,
    ) -> Result<Option<String>, Diagnostic> {
        if question.may_use_tools && context.thread_data().get::<HookThread>().is_some() {
            return Ok(None);
        }
        let mut settings = context.settings().clone();
        if let Some(name) = &question.model {
            settings.model = model_named(context, &self.0.choices(), name);
        }
        let mut history = match context.thread_data().get::<Arc<Checkpoint>>() {
            Some(checkpoint) if question.needs_conversation => {
                checkpoint.read(|snapshot| snapshot.history.clone())
            }
            _ => History::default(),
        };
        let instructions = &question.instructions;
        history.begin_turn();
        history.push(Item::Fragment(Fragment::new(
            Role::Developer,
            "hooks.check",
            "check",
            instructions,
        )));
        history.push(Item::user(&question.prompt));
        let answer = if question.may_use_tools {
            let reader = self.start_reader(context, settings).await;
            let answer = self.investigate(context, &reader, history).await;
            reader.end().await;
            answer
        } else {
            self.sample(context, &settings, &history, &[]).await.map(|reply| reply.text)
        };
        answer
            .map(Some)
            .map_err(|error| Diagnostic::new(codes::CONTRIBUTOR_FAILED, error.with_causes()))
    }
}

impl fmt::Debug for ModelForHooks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ModelForHooks").finish_non_exhaustive()
    }
}
