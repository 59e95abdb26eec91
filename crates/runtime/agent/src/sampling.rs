//! The loop that the host's agent and its subagents have in common.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use plugwright_agents::AgentControl;
use plugwright_registry::{
    Fragment, HookEvent, HookOutcome, LifecycleEvent, Role, ThreadSource, Tool, TurnEnd, TurnInput,
};
use plugwright_turn::{StepContext, Thread, ToolRouter, TurnContext, TurnError};
use serde_json::json;

use super::checkpoint::{CallState, Checkpoint, PendingReply, Snapshot, TurnPoint};
use super::children::{Runner, SharedRuntime};
use super::event::Reporter;
use super::{
    AgentError, Compaction, EventKind, History, Item, ModelForHooks, Outcome, Purpose, Reply,
    Request, calls,
};

/// Ends a turn that a model or an interceptor would never let end.
const DEFAULT_MAX_STEPS: u32 = 1000;

pub(super) struct Sampler {
    pub(super) thread: Thread,
    pub(super) history: History,
    pub(super) reporter: Reporter,
    pub(super) runner: Arc<Runner>,
    /// The step limit of the agent's role.
    max_steps: Option<u32>,
    turn: TurnState,
    /// Where the turn that was under way at the save had got to, until it goes on or is given up.
    suspended: Option<TurnPoint>,
}

/// Kept here rather than in a future, so that a turn can be closed after its future is dropped.
#[derive(Default)]
enum TurnState {
    #[default]
    Closed,
    Beginning,
    Open(TurnContext),
}

/// What a turn adds to the history after the context of its first step.
#[derive(Default)]
pub(super) struct TurnOpening {
    pub(super) fragments: Vec<Fragment>,
    pub(super) message: Option<Item>,
}

/// Adds `opening` to the history when dropped, so that an early interruption does not lose it.
struct OpeningGuard<'a> {
    sampler: &'a mut Sampler,
    opening: TurnOpening,
}

impl Drop for OpeningGuard<'_> {
    fn drop(&mut self) {
        let TurnOpening { fragments, message } = std::mem::take(&mut self.opening);
        self.sampler.add_context(fragments);
        if let Some(message) = message {
            self.sampler.history.push(message);
        }
    }
}

/// Adds the pending reply to the history when dropped, whether or not its calls have finished.
struct ReplyGuard<'a> {
    sampler: &'a mut Sampler,
    /// Where the turn is after the reply. It stays `None` if the turn ends there.
    next: Option<TurnPoint>,
}

impl<'a> ReplyGuard<'a> {
    fn new(sampler: &'a mut Sampler) -> Self {
        Self { sampler, next: None }
    }

    async fn run_calls(mut self, reply: &PendingReply, router: &ToolRouter) -> Option<Outcome> {
        let checkpoint = self.sampler.runner.checkpoint.clone();
        let outcome = calls::route(reply, router, &checkpoint, &self.sampler.reporter).await;
        if reply.calls.is_empty() {
            self.next = Some(TurnPoint::Answered(reply.text.clone()));
        } else if outcome.is_none() {
            self.next = Some(TurnPoint::Sampling);
        }
        outcome
    }
}

impl Drop for ReplyGuard<'_> {
    fn drop(&mut self) {
        self.sampler.move_to(self.next.take());
    }
}

impl Sampler {
    /// Goes on from what `checkpoint` holds.
    pub(super) fn new(runtime: SharedRuntime, thread: Thread, checkpoint: Arc<Checkpoint>) -> Self {
        let Snapshot { history, turn: suspended, max_steps, .. } = checkpoint.snapshot();
        thread.set_found_tools(history.found_tools());
        let context = thread.context();
        context.set_hook_model(Arc::new(ModelForHooks(runtime.model.clone())));
        context.thread_data().insert(checkpoint.clone());
        let reporter = Reporter { listeners: runtime.listeners.clone(), context };
        let runner = Arc::new(Runner { runtime, checkpoint, tools: Mutex::default() });
        reporter.context.set_runner(runner.clone());
        Self { thread, history, reporter, runner, max_steps, turn: TurnState::Closed, suspended }
    }

    pub(super) fn control(&self) -> AgentControl {
        AgentControl::of(&self.reporter.context)
    }

    pub(super) fn set_tools(&mut self, tools: Arc<[Tool]>) -> Result<(), TurnError> {
        self.thread.set_dynamic_tools(tools.to_vec())?;
        *self.runner.tools.lock() = tools;
        Ok(())
    }

    pub(super) fn set_history(&mut self, history: History) {
        self.history = history;
        self.thread.compacted(self.history.fragment_texts());
        self.thread.set_found_tools(self.history.found_tools());
        self.checkpoint();
    }

    /// Whether the next [`take_turn`](Self::take_turn) goes on with a saved turn.
    pub(super) fn is_suspended(&self) -> bool {
        match self.suspended {
            // A subagent keeps its last answer, so with mail it may be on its next task.
            Some(TurnPoint::Answered(_)) if self.is_subagent() => !self.control().has_mail(),
            _ => self.suspended.is_some(),
        }
    }

