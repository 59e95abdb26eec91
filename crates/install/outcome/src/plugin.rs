//! One configured plugin after loading.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::Arc;

use plugwright_manifest::{
    AppDeclaration, Components, Diagnostic, Dialect, Guard, HookHandler, McpServerDeclaration,
    PackagePath, Permissions, PluginId, PluginManifest, Runnable, RunningPart, SkillDeclaration,
};

/// A plugin's components with the user's settings applied. Disabled ones are among them.
pub type LoadedComponents = Components<Arc<[LoadedSkill]>, Vec<PluginHookSource>>;

/// A configured plugin, whether or not it works. Cloning shares the large parts.
///
/// It dereferences to its components, as in `plugin.skills` and `plugin.mcp_servers`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LoadedPlugin {
    /// Its key in the config.
    pub config_name: String,
    /// That key as an id, if it is a valid one.
    pub id: Option<PluginId>,
    /// Whether the config wants it loaded.
    pub enabled: bool,
    /// Why nothing of it could be loaded. A bad skill, server or hook is not such an error.
    pub error: Option<Diagnostic>,
    /// The version that it declares, else the name of its revision.
    pub version: Option<String>,
    /// The name of its active revision's folder. A linked plugin has none.
    pub revision: Option<String>,
    /// What a user's trust in it is tied to.
    pub identity: Option<String>,
    /// Whether the user has trusted that identity, so that its servers and hooks may run.
    pub trusted: bool,
    /// Whether that trust also covers the `host_parts` that run, so that an agent may get them
    /// and a turn may act on them. It never does in the sandbox.
    pub host_parts_trusted: bool,
    /// What its processes may use, if they run in the sandbox: what the user consented to or has
    /// allowed since, within the project's limits.
    pub sandbox: Option<Permissions>,
    /// The format whose own manifest or catalog entry it was read by, ahead of the usual order.
    pub read_for: Option<Dialect>,
    /// Each way in which the package is read, the usual one first. It is empty if there is only
    /// one, and `identity` covers all of it.
    pub readings: Arc<[Reading]>,
    /// The folder with its files.
    pub root: Option<PathBuf>,
    /// The folder beside `root` for its Node dependencies, which exists only if it has some.
    pub node_folder: Option<PathBuf>,
    /// The folder for its own data, which may not exist yet.
    pub data_root: Option<PathBuf>,
    /// Its manifest.
    pub manifest: Option<Arc<PluginManifest<PackagePath>>>,
    /// Its skills, servers, apps, hooks, agent roles and service.
    pub components: LoadedComponents,
    /// The folders that were searched for skills, sorted.
    pub skill_roots: Vec<PathBuf>,
    /// Whether a skill failed to load, so that there may be more than those listed.
    pub skills_had_errors: bool,
    /// The servers that [`AuthMode::Apps`](crate::AuthMode::Apps) takes out of `mcp_servers`.
    pub replaced_servers: Vec<McpServerDeclaration>,
    /// The apps that [`AuthMode::Direct`](crate::AuthMode::Direct) takes out of `apps`.
    pub unrouted_apps: Vec<AppDeclaration>,
    /// Those of the diagnostics that concern hooks.
    pub hook_load_warnings: Vec<Diagnostic>,
    /// All that was skipped, and why.
    pub diagnostics: Vec<Diagnostic>,
}

/// What one manifest of a package runs, and what trust in that is tied to.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// The format whose host reads the package so; `None` for the usual order.
    pub dialect: Option<Dialect>,
    /// What trust in its servers and hooks is tied to, unless the plugin's identity covers them.
    pub identity: Option<String>,
    /// What trust in its host parts is tied to, if any of them runs.
    pub host_parts_identity: Option<String>,
    /// What trust in its processes for capabilities from outside is tied to, if it has any.
    pub processes_identity: Option<String>,
    /// What trust is tied to for each server with extended settings, by the server's name.
    pub server_identities: BTreeMap<String, String>,
    /// What trust in its `prompt` and `agent` hooks is tied to, if it has any.
    pub model_hooks_identity: Option<String>,
    /// All that it runs.
    pub parts: Vec<RunningPart>,
    /// The calls that its hooks guard, sorted.
    pub guards: Vec<Guard>,
    /// Whether the user has trusted its servers and hooks.
    pub is_trusted: bool,
    /// Whether the user has trusted all its other identities too.
    pub is_wholly_trusted: bool,
}

impl Reading {
    /// Every identity that consent to it stores, besides the plugin's own.
    pub fn identities(&self) -> impl Iterator<Item = &String> {
        let parts = [
            &self.identity,
            &self.host_parts_identity,
            &self.processes_identity,
            &self.model_hooks_identity,
        ];
        parts.into_iter().flatten().chain(self.server_identities.values())
    }
}

impl LoadedPlugin {
    /// A plugin of which nothing has been read.
    pub fn new(config_name: impl Into<String>, enabled: bool) -> Self {
        let config_name = config_name.into();
        Self { id: config_name.parse().ok(), config_name, enabled, ..Self::default() }
    }

