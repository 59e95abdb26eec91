//! The agent as a host holds it.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use futures::Stream;
use futures::channel::oneshot;
use futures::future::{Either, select};
use plugwright_agents::AgentControl;
use plugwright_registry::{HookEvent, ThreadSettings, Tool, TurnEnd, TurnInput};
use plugwright_turn::{Exposure, Thread, ThreadManager, TurnError};
use serde_json::json;

use super::checkpoint::{Snapshot, TurnPoint};
use super::children::{Inherited, SharedRuntime};
use super::sampling::{Sampler, TurnOpening};
use super::{AgentError, Compaction, Event, History, Item, Model, SavedAgent, Saver};

/// A thread with its history and its model.
///
/// Dropping an agent ends its subagents, but fires no hook and waits for nothing. Prefer
/// [`end`](Self::end).
pub struct Agent {
    sampler: Sampler,
    /// The `source` for `SessionStart`, until that event has fired.
    session_start_source: Option<&'static str>,
    /// Sets restored subagents going, at the first run.
    restored: Option<oneshot::Sender<Inherited>>,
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

impl Agent {
    /// Starts an agent. `SessionStart` fires with its first turn, when the host is listening.
    pub async fn start(
        threads: &ThreadManager,
        settings: ThreadSettings,
        model: impl Model + 'static,
    ) -> Self {
        let thread = threads.start(settings).await;
        let sampler =
            root_sampler(SharedRuntime::new(threads, model), thread, History::default(), None);
        Self { sampler, session_start_source: Some("startup"), restored: None }
    }

    /// Resumes a saved agent under its saved id. Set its tools and listeners again.
    ///
    /// Its subagents go on at its first [`run`](Self::run). If it was saved within a turn, an empty
    /// message continues that turn, and any other gives it up.
    pub async fn resume(
        threads: &ThreadManager,
        settings: ThreadSettings,
        model: impl Model + 'static,
        saved: SavedAgent,
    ) -> Self {
        let thread = threads.resume(settings, saved.thread).await;
        let runtime = SharedRuntime::new(threads, model);
        let restored = Some(runtime.restore(&thread.context(), saved.subagents));
        let sampler = root_sampler(runtime, thread, saved.history, saved.turn);
        Self { sampler, session_start_source: Some("resume"), restored }
    }

    /// Replaces the conversation, such as with one that began elsewhere. A saved turn is given up.
    pub async fn set_history(&mut self, history: History) {
        self.sampler.close_turn(TurnEnd::Interrupted).await;
        self.sampler.give_up_suspended_turn();
        self.sampler.set_history(history);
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
        self.wake_subagents().await;
        let has_message = !input.text.trim().is_empty() || !input.attachments.is_empty();
        if has_message {
            self.sampler.give_up_suspended_turn();
        }
        if !self.sampler.is_suspended() {
            self.sampler.history.begin_turn();
        }
        let mut opening = TurnOpening::default();
        if let Some(source) = self.session_start_source {
            let outcome = self.thread().fire(&HookEvent::session_start(source)).await;
            self.session_start_source = None;
            if self.sampler.is_suspended() {
                // It follows the reply whose calls are still to be made.
                opening.fragments = outcome.fragments();
            } else {
                self.sampler.add_context(outcome.fragments());
            }
            self.sampler.reporter.emit_notices(&outcome.system_messages);
            if let Some(reason) = outcome.stop_reason {
                return Ok(Outcome::Stopped(reason));
            }
        }
        if has_message {
            // Hooks see the message before any extension does, but need the number of the coming turn.
            let event = HookEvent::user_prompt_submit(&input.text);
            let outcome = self.thread().context().next_turn().fire(&event).await;
            self.sampler.reporter.emit_notices(&outcome.system_messages);
            if let Some(reason) = outcome.block_reason() {
                return Ok(Outcome::Rejected(reason.to_owned()));
            }
            opening.fragments = outcome.fragments();
            opening.message = Some(Item::user_with(&input.text, input.attachments.clone()));
        }
        self.sampler.take_turn(input, opening).await
    }

    /// Gives restored subagents the root's present settings and tools, which bound their own.
    async fn wake_subagents(&mut self) {
        if self.restored.is_none() {
            return;
        }
        let mut settings = ThreadSettings::clone(&self.thread().settings());
        if settings.allowed_tools.is_some() {
            // The root's list may have aliases, and the lists that it narrows have qualified names.
            let router = self.thread().router().await;
            let allowed = router.tools().iter().filter(|spec| spec.exposure() != Exposure::Hidden);
            let names = allowed.map(|spec| spec.name().to_owned());
            settings.allowed_tools = Some(Arc::new(names.collect()));
        }
        let tools = self.sampler.runner.tools.lock().clone();
        if let Some(restored) = self.restored.take() {
            // It fails only if no subagent is left to listen.
            let _ = restored.send(Inherited { settings, tools });
        }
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
        self.sampler.checkpoint();
        self.saver().save()
    }

    /// A handle that can save the agent while [`run`](Self::run) has borrowed it.
    pub fn saver(&self) -> Saver {
        Saver { root: self.sampler.runner.checkpoint.clone(), control: self.control() }
    }

    /// Fires `SessionEnd`, then ends the thread and the subagents, and waits for them.
    pub async fn end(mut self) {
        self.sampler.close_turn(TurnEnd::Interrupted).await;
        if self.session_start_source.is_none() {
            self.sampler.fire(&HookEvent::session_end()).await;
        }
        self.sampler.end().await;
    }
}

fn root_sampler(
    runtime: SharedRuntime,
    thread: Thread,
    history: History,
    turn: Option<TurnPoint>,
) -> Sampler {
    let checkpoint = runtime.checkpoints.add(Snapshot {
        thread: thread.state(),
        history,
        turn,
        // The host chooses these again each time that it resumes the root.
        model: None,
        reasoning_effort: None,
        max_steps: None,
    });
    Sampler::new(runtime, thread, checkpoint)
}

impl fmt::Debug for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.thread().settings().id;
        formatter.debug_struct("Agent").field("id", id).finish_non_exhaustive()
    }
}