    /// Closes a saved turn without making its remaining calls.
    pub(super) fn give_up_suspended_turn(&mut self) {
        let Some(point) = self.suspended.take() else { return };
        self.move_to(None);
        if !matches!(point, TurnPoint::Answered(_)) {
            self.note_interruption();
        }
    }

    /// Runs a turn, or the rest of a saved one. The caller ends it with
    /// [`close_turn`](Self::close_turn).
    pub(super) async fn take_turn(
        &mut self,
        input: TurnInput,
        opening: TurnOpening,
    ) -> Result<Outcome, AgentError> {
        if !self.is_suspended() {
            self.give_up_suspended_turn();
        }
        let suspended = self.suspended.take();
        self.turn = TurnState::Beginning;
        self.reporter.emit(|| EventKind::TurnStarted);
        // Those of earlier calls have been emitted with their results.
        self.thread.take_notices();
        let pending = OpeningGuard { sampler: self, opening };
        // The commands of a skill that the message selects run here, and pass the hooks.
        let turn = pending.sampler.thread.turn(input).await;
        pending.sampler.reporter.emit_notices(&pending.sampler.thread.take_notices());
        pending.sampler.turn = TurnState::Open(turn.clone());
        if let Some(point) = suspended
            && let Some(outcome) = pending.sampler.catch_up(point).await
        {
            return Ok(outcome);
        }
        let mut step = pending.sampler.step(&turn).await?;
        drop(pending);
        if let Some(reason) = turn.stop_reason() {
            return Ok(Outcome::Stopped(reason.to_owned()));
        }

        let configured = step.context().setting(&["agents", "max_steps"]);
        let limit = configured.unwrap_or(DEFAULT_MAX_STEPS).min(self.max_steps.unwrap_or(u32::MAX));
        let mut stop_hook_active = false;
        for taken in 0..limit {
            if taken > 0 {
                step = self.step(&turn).await?;
            }
            let Reply { text, mut calls, usage, provider_data } = self.sample(&step).await?;
            calls::assign_ids(&mut calls);
            let calls = calls.into_iter().map(|call| (call, CallState::Waiting)).collect();
            let reply = PendingReply { text, provider_data, calls };
            self.move_to(Some(TurnPoint::Calling(reply.clone())));
            // The guard must exist before any await, so that an interruption keeps the reply.
            let guard = ReplyGuard::new(self);
            if let Some(usage) = usage {
                turn.record_usage(usage).await;
            }
            if let Some(outcome) = guard.run_calls(&reply, step.router()).await {
                return Ok(outcome);
            }
            if reply.calls.is_empty() {
                match self.run_stop_hooks(reply.text, stop_hook_active).await {
                    Some(outcome) => return Ok(outcome),
                    None => stop_hook_active = true,
                }
            }
        }
        Err(AgentError::TooManySteps(limit))
    }

    /// Does what a saved turn had left to do before its next sampling.
    async fn catch_up(&mut self, point: TurnPoint) -> Option<Outcome> {
        let answer = match point {
            TurnPoint::Sampling => return None,
            TurnPoint::Answered(answer) => answer,
            TurnPoint::Calling(reply) => {
                // A step would put new context before the reply, whose model never saw it.
                let guard = ReplyGuard::new(self);
                let router = guard.sampler.thread.router().await;
                let outcome = guard.run_calls(&reply, &router).await;
                self.thread.set_found_tools(self.history.found_tools());
                if outcome.is_some() || !reply.calls.is_empty() {
                    return outcome;
                }
                reply.text
            }
        };
        self.run_stop_hooks(answer, false).await
    }

    async fn step(&mut self, turn: &TurnContext) -> Result<StepContext, AgentError> {
        let settings = self.thread.settings();
        let wanted = self.runner.runtime.model.compaction(&settings, &self.history).await;
        if let Some(compaction) = wanted.map_err(AgentError::Model)?
            && let Err(refusal) = self.compact(compaction, "auto").await
        {
            self.reporter.emit_notices(&[refusal.to_string()]);
        }
        let step = turn.step().await;
        self.add_context(step.fragments().to_vec());
        Ok(step)
    }

    /// Delivers the mail, and samples the model.
    async fn sample(&mut self, step: &StepContext) -> Result<Reply, AgentError> {
        let control = self.control();
        // In one change, so that a save has each message either in the mailbox or in the history.
        let mail = self.runner.checkpoint.update(|snapshot| {
            let mail = control.take_mail();
            for message in &mail {
                self.history.push(Item::Fragment(message.fragment()));
            }
            record(snapshot, &self.thread, &self.history);
            snapshot.turn = Some(TurnPoint::Sampling);
            mail
        });
        for message in mail {
            self.reporter.emit(|| EventKind::Mail(message));
        }
        self.reporter.emit_diagnostics();
        let tools = step.router().menu();
        let request = Request {
            agent: control.path(),
            settings: step.context().settings(),
            history: &self.history,
            tools: &tools,
            purpose: Purpose::Turn,
            reporter: Some(&self.reporter),
        };
        let started = Instant::now();
        let reply = self.runner.runtime.model.sample(request).await.map_err(AgentError::Model)?;
        tracing::info!(agent = %control.path(), elapsed = ?started.elapsed(), "sampled the model");
        if !reply.text.is_empty() {
            self.reporter.emit(|| EventKind::Text(reply.text.clone()));
        }
        if let Some(usage) = reply.usage {
            self.reporter.emit(|| EventKind::Usage(usage));
        }
        Ok(reply)
    }

