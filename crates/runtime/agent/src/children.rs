//! Running subagents on the same loop and model as their parent.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plugwright_registry::{
    ChildRequest, ChildThread, Diagnostic, ExtensionContext, ForkTurns, Fragment, HookEvent,
    HookOutcome, ModelChoice, OfferedTool, ThreadRunner, Tool, TurnEnd, async_trait, codes,
};
use plugwright_turn::{Exposure, ThreadManager, ThreadState, ToolRouter};

use super::event::Listeners;
use super::sampling::{Opening, Sampler};
use super::{History, Model, Outcome};

/// What all agents of one tree share.
#[derive(Clone)]
pub(super) struct Family {
    threads: ThreadManager,
    pub(super) model: Arc<dyn Model>,
    pub(super) listeners: Listeners,
}

/// What a child takes from its parent besides settings.
pub(super) struct Inheritance {
    pub(super) history: History,
    pub(super) state: ThreadState,
    pub(super) tools: Arc<[Tool]>,
}

/// One agent's way to have children.
pub(super) struct Runner {
    pub(super) family: Family,
    inheritance: Mutex<Arc<Inheritance>>,
}

struct Child {
    family: Family,
    request: ChildRequest,
    inheritance: Arc<Inheritance>,
    sampler: Option<Sampler>,
}

impl Family {
    pub(super) fn new(threads: &ThreadManager, model: impl Model + 'static) -> Self {
        Self { threads: threads.clone(), model: Arc::new(model), listeners: Listeners::default() }
    }
}

impl Runner {
    pub(super) fn new(family: Family, inheritance: Inheritance) -> Self {
        Self { family, inheritance: Mutex::new(Arc::new(inheritance)) }
    }

    pub(super) fn set_inheritance(&self, inheritance: Inheritance) {
        *self.inheritance() = Arc::new(inheritance);
    }

    fn inheritance(&self) -> MutexGuard<'_, Arc<Inheritance>> {
        self.inheritance.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ThreadRunner for Runner {
    fn offered_tools(&self, step: &ExtensionContext) -> Vec<OfferedTool> {
        let Some(router) = ToolRouter::of(step) else { return Vec::new() };
        // This loop runs no scripts, so a tool that only they can call is not on offer.
        let tools = router.tools().iter();
        let offered =
            tools.filter(|spec| matches!(spec.exposure(), Exposure::Direct | Exposure::Deferred));
        offered.map(|spec| OfferedTool::new(spec.name(), spec.aliases())).collect()
    }

    fn models(&self) -> Vec<ModelChoice> {
        self.family.model.choices()
    }

    fn child(&self, _: &ExtensionContext, request: ChildRequest) -> Box<dyn ChildThread> {
        let (family, inheritance) = (self.family.clone(), self.inheritance().clone());
        Box::new(Child { family, request, inheritance, sampler: None })
    }
}

#[async_trait]
impl ChildThread for Child {
    async fn start(&mut self) -> Result<ExtensionContext, Diagnostic> {
        let Inheritance { history, state, tools } = &*self.inheritance;
        let thread = self.family.threads.fork(self.request.settings.clone(), state.clone()).await;
        let history = match self.request.fork {
            ForkTurns::Last(turns) => {
                let history = history.last_turns(turns);
                thread.compacted(history.fragment_texts());
                history
            }
            _ => history.clone(),
        };
        let sampler = self.sampler.insert(Sampler::new(self.family.clone(), thread, history));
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
        let opening = Opening { fragments: note.into_iter().collect(), message: None };
        let ended = sampler.take_turn(task.into(), opening).await;
        sampler.close_turn_after(&ended).await;
        match ended.map_err(|error| error.explained())? {
            Outcome::Answered(answer) => Ok(answer),
            Outcome::Rejected(reason) | Outcome::Stopped(reason) => {
                Err(format!("a hook stopped it: {reason}"))
            }
            Outcome::Interrupted => Err("its thread was ended".to_owned()),
        }
    }

    async fn abandon(&mut self, how: TurnEnd) {
        if let Some(sampler) = &mut self.sampler {
            sampler.close_turn(how).await;
        }
    }

    async fn end(&mut self) {
        if let Some(sampler) = &mut self.sampler {
            sampler.end().await;
        }
    }
}
