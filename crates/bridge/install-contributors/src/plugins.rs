//! The manager's current outcome as contributors.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use plugwright_manager::PluginsManager;
use plugwright_registry::{
    Authority, ComponentSource, ConfigContributor, Contribution, Contributions, Diagnostic,
    ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor, McpServerContribution,
    McpServerContributor, PluginSummary, ProcessLauncher, Provider, Skill, SkillProvider,
    async_trait, unblock,
};
use serde_json::Value;

use crate::codes;
use crate::home_view::{HomeView, contributions_of_broken_guards};

/// Offers the home's settings, and the skills, servers, hooks, apps, agent roles and services of its
/// active plugins. Each step sees the home as it is then.
///
/// `launcher` starts their processes on this machine. Without one, none starts.
pub fn install_local_plugins(
    builder: &mut ExtensionRegistryBuilder,
    manager: Arc<PluginsManager>,
    launcher: Option<Arc<dyn ProcessLauncher>>,
) {
    let plugins = LocalPlugins { manager, launcher, latest: Arc::default() };
    builder
        .add_lifecycle(plugins.clone())
        .add_config(plugins.clone())
        .add_skills(plugins.clone())
        .add_mcp_servers(plugins.clone())
        .add_provider::<PluginSummary>(plugins.clone())
        .add_components(plugins);
}

#[derive(Clone)]
struct LocalPlugins {
    manager: Arc<PluginsManager>,
    launcher: Option<Arc<dyn ProcessLauncher>>,
    latest: Arc<Mutex<Option<Arc<HomeView>>>>,
}

/// The home as one step sees it.
struct StepHome {
    view: Result<Arc<HomeView>, Diagnostic>,
    config: Result<Arc<Value>, Diagnostic>,
    /// The view's contributions or, without a view, the guards that the home has on record.
    contributions: Arc<Contributions>,
}

/// The view whose diagnostics a thread has been given.
struct ReportedView(Weak<HomeView>);

impl LocalPlugins {
    /// This blocks only if the step has not been prepared.
    fn home(&self, context: &ExtensionContext) -> Arc<StepHome> {
        context.step_data().get_or_insert_with(|| {
            let loaded = self.load_view(context);
            let config = loaded.clone().map(|view| view.config.clone());
            // The host may believe that it has disabled or confined a plugin, so none is offered.
            match context.settings().check().and(loaded) {
                Ok(view) => {
                    StepHome { contributions: view.contributions.clone(), config, view: Ok(view) }
                }
                Err(fault) => {
                    let broken_guards = self.manager.guards_broken_by(&fault.clone().into());
                    let contributions = Arc::new(contributions_of_broken_guards(&broken_guards));
                    StepHome { view: Err(fault), config, contributions }
                }
            }
        })
    }

    async fn view(&self, context: &ExtensionContext) -> Result<Arc<HomeView>, Diagnostic> {
        context.prepare().await;
        self.home(context).view.clone()
    }

    fn load_view(&self, context: &ExtensionContext) -> Result<Arc<HomeView>, Diagnostic> {
        let mut latest = self.latest.lock();
        let view = match (self.manager.leased_snapshot(), latest.clone()) {
            (Ok(snapshot), Some(view)) if view.snapshot.is_same(&snapshot) => view,
            (Ok(snapshot), _) => {
                tracing::debug!("the installed plugins have changed");
                latest.insert(Arc::new(HomeView::new(snapshot, self.launcher.as_ref()))).clone()
            }
            (Err(error), previous) => {
                let fault = Diagnostic::new(codes::HOME_UNREADABLE, error.to_string())
                    .with_optional_hint(error.hint());
                // A mistake in the config must not switch off a running host's guard hooks.
                let view = previous.ok_or(fault.clone())?;
                context.report(fault);
                view
            }
        };
        let reported = context.thread_data().get::<ReportedView>();
        if reported.is_none_or(|reported| !std::ptr::eq(reported.0.as_ptr(), &*view)) {
            context.thread_data().insert(ReportedView(Arc::downgrade(&view)));
            for diagnostic in view.diagnostics() {
                context.report(diagnostic);
            }
        }
        Ok(view)
    }
}

#[async_trait]
impl LifecycleContributor for LocalPlugins {
    async fn prepare_step(&self, context: &ExtensionContext) {
        let plugins = self.clone();
        let context = context.clone();
        unblock(move || plugins.home(&context)).await;
    }
}

impl ConfigContributor for LocalPlugins {
    fn config(&self, context: &ExtensionContext) -> Result<Arc<Value>, Diagnostic> {
        self.home(context).config.clone()
    }

    fn expands_options(&self) -> bool {
        true
    }
}

#[async_trait]
impl SkillProvider for LocalPlugins {
    fn name(&self) -> &str {
        "installed plugins"
    }

    fn authority(&self) -> Authority {
        Authority::Host
    }

    async fn catalog(&self, context: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        Ok(self.view(context).await?.skills.clone())
    }
}

#[async_trait]
impl McpServerContributor for LocalPlugins {
    async fn contribute(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic> {
        let view = self.view(context).await?;
        Ok(view.contributions.servers.iter().cloned().map(McpServerContribution::Server).collect())
    }
}

#[async_trait]
impl Provider<PluginSummary> for LocalPlugins {
    async fn provide(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<Contribution<PluginSummary>>, Diagnostic> {
        Ok(self.view(context).await?.summaries.clone())
    }
}

#[async_trait]
impl ComponentSource for LocalPlugins {
    async fn contributions(&self, context: &ExtensionContext) -> Arc<Contributions> {
        if let Err(fault) = self.view(context).await {
            context.report(fault);
        }
        self.home(context).contributions.clone()
    }
}
