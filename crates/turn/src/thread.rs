//! A conversation, and what it keeps from turn to turn.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistry, HookEvent, HookOutcome, LifecycleEvent,
    ThreadSettings, ThreadSource, Tool, TurnInput,
};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::restrictions::Restrictions;
use crate::tools::{MenuCache, is_free_name};
use crate::world::WorldState;
use crate::{ToolRouter, TurnContext, TurnError};

const FORMAT: u32 = 1;

/// Starts threads over one registry. They share its servers, tool menus and search indexes.
#[derive(Clone, Debug)]
pub struct ThreadManager {
    registry: ExtensionRegistry,
    menus: Arc<MenuCache>,
}

/// One conversation. The host keeps its history; clones are the same thread.
#[derive(Clone, Debug)]
pub struct Thread(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    menus: Arc<MenuCache>,
    ended: CancellationToken,
    current: Mutex<Current>,
}

#[derive(Debug)]
pub(crate) struct Current {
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
    #[serde(deserialize_with = "known_format")]
    format: u32,
    thread_id: String,
    world_state: WorldState,
    #[serde(default, skip_serializing_if = "Restrictions::is_empty")]
    restrictions: Restrictions,
}

fn known_format<'de, Input: serde::Deserializer<'de>>(input: Input) -> Result<u32, Input::Error> {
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
        Self { registry, menus: Arc::default() }
    }

    /// Every contributor.
    pub fn registry(&self) -> &ExtensionRegistry {
        &self.registry
    }

    /// Starts a thread that has been told nothing.
    pub async fn start(&self, settings: ThreadSettings) -> Thread {
        self.open(settings, WorldState::default(), LifecycleEvent::ThreadStarted).await
    }

    /// Goes on with a saved thread, under its saved id. What it has been told is not sent again.
    ///
    /// It keeps what narrowed it, such as its `allowed_tools`, and `settings` can only narrow it
    /// further. To widen it, use [`Thread::update_settings`].
    pub async fn resume(&self, mut settings: ThreadSettings, state: ThreadState) -> Thread {
        settings.id = state.thread_id;
        state.restrictions.narrow(&mut settings);
        self.open(settings, state.world_state, LifecycleEvent::ThreadResumed).await
    }

    /// Starts a thread whose history begins as a copy of the saved one's. It is narrowed as by
    /// [`resume`](Self::resume).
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
        let current = Mutex::new(Current { context, settings, world, dynamic_tools: Arc::new([]) });
        Thread(Arc::new(Shared {
            menus: self.menus.clone(),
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
        ToolRouter::gather(self.context(), dynamic_tools, self.menus(), self.0.ended.clone()).await
    }

    /// Fires any event, such as `SessionStart` or `Stop`, and returns what the hooks said.
    pub async fn fire(&self, event: &HookEvent) -> HookOutcome {
        self.context().fire(event).await
    }

    /// A fresh step of the latest turn, for calling an extension directly.
    pub fn context(&self) -> ExtensionContext {
        let current = self.current();
        current.context.next_step_with(current.settings.clone())
    }

    /// Its settings.
    pub fn settings(&self) -> Arc<ThreadSettings> {
        self.current().settings.clone()
    }

    /// Changes its settings from the next step on.
    pub fn update_settings(&self, change: impl FnOnce(&mut ThreadSettings)) {
        change(Arc::make_mut(&mut self.current().settings));
    }

    /// Sets the tools that the host runs itself, from the next turn on.
    pub fn set_dynamic_tools(
        &self,
        tools: impl IntoIterator<Item = Tool>,
    ) -> Result<(), TurnError> {
        let (tools, mut names) = (Arc::<[Tool]>::from_iter(tools), HashSet::new());
        for Tool { name, server, .. } in tools.iter() {
            if server.is_some() || !is_free_name(name) {
                return Err(TurnError::ToolName(name.clone()));
            }
            if !names.insert(name) {
                return Err(TurnError::ToolNameRepeated(name.clone()));
            }
        }
        self.current().dynamic_tools = tools;
        Ok(())
    }

    /// Says which fragments' texts are still in the history. The other sections are sent again.
    pub fn compacted(&self, retained: impl IntoIterator<Item = impl AsRef<str>>) {
        self.current().world.retain(retained);
    }

    /// Its state, for [`ThreadManager::resume`].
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

    /// Cancels its running calls and tells the extensions. Ending it again does nothing.
    pub async fn end(&self) {
        let is_first = {
            let _alone = self.current();
            let is_first = !self.0.ended.is_cancelled();
            self.0.ended.cancel();
            is_first
        };
        if is_first {
            self.context().notify(LifecycleEvent::ThreadEnded).await;
        }
    }

    pub(crate) fn current(&self) -> MutexGuard<'_, Current> {
        self.0.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn menus(&self) -> &MenuCache {
        &self.0.menus
    }

    /// A token that is cancelled by itself, or when the thread ends.
    pub(crate) fn cancellation(&self) -> CancellationToken {
        self.0.ended.child_token()
    }
}
