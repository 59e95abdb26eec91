//! The methods that read a home and load its plugins.

use std::path::PathBuf;

use plugwright_manifest::{CodingAgent, Diagnostic, LoadScope};
use plugwright_marketplace::MarketplacePolicy;
use plugwright_outcome::{AuthMode, LoadedPlugin, PluginLoadOutcome};

use super::PluginsManager;
use crate::consent::review_installed;
use crate::explain::Explainer;
use crate::gc::doubtful_pins;
use crate::guards::guards_broken_by;
use crate::hook_index::narrow_to_listeners;
use crate::install::synced_plugins;
use crate::locate::{locate_configured, read_package};
use crate::project::effective_config;
use crate::trust::trust_to_change;
use crate::verify::verify_plugins;
use crate::{
    Attempt, BrokenGuards, Explanation, Fingerprint, HookListener, LeasedSnapshot, ManagerError,
    Marketplace, PluginsConfig, RemotePlugin, Snapshot, TrustReview, Verified,
};

impl PluginsManager {
    /// Reads the home's `config.toml`, and lays over it the project of the working folder if that
    /// has been synced. Only a config that is unreadable or not TOML is an error.
    pub fn config(&self) -> Result<PluginsConfig, ManagerError> {
        effective_config(&self.home)
    }

    /// The current policy: the host's, narrowed by the system's and then by the home's.
    pub fn policy(&self) -> MarketplacePolicy {
        self.home.policy()
    }

    /// Whether policy lets no plugin run outside the sandbox.
    pub fn requires_sandbox(&self) -> bool {
        self.home.requires_sandbox()
    }

    /// The nearest folder with a `plugwright.toml`, from the working folder upwards.
    pub fn project_root(&self) -> Option<PathBuf> {
        self.home.project_root()
    }

    /// The plugins that `config` asks for. Callers with equal settings share one load.
    pub fn plugins_for_config(&self, config: &PluginsConfig) -> PluginLoadOutcome {
        self.loader().plugins_for_config(config)
    }

    /// One installed plugin with all its parts, whether or not it is enabled.
    pub fn installed(&self, name: &str) -> Result<LoadedPlugin, ManagerError> {
        let config = self.config()?;
        let name = self.home.installed_name(&config, name)?;
        let outcome = self.plugins_for_config(&config);
        let loaded = outcome.plugin(&name).cloned();
        if let Some(plugin) = loaded.filter(|plugin| plugin.enabled) {
            return Ok(plugin);
        }
        let located = locate_configured(&self.home, &config, &name)?;
        let package = read_package(&located, LoadScope::AllCapabilities);
        let mut plugin = self.loader().assemble_configured(&config, &located, package);
        plugin.enabled = false;
        let trust = trust_to_change(&self.home)?;
        trust.apply_and_confine(&mut plugin, &config, self.home.requires_sandbox());
        Ok(plugin)
    }

    /// The configured plugins with their hooks alone. No skill, server or app file is opened.
    pub fn plugin_hooks_for_layer_stack(&self, config: &PluginsConfig) -> PluginLoadOutcome {
        self.loader().plugin_hooks_for_layer_stack(config)
    }

    /// Forgets what was loaded. A load that is under way is not kept either.
    pub fn clear_cache(&self) {
        self.loader().clear_cache()
    }

    /// With `HooksOnly`, snapshots leave out all but hooks, for a host that only fires events.
    ///
    /// They still have everything if a hook needs a server, or if a plugin is linked or fails.
    pub fn set_snapshot_scope(&self, scope: LoadScope) {
        self.loader().set_snapshot_scope(scope)
    }

    /// The plugins with hooks that `is_wanted` accepts, for a process that fires one event and ends.
    /// Snapshots of [hooks alone](Self::set_snapshot_scope) may leave out all others from here on.
    ///
    /// While the home is unchanged, this reads one small index and no plugin. With `None`, nothing
    /// is known or left out, and only a snapshot can tell which hooks and guards there are.
    pub fn narrow_to_listeners(
        &self,
        is_wanted: impl Fn(&HookListener) -> bool,
    ) -> Option<Vec<HookListener>> {
        narrow_to_listeners(&self.snapshots(), is_wanted)
    }