    /// Fires `Stop`, and returns `None` if a hook wants more. A subagent's worker fires
    /// `SubagentStop` instead.
    async fn run_stop_hooks(&mut self, answer: String, stop_hook_active: bool) -> Option<Outcome> {
        if self.is_subagent() {
            return Some(Outcome::Answered(answer));
        }
        let outcome = self.fire(&HookEvent::stop(&answer, stop_hook_active)).await;
        if let Some(feedback) = outcome.continuation() {
            self.add_context(vec![feedback]);
            self.move_to(Some(TurnPoint::Sampling));
            return None;
        }
        Some(outcome.stop_reason.map_or(Outcome::Answered(answer), Outcome::Stopped))
    }

    pub(super) async fn close_turn_after(&mut self, ended: &Result<Outcome, AgentError>) {
        let end_reason = match ended {
            Ok(Outcome::Answered(_)) => TurnEnd::Completed,
            Ok(_) => TurnEnd::Interrupted,
            Err(_) => TurnEnd::Failed,
        };
        self.close_turn(end_reason).await;
    }

    /// Ends the open turn, if there is one.
    pub(super) async fn close_turn(&mut self, end_reason: TurnEnd) {
        let turn = std::mem::take(&mut self.turn);
        let was_open = !matches!(turn, TurnState::Closed);
        // A subagent's answer stays in its checkpoint, since its parent has yet to be told.
        if was_open && !(self.is_subagent() && end_reason == TurnEnd::Completed) {
            self.move_to(None);
        }
        if was_open && end_reason == TurnEnd::Interrupted {
            self.note_interruption();
        }
        match turn {
            TurnState::Closed => {}
            TurnState::Beginning => {
                self.thread.context().notify(LifecycleEvent::TurnEnded(end_reason)).await
            }
            TurnState::Open(turn) => turn.end(end_reason).await,
        }
        self.checkpoint();
        self.reporter.emit_diagnostics();
        if was_open {
            self.reporter.emit(|| EventKind::TurnEnded(end_reason));
        }
    }

    pub(super) async fn compact(
        &mut self,
        Compaction { summary, kept_turns }: Compaction,
        trigger: &str,
    ) -> Result<(), AgentError> {
        let before = self.fire(&HookEvent::new("PreCompact", json!({ "trigger": trigger }))).await;
        if let Some(reason) = before.block_reason() {
            return Err(AgentError::CompactionBlocked(reason.to_owned()));
        }
        let fragment = Fragment::new(Role::User, "agent.summary", "conversation_summary", &summary);
        self.set_history(self.history.compacted(fragment, kept_turns));
        self.reporter.emit(|| EventKind::Compacted);
        let fields = json!({ "trigger": trigger, "compact_summary": summary });
        self.fire(&HookEvent::new("PostCompact", fields)).await;
        if !self.is_subagent() {
            self.fire(&HookEvent::session_start("compact")).await;
        }
        Ok(())
    }

    /// Fires an event, and forwards the hooks' context to the model and their messages to the user.
    pub(super) async fn fire(&mut self, event: &HookEvent) -> HookOutcome {
        let outcome = self.thread.fire(event).await;
        self.add_context(outcome.fragments());
        self.checkpoint();
        self.reporter.emit_notices(&outcome.system_messages);
        self.reporter.emit_diagnostics();
        outcome
    }

    pub(super) async fn end(&mut self) {
        self.thread.end().await;
        self.reporter.emit_diagnostics();
    }

    pub(super) fn add_context(&mut self, fragments: Vec<Fragment>) {
        for fragment in fragments {
            self.reporter.emit(|| EventKind::Context(fragment.clone()));
            self.history.push(Item::Fragment(fragment));
        }
    }

    fn note_interruption(&mut self) {
        let note =
            "That turn was stopped on purpose. Do not go on with it unless you are asked to.";
        let note = Fragment::new(Role::Developer, "agent.interrupted", "turn_stopped", note);
        self.add_context(vec![note]);
    }

    /// Updates the state that saves and new children start from.
    pub(super) fn checkpoint(&self) {
        self.runner.checkpoint.update(|snapshot| record(snapshot, &self.thread, &self.history));
    }

    /// Takes a checkpoint at another point of the turn. A pending reply joins the history.
    fn move_to(&mut self, point: Option<TurnPoint>) {
        self.history = self.runner.checkpoint.update(|snapshot| {
            record(snapshot, &self.thread, &self.history);
            snapshot.advance(point);
            snapshot.history.clone()
        });
    }

    fn is_subagent(&self) -> bool {
        matches!(self.thread.settings().source, ThreadSource::SubAgent { .. })
    }
}

fn record(snapshot: &mut Snapshot, thread: &Thread, history: &History) {
    snapshot.thread = thread.state();
    snapshot.history = history.clone();
}
