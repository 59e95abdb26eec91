//! Running subagents on the same loop and model as their parent.

use std::sync::Arc;

use futures::channel::oneshot;
use futures::future::{FutureExt, Shared};
use parking_lot::Mutex;
use plugwright_agents::{AgentControl, SavedTree};
use plugwright_registry::{
    ChildError, ChildRequest, ChildThread, Diagnostic, ExtensionContext, ForkTurns, Fragment,
    HookEvent, HookOutcome, ModelChoice, OfferedTool, ThreadRunner, ThreadSettings, Tool, TurnEnd,
    async_trait, codes,
};
use plugwright_turn::{Exposure, Thread, ThreadManager, ToolRouter};

use super::checkpoint::{Checkpoint, Checkpoints, Snapshot};
use super::event::Listeners;
use super::sampling::{Sampler, TurnOpening};
use super::{Model, Outcome};

/// What all agents of one tree share.
#[derive(Clone)]
pub(super) struct SharedRuntime {
    threads: ThreadManager,
    pub(super) model: Arc<dyn Model>,
    pub(super) listeners: Listeners,
    pub(super) checkpoints: Arc<Checkpoints>,
}

/// What is never saved, so that a child has it from a living ancestor.
#[derive(Clone)]
pub(super) struct Inherited {
    pub(super) settings: ThreadSettings,
    pub(super) tools: Arc<[Tool]>,
}

/// Spawns the children of one agent.
pub(super) struct Runner {
    pub(super) runtime: SharedRuntime,
    pub(super) checkpoint: Arc<Checkpoint>,
    /// The tools that the host runs itself.
    pub(super) tools: Mutex<Arc<[Tool]>>,
}

struct Child {
    runtime: SharedRuntime,
    source: Source,
    checkpoint: Arc<Checkpoint>,
    sampler: Option<Sampler>,
}

enum Source {
    Spawned(Box<Inherited>, ForkTurns),
    /// It waits for the root's first run, by which time the host has set its tools and listeners.
    Restored(Shared<oneshot::Receiver<Inherited>>),
}

impl SharedRuntime {
    pub(super) fn new(threads: &ThreadManager, model: impl Model + 'static) -> Self {
        Self {
            threads: threads.clone(),
            model: Arc::new(model),
            listeners: Listeners::default(),
            checkpoints: Arc::default(),
        }
    }

    /// Restores the subagents of `root`. They go on once they are sent what they inherit.
    pub(super) fn restore(
        &self,
        root: &ExtensionContext,
        saved: SavedTree<Snapshot>,
    ) -> oneshot::Sender<Inherited> {
        let (sender, inherited) = oneshot::channel();
        let inherited = inherited.shared();
        AgentControl::restore(root, saved, |snapshot| {
            self.child(Source::Restored(inherited.clone()), snapshot)
        });
        sender
    }

    fn child(&self, source: Source, snapshot: Snapshot) -> Box<dyn ChildThread> {
        let checkpoint = self.checkpoints.add(snapshot);
        Box::new(Child { runtime: self.clone(), source, checkpoint, sampler: None })
    }

    /// Resumes a child on its saved model, or on the root's if the host no longer offers that.
    async fn resume(&self, mut settings: ThreadSettings, saved: &Snapshot) -> Thread {
        let model = &mut settings.model;
        let mut choices = self.model.choices().into_iter();
        if model.name != saved.model
            && let Some(choice) = choices.find(|choice| choice.info.name == saved.model)
        {
            // Another mode could reach tools that the root cannot.
            let tool_mode = model.tool_mode;
            *model = choice.info;
            model.tool_mode = tool_mode;
        }
        if model.name == saved.model {
            model.reasoning_effort.clone_from(&saved.reasoning_effort);
        }
        self.threads.resume(settings, saved.thread.clone()).await
    }
}