    /// Reads each plugin by the manifest and catalog entry that were written for `agent`, in every
    /// load from here on. With `None`, the usual order and `formats.prefer` decide.
    pub fn set_agent(&self, agent: Option<CodingAgent>) {
        self.load_cache.set_agent(agent)
    }

    /// Says how the host is signed in, which decides whether apps have a route.
    pub fn set_auth(&self, auth: AuthMode) {
        self.loader().set_auth(auth)
    }

    /// Replaces the list of plugins that the host's backend has installed.
    pub fn set_remote_installed(&self, plugins: Vec<RemotePlugin>) {
        self.loader().set_remote_installed(plugins)
    }

    /// What is loaded now. While nothing changes this costs a few system calls.
    ///
    /// A change by any Plugwright process or to `config.toml` shows at once, any other within
    /// about a second. It fails only if the config is unreadable or not TOML.
    pub fn snapshot(&self) -> Result<Snapshot, ManagerError> {
        self.snapshots().snapshot()
    }

    /// A snapshot for a host that will run plugin code: no update or removal takes its files away.
    ///
    /// While a clone lives and nothing changes, later calls share its lease and are as cheap as
    /// [`snapshot`](Self::snapshot).
    pub fn leased_snapshot(&self) -> Result<LeasedSnapshot, ManagerError> {
        self.snapshots().leased_snapshot()
    }

    /// A [`snapshot`](Self::snapshot) as `agent` sees it; see [`set_agent`](Self::set_agent).
    pub fn snapshot_for(&self, agent: CodingAgent) -> Result<Snapshot, ManagerError> {
        self.snapshots_for(agent).snapshot()
    }

    /// A [`leased_snapshot`](Self::leased_snapshot) as `agent` sees it.
    pub fn leased_snapshot_for(&self, agent: CodingAgent) -> Result<LeasedSnapshot, ManagerError> {
        self.snapshots_for(agent).leased_snapshot()
    }

    /// What [`leased_snapshot`](Self::leased_snapshot) would return, if that takes no loading.
    ///
    /// This never waits, so an async host can call it at every step, and on `None` call
    /// `leased_snapshot` on a thread that may block.
    pub fn try_leased_snapshot(&self) -> Option<LeasedSnapshot> {
        self.snapshots().try_leased_snapshot()
    }

    /// A value that changes when any Plugwright process writes to the home, when `config.toml` is
    /// saved, and when the host changes its sign-in or its remote plugins. Reading it takes a few
    /// system calls, and never waits for a load or for another process.
    pub fn fingerprint(&self) -> Fingerprint {
        self.snapshots().fingerprint()
    }

    /// The guards that are out of reach because [`snapshot`](Self::snapshot) failed with `error`.
    pub fn guards_broken_by(&self, error: &ManagerError) -> Vec<BrokenGuards> {
        guards_broken_by(&self.home, self.load_cache.agent(), error)
    }

    /// The project's plugins, if a sync would have nothing to do. This costs about one load.
    pub fn synced_plugins(&self) -> Result<Option<Vec<LoadedPlugin>>, ManagerError> {
        synced_plugins(self.loader())
    }

    /// Every marketplace, by name. Nothing is fetched, and one that fails does not hide the others.
    pub fn marketplaces(&self) -> Result<Vec<Marketplace>, ManagerError> {
        self.marketplace_set().list()
    }

    /// What trusting an installed plugin would let run. It need not be enabled.
    pub fn review(&self, name: &str) -> Result<TrustReview, ManagerError> {
        review_installed(&self.home, name)
    }

    /// Explains everything that `name` names: plugins, skills, servers, hook events, apps and
    /// agents, by full or short name. Failing those, it looks in the catalogs.
    pub fn explain(&self, name: &str) -> Result<Vec<Explanation>, ManagerError> {
        let marketplaces = self.marketplace_set();
        Explainer { home: &self.home, loader: self.loader(), marketplaces }.explain(name)
    }

    /// Hashes the files of these plugins or, if none is named, of all. It writes nothing.
    pub fn verify(
        &self,
        names: &[impl AsRef<str>],
    ) -> Result<Vec<Attempt<Verified>>, ManagerError> {
        verify_plugins(&self.home, names)
    }

    /// The projects for which revisions are kept in doubt: their pins cannot be read, or their
    /// folder cannot be reached.
    pub fn doubtful_pins(&self) -> Result<Vec<Diagnostic>, ManagerError> {
        doubtful_pins(&self.home)
    }
}
