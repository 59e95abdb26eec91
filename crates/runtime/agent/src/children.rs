//! Running subagents on the same loop and model as their parent.

use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::{
    ChildRequest, ChildThread, Diagnostic, ExtensionContext, ForkTurns, Fragment, HookEvent,
    HookOutcome, ModelChoice, OfferedTool, ThreadRunner, Tool, TurnEnd, async_trait, codes,
};
use plugwright_turn::{Exposure, ThreadManager, ThreadState, ToolRouter};

use super::event::Listeners;
use super::sampling::{Sampler, TurnOpening};
use super::{History, Model, Outcome};

/// What all agents of one tree share.
#[derive(Clone)]
pub(super) struct SharedRuntime {
    threads: ThreadManager,
    pub(super) model: Arc<dyn Model>,
    pub(super) listeners: Listeners,
}

/// The parent's state that a new child starts from, besides settings.
pub(super) struct ForkSnapshot {
    pub(super) history: History,
    pub(super) state: ThreadState,
    pub(super) tools: Arc<[Tool]>,
}

/// Spawns the children of one agent.
pub(super) struct Runner {
    pub(super) runtime: SharedRuntime,
    snapshot: Mutex<Arc<ForkSnapshot>>,
}

struct Child {
    runtime: SharedRuntime,
    request: ChildRequest,
    snapshot: Arc<ForkSnapshot>,
    sampler: Option<Sampler>,
}

impl SharedRuntime {
    pub(super) fn new(threads: &ThreadManager, model: impl Model + 'static) -> Self {
        Self { threads: threads.clone(), model: Arc::new(model), listeners: Listeners::default() }
    }
}

impl Runner {
    pub(super) fn new(runtime: SharedRuntime, snapshot: ForkSnapshot) -> Self {
        Self { runtime, snapshot: Mutex::new(Arc::new(snapshot)) }
    }

    pub(super) fn set_snapshot(&self, snapshot: ForkSnapshot) {
        *self.snapshot.lock() = Arc::new(snapshot);
    }
}

impl ThreadRunner for Runner {
    fn offered_tools(&self, step: &ExtensionContext) -> Vec<OfferedTool> {
        let Some(router) = ToolRouter::of(step) else { return Vec::new() };
        // This loop runs no scripts, so script-only tools are not offered.
        let tools = router.tools().iter();
        let offered =
            tools.filter(|spec| matches!(spec.exposure(), Exposure::Direct | Exposure::Deferred));
        offered.map(|spec| OfferedTool::new(spec.name(), spec.aliases())).collect()
    }

    fn models(&self) -> Vec<ModelChoice> {
        self.runtime.model.choices()
    }

    fn child(&self, _: &ExtensionContext, request: ChildRequest) -> Box<dyn ChildThread> {
        let runtime = self.runtime.clone();
        let snapshot = self.snapshot.lock().clone();
        Box::new(Child { runtime, request, snapshot, sampler: None })
    }
}

#[async_trait]
impl ChildThread for Child {
    async fn start(&mut self) -> Result<ExtensionContext, Diagnostic> {
        let ForkSnapshot { history, state, tools } = &*self.snapshot;
        let thread = self.runtime.threads.fork(self.request.settings.clone(), state.clone()).await;
        let history = match self.request.fork {
            ForkTurns::Last(turns) => {
                let history = history.last_turns(turns);
                thread.compacted(history.fragment_texts());
                history
            }
            _ => history.clone(),
        };
        let sampler = self.sampler.insert(Sampler::new(self.runtime.clone(), thread, history));
        sampler.max_steps = self.request.max_steps;
        let refused = |error| Diagnostic::new(codes::CONTRIBUTOR_FAILED, format!("{error}"));
        sampler.set_tools(tools.clone()).map_err(refused)?;
        Ok(sampler.reporter.context.clone())
    }

    async fn fire(&mut self, event: &HookEvent) -> HookOutcome {
        match &mut self.sampler {
            Some(sampler) => sampler.fire(event).await,
            None => HookOutcome::default(),
        }
    }

    async fn run(&mut self, task: &str, note: Option<Fragment>) -> Result<String, String> {
        let sampler = self.sampler.as_mut().ok_or("its thread has not started")?;
        sampler.history.begin_turn();
        let opening = TurnOpening { fragments: note.into_iter().collect(), message: None };
        let ended = sampler.take_turn(task.into(), opening).await;
        sampler.close_turn_after(&ended).await;
        match ended.map_err(|error| error.with_causes())? {
            Outcome::Answered(answer) => Ok(answer),
            Outcome::Rejected(reason) | Outcome::Stopped(reason) => {
                Err(format!("a hook stopped it: {reason}"))
            }
            Outcome::Interrupted => Err("its thread was ended".to_owned()),
        }
    }

    async fn abandon(&mut self, end_reason: TurnEnd) {
        if let Some(sampler) = &mut self.sampler {
            sampler.close_turn(end_reason).await;
        }
    }

    async fn end(&mut self) {
        if let Some(sampler) = &mut self.sampler {
            sampler.end().await;
        }
    }
}