impl ThreadRunner for Runner {
    fn offered_tools(&self, step: &ExtensionContext) -> Vec<OfferedTool> {
        let Some(router) = ToolRouter::of(step) else { return Vec::new() };
        let offered = router.tools().iter().filter(|spec| {
            spec.runs_in_scripts()
                || matches!(spec.exposure(), Exposure::Direct | Exposure::Deferred)
        });
        offered.map(|spec| OfferedTool::new(spec.name(), spec.aliases())).collect()
    }

    fn models(&self) -> Vec<ModelChoice> {
        self.runtime.model.choices()
    }

    fn child(&self, _: &ExtensionContext, request: ChildRequest) -> Box<dyn ChildThread> {
        let ChildRequest { settings, fork, max_steps, .. } = request;
        let snapshot = self.checkpoint.read(|parent| Snapshot {
            thread: parent.thread.for_subagent(&settings),
            history: match fork {
                ForkTurns::Last(turns) => parent.history.last_turns(turns),
                _ => parent.history.clone(),
            },
            turn: None,
            model: settings.model.name.clone(),
            reasoning_effort: settings.model.reasoning_effort.clone(),
            max_steps,
        });
        let inherited = Inherited { settings, tools: self.tools.lock().clone() };
        self.runtime.child(Source::Spawned(Box::new(inherited), fork), snapshot)
    }
}

#[async_trait]
impl ChildThread for Child {
    async fn start(&mut self) -> Result<ExtensionContext, Diagnostic> {
        let failed = |message: String| Diagnostic::new(codes::CONTRIBUTOR_FAILED, message);
        let saved = self.checkpoint.snapshot();
        let (thread, tools) = match &self.source {
            Source::Spawned(inherited, _) => {
                let settings = inherited.settings.clone();
                (self.runtime.threads.fork(settings, saved.thread).await, inherited.tools.clone())
            }
            Source::Restored(inherited) => {
                let Inherited { settings, tools } =
                    inherited.clone().await.map_err(|_| failed("its root has ended".to_owned()))?;
                (self.runtime.resume(settings, &saved).await, tools)
            }
        };
        if !matches!(self.source, Source::Spawned(_, ForkTurns::All)) {
            // Its history may lack some of what its parent was told.
            thread.compacted(saved.history.fragment_texts());
        }
        let sampler = Sampler::new(self.runtime.clone(), thread, self.checkpoint.clone());
        let sampler = self.sampler.insert(sampler);
        sampler.set_tools(tools).map_err(|error| failed(error.to_string()))?;
        Ok(sampler.reporter.context.clone())
    }

    async fn fire(&mut self, event: &HookEvent) -> HookOutcome {
        match &mut self.sampler {
            Some(sampler) => sampler.fire(event).await,
            None => HookOutcome::default(),
        }
    }

    async fn run(&mut self, task: &str, note: Option<Fragment>) -> Result<String, ChildError> {
        let sampler = self.sampler.as_mut().ok_or(ChildError::Ended)?;
        if !sampler.is_suspended() {
            sampler.history.begin_turn();
        }
        let opening = TurnOpening { fragments: note.into_iter().collect(), message: None };
        let ended = sampler.take_turn(task.into(), opening).await;
        sampler.close_turn_after(&ended).await;
        match ended.map_err(|error| ChildError::Failed(error.into()))? {
            Outcome::Answered(answer) => Ok(answer),
            Outcome::Rejected(reason) | Outcome::Stopped(reason) => {
                Err(ChildError::Stopped(reason))
            }
            Outcome::Interrupted => Err(ChildError::Ended),
        }
    }

    async fn abandon(&mut self, end_reason: TurnEnd) {
        match &mut self.sampler {
            Some(sampler) => {
                sampler.give_up_suspended_turn();
                sampler.close_turn(end_reason).await;
            }
            None => self.checkpoint.update(|snapshot| snapshot.advance(None)),
        }
    }

    async fn end(&mut self) {
        if let Some(sampler) = &mut self.sampler {
            sampler.end().await;
        }
    }
}
