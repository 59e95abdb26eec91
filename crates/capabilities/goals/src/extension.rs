//! Registers the goal's context section, its tools and its usage tracking.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plugwright_registry::{
    ContextContributor, Diagnostic, ExtensionContext, ExtensionRegistryBuilder,
    LifecycleContributor, LifecycleEvent, Section, Tool, ToolContributor, TurnEnd, async_trait,
    unblock,
};

use crate::lineage::Lineage;
use crate::{Goal, GoalError, GoalStatus, Goals, section, tools};

/// Registers goals, which are kept in `folder`. Nothing is written until a thread has one.
pub fn install(builder: &mut ExtensionRegistryBuilder, folder: impl Into<PathBuf>) {
    let goals = Goals::new(folder);
    let tools = tools::all(&goals);
    let extension =
        Extension { goals, lineage: Lineage::default(), tools, no_tools: Arc::default() };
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
        let goal = run_blocking(&self.goals, context, Goals::get).await?;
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
        let ancestors = self.lineage.record(context.settings(), event);
        let stopwatch = Stopwatch::of(context);
        let mut tokens = 0;
        let time = match event {
            LifecycleEvent::TurnStarted => {
                stopwatch.start();
                return Ok(());
            }
            LifecycleEvent::TokensUsed(usage) => {
                tokens =
                    usage.input.saturating_sub(usage.cached_input).saturating_add(usage.output);
                stopwatch.lap()
            }
            LifecycleEvent::TurnEnded(_) => stopwatch.stop(),
            _ => return Ok(()),
        };
        if !is_enabled(context) {
            return Ok(());
        }
        let has_failed = *event == LifecycleEvent::TurnEnded(TurnEnd::Failed);
        let charge_own = move |goal: &mut Goal| {
            goal.charge(tokens, time);
            if has_failed && goal.status == GoalStatus::Active {
                goal.set_status(GoalStatus::Blocked)
            } else {
                Ok(())
            }
        };
        let charge_ancestor = move |goal: &mut Goal| {
            goal.charge(tokens, Duration::ZERO);
            Ok(())
        };
        let work = move |goals: &Goals, thread: &str| {
            // Every goal is charged, even after a failure. The first error is returned.
            let mut result = ignore_no_goal(goals.change(thread, charge_own));
            for ancestor in &ancestors {
                result = result.and(ignore_no_goal(goals.change(ancestor, charge_ancestor)));
            }
            result
        };
        run_blocking(&self.goals, context, work).await
    }
}

/// Most threads have no goal, which is not an error here.
fn ignore_no_goal(changed: Result<Goal, GoalError>) -> Result<(), GoalError> {
    match changed {
        Ok(_) | Err(GoalError::NoGoal) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Runs blocking work on the thread's goal.
pub(crate) async fn run_blocking<T: Send + 'static>(
    goals: &Goals,
    context: &ExtensionContext,
    work: impl FnOnce(&Goals, &str) -> Result<T, GoalError> + Send + 'static,
) -> Result<T, Diagnostic> {
    let goals = goals.clone();
    let thread = context.settings().id.clone();
    Ok(unblock(move || work(&goals, &thread)).await?)
}

/// When the time that is not yet charged began. `None` between turns.
#[derive(Default)]
pub(crate) struct Stopwatch(Mutex<Option<Instant>>);

impl Stopwatch {
    pub(crate) fn of(context: &ExtensionContext) -> Arc<Self> {
        context.thread_data().get_or_default()
    }

    pub(crate) fn lap(&self) -> Duration {
        let mut since = self.0.lock();
        since
            .as_mut()
            .map_or(Duration::ZERO, |since| std::mem::replace(since, Instant::now()).elapsed())
    }

    fn start(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    fn stop(&self) -> Duration {
        self.0.lock().take().map_or(Duration::ZERO, |since| since.elapsed())
    }
}
