//! One snapshot of the home, in the registry's terms.

use std::sync::Arc;

use plugwright_manager::{BrokenGuards, LeasedSnapshot};
use plugwright_manifest::{Diagnostic, Remedy};
use plugwright_outcome::LoadedPlugin;
use plugwright_registry::{
    Contribution, Contributions, Origin, PluginSummary, ProcessLauncher, Skill, UnavailableGuard,
};
use serde_json::Value;

use crate::codes;
use crate::files::origin_at;

pub(crate) struct HomeView {
    pub(crate) snapshot: LeasedSnapshot,
    pub(crate) config: Arc<Value>,
    pub(crate) skills: Arc<[Skill]>,
    pub(crate) summaries: Vec<Contribution<PluginSummary>>,
    pub(crate) contributions: Arc<Contributions>,
}

impl HomeView {
    pub(crate) fn new(
        snapshot: LeasedSnapshot,
        launcher: Option<&Arc<dyn ProcessLauncher>>,
    ) -> Self {
        let mut contributions = contributions_of_broken_guards(snapshot.broken_guards());
        let mut skills = Vec::new();
        let mut summaries = Vec::new();
        for (plugin, components) in snapshot.outcome().effective_components() {
            let mut origin = origin_of(plugin);
            origin.launcher = launcher.cloned();
            origin.keep_alive = Some(Arc::new(snapshot.clone()));
            let origin = Arc::new(origin);
            contributions.add(&*components, &origin);
            for skill in components.skills.iter().filter(|skill| skill.is_enabled()) {
                skills.push(Skill::declared(
                    &skill.declaration,
                    &origin,
                    skill.path.to_string_lossy(),
                ));
            }
            let description =
                plugin.manifest.as_ref().and_then(|manifest| manifest.description.clone());
            let mut summary =
                PluginSummary::new(plugin.display_name(), description, plugin.has_enabled_skills());
            summary.onboarding_skill = plugin.onboarding_skill().map(str::to_owned);
            summaries.push(Contribution::new(summary, origin));
        }
        Self {
            config: Arc::new(snapshot.config().json().clone()),
            skills: skills.into(),
            summaries,
            contributions: Arc::new(contributions),
            snapshot,
        }
    }

    /// What each thread is told once: the plugins and guards that did not load, and other warnings.
    pub(crate) fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        let broken_guards = self.snapshot.broken_guards();
        // The diagnostic about a plugin's guards names its failure already.
        let failures = self.snapshot.outcome().plugins().iter().filter(move |plugin| {
            plugin.enabled
                && !broken_guards.iter().any(|broken| broken.plugin == plugin.config_name)
        });
        let warnings = broken_guards.iter().map(|broken| &broken.cause);
        let warnings = warnings.chain(self.snapshot.config().project_warnings());
        failures
            .filter_map(load_failure)
            .chain(warnings.chain(self.snapshot.lease_failure()).cloned())
    }
}

pub(crate) fn contributions_of_broken_guards(broken_guards: &[BrokenGuards]) -> Contributions {
    let mut contributions = Contributions::default();
    for BrokenGuards { plugin, guards, cause, .. } in broken_guards {
        let mut origin = Origin::host(plugin);
        // Its manifest may be unreadable, and a caller can name the plugin without its marketplace.
        if let Some((name, _)) = plugin.split_once('@') {
            name.clone_into(&mut origin.name);
        }
        let origin = Arc::new(origin);
        for guard in guards {
            let unavailable = UnavailableGuard::new(guard.clone(), cause.clone());
            contributions.unavailable_guards.push(Contribution::new(unavailable, origin.clone()));
        }
    }
    contributions
}

fn origin_of(plugin: &LoadedPlugin) -> Origin {
    let mut origin = origin_at(&plugin.config_name, plugin.root.as_deref().unwrap_or("".as_ref()));
    origin.name = plugin.namespace().to_owned();
    if plugin.is_immutable() {
        origin.revision.clone_from(&plugin.identity);
    }
    origin.data_root = plugin.data_root.as_ref().map(|root| root.to_string_lossy().into_owned());
    origin.is_trusted = plugin.trusted;
    if plugin.host_parts_trusted {
        origin.trusted_parts = Some(plugin.host_parts.clone());
    }
    origin.sandbox.clone_from(&plugin.sandbox);
    origin
        .support_folders
        .extend(plugin.node_folder.iter().map(|path| path.to_string_lossy().into_owned()));
    if let Some(manifest) = &plugin.manifest {
        origin.dialect = Some(manifest.dialect);
        origin.options.clone_from(&manifest.user_config);
        origin.other_keys = manifest.other_keys.clone();
    }
    origin
}

fn load_failure(plugin: &LoadedPlugin) -> Option<Diagnostic> {
    let id = &plugin.config_name;
    let message = format!("`{id}` is not loaded: {}", plugin.error.as_ref()?.message());
    let hint = Remedy::Explain { name: id.clone() }.worded("see {}");
    Some(Diagnostic::new(codes::PLUGIN_INACTIVE, message).with_hint(hint))
}
