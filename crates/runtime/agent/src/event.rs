//! What a host can show of its agents' work.

use std::sync::Arc;

use parking_lot::RwLock;
use plugwright_agents::{AgentControl, Mail, TaskPath};
use plugwright_registry::{
    CallProgress, Diagnostic, ExtensionContext, Fragment, TokenUsage, TurnEnd,
};
use plugwright_turn::CallResult;

use super::Call;

/// Something that an agent or one of its subagents has done.
///
/// The texts in an event come from models and plugins: pass them through
/// `plugwright::manifest::text::printable` on the way to a terminal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// The agent that the event is about. One agent's events arrive in order.
    pub agent: TaskPath,
    /// What happened.
    pub kind: EventKind,
}

/// What an [`Event`] reports.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "hosts match on the result, and events are few")]
pub enum EventKind {
    /// A turn has begun.
    TurnStarted,
    /// The model is given a skill, a hint, a catalog, a hook's output or other context.
    Context(Fragment),
    /// The model is given a message from another agent.
    Mail(Mail),
    /// A piece of the text to come, from a model that [streams](super::Request::stream).
    TextDelta(String),
    /// The whole text of one sampling.
    Text(String),
    /// What one sampling cost.
    Usage(TokenUsage),
    /// A call has started, and has yet to pass its hooks and approval.
    CallStarted(Call),
    /// A call has passed them with this input. Its tool runs once the listeners have returned.
    CallRunning(Call),
    /// A running call says how far it has got.
    CallProgress(CallProgress),
    /// A call has ended. An interrupted call has no such event: it ends with its turn.
    CallEnded(Call, CallResult),
    /// A message from a hook for the user.
    Notice(String),
    /// Something was skipped.
    Diagnostic(Diagnostic),
    /// The history has been replaced by a summary and its latest turns.
    Compacted,
    /// The turn is over.
    TurnEnded(TurnEnd),
}

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// The event listeners of one tree of agents.
#[derive(Clone, Default)]
pub(super) struct Listeners(Arc<RwLock<Arc<[Listener]>>>);

impl Listeners {
    pub(super) fn add(&self, listener: Listener) {
        let mut all = self.0.write();
        *all = all.iter().cloned().chain([listener]).collect();
    }

    fn all(&self) -> Arc<[Listener]> {
        self.0.read().clone()
    }
}

/// Sends the events of one thread.
#[derive(Clone)]
pub(super) struct Reporter {
    pub(super) listeners: Listeners,
    pub(super) context: ExtensionContext,
}

impl Reporter {
    /// Sends an event. `kind` is called only if there is a listener.
    pub(super) fn emit(&self, kind: impl FnOnce() -> EventKind) {
        let listeners = self.listeners.all();
        if !listeners.is_empty() {
            let agent = AgentControl::of(&self.context).path().clone();
            let event = Event { agent, kind: kind() };
            for listener in listeners.iter() {
                listener(&event);
            }
        }
    }

    pub(super) fn emit_notices(&self, messages: &[String]) {
        for message in messages {
            self.emit(|| EventKind::Notice(message.clone()));
        }
    }

    /// Emits the thread's diagnostics. With no listener they stay in the thread for the host to take.
    pub(super) fn emit_diagnostics(&self) {
        if !self.listeners.all().is_empty() {
            for diagnostic in self.context.take_diagnostics() {
                self.emit(|| EventKind::Diagnostic(diagnostic));
            }
        }
    }
}
