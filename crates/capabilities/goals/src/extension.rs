//! Joining goals to a thread: its section, its tools and its meter.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use plugwright_registry::{
    ContextContributor, Diagnostic, ExtensionContext, ExtensionRegistryBuilder,
    LifecycleContributor, LifecycleEvent, Section, Tool, ToolContributor, TurnEnd, async_trait,
};

use crate::lineage::Lineage;
use crate::{Goal, GoalError, GoalStatus, Goals, codes, section, tools};

/// Registers goals, which are kept in `folder`. Nothing is written until a thread has one.
pub fn install(builder: &mut ExtensionRegistryBuilder, folder: impl Into<PathBuf>) {
    let goals = Goals::new(folder);
    let (tools, lineage) = (tools::all(&goals), Lineage::default());
    let extension = Extension { goals, lineage, tools, no_tools: Arc::default() };
    builder.add_context(extension.clone()).add_tools(extension.clone()).add_lifecycle(extension);
}

#[derive(Clone)]
struct Extension {
    goals: Goals,
    lineage: Lineage,
    tools: Arc<[Tool]>,
    no_tools: Arc<[Tool]>,
}

fn is_enabled(context: &ExtensionContext) -> bool {
    context.setting(&["features", "goals"]).unwrap_or(true)
}

#[async_trait]
impl ContextContributor for Extension {
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        if !is_enabled(context) {
            return Ok(Vec::new());
        }
        let goal = on_disk(&self.goals, context, Goals::get).await?;
        Ok(goal.iter().filter_map(section::section).collect())
    }
}

#[async_trait]
impl ToolContributor for Extension {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        Ok(if is_enabled(context) { &self.tools } else { &self.no_tools }.clone())
    }
}

#[async_trait]
impl LifecycleContributor for Extension {
    async fn notify(
        &self,
        context: &ExtensionContext,
        event: &LifecycleEvent,
    ) -> Result<(), Diagnostic> {
        let ancestors = self.lineage.payers(context.settings(), event);
        let stopwatch = Stopwatch::of(context);
        let (tokens, time) = match event {
            LifecycleEvent::TurnStarted => {
                stopwatch.start();
                return Ok(());
            }
            LifecycleEvent::TokensUsed(usage) => (
                usage.input.saturating_sub(usage.cached_input).saturating_add(usage.output),
                stopwatch.lap(),
            ),
            LifecycleEvent::TurnEnded(_) => (0, stopwatch.stop()),
            _ => return Ok(()),
        };
        if !is_enabled(context) {
            return Ok(());
        }
        let has_failed = *event == LifecycleEvent::TurnEnded(TurnEnd::Failed);
        let meter = move |goal: &mut Goal| {
            goal.charge(tokens, time);
            if has_failed && goal.status == GoalStatus::Active {
                goal.set_status(GoalStatus::Blocked)
            } else {
                Ok(())
            }
        };
        let share = move |goal: &mut Goal| {
            goal.charge(tokens, Duration::ZERO);
            Ok(())
        };
        let work = move |goals: &Goals, thread: &str| {
            let own = if_any(goals.change(thread, meter));
            ancestors.iter().map(|one| if_any(goals.change(one, share))).fold(own, Result::and)
        };
        on_disk(&self.goals, context, work).await
    }
}

/// Most threads have no goal to change.
fn if_any(changed: Result<Goal, GoalError>) -> Result<(), GoalError> {
    match changed {
        Ok(_) | Err(GoalError::NoGoal) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Runs work on the thread's goal, off the async workers where the host's runtime is Tokio.
pub(crate) async fn on_disk<T: Send + 'static>(
    goals: &Goals,
    context: &ExtensionContext,
    work: impl FnOnce(&Goals, &str) -> Result<T, GoalError> + Send + 'static,
) -> Result<T, Diagnostic> {
    let (goals, thread) = (goals.clone(), context.settings().id.clone());
    let work = move || Ok(work(&goals, &thread)?);
    let Ok(runtime) = tokio::runtime::Handle::try_current() else { return work() };
    runtime
        .spawn_blocking(work)
        .await
        .map_err(|error| Diagnostic::new(codes::GOAL_UNAVAILABLE, error.to_string()))?
}

/// The start of the time that is not charged yet. It runs during turns only.
#[derive(Default)]
pub(crate) struct Stopwatch(Mutex<Option<Instant>>);

impl Stopwatch {
    pub(crate) fn of(context: &ExtensionContext) -> Arc<Self> {
        context.thread_data().get_or_default()
    }

    pub(crate) fn lap(&self) -> Duration {
        self.reset(|since| since.map(|_| Instant::now()))
    }

    fn start(&self) {
        self.reset(|_| Some(Instant::now()));
    }

    fn stop(&self) -> Duration {
        self.reset(|_| None)
    }

    fn reset(&self, next: impl FnOnce(Option<Instant>) -> Option<Instant>) -> Duration {
        let mut since = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let elapsed = since.map(|since| since.elapsed()).unwrap_or_default();
        *since = next(*since);
        elapsed
    }
}
