//! The loop that the host's agent and its subagents have in common.

use std::sync::Arc;

use plugwright_agents::AgentControl;
use plugwright_registry::{
    Decision, Fragment, HookEvent, HookOutcome, LifecycleEvent, Role, ThreadSource, Tool, TurnEnd,
    TurnInput,
};
use plugwright_turn::{Exposure, StepContext, Thread, TurnContext, TurnError};
use serde_json::json;

use super::children::{Family, Inheritance, Runner};
use super::event::Reporter;
use super::{AgentError, Compaction, EventKind, History, Item, Outcome, Reply, Request, calls};

/// Ends a turn that a model or an interceptor would never let end.
const DEFAULT_MAX_STEPS: u32 = 1000;

pub(super) struct Sampler {
    pub(super) thread: Thread,
    pub(super) history: History,
    pub(super) reporter: Reporter,
    /// A role's limit.
    pub(super) max_steps: Option<u32>,
    runner: Arc<Runner>,
    tools: Arc<[Tool]>,
    turn: Turn,
}

/// Kept here rather than in a future, so that a turn can be closed after its future is dropped.
#[derive(Default)]
enum Turn {
    #[default]
    Closed,
    Beginning,
    Open(TurnContext),
}

/// What a turn adds to the history after the context of its first step.
#[derive(Default)]
pub(super) struct Opening {
    pub(super) fragments: Vec<Fragment>,
    pub(super) message: Option<String>,
}

/// Puts an opening in the history when dropped, so that an early interruption does not lose it.
struct Pending<'a>(&'a mut Sampler, Opening);

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let Opening { fragments, message } = std::mem::take(&mut self.1);
        self.0.tell(fragments);
        message.into_iter().for_each(|text| self.0.history.push(Item::User { text }));
    }
}

impl Sampler {
    pub(super) fn new(family: Family, thread: Thread, history: History) -> Self {
        let reporter = Reporter { listeners: family.listeners.clone(), context: thread.context() };
        let tools: Arc<[Tool]> = Arc::new([]);
        let inheritance =
            Inheritance { history: history.clone(), state: thread.state(), tools: tools.clone() };
        let runner = Arc::new(Runner::new(family, inheritance));
        reporter.context.set_runner(runner.clone());
        Self { thread, history, reporter, max_steps: None, runner, tools, turn: Turn::Closed }
    }

    pub(super) fn control(&self) -> AgentControl {
        AgentControl::of(&self.reporter.context)
    }

    pub(super) fn set_tools(&mut self, tools: Arc<[Tool]>) -> Result<(), TurnError> {
        self.thread.set_dynamic_tools(tools.to_vec())?;
        self.tools = tools;
        self.bequeath();
        Ok(())
    }

    /// Runs a turn, and leaves it for [`close_turn`](Self::close_turn).
    pub(super) async fn take_turn(
        &mut self,
        input: TurnInput,
        opening: Opening,
    ) -> Result<Outcome, AgentError> {
        self.turn = Turn::Beginning;
        self.reporter.emit(|| EventKind::TurnStarted);
        let pending = Pending(self, opening);
        let turn = pending.0.thread.turn(input).await;
        pending.0.turn = Turn::Open(turn.clone());
        let mut step = pending.0.step(&turn).await?;
        drop(pending);

        let configured = step.context().setting(&["agents", "max_steps"]);
        let limit = configured.unwrap_or(DEFAULT_MAX_STEPS).min(self.max_steps.unwrap_or(u32::MAX));
        let mut was_kept_going = false;
        for taken in 0..limit {
            if taken > 0 {
                step = self.step(&turn).await?;
            }
            let reply = self.sample(&step).await?;
            let answer = reply.calls.is_empty().then(|| reply.text.clone());
            self.bequeath();
            let routed =
                calls::route(reply, &turn, step.router(), &mut self.history, &self.reporter);
            if let Some(outcome) = routed.await {
                return Ok(outcome);
            }
            if let Some(answer) = answer {
                match self.ask_to_stop(answer, was_kept_going).await {
                    Some(outcome) => return Ok(outcome),
                    None => was_kept_going = true,
                }
            }
        }
        Err(AgentError::TooManySteps(limit))
    }

    async fn step(&mut self, turn: &TurnContext) -> Result<StepContext, AgentError> {
        let settings = self.thread.settings();
        let wanted = self.runner.family.model.compaction(&settings, &self.history).await;
        if let Some(compaction) = wanted.map_err(AgentError::Model)?
            && let Err(refusal) = self.compact(compaction, "auto").await
        {
            self.reporter.notices(&[refusal.to_string()]);
        }
        let step = turn.step().await;
        self.tell(step.fragments().to_vec());
        Ok(step)
    }

