//! Loading the configured plugins once, however many callers ask.

mod cache_file;
mod dependencies;
mod inventory;
mod key;
mod overlay;
mod preference;
mod read;
mod receipts;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use plugwright_manifest::{CodingAgent, Dialect, LoadScope, PluginId};
use plugwright_outcome::{AuthMode, LoadedPlugin, PluginLoadOutcome};

pub(crate) use self::cache_file::CacheFile;
pub(crate) use self::dependencies::{
    check_dependencies, disabled_dependencies, requirements_of, version_of,
};
pub(crate) use self::inventory::{Inventory, InventoryRecord, read_inventory};
use self::key::LoadKey;
use crate::home::Home;
use crate::locate::read_package;
use crate::{PluginsConfig, Progress};

/// How often a load starts again because a writer took a revision from under it.
const MAX_RETRIES: usize = 8;
/// From this many plugins on, their folders are read in parallel.
const PARALLEL_FOLDERS_THRESHOLD: usize = 16;
/// From this many plugins on, their receipts and inventory entries are read in parallel.
const PARALLEL_PLUGINS_THRESHOLD: usize = 100;

/// A plugin that the host's backend reports as installed. Its files are in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemotePlugin {
    id: PluginId,
    enabled: bool,
}

impl RemotePlugin {
    /// `enabled` applies unless the user's config says otherwise.
    pub fn new(id: PluginId, enabled: bool) -> Self {
        Self { id, enabled }
    }
}

/// Loads a home's plugins through the cache.
#[derive(Clone, Copy)]
pub(crate) struct Loader<'a> {
    pub(crate) home: &'a Home,
    pub(crate) cache: &'a LoadCache,
    /// The agent whose own manifests are read.
    pub(crate) agent: Option<CodingAgent>,
}

/// The latest load, and what the host has said that bears on the next one.
#[derive(Default)]
pub(crate) struct LoadCache {
    state: Mutex<CacheState>,
    /// Held during a load, so that callers who come meanwhile share its result.
    permit: Mutex<()>,
}

/// The host's settings that bear on an outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct HostState {
    /// Counts the changes that make a load under way stale.
    generation: u64,
    auth: AuthMode,
    snapshot_scope: LoadScope,
    agent: Option<CodingAgent>,
}

#[derive(Default)]
struct CacheState {
    host: HostState,
    /// The latest load for each agent.
    cached: HashMap<Option<CodingAgent>, Arc<Loaded>>,
    /// A load that was found to be enough for firing hooks.
    cached_hooks: Option<Arc<Loaded>>,
    /// The only plugins whose hooks the host wants.
    listeners: Option<BTreeSet<String>>,
    remote: Vec<RemotePlugin>,
}

/// Plugins in the order of their key, before auth and trust are projected.
pub(crate) struct Loaded {
    key: LoadKey,
    pub(crate) plugins: Vec<LoadedPlugin>,
}

impl LoadCache {
    pub(crate) fn agent(&self) -> Option<CodingAgent> {
        self.state.lock().host.agent
    }

    pub(crate) fn set_agent(&self, agent: Option<CodingAgent>) {
        self.state.lock().host.agent = agent;
    }
}

