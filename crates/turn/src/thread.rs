//! A conversation, and what it keeps from turn to turn.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistry, HookEvent, HookOutcome, LifecycleEvent,
    Surface, ThreadSettings, ThreadSource, Tool, TurnInput,
};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::restrictions::Restrictions;
use crate::session::Session;
use crate::tools::{CallLimits, FoundTools, ToolSetCache, is_valid_dynamic_name};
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
}

/// The tools that the host runs itself. They are in the thread's data, where a context can reach them.
#[derive(Default)]
struct DynamicTools(Arc<[Tool]>);

impl DynamicTools {
    fn of(context: &ExtensionContext) -> Arc<[Tool]> {
        context.thread_data().get_or_default::<Self>().0.clone()
    }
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    found_tools: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    told: BTreeMap<String, String>,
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

    /// The state that a subagent with these settings has before it starts.
    #[must_use]
    pub fn for_subagent(&self, settings: &ThreadSettings) -> Self {
        let restrictions = Restrictions::of(settings);
        Self { thread_id: settings.id.clone(), restrictions, ..self.clone() }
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
        let thread = self.open(settings, state.world_state, LifecycleEvent::ThreadResumed).await;
        thread.set_found_tools(state.found_tools);
        thread.context().told().restore(state.told);
        Session::of(&thread.context()).mark_resumed();
        thread
    }

    /// Starts a thread whose history begins as a copy of the saved thread's. Restrictions carry
    /// over as in [`resume`](Self::resume).
    pub async fn fork(&self, mut settings: ThreadSettings, state: ThreadState) -> Thread {
        // A subagent's settings are narrowed from its parent's step, which is newer than the state.
        if settings.source == ThreadSource::Host {
            state.restrictions.narrow(&mut settings);
        }
        let thread = self.open(settings, state.world_state, LifecycleEvent::ThreadStarted).await;
        thread.set_found_tools(state.found_tools);
        thread.context().told().restore(state.told);
        thread
    }

    /// Starts a thread with an empty history, and with the dynamic tools of `other`'s thread.
    pub async fn start_beside(&self, other: &ExtensionContext, settings: ThreadSettings) -> Thread {
        let thread = self.start(settings).await;
        thread.context().thread_data().insert(DynamicTools(DynamicTools::of(other)));
        thread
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
        let current = Mutex::new(MutableState { context, settings, world });
        Thread(Arc::new(ThreadInner {
            tool_sets: self.tool_sets.clone(),
            ended: CancellationToken::new(),
            current,
        }))
    }
}

impl Thread {
    /// Begins a turn with the user's message. Unlike [`submit`](Self::submit), it fires no hook
    /// for the message. A skill that the message selects may run commands, which pass hooks and approval.
    pub async fn turn(&self, input: impl Into<TurnInput>) -> TurnContext {
        let context = {
            let mut current = self.current();
            current.context = current.context.next_turn().next_step_with(current.settings.clone());
            current.context.clone()
        };
        let dynamic_tools = DynamicTools::of(&context);
        TurnContext::begin(self.clone(), context, dynamic_tools, input.into()).await
    }

    /// The tools as they are now, for calls that no model step asked for.
    pub async fn router(&self) -> ToolRouter {
        let context = self.context();
        let dynamic_tools = DynamicTools::of(&context);
        let limits = CallLimits { cancellation: self.0.ended.clone(), stop: None };
        ToolRouter::gather(context, dynamic_tools, self.tool_sets(), limits).await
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
    ///
    /// They are on the menu, except for those that are [`deferred`](Tool::deferred).
    pub fn set_dynamic_tools(
        &self,
        tools: impl IntoIterator<Item = Tool>,
    ) -> Result<(), TurnError> {
        let mut tools = Vec::from_iter(tools);
        let mut names = HashSet::new();
        for Tool { name, server, .. } in tools.iter() {
            if server.is_some() || !is_valid_dynamic_name(name) {
                return Err(TurnError::ToolName(name.clone()));
            }
            if !names.insert(name) {
                return Err(TurnError::ToolNameRepeated(name.clone()));
            }
        }
        for tool in &mut tools {
            if tool.surfaces.direct && !tool.prefers_search {
                tool.surfaces = tool.surfaces.without([Surface::Deferred]);
            }
        }
        self.context().thread_data().insert(DynamicTools(tools.into()));
        Ok(())
    }

    /// Sets which deferred tools are on the menu, in place of those that `tool_search` has found.
    pub fn set_found_tools(&self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        FoundTools::of(&self.context()).replace(names);
    }

    /// Reports which fragments' texts survived a compaction. The other sections are sent again.
    pub fn compacted(&self, retained: impl IntoIterator<Item = impl AsRef<str>>) {
        let retained = Vec::from_iter(retained);
        self.current().world.retain(&retained);
        self.context().told().retain(&retained);
    }

    /// The state to save for [`ThreadManager::resume`].
    pub fn state(&self) -> ThreadState {
        let current = self.current();
        ThreadState {
            format: FORMAT,
            thread_id: current.settings.id.clone(),
            world_state: current.world.clone(),
            restrictions: Restrictions::of(&current.settings),
            found_tools: FoundTools::of(&current.context).names(),
            told: current.context.told().save(),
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
            let session = Session::of(&self.context());
            if session.has_started() {
                session.keep(&self.fire(&HookEvent::session_end()).await);
            }
            self.context().notify(LifecycleEvent::ThreadEnded).await;
        }
    }

    pub(crate) fn current(&self) -> MutexGuard<'_, MutableState> {
        self.0.current.lock()
    }

    pub(crate) fn tool_sets(&self) -> &Arc<ToolSetCache> {
        &self.0.tool_sets
    }

    /// A child token, which is also cancelled when the thread ends.
    pub(crate) fn cancellation(&self) -> CancellationToken {
        self.0.ended.child_token()
    }
}
