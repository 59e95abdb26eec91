//! One snapshot of the home, in the registry's terms.

use std::sync::Arc;

use plugwright_manager::LeasedSnapshot;
use plugwright_manifest::{
    AgentDeclaration, AppDeclaration, Diagnostic, HookHandler, McpServerDeclaration,
    ServiceContract,
};
use plugwright_outcome::LoadedPlugin;
use plugwright_registry::{Contribution, Origin, PluginSummary, ProcessLauncher, Skill};
use serde_json::Value;

use crate::files::origin_at;

pub(crate) struct Offer {
    pub(crate) snapshot: LeasedSnapshot,
    pub(crate) config: Arc<Value>,
    pub(crate) skills: Arc<[Skill]>,
    pub(crate) parts: Parts,
    /// Why enabled plugins did not load.
    pub(crate) failures: Vec<Diagnostic>,
}

#[derive(Default)]
pub(crate) struct Parts {
    pub(crate) summaries: Vec<Contribution<PluginSummary>>,
    pub(crate) servers: Vec<Contribution<McpServerDeclaration>>,
    pub(crate) hooks: Vec<Contribution<HookHandler>>,
    pub(crate) apps: Vec<Contribution<AppDeclaration>>,
    pub(crate) agents: Vec<Contribution<AgentDeclaration>>,
    pub(crate) services: Vec<Contribution<ServiceContract>>,
}

impl Offer {
    pub(crate) fn new(
        snapshot: LeasedSnapshot,
        launcher: Option<&Arc<dyn ProcessLauncher>>,
    ) -> Self {
        let (mut parts, mut skills) = (Parts::default(), Vec::new());
        for plugin in snapshot.outcome().active_plugins() {
            let mut origin = origin_of(plugin);
            origin.launcher = launcher.cloned();
            origin.keep_alive = Some(Arc::new(snapshot.clone()));
            let origin = Arc::new(origin);
            let enabled = plugin.skills.iter().filter(|skill| skill.is_enabled());
            skills.extend(enabled.map(|skill| {
                Skill::declared(&skill.declaration, &origin, skill.path.to_string_lossy())
            }));
            parts.add(plugin, &origin);
        }
        let guarding: Vec<_> =
            snapshot.broken_guards().iter().map(|broken| broken.plugin.clone()).collect();
        let failures = snapshot
            .outcome()
            .plugins()
            .iter()
            // The diagnostic about a plugin's guards names its failure already.
            .filter(|plugin| plugin.enabled && !guarding.contains(&plugin.config_name))
            .filter_map(failure)
            .collect();
        Self {
            config: Arc::new(snapshot.config().json().clone()),
            skills: skills.into(),
            parts,
            failures,
            snapshot,
        }
    }
}

impl Parts {
    fn add(&mut self, plugin: &LoadedPlugin, origin: &Arc<Origin>) {
        fn from<'a, T: Clone + 'a>(
            origin: &Arc<Origin>,
            items: impl IntoIterator<Item = &'a T>,
        ) -> Vec<Contribution<T>> {
            items.into_iter().map(|item| Contribution::new(item.clone(), origin.clone())).collect()
        }
        let manifest = plugin.manifest.as_deref();
        let summary = PluginSummary::new(
            manifest.map_or(&*plugin.config_name, |manifest| manifest.display_name()),
            manifest.and_then(|manifest| manifest.description.clone()),
            plugin.has_enabled_skills(),
        );
        self.summaries.push(Contribution::new(summary, origin.clone()));
        self.servers.extend(from(origin, plugin.declared_servers()));
        self.hooks.extend(from(origin, plugin.hook_handlers()));
        self.apps.extend(from(origin, plugin.declared_apps()));
        self.agents.extend(from(origin, plugin.agents.iter()));
        self.services.extend(from(origin, plugin.service.as_deref()));
    }
}

fn origin_of(plugin: &LoadedPlugin) -> Origin {
    let mut origin = origin_at(&plugin.config_name, plugin.root.as_deref().unwrap_or("".as_ref()));
    origin.name = plugin.namespace().to_owned();
    // A linked or hand-placed folder has an identity too, but can change under it.
    origin.revision = plugin.identity.clone().filter(|identity| identity.starts_with("sha256:"));
    origin.data_root =
        plugin.data_root.as_ref().map(|folder| folder.to_string_lossy().into_owned());
    origin.is_trusted = plugin.trusted;
    if let Some(manifest) = &plugin.manifest {
        origin.dialect = Some(manifest.dialect);
        origin.options.clone_from(&manifest.user_config);
    }
    origin
}

fn failure(plugin: &LoadedPlugin) -> Option<Diagnostic> {
    let (error, id) = (plugin.error.as_ref()?, &plugin.config_name);
    let failure = Diagnostic::new(
        crate::codes::PLUGIN_INACTIVE,
        format!("`{id}` is not loaded: {}", error.message()),
    );
    Some(failure.with_hint(format!("see `plugwright explain {id}`")))
}
