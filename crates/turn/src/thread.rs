//! A conversation, and what it keeps from turn to turn.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistry, HookEvent, HookOutcome, LifecycleEvent,
    ThreadSettings, ThreadSource, Tool, TurnInput,
};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::restrictions::Restrictions;
use crate::tools::{ToolSetCache, is_valid_dynamic_name};
use crate::world::WorldState;
use crate::{ToolRouter, TurnContext, TurnError};

const FORMAT: u32 = 1;

/// Starts threads over one registry. They share its servers, tool menus and search indexes.
#[derive(Clone, Debug)]
pub struct ThreadManager {
    registry: ExtensionRegistry,
    tool_sets: Arc<ToolSetCache>,
}

/// One conversation. The host keeps its history; clones are the same thread.
#[derive(Clone, Debug)]
pub struct Thread(Arc<ThreadInner>);

#[derive(Debug)]
struct ThreadInner {
    tool_sets: Arc<ToolSetCache>,
    ended: CancellationToken,
    current: Mutex<MutableState>,
}

#[derive(Debug)]
pub(crate) struct MutableState {
    /// A context of the latest turn.
    context: ExtensionContext,
    pub(crate) settings: Arc<ThreadSettings>,
    pub(crate) world: WorldState,
    dynamic_tools: Arc<[Tool]>,
}

/// What a thread needs in order to go on in another process. Save it with the history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadState {
    #[serde(deserialize_with = "deserialize_format")]
    format: u32,
    thread_id: String,
    world_state: WorldState,
    #[serde(default, skip_serializing_if = "Restrictions::is_empty")]
    restrictions: Restrictions,
}

fn deserialize_format<'de, Input: serde::Deserializer<'de>>(
    input: Input,
) -> Result<u32, Input::Error> {
    match u32::deserialize(input)? {
        format if format > FORMAT => Err(serde::de::Error::custom(TurnError::NewerState(format))),
        format => Ok(format),
    }
}

impl ThreadState {
    /// The id of the thread that was saved.
    pub fn thread_id(&self) -> &str {
        &self.thread_id
    }
}

impl ThreadManager {
    /// A manager for these contributors.
    pub fn new(registry: ExtensionRegistry) -> Self {
        Self { registry, tool_sets: Arc::default() }
    }

    /// Every contributor.
    pub fn registry(&self) -> &ExtensionRegistry {
        &self.registry
    }

    /// Starts a thread with an empty history.
    pub async fn start(&self, settings: ThreadSettings) -> Thread {
        self.open(settings, WorldState::default(), LifecycleEvent::ThreadStarted).await
    }

    /// Resumes a saved thread under its saved id. Context that the model has seen is not sent again.
    ///
    /// The thread keeps its restrictions, such as `allowed_tools`, and `settings` can only add to
    /// them. To lift one, use [`Thread::update_settings`].
    pub async fn resume(&self, mut settings: ThreadSettings, state: ThreadState) -> Thread {
        settings.id = state.thread_id;
        state.restrictions.narrow(&mut settings);
        self.open(settings, state.world_state, LifecycleEvent::ThreadResumed).await
    }

    /// Starts a thread whose history begins as a copy of the saved thread's. Restrictions carry
    /// over as in [`resume`](Self::resume).
    pub async fn fork(&self, mut settings: ThreadSettings, state: ThreadState) -> Thread {
        // A subagent's settings are narrowed from its parent's step, which is newer than the state.
        if settings.source == ThreadSource::Host {
            state.restrictions.narrow(&mut settings);
        }
        self.open(settings, state.world_state, LifecycleEvent::ThreadStarted).await
    }

    async fn open(
        &self,
        settings: ThreadSettings,
        world: WorldState,
        event: LifecycleEvent,
    ) -> Thread {
        let settings = Arc::new(settings);
        let context = ExtensionContext::new(self.registry.clone(), settings.clone());
        context.notify(event).await;
        let current =
            Mutex::new(MutableState { context, settings, world, dynamic_tools: Arc::new([]) });
        Thread(Arc::new(ThreadInner {
            tool_sets: self.tool_sets.clone(),
            ended: CancellationToken::new(),
            current,
        }))
    }
}