impl Loader<'_> {
    /// The format whose manifests are read first: the agent's, or else the one that is configured.
    pub(crate) fn preferred_format(&self, config: &PluginsConfig) -> Option<Dialect> {
        self.agent.map(CodingAgent::dialect).or(config.preferred_format)
    }

    fn cached(&self) -> Option<Arc<Loaded>> {
        self.cache.state.lock().cached.get(&self.agent).cloned()
    }

    pub(crate) fn plugins_for_config(&self, config: &PluginsConfig) -> PluginLoadOutcome {
        if !config.features().plugins {
            return PluginLoadOutcome::default();
        }
        self.overlay(self.loaded(config).plugins.clone(), config)
    }

    pub(crate) fn plugin_hooks_for_layer_stack(&self, config: &PluginsConfig) -> PluginLoadOutcome {
        if !config.features().plugins || !config.features().hooks {
            return PluginLoadOutcome::default();
        }
        self.overlay(self.load(config, self.key(config), LoadScope::HooksOnly).plugins, config)
    }

    /// The plugins of a snapshot: their hooks alone, if the host wants no more and that is safe.
    pub(crate) fn plugins_for_snapshot(&self, config: &PluginsConfig) -> PluginLoadOutcome {
        self.sufficient_hooks(config).unwrap_or_else(|| self.plugins_for_config(config))
    }

    fn sufficient_hooks(&self, config: &PluginsConfig) -> Option<PluginLoadOutcome> {
        let wants_hooks_only = self.host_state().snapshot_scope == LoadScope::HooksOnly;
        let has_hooks = config.features().plugins && config.features().hooks;
        if !wants_hooks_only || !has_hooks || self.cached().is_some() {
            return None;
        }
        let listeners = self.cache.state.lock().listeners.clone();
        // Trust in a folder that can change covers its servers too, and a few plugins are cheap.
        let is_whole = listeners.is_some();
        let scope = if is_whole { LoadScope::AllCapabilities } else { LoadScope::HooksOnly };
        let key = self.key_among(config, listeners);
        let cached = self.cache.state.lock().cached_hooks.clone().filter(|hooks| hooks.key == key);
        let loaded = cached.unwrap_or_else(|| Arc::new(self.load(config, key, scope)));
        let outcome = self.overlay(loaded.plugins.clone(), config);
        let has_failure = outcome.plugins().iter().any(|plugin| plugin.error.is_some());
        let can_change = outcome.active_plugins().any(|plugin| !plugin.is_immutable());
        if has_failure || outcome.hooks_need_servers() || (can_change && !is_whole) {
            return None;
        }
        if !can_change {
            self.cache.state.lock().cached_hooks = Some(loaded);
        }
        Some(outcome)
    }

    pub(crate) fn set_listeners(&self, plugins: Option<BTreeSet<String>>) {
        let mut state = self.cache.state.lock();
        state.listeners = plugins;
        state.host.generation += 1;
    }

    /// The index of hooks knows only the plugins that the home itself names.
    pub(crate) fn has_remote_plugins(&self) -> bool {
        !self.cache.state.lock().remote.is_empty()
    }

    pub(crate) fn set_snapshot_scope(&self, scope: LoadScope) {
        self.cache.state.lock().host.snapshot_scope = scope;
    }

    pub(crate) fn clear_cache(&self) {
        let mut state = self.cache.state.lock();
        state.host.generation += 1;
        state.cached.clear();
        state.cached_hooks = None;
    }

    pub(crate) fn set_auth(&self, auth: AuthMode) {
        self.cache.state.lock().host.auth = auth;
    }

    pub(crate) fn set_remote_installed(&self, plugins: Vec<RemotePlugin>) {
        let mut state = self.cache.state.lock();
        if state.remote != plugins {
            state.remote = plugins;
            state.host.generation += 1;
        }
    }

    pub(crate) fn host_state(&self) -> HostState {
        self.cache.state.lock().host
    }

    pub(crate) fn loaded(&self, config: &PluginsConfig) -> Arc<Loaded> {
        let key = self.key(config);
        let cached = || self.cached().filter(|loaded| loaded.key == key);
        if let Some(loaded) = cached() {
            return loaded;
        }
        let _permit = self.cache.permit.lock();
        if let Some(loaded) = cached() {
            return loaded;
        }
        let generation = self.host_state().generation;
        self.home.report(Progress::Loading);
        let loaded = Arc::new(self.load(config, key, LoadScope::AllCapabilities));
        let mut state = self.cache.state.lock();
        if state.host.generation == generation {
            state.cached.insert(self.agent, Arc::clone(&loaded));
        }
        loaded
    }

    /// For a writer, whose config may lack the project and must not displace a reader's load.
    pub(crate) fn load_uncached(&self, config: &PluginsConfig) -> Vec<LoadedPlugin> {
        self.load(config, self.key(config), LoadScope::AllCapabilities).plugins
    }

    fn load(&self, config: &PluginsConfig, mut key: LoadKey, scope: LoadScope) -> Loaded {
        let start = Instant::now();
        let mut read = self.read_all(&key, scope);
        for _ in 0..MAX_RETRIES {
            if !read.missed_a_folder {
                break;
            }
            let newer = self.key_among(config, key.among.clone());
            if newer == key {
                break;
            }
            key = newer;
            read = self.read_all(&key, scope);
        }
        tracing::info!(plugins = read.plugins.len(), elapsed = ?start.elapsed(), "loaded plugins");
        Loaded { key, plugins: read.plugins }
    }

    /// Clears the cache if a folder that may be edited, or one that failed, now loads otherwise.
    pub(crate) fn notice_edited_folders(&self) {
        let Some(loaded) = self.cached() else { return };
        let has_changed = loaded.key.wanted.iter().zip(&loaded.plugins).any(|(wanted, plugin)| {
            let Some(located) = wanted.to_load() else { return false };
            if !located.is_editable() && plugin.error.is_none() {
                return false;
            }
            let package = read_package(located, LoadScope::AllCapabilities);
            self.assemble(
                located,
                package,
                &loaded.key.settings(wanted, LoadScope::AllCapabilities),
            ) != *plugin
        });
        if has_changed {
            self.clear_cache();
        }
    }
}
