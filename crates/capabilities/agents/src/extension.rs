//! What subagents add to the registry.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use plugwright_registry::{
    ContextContributor, Delegator, Diagnostic, ExtensionContext, ExtensionRegistryBuilder,
    LifecycleContributor, LifecycleEvent, Section, Tool, ToolContributor, async_trait,
};

use crate::control::AgentMembership;
use crate::{AgentControl, AgentStatus, config, delegate, roles, tools};

/// Adds the subagent tools and the catalog of roles, unless the config has `agents = false` under
/// `[features]`. A thread without a [`ThreadRunner`](plugwright_registry::ThreadRunner) gets neither.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    let agents = Arc::new(Agents {
        for_parents: tools::for_parents().into(),
        for_leaves: tools::for_leaves().into(),
        roots: Mutex::default(),
    });
    builder
        .add::<dyn Delegator>(Arc::new(delegate::Subagents))
        .add::<dyn ToolContributor>(agents.clone())
        .add::<dyn ContextContributor>(agents.clone())
        .add::<dyn LifecycleContributor>(agents);
}

struct Agents {
    for_parents: Arc<[Tool]>,
    for_leaves: Arc<[Tool]>,
    /// The root agents, which are ended when the host shuts down.
    roots: Mutex<Vec<Weak<AgentMembership>>>,
}

/// Marks a thread that has been added to [`Agents::roots`].
struct RegisteredRoot;

impl Agents {
    fn remember_root(&self, context: &ExtensionContext) {
        context.thread_data().get_or_insert_with(|| {
            let mut roots = self.roots.lock();
            if roots.len() == roots.capacity() {
                roots.retain(|membership| membership.strong_count() > 0);
            }
            if let Some(membership) = context.thread_data().get::<AgentMembership>() {
                roots.push(Arc::downgrade(&membership));
            }
            RegisteredRoot
        });
    }
}

#[async_trait]
impl ToolContributor for Agents {
    async fn tools(&self, step: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        if !config::is_enabled(step) {
            return Ok(Arc::new([]));
        }
        if config::is_below_max_depth(step) {
            return Ok(self.for_parents.clone());
        }
        Ok(if config::depth(step) > 0 { self.for_leaves.clone() } else { Arc::new([]) })
    }
}

#[async_trait]
impl ContextContributor for Agents {
    async fn sections(&self, step: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        let allowed = &step.settings().allowed_tools;
        let may_spawn = config::is_enabled(step)
            && config::is_below_max_depth(step)
            && allowed.as_ref().is_none_or(|allowed| {
                allowed.contains(tools::SPAWN)
                    || tools::SPAWN_ALIASES.iter().any(|alias| allowed.contains(*alias))
            });
        let catalog = if may_spawn { roles::catalog(step).await } else { None };
        let identity = step
            .thread_data()
            .get::<AgentMembership>()
            .and_then(|membership| membership.identity.clone());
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
        if context.runner().is_none() {
            return Ok(());
        }
        let control = AgentControl::of(context);
        // Only the root's status is set here. A child's is set by its worker.
        let is_root = control.path().is_root();
        match event {
            LifecycleEvent::ThreadEnded => control.end().await,
            LifecycleEvent::TurnStarted if is_root => {
                self.remember_root(context);
                control.set_status(AgentStatus::Running);
            }
            LifecycleEvent::TurnEnded(_) if is_root => control.set_status(AgentStatus::Idle),
            _ => {}
        }
        Ok(())
    }

    async fn shut_down(&self) {
        let roots: Vec<_> =
            self.roots.lock().drain(..).filter_map(|membership| membership.upgrade()).collect();
        futures::future::join_all(roots.iter().map(|membership| membership.control.end())).await;
    }
}
