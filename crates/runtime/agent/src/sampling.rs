//! The loop that the host's agent and its subagents have in common.

use std::sync::Arc;
use std::time::Instant;

use plugwright_agents::AgentControl;
use plugwright_registry::{
    Decision, Fragment, HookEvent, HookOutcome, LifecycleEvent, Role, ThreadSource, Tool, TurnEnd,
    TurnInput, hook_event,
};
use plugwright_turn::{Exposure, StepContext, Thread, TurnContext, TurnError};
use serde_json::json;

use super::children::{ForkSnapshot, Runner, SharedRuntime};
use super::event::Reporter;
use super::{AgentError, Compaction, EventKind, History, Item, Outcome, Reply, Request, calls};

/// Ends a turn that a model or an interceptor would never let end.
const DEFAULT_MAX_STEPS: u32 = 1000;

pub(super) struct Sampler {
    pub(super) thread: Thread,
    pub(super) history: History,
    pub(super) reporter: Reporter,
    /// The step limit of the agent's role.
    pub(super) max_steps: Option<u32>,
    runner: Arc<Runner>,
    tools: Arc<[Tool]>,
    turn: TurnState,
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
    pub(super) message: Option<String>,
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
        if let Some(text) = message {
            self.sampler.history.push(Item::User { text });
        }
    }
}

impl Sampler {
    pub(super) fn new(runtime: SharedRuntime, thread: Thread, history: History) -> Self {
        let reporter = Reporter { listeners: runtime.listeners.clone(), context: thread.context() };
        let tools: Arc<[Tool]> = Arc::new([]);
        let snapshot =
            ForkSnapshot { history: history.clone(), state: thread.state(), tools: tools.clone() };
        let runner = Arc::new(Runner::new(runtime, snapshot));
        reporter.context.set_runner(runner.clone());
        Self { thread, history, reporter, max_steps: None, runner, tools, turn: TurnState::Closed }
    }

    pub(super) fn control(&self) -> AgentControl {
        AgentControl::of(&self.reporter.context)
    }

    pub(super) fn set_tools(&mut self, tools: Arc<[Tool]>) -> Result<(), TurnError> {
        self.thread.set_dynamic_tools(tools.to_vec())?;
        self.tools = tools;
        self.update_fork_snapshot();
        Ok(())
    }

    /// Runs a turn. The caller ends it with [`close_turn`](Self::close_turn).
    pub(super) async fn take_turn(
        &mut self,
        input: TurnInput,
        opening: TurnOpening,
    ) -> Result<Outcome, AgentError> {
        self.turn = TurnState::Beginning;
        self.reporter.emit(|| EventKind::TurnStarted);
        let pending = OpeningGuard { sampler: self, opening };
        let turn = pending.sampler.thread.turn(input).await;
        pending.sampler.turn = TurnState::Open(turn.clone());
        let mut step = pending.sampler.step(&turn).await?;
        drop(pending);

        let configured = step.context().setting(&["agents", "max_steps"]);
        let limit = configured.unwrap_or(DEFAULT_MAX_STEPS).min(self.max_steps.unwrap_or(u32::MAX));
        let mut stop_hook_active = false;
        for taken in 0..limit {
            if taken > 0 {
                step = self.step(&turn).await?;
            }
            let reply = self.sample(&step).await?;
            let answer = if reply.calls.is_empty() { Some(reply.text.clone()) } else { None };
            self.update_fork_snapshot();
            let routed =
                calls::route(reply, &turn, step.router(), &mut self.history, &self.reporter);
            if let Some(outcome) = routed.await {
                return Ok(outcome);
            }
            if let Some(answer) = answer {
                match self.run_stop_hooks(answer, stop_hook_active).await {
                    Some(outcome) => return Ok(outcome),
                    None => stop_hook_active = true,
                }
            }
        }
        Err(AgentError::TooManySteps(limit))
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
        for mail in control.take_mail() {
            self.history.push(Item::Fragment(mail.fragment()));
            self.reporter.emit(|| EventKind::Mail(mail));
        }
        self.reporter.emit_diagnostics();
        let router = step.router();
        let mut tools = router.menu();
        let found = self.history.found_tools().iter().filter_map(|name| router.tool(name));
        tools.extend(found.filter(|spec| spec.exposure() == Exposure::Deferred));
        let request = Request {
            agent: control.path(),
            settings: step.context().settings(),
            history: &self.history,
            tools: &tools,
            reporter: &self.reporter,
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
        let fields =
            json!({ "stop_hook_active": stop_hook_active, "last_assistant_message": answer });
        let outcome = self.fire(&HookEvent::new(hook_event::STOP, fields)).await;
        match (outcome.stop_reason, outcome.decision) {
            (Some(reason), _) => Some(Outcome::Stopped(reason)),
            (None, Some(Decision::Deny)) => {
                let reason = outcome.reason.as_deref().unwrap_or("Keep working.");
                self.add_context(vec![Fragment::new(
                    Role::User,
                    "hooks.stop",
                    "hook_feedback",
                    reason,
                )]);
                None
            }
            (None, _) => Some(Outcome::Answered(answer)),
        }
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
        if was_open && end_reason == TurnEnd::Interrupted {
            let note =
                "That turn was stopped on purpose. Do not go on with it unless you are asked to.";
            let note = Fragment::new(Role::Developer, "agent.interrupted", "turn_stopped", note);
            self.add_context(vec![note]);
        }
        match turn {
            TurnState::Closed => {}
            TurnState::Beginning => {
                self.thread.context().notify(LifecycleEvent::TurnEnded(end_reason)).await
            }
            TurnState::Open(turn) => turn.end(end_reason).await,
        }
        self.update_fork_snapshot();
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
        if before.blocks() {
            let reason = before.stop_reason.or(before.reason);
            let reason = reason.unwrap_or_else(|| "no reason was given".to_owned());
            return Err(AgentError::CompactionBlocked(reason));
        }
        let fragment = Fragment::new(Role::User, "agent.summary", "conversation_summary", &summary);
        self.history = self.history.compacted(fragment, kept_turns);
        self.thread.compacted(self.history.fragment_texts());
        self.update_fork_snapshot();
        self.reporter.emit(|| EventKind::Compacted);
        let fields = json!({ "trigger": trigger, "compact_summary": summary });
        self.fire(&HookEvent::new("PostCompact", fields)).await;
        if !self.is_subagent() {
            self.fire(&HookEvent::new(hook_event::SESSION_START, json!({ "source": "compact" })))
                .await;
        }
        Ok(())
    }

    /// Fires an event, and forwards the hooks' context to the model and their messages to the user.
    pub(super) async fn fire(&mut self, event: &HookEvent) -> HookOutcome {
        let outcome = self.thread.fire(event).await;
        self.add_context(outcome.fragments());
        self.reporter.emit_notices(&outcome.system_messages);
        self.reporter.emit_diagnostics();
        outcome
    }

    pub(super) async fn end(&mut self) {
        self.thread.end().await;
        self.reporter.emit_diagnostics();
    }

    fn add_context(&mut self, fragments: Vec<Fragment>) {
        for fragment in fragments {
            self.reporter.emit(|| EventKind::Context(fragment.clone()));
            self.history.push(Item::Fragment(fragment));
        }
    }

    /// Updates the state that children spawned from now on start from.
    fn update_fork_snapshot(&self) {
        let history = self.history.clone();
        let state = self.thread.state();
        self.runner.set_snapshot(ForkSnapshot { history, state, tools: self.tools.clone() });
    }

    fn is_subagent(&self) -> bool {
        matches!(self.thread.settings().source, ThreadSource::SubAgent { .. })
    }
}
