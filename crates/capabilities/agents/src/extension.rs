//! What subagents add to the registry.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use plugwright_registry::{
    ContextContributor, Diagnostic, ExtensionContext, ExtensionRegistryBuilder,
    LifecycleContributor, LifecycleEvent, Section, Tool, ToolContributor, async_trait,
};

use crate::control::Seat;
use crate::{AgentControl, AgentStatus, config, roles, tools};

/// Adds the subagent tools and the catalog of roles, unless the config has `agents = false` under
/// `[features]`. A thread without a [`ThreadRunner`](plugwright_registry::ThreadRunner) gets neither.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    let agents = Arc::new(Agents {
        for_parents: tools::for_parents().into(),
        for_leaves: tools::for_leaves().into(),
        roots: Mutex::default(),
    });
    builder
        .add::<dyn ToolContributor>(agents.clone())
        .add::<dyn ContextContributor>(agents.clone())
        .add::<dyn LifecycleContributor>(agents);
}

struct Agents {
    for_parents: Arc<[Tool]>,
    for_leaves: Arc<[Tool]>,
    /// The trees to end when the host does.
    roots: Mutex<Vec<Weak<Seat>>>,
}

/// Marks a thread that is among `roots`.
struct Listed;

impl Agents {
    fn roots(&self) -> MutexGuard<'_, Vec<Weak<Seat>>> {
        self.roots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember_root(&self, context: &ExtensionContext) {
        context.thread_data().get_or_insert_with(|| {
            let mut roots = self.roots();
            if roots.len() == roots.capacity() {
                roots.retain(|seat| seat.strong_count() > 0);
            }
            roots.extend(context.thread_data().get::<Seat>().as_ref().map(Arc::downgrade));
            Listed
        });
    }
}

#[async_trait]
impl ToolContributor for Agents {
    async fn tools(&self, step: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        Ok(match (config::is_enabled(step), config::may_go_deeper(step), config::depth(step)) {
            (true, true, _) => self.for_parents.clone(),
            (true, false, 1..) => self.for_leaves.clone(),
            _ => Arc::new([]),
        })
    }
}

#[async_trait]
impl ContextContributor for Agents {
    async fn sections(&self, step: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        let allowed = &step.settings().allowed_tools;
        let may_spawn = config::is_enabled(step)
            && config::may_go_deeper(step)
            && allowed.as_ref().is_none_or(|allowed| {
                allowed.contains(tools::SPAWN)
                    || tools::SPAWN_ALIASES.iter().any(|alias| allowed.contains(*alias))
            });
        let catalog = if may_spawn { roles::catalog(step).await } else { None };
        let identity = step.thread_data().get::<Seat>().and_then(|seat| seat.identity.clone());
        let sections = catalog.into_iter().chain(identity);
        Ok(sections.map(|fragment| Section::new(fragment.kind().to_owned(), fragment)).collect())
    }
}

#[async_trait]
impl LifecycleContributor for Agents {
    async fn notify(
        &self,
        context: &ExtensionContext,
        event: &LifecycleEvent,
    ) -> Result<(), Diagnostic> {
        let Some(control) = context.runner().map(|_| AgentControl::of(context)) else {
            return Ok(());
        };
        // A child's status is its worker's business.
        match (event, control.path().is_root()) {
            (LifecycleEvent::ThreadEnded, _) => control.end().await,
            (LifecycleEvent::TurnStarted, true) => {
                self.remember_root(context);
                control.set_status(AgentStatus::Running);
            }
            (LifecycleEvent::TurnEnded(_), true) => control.set_status(AgentStatus::Idle),
            _ => {}
        }
        Ok(())
    }

    async fn shut_down(&self) {
        let roots: Vec<_> = self.roots().drain(..).filter_map(|seat| seat.upgrade()).collect();
        futures::future::join_all(roots.iter().map(|seat| seat.control.end())).await;
    }
}