impl Thread {
    /// Begins a turn with the user's message.
    pub async fn turn(&self, input: impl Into<TurnInput>) -> TurnContext {
        let (context, dynamic_tools) = {
            let mut current = self.current();
            current.context = current.context.next_turn().next_step_with(current.settings.clone());
            (current.context.clone(), current.dynamic_tools.clone())
        };
        TurnContext::begin(self.clone(), context, dynamic_tools, input.into()).await
    }

    /// The tools as they are now, for calls that no model step asked for.
    pub async fn router(&self) -> ToolRouter {
        let dynamic_tools = self.current().dynamic_tools.clone();
        ToolRouter::gather(self.context(), dynamic_tools, self.tool_sets(), self.0.ended.clone())
            .await
    }

    /// Fires any event, such as `SessionStart` or `Stop`, and returns the hooks' merged outcome.
    pub async fn fire(&self, event: &HookEvent) -> HookOutcome {
        self.context().fire(event).await
    }

    /// A fresh step of the latest turn, for calling an extension directly.
    pub fn context(&self) -> ExtensionContext {
        let current = self.current();
        current.context.next_step_with(current.settings.clone())
    }

    /// Has the next step look again for what is kept for a whole turn, such as the skills in a
    /// folder. It is for a thread that takes no turns, and it tells no extension.
    pub fn rescan(&self) {
        let mut current = self.current();
        current.context = current.context.next_turn();
    }

    /// The thread's settings.
    pub fn settings(&self) -> Arc<ThreadSettings> {
        self.current().settings.clone()
    }

    /// Changes the thread's settings from the next step on.
    pub fn update_settings(&self, change: impl FnOnce(&mut ThreadSettings)) {
        change(Arc::make_mut(&mut self.current().settings));
    }

    /// Sets the tools that the host runs itself, from the next turn on.
    pub fn set_dynamic_tools(
        &self,
        tools: impl IntoIterator<Item = Tool>,
    ) -> Result<(), TurnError> {
        let tools = Arc::<[Tool]>::from_iter(tools);
        let mut names = HashSet::new();
        for Tool { name, server, .. } in tools.iter() {
            if server.is_some() || !is_valid_dynamic_name(name) {
                return Err(TurnError::ToolName(name.clone()));
            }
            if !names.insert(name) {
                return Err(TurnError::ToolNameRepeated(name.clone()));
            }
        }
        self.current().dynamic_tools = tools;
        Ok(())
    }

    /// Reports which fragments' texts survived a compaction. The other sections are sent again.
    pub fn compacted(&self, retained: impl IntoIterator<Item = impl AsRef<str>>) {
        self.current().world.retain(retained);
    }

    /// The state to save for [`ThreadManager::resume`].
    pub fn state(&self) -> ThreadState {
        let current = self.current();
        ThreadState {
            format: FORMAT,
            thread_id: current.settings.id.clone(),
            world_state: current.world.clone(),
            restrictions: Restrictions::of(&current.settings),
        }
    }

    /// What has been skipped since the last call, and why.
    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        self.current().context.take_diagnostics()
    }

    /// Cancels running calls and notifies the extensions. A second call does nothing.
    pub async fn end(&self) {
        let is_first = {
            let _guard = self.current();
            let is_first = !self.0.ended.is_cancelled();
            self.0.ended.cancel();
            is_first
        };
        if is_first {
            self.context().notify(LifecycleEvent::ThreadEnded).await;
        }
    }

    pub(crate) fn current(&self) -> MutexGuard<'_, MutableState> {
        self.0.current.lock()
    }

    pub(crate) fn tool_sets(&self) -> &ToolSetCache {
        &self.0.tool_sets
    }

    /// A child token, which is also cancelled when the thread ends.
    pub(crate) fn cancellation(&self) -> CancellationToken {
        self.0.ended.child_token()
    }
}
