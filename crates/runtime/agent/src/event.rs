//! What a host can show of its agents' work.

use std::sync::{Arc, PoisonError, RwLock};

use plugwright_agents::{AgentControl, Mail, TaskPath};
use plugwright_registry::{Diagnostic, ExtensionContext, Fragment, TokenUsage, TurnEnd};
use plugwright_turn::CallResult;

use super::Call;

/// Something that an agent or one of its subagents has done.
///
/// Its texts come from models and plugins: pass them through
/// [`printable`](plugwright_manifest::text::printable) on the way to a terminal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// Whose event it is. One agent's events are in order.
    pub agent: TaskPath,
    /// What happened.
    pub kind: EventKind,
}

/// What an [`Event`] reports.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum EventKind {
    /// A turn has begun.
    TurnStarted,
    /// The model is given a skill, a hint, a catalog, a hook's words or other context.
    Context(Fragment),
    /// The model is given a message from another agent.
    Mail(Mail),
    /// A piece of the text to come, from a model that [streams](super::Request::stream).
    TextDelta(String),
    /// The whole text of one sampling.
    Text(String),
    /// What one sampling cost.
    Usage(TokenUsage),
    /// A call is on its way to its hooks, approval and tool.
    CallStarted(Call),
    /// A call is over. One that is interrupted ends with its turn instead.
    CallEnded(Call, CallResult),
    /// A hook has something to say to the user.
    Notice(String),
    /// Something was skipped.
    Diagnostic(Diagnostic),
    /// The history has been replaced by a summary and its latest turns.
    Compacted,
    /// The turn is over.
    TurnEnded(TurnEnd),
}

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// Those who follow one tree of agents.
#[derive(Clone, Default)]
pub(super) struct Listeners(Arc<RwLock<Arc<[Listener]>>>);

impl Listeners {
    pub(super) fn add(&self, listener: Listener) {
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        *all = all.iter().cloned().chain([listener]).collect();
    }

    fn all(&self) -> Arc<[Listener]> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Sends the events of one thread.
pub(super) struct Reporter {
    pub(super) listeners: Listeners,
    pub(super) context: ExtensionContext,
}

impl Reporter {
    /// The event is built only if somebody listens.
    pub(super) fn emit(&self, kind: impl FnOnce() -> EventKind) {
        let listeners = self.listeners.all();
        if !listeners.is_empty() {
            let agent = AgentControl::of(&self.context).path().clone();
            let event = Event { agent, kind: kind() };
            listeners.iter().for_each(|listener| listener(&event));
        }
    }

    pub(super) fn notices(&self, messages: &[String]) {
        messages.iter().for_each(|message| self.emit(|| EventKind::Notice(message.clone())));
    }

    /// With nobody listening, they stay in the thread for the host to take.
    pub(super) fn diagnostics(&self) {
        if !self.listeners.all().is_empty() {
            for diagnostic in self.context.take_diagnostics() {
                self.emit(|| EventKind::Diagnostic(diagnostic));
            }
        }
    }
}
