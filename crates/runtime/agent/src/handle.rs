//! The agent as a host holds it.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use futures::Stream;
use futures::future::{Either, select};
use plugwright_agents::AgentControl;
use plugwright_registry::{HookEvent, ThreadSettings, Tool, TurnEnd, TurnInput, hook_event};
use plugwright_turn::{Thread, ThreadManager, ThreadState, TurnError};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::children::SharedRuntime;
use super::sampling::{Sampler, TurnOpening};
use super::{AgentError, Compaction, Event, History, Model};

/// A thread with its history and its model.
///
/// Dropping an agent ends its subagents, but fires no hook and waits for nothing. Prefer
/// [`end`](Self::end).
pub struct Agent {
    sampler: Sampler,
    /// The `source` for `SessionStart`, until that event has fired.
    session_start_source: Option<&'static str>,
}

/// How a turn ended, if it did not fail.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The model finished with this text.
    Answered(String),
    /// A hook refused the message for this reason. The message is not in the history.
    Rejected(String),
    /// A hook stopped the agent for this reason.
    Stopped(String),
    /// The host stopped the turn.
    Interrupted,
}

/// What an agent needs to resume in another process. Subagents are not included.
///
/// Store it as JSON. Later releases can read it, and an earlier release refuses a newer format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedAgent {
    /// The thread's id, restrictions and world state.
    pub thread: ThreadState,
    /// The conversation.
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
        let sampler = Sampler::new(SharedRuntime::new(threads, model), thread, History::default());
        Self { sampler, session_start_source: Some("startup") }
    }

    /// Resumes a saved agent under its saved id. Set its tools and listeners again.
    pub async fn resume(
        threads: &ThreadManager,
        settings: ThreadSettings,
        model: impl Model + 'static,
        saved: SavedAgent,
    ) -> Self {
        let thread = threads.resume(settings, saved.thread).await;
        let sampler = Sampler::new(SharedRuntime::new(threads, model), thread, saved.history);
        Self { sampler, session_start_source: Some("resume") }
    }

    /// Calls `listener` synchronously at each event of this agent and its subagents.
    pub fn on_event(&self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.sampler.reporter.listeners.add(Arc::new(listener));
    }

    /// The same events as an unbounded stream, which ends once all the agents have ended.
    pub fn events(&self) -> impl Stream<Item = Event> + Send + Unpin + use<> {
        let (sender, receiver) = futures::channel::mpsc::unbounded();
        self.on_event(move |event| drop(sender.unbounded_send(event.clone())));
        receiver
    }

    /// Sets the tools that the host runs itself. Unlike a thread's, subagents get these too.
    pub fn set_tools(&mut self, tools: impl IntoIterator<Item = Tool>) -> Result<(), TurnError> {
        self.sampler.set_tools(tools.into_iter().collect())
    }

    /// Takes a turn: samples the model and runs its calls until it answers without one.
    ///
    /// Subagents may still be running on return: [`AgentControl::wait`] says when they send mail.
    ///
    /// An empty message adds nothing to the history: use one to have the model read its mail, or to
    /// retry after an error. Dropping the future interrupts the turn, and the extensions are notified
    /// when the agent is next used.
    pub async fn run(&mut self, input: impl Into<TurnInput>) -> Result<Outcome, AgentError> {
        self.run_until(input, std::future::pending::<()>()).await
    }

    /// Like [`run`](Self::run), but interrupted once `interruption` is ready. Subagents keep running.
    pub async fn run_until(
        &mut self,
        input: impl Into<TurnInput>,
        interruption: impl Future,
    ) -> Result<Outcome, AgentError> {
        self.sampler.close_turn(TurnEnd::Interrupted).await;
        let ended = match select(pin!(self.run_turn(input.into())), pin!(interruption)).await {
            Either::Left((ended, _)) => ended,
            Either::Right(_) => Ok(Outcome::Interrupted),
        };
        let final_event = match &ended {
            Ok(Outcome::Interrupted) => Some(HookEvent::new("Interrupt", json!({}))),
            Err(error) => {
                let fields = json!({ "error": "unknown", "error_details": error.with_causes() });
                Some(HookEvent::new("StopFailure", fields))
            }
            Ok(_) => None,
        };
        if let Some(event) = final_event {
            self.sampler.fire(&event).await;
        }
        self.sampler.close_turn_after(&ended).await;
        ended
    }

    async fn run_turn(&mut self, input: TurnInput) -> Result<Outcome, AgentError> {
        self.sampler.history.begin_turn();
        if let Some(source) = self.session_start_source {
            let event = HookEvent::new(hook_event::SESSION_START, json!({ "source": source }));
            let outcome = self.sampler.fire(&event).await;
            self.session_start_source = None;
            if let Some(reason) = outcome.stop_reason {
                return Ok(Outcome::Stopped(reason));
            }
        }
        if input.text.trim().is_empty() {
            return self.sampler.take_turn(input, TurnOpening::default()).await;
        }
        // Hooks see the message before any extension does, but need the number of the coming turn.
        let event = HookEvent::new(hook_event::USER_PROMPT_SUBMIT, json!({ "prompt": input.text }));
        let outcome = self.thread().context().next_turn().fire(&event).await;
        self.sampler.reporter.emit_notices(&outcome.system_messages);
        if outcome.blocks() {
            let reason = outcome.stop_reason.or(outcome.reason);
            let reason = reason.unwrap_or_else(|| "no reason was given".to_owned());
            return Ok(Outcome::Rejected(reason));
        }
        let opening =
            TurnOpening { fragments: outcome.fragments(), message: Some(input.text.clone()) };
        self.sampler.take_turn(input, opening).await
    }

    /// Replaces all but the latest turns with a summary. World state that is dropped is sent again.
    pub async fn compact(&mut self, compaction: Compaction) -> Result<(), AgentError> {
        self.sampler.close_turn(TurnEnd::Interrupted).await;
        self.sampler.compact(compaction, "manual").await
    }

    /// The conversation so far.
    pub fn history(&self) -> &History {
        &self.sampler.history
    }

    /// The agent's thread, for changing settings or firing other events.
    pub fn thread(&self) -> &Thread {
        &self.sampler.thread
    }

    /// The handle on the agent's mailbox and subagents. It can be used while a turn runs.
    ///
    /// To [spawn](AgentControl::spawn) one yourself, give the context of the thread's
    /// [`router`](Thread::router), since a child has only the tools of its step.
    pub fn control(&self) -> AgentControl {
        self.sampler.control()
    }

    /// The state to save for [`resume`](Self::resume).
    pub fn save(&self) -> SavedAgent {
        SavedAgent { thread: self.thread().state(), history: self.history().clone() }
    }

    /// Fires `SessionEnd`, then ends the thread and the subagents, and waits for them.
    pub async fn end(mut self) {
        self.sampler.close_turn(TurnEnd::Interrupted).await;
        if self.session_start_source.is_none() {
            self.sampler
                .fire(&HookEvent::new(hook_event::SESSION_END, json!({ "reason": "other" })))
                .await;
        }
        self.sampler.end().await;
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.thread().settings().id;
        formatter.debug_struct("Agent").field("id", id).finish_non_exhaustive()
    }
}