    /// The same plugin, failed for this reason.
    #[must_use]
    pub fn with_error(self, error: Diagnostic) -> Self {
        Self { error: Some(error), ..self }
    }

    /// Whether it is enabled and loaded.
    pub fn is_active(&self) -> bool {
        self.enabled && self.error.is_none()
    }

    /// The prefix of its skills' names.
    pub fn namespace(&self) -> &str {
        self.manifest.as_ref().map_or(&self.config_name, |manifest| &manifest.name)
    }

    /// Whether it may have a usable skill. A failed scan cannot prove that it has none.
    pub fn has_enabled_skills(&self) -> bool {
        self.skills_had_errors || self.skills.iter().any(LoadedSkill::is_enabled)
    }

    /// The name of the skill that introduces the plugin, unless that skill is switched off.
    pub fn onboarding_skill(&self) -> Option<&str> {
        let mut enabled = self.skills.iter().filter(|skill| skill.is_enabled());
        Some(&enabled.find(|skill| skill.declaration.is_onboarding)?.declaration.name)
    }

    /// The name to show for the plugin.
    pub fn display_name(&self) -> &str {
        self.manifest.as_ref().map_or(&self.config_name, |manifest| manifest.display_name())
    }

    /// Whether its identity is a hash of its files. A linked or hand-placed folder has an identity
    /// too, but can change under it.
    pub fn is_immutable(&self) -> bool {
        self.identity.as_ref().is_some_and(|identity| identity.starts_with("sha256:"))
    }

    /// Every component that can run, including a server that an app may replace.
    pub fn runnables(&self) -> impl Iterator<Item = Runnable<'_>> {
        self.replaced_servers.iter().map(Runnable::Server).chain(self.components.runnables())
    }

    /// The [`runnables`](Self::runnables) as a person reviews them, and then those that only
    /// another host's manifest declares.
    pub fn running_parts(&self) -> Vec<RunningPart> {
        let mut parts = self.runnables().map(RunningPart::from).collect();
        for reading in self.readings.iter() {
            if let Some(dialect) = reading.dialect
                && reading.dialect != self.read_for
            {
                RunningPart::add_format(&mut parts, dialect, &reading.parts);
            }
        }
        parts
    }

    /// Whether the user's trust covers every part, by every manifest.
    pub fn is_wholly_trusted(&self) -> bool {
        self.trusted && self.readings.iter().all(|reading| reading.is_wholly_trusted)
    }

    /// Whether it has parts that need the user's trust.
    pub fn has_parts_that_run(&self) -> bool {
        self.runnables().next().is_some()
            || self.readings.iter().any(|reading| !reading.parts.is_empty())
    }

    /// All its servers, whatever the [`AuthMode`](crate::AuthMode).
    pub fn declared_servers(&self) -> impl Iterator<Item = &McpServerDeclaration> {
        self.mcp_servers.iter().chain(&self.replaced_servers)
    }

    /// All its apps, whatever the [`AuthMode`](crate::AuthMode).
    pub fn declared_apps(&self) -> impl Iterator<Item = &AppDeclaration> {
        self.apps.iter().chain(&self.unrouted_apps)
    }
}

impl Deref for LoadedPlugin {
    type Target = LoadedComponents;

    fn deref(&self) -> &LoadedComponents {
        &self.components
    }
}

impl DerefMut for LoadedPlugin {
    fn deref_mut(&mut self) -> &mut LoadedComponents {
        &mut self.components
    }
}

/// A skill of a loaded plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadedSkill {
    /// What the package says about it.
    pub declaration: SkillDeclaration,
    /// The absolute path of its instructions.
    pub path: PathBuf,
    /// Whether it may be used.
    pub state: SkillState,
}

/// Whether a skill may be used, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SkillState {
    /// It may be used.
    Enabled,
    /// A rule in the config turns it off.
    DisabledByConfig,
    /// It is meant for other products than this host.
    ForOtherProducts,
}

impl LoadedSkill {
    /// Joins a declaration with its place and state.
    pub fn new(declaration: SkillDeclaration, path: PathBuf, state: SkillState) -> Self {
        Self { declaration, path, state }
    }

    /// Whether it may be used.
    pub fn is_enabled(&self) -> bool {
        self.state == SkillState::Enabled
    }
}

/// The hooks of one file or inline object, with all that is needed to run them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PluginHookSource {
    /// The plugin's key in the config.
    pub plugin: String,
    /// The plugin's folder.
    pub plugin_root: PathBuf,
    /// The plugin's data folder.
    pub data_root: Option<PathBuf>,
    /// The file that declares them, relative to the plugin's folder.
    pub source: String,
    /// The handlers, each with its event.
    pub handlers: Vec<HookHandler>,
}

impl AsRef<[HookHandler]> for PluginHookSource {
    fn as_ref(&self) -> &[HookHandler] {
        &self.handlers
    }
}
