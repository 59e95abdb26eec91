//! The agent as a host holds it.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use futures::Stream;
use futures::future::{Either, select};
use plugwright_agents::AgentControl;
use plugwright_registry::{HookEvent, ThreadSettings, Tool, TurnEnd, TurnInput};
use plugwright_turn::{Thread, ThreadManager, ThreadState, TurnError};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::children::Family;
use super::sampling::{Opening, Sampler};
use super::{AgentError, Compaction, Event, History, Model};

/// A thread with its history and its model.
///
/// Dropping it ends its subagents too, but fires no hook and waits for nothing: prefer [`end`](Self::end).
pub struct Agent {
    sampler: Sampler,
    /// The `source` of `SessionStart`, until that has fired.
    unannounced: Option<&'static str>,
}

/// How a turn ended, if it did not fail.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The model finished with this text.
    Answered(String),
    /// A hook refused the message for this reason. It is not in the history.
    Rejected(String),
    /// A hook stopped the agent for this reason.
    Stopped(String),
    /// The host stopped the turn.
    Interrupted,
}

/// What an agent needs in order to go on in another process. Its subagents are no part of it.
///
/// Keep it as JSON. Later releases read it, and one that is too old for it refuses it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedAgent {
    /// Its thread's id, and what the model has been told.
    pub thread: ThreadState,
    /// Its conversation.
    pub history: History,
}

impl Agent {
    /// Starts an agent. `SessionStart` fires with its first turn, when the host is listening.
    pub async fn start(
        threads: &ThreadManager,
        settings: ThreadSettings,
        model: impl Model + 'static,
    ) -> Self {
        let thread = threads.start(settings).await;
        let sampler = Sampler::new(Family::new(threads, model), thread, History::default());
        Self { sampler, unannounced: Some("startup") }
    }

    /// Goes on with a saved agent, under its saved id. Set its tools and listeners again.
    pub async fn resume(
        threads: &ThreadManager,
        settings: ThreadSettings,
        model: impl Model + 'static,
        saved: SavedAgent,
    ) -> Self {
        let thread = threads.resume(settings, saved.thread).await;
        let sampler = Sampler::new(Family::new(threads, model), thread, saved.history);
        Self { sampler, unannounced: Some("resume") }
    }

    /// Calls `listener` at each event of this agent and its subagents. The agent waits for it.
    pub fn on_event(&self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.sampler.reporter.listeners.add(Arc::new(listener));
    }

    /// The same events from now on, kept until they are read. It ends once all the agents have.
    pub fn events(&self) -> impl Stream<Item = Event> + Send + Unpin + use<> {
        let (sender, receiver) = futures::channel::mpsc::unbounded();
        self.on_event(move |event| drop(sender.unbounded_send(event.clone())));
        receiver
    }

    /// Sets the tools that the host runs itself. Unlike those set on the thread, subagents get them too.
    pub fn set_tools(&mut self, tools: impl IntoIterator<Item = Tool>) -> Result<(), TurnError> {
        self.sampler.set_tools(tools.into_iter().collect())
    }

    /// Takes a turn: samples the model and runs its calls until it answers without one.
    ///
    /// Subagents may still be at work then: [`AgentControl::wait`] says when they send mail.
    ///
    /// An empty message adds nothing to the history: use one to have the model read its mail, or to
    /// try again after an error. Dropping the future interrupts the turn, and the extensions hear of
    /// that when the agent is next used.
    pub async fn run(&mut self, input: impl Into<TurnInput>) -> Result<Outcome, AgentError> {
        self.run_until(input, std::future::pending::<()>()).await
    }

    /// Like [`run`](Self::run), but interrupted once `interruption` is ready. Subagents go on.
    pub async fn run_until(
        &mut self,
        input: impl Into<TurnInput>,
        interruption: impl Future,
    ) -> Result<Outcome, AgentError> {
        self.sampler.close_turn(TurnEnd::Interrupted).await;
        let ended = match select(pin!(self.converse(input.into())), pin!(interruption)).await {
            Either::Left((ended, _)) => ended,
            Either::Right(_) => Ok(Outcome::Interrupted),
        };
        let last_word = match &ended {
            Ok(Outcome::Interrupted) => Some(HookEvent::new("Interrupt", json!({}))),
            Err(error) => {
                let fields = json!({ "error": "unknown", "error_details": error.explained() });
                Some(HookEvent::new("StopFailure", fields))
            }
            Ok(_) => None,
        };
        if let Some(event) = last_word {
            self.sampler.fire(&event).await;
        }
        self.sampler.close_turn_after(&ended).await;
        ended
    }

    async fn converse(&mut self, input: TurnInput) -> Result<Outcome, AgentError> {
        self.sampler.history.begin_turn();
        if let Some(source) = self.unannounced {
            let event = HookEvent::new("SessionStart", json!({ "source": source }));
            let outcome = self.sampler.fire(&event).await;
            self.unannounced = None;
            if let Some(reason) = outcome.stop_reason {
                return Ok(Outcome::Stopped(reason));
            }
        }
        if input.text.trim().is_empty() {
            return self.sampler.take_turn(input, Opening::default()).await;
        }
        // No extension sees a message before the hooks pass it, yet they get its turn's number.
        let event = HookEvent::new("UserPromptSubmit", json!({ "prompt": input.text }));
        let outcome = self.thread().context().next_turn().fire(&event).await;
        self.sampler.reporter.notices(&outcome.system_messages);
        if outcome.blocks() {
            let reason = outcome.stop_reason.or(outcome.reason);
            return Ok(Outcome::Rejected(
                reason.unwrap_or_else(|| "no reason was given".to_owned()),
            ));
        }
        let opening = Opening { fragments: outcome.fragments(), message: Some(input.text.clone()) };
        self.sampler.take_turn(input, opening).await
    }

    /// Replaces all but the latest turns with a summary. World state that goes is sent again.
    pub async fn compact(&mut self, compaction: Compaction) -> Result<(), AgentError> {
        self.sampler.close_turn(TurnEnd::Interrupted).await;
        self.sampler.compact(compaction, "manual").await
    }

    /// Its conversation.
    pub fn history(&self) -> &History {
        &self.sampler.history
    }

    /// Its thread, for changing settings or firing other events.
    pub fn thread(&self) -> &Thread {
        &self.sampler.thread
    }

    /// The way to its mailbox and its subagents. It can be used while a turn runs.
    ///
    /// To [spawn](AgentControl::spawn) one yourself, give the context of the thread's
    /// [`router`](Thread::router), since a child has only the tools of its step.
    pub fn control(&self) -> AgentControl {
        self.sampler.control()
    }

    /// Its state, for [`resume`](Self::resume).
    pub fn save(&self) -> SavedAgent {
        SavedAgent { thread: self.thread().state(), history: self.history().clone() }
    }

    /// Fires `SessionEnd`, then ends its thread and its subagents, and waits for them.
    pub async fn end(mut self) {
        self.sampler.close_turn(TurnEnd::Interrupted).await;
        if self.unannounced.is_none() {
            self.sampler.fire(&HookEvent::new("SessionEnd", json!({ "reason": "other" }))).await;
        }
        self.sampler.end().await;
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Agent")
            .field("id", &self.thread().settings().id)
            .finish_non_exhaustive()
    }
}