    /// Delivers the mail, and samples the model.
    async fn sample(&mut self, step: &StepContext) -> Result<Reply, AgentError> {
        let control = self.control();
        for mail in control.take_mail() {
            self.history.push(Item::Fragment(mail.fragment()));
            self.reporter.emit(|| EventKind::Mail(mail));
        }
        self.reporter.diagnostics();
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
        let reply = self.runner.family.model.sample(request).await.map_err(AgentError::Model)?;
        if !reply.text.is_empty() {
            self.reporter.emit(|| EventKind::Text(reply.text.clone()));
        }
        reply.usage.into_iter().for_each(|usage| self.reporter.emit(|| EventKind::Usage(usage)));
        Ok(reply)
    }

    /// `None` if a `Stop` hook wants more. A subagent's `SubagentStop` is fired by its watcher.
    async fn ask_to_stop(&mut self, answer: String, was_kept_going: bool) -> Option<Outcome> {
        if self.is_subagent() {
            return Some(Outcome::Answered(answer));
        }
        let fields =
            json!({ "stop_hook_active": was_kept_going, "last_assistant_message": answer });
        let outcome = self.fire(&HookEvent::new("Stop", fields)).await;
        match (outcome.stop_reason, outcome.decision) {
            (Some(reason), _) => Some(Outcome::Stopped(reason)),
            (None, Some(Decision::Deny)) => {
                let reason = outcome.reason.as_deref().unwrap_or("Keep working.");
                self.tell(vec![Fragment::new(Role::User, "hooks.stop", "hook_feedback", reason)]);
                None
            }
            (None, _) => Some(Outcome::Answered(answer)),
        }
    }

    pub(super) async fn close_turn_after(&mut self, ended: &Result<Outcome, AgentError>) {
        let how = match ended {
            Ok(Outcome::Answered(_)) => TurnEnd::Completed,
            Ok(_) => TurnEnd::Interrupted,
            Err(_) => TurnEnd::Failed,
        };
        self.close_turn(how).await;
    }

    /// Ends the open turn, if there is one.
    pub(super) async fn close_turn(&mut self, how: TurnEnd) {
        let turn = std::mem::take(&mut self.turn);
        let was_open = !matches!(turn, Turn::Closed);
        if was_open && how == TurnEnd::Interrupted {
            let note =
                "That turn was stopped on purpose. Do not go on with it unless you are asked to.";
            self.tell(vec![Fragment::new(
                Role::Developer,
                "agent.interrupted",
                "turn_stopped",
                note,
            )]);
        }
        match turn {
            Turn::Closed => {}
            Turn::Beginning => self.thread.context().notify(LifecycleEvent::TurnEnded(how)).await,
            Turn::Open(turn) => turn.end(how).await,
        }
        self.bequeath();
        self.reporter.diagnostics();
        if was_open {
            self.reporter.emit(|| EventKind::TurnEnded(how));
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
            return Err(AgentError::CompactionBlocked(
                reason.unwrap_or_else(|| "no reason was given".to_owned()),
            ));
        }
        let fragment = Fragment::new(Role::User, "agent.summary", "conversation_summary", &summary);
        self.history = self.history.compacted(fragment, kept_turns);
        self.thread.compacted(self.history.fragment_texts());
        self.bequeath();
        self.reporter.emit(|| EventKind::Compacted);
        let fields = json!({ "trigger": trigger, "compact_summary": summary });
        self.fire(&HookEvent::new("PostCompact", fields)).await;
        if !self.is_subagent() {
            self.fire(&HookEvent::new("SessionStart", json!({ "source": "compact" }))).await;
        }
        Ok(())
    }

    /// Fires an event, and passes on what the hooks say to the model and the user.
    pub(super) async fn fire(&mut self, event: &HookEvent) -> HookOutcome {
        let outcome = self.thread.fire(event).await;
        self.tell(outcome.fragments());
        self.reporter.notices(&outcome.system_messages);
        self.reporter.diagnostics();
        outcome
    }

    pub(super) async fn end(&mut self) {
        self.thread.end().await;
        self.reporter.diagnostics();
    }

    fn tell(&mut self, fragments: Vec<Fragment>) {
        for fragment in fragments {
            self.reporter.emit(|| EventKind::Context(fragment.clone()));
            self.history.push(Item::Fragment(fragment));
        }
    }

    /// Sets what a child that is spawned from now on begins with.
    fn bequeath(&self) {
        let (history, tools) = (self.history.clone(), self.tools.clone());
        self.runner.set_inheritance(Inheritance { history, state: self.thread.state(), tools });
    }

    fn is_subagent(&self) -> bool {
        matches!(self.thread.settings().source, ThreadSource::SubAgent { .. })
    }
}
