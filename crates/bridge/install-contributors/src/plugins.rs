//! The manager's current outcome as contributors.

use std::sync::{Arc, Mutex, PoisonError};

use plugwright_manager::{BrokenGuards, PluginsManager};
use plugwright_manifest::HookHandler;
use plugwright_registry::{
    Authority, ConfigContributor, Contribution, Diagnostic, ExtensionContext,
    ExtensionRegistryBuilder, McpServerContribution, McpServerContributor, Origin, ProcessLauncher,
    Provider, Skill, SkillProvider, UnavailableGuard, async_trait,
};
use serde_json::Value;

use crate::codes;
use crate::offer::{Offer, Parts};

/// Offers the home's settings, and the skills, servers, hooks, apps, agent roles and services of its
/// active plugins. Each step sees the home as it is then.
///
/// `launcher` starts their processes on this machine. Without one, none starts.
pub fn install_local_plugins(
    builder: &mut ExtensionRegistryBuilder,
    manager: Arc<PluginsManager>,
    launcher: Option<Arc<dyn ProcessLauncher>>,
) {
    let plugins = LocalPlugins(Arc::new(Shared { manager, launcher, latest: Mutex::default() }));
    builder
        .add_config(plugins.clone())
        .add_skills(plugins.clone())
        .add_mcp_servers(plugins.clone());
    builder.add_provider(Part(plugins.clone(), |parts| &parts.summaries));
    builder.add_provider::<HookHandler>(plugins.clone());
    builder.add_provider::<UnavailableGuard>(plugins.clone());
    builder.add_provider(Part(plugins.clone(), |parts| &parts.apps));
    builder.add_provider(Part(plugins.clone(), |parts| &parts.agents));
    builder.add_provider(Part(plugins, |parts| &parts.services));
}

#[derive(Clone)]
struct LocalPlugins(Arc<Shared>);

struct Shared {
    manager: Arc<PluginsManager>,
    launcher: Option<Arc<dyn ProcessLauncher>>,
    latest: Mutex<Option<Arc<Offer>>>,
}

/// The offer that a step keeps to.
struct StepOffer(Result<Arc<Offer>, Diagnostic>);

/// The offer whose failures a thread has heard of.
struct Reported(std::sync::Weak<Offer>);

impl LocalPlugins {
    fn offer(&self, context: &ExtensionContext) -> Result<Arc<Offer>, Diagnostic> {
        context.step_data().get_or_insert_with(|| StepOffer(self.current(context))).0.clone()
    }

    fn current(&self, context: &ExtensionContext) -> Result<Arc<Offer>, Diagnostic> {
        let mut latest = self.0.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let offer = match (self.0.manager.leased_snapshot(), latest.clone()) {
            (Ok(snapshot), Some(offer)) if offer.snapshot.is_same(&snapshot) => offer,
            (Ok(snapshot), _) => {
                latest.insert(Arc::new(Offer::new(snapshot, self.0.launcher.as_ref()))).clone()
            }
            (Err(error), kept) => {
                let fault = Diagnostic::new(codes::HOME_UNREADABLE, error.to_string())
                    .with_optional_hint(error.hint());
                // A slip in the config must not switch off a running host's guard hooks.
                let offer = kept.ok_or(fault.clone())?;
                context.report(fault);
                offer
            }
        };
        let heard = context.thread_data().get::<Reported>();
        if heard.is_none_or(|heard| !std::ptr::eq(heard.0.as_ptr(), &*offer)) {
            context.thread_data().insert(Reported(Arc::downgrade(&offer)));
            let snapshot = &offer.snapshot;
            let broken = snapshot.broken_guards().iter().map(|broken| &broken.cause);
            let warnings = snapshot.config().project_warnings().chain(snapshot.lease_failure());
            for diagnostic in offer.failures.iter().chain(broken).chain(warnings) {
                context.report(diagnostic.clone());
            }
        }
        Ok(offer)
    }
}

impl ConfigContributor for LocalPlugins {
    fn config(&self, context: &ExtensionContext) -> Result<Arc<Value>, Diagnostic> {
        Ok(self.offer(context)?.config.clone())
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
        Ok(self.offer(context)?.skills.clone())
    }
}

#[async_trait]
impl McpServerContributor for LocalPlugins {
    async fn contribute(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic> {
        Ok(self
            .offer(context)?
            .parts
            .servers
            .iter()
            .cloned()
            .map(McpServerContribution::Server)
            .collect())
    }
}

#[async_trait]
impl Provider<HookHandler> for LocalPlugins {
    async fn provide(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<Contribution<HookHandler>>, Diagnostic> {
        // A failure here would deny every call, but the home knows which calls are guarded.
        match self.offer(context) {
            Ok(offer) => Ok(offer.parts.hooks.clone()),
            Err(fault) => {
                context.report(fault);
                Ok(Vec::new())
            }
        }
    }
}

#[async_trait]
impl Provider<UnavailableGuard> for LocalPlugins {
    async fn provide(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<Contribution<UnavailableGuard>>, Diagnostic> {
        let broken = match self.offer(context) {
            Ok(offer) => offer.snapshot.broken_guards().to_vec(),
            Err(fault) => self.0.manager.guards_broken_by(&fault.into()),
        };
        let mut contributions = Vec::new();
        for BrokenGuards { plugin, guards, cause, .. } in broken {
            let origin = Arc::new(Origin::host(plugin));
            for guard in guards {
                let unavailable = UnavailableGuard::new(guard, cause.clone());
                contributions.push(Contribution::new(unavailable, origin.clone()));
            }
        }
        Ok(contributions)
    }
}

/// One list of the offer.
struct Part<T>(LocalPlugins, fn(&Parts) -> &Vec<Contribution<T>>);

#[async_trait]
impl<T: Send + Sync> Provider<T> for Part<T> {
    async fn provide(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<Contribution<T>>, Diagnostic> {
        Ok(self.1(&self.0.offer(context)?.parts).clone())
    }
}
