//! Loading the configured plugins once, however many callers ask.

mod inventory;
mod key;
mod needs;
mod overlay;
mod read;
mod spread;

use std::sync::{Arc, Mutex};

use plugwright_manifest::{LoadScope, PluginId};
use plugwright_outcome::{AuthMode, LoadedPlugin, PluginLoadOutcome};

pub(crate) use self::inventory::{Inventory, Record};
use self::key::Key;
pub(crate) use self::key::{Located, Place, check_stage};
pub(crate) use self::needs::{check_needs, needs_of, switched_off_needs};
use crate::{PluginsConfig, PluginsManager, Progress, lock};

/// How often a load starts again because a writer took a revision from under it.
const RETRIES: usize = 8;
/// From this many on, threads pay for reading plugins' folders.
const MANY_FOLDERS: usize = 16;
/// And from this many on, for their receipts and what the inventory has.
const MANY_PLUGINS: usize = 100;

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

#[derive(Default)]
pub(crate) struct Loads {
    state: Mutex<State>,
    /// The one permit to load.
    permit: Mutex<()>,
}

#[derive(Default)]
struct State {
    generation: u64,
    cached: Option<Arc<Loaded>>,
    auth: AuthMode,
    remote: Vec<RemotePlugin>,
}

/// Plugins in the order of their key, before auth and trust are projected.
pub(crate) struct Loaded {
    key: Key,
    pub(crate) plugins: Vec<LoadedPlugin>,
}

impl PluginsManager {
    /// The plugins that `config` asks for. Callers with equal settings share one load.
    pub fn plugins_for_config(&self, config: &PluginsConfig) -> PluginLoadOutcome {
        if !config.features().plugins {
            return PluginLoadOutcome::default();
        }
        self.overlay(self.loaded(config).plugins.clone(), config)
    }

    /// The same plugins with their hooks alone. No skill, server or app file is opened.
    pub fn plugin_hooks_for_layer_stack(&self, config: &PluginsConfig) -> PluginLoadOutcome {
        if !config.features().plugins || !config.features().hooks {
            return PluginLoadOutcome::default();
        }
        self.overlay(self.load(config, self.key(config), LoadScope::HooksOnly).plugins, config)
    }

    /// Forgets what was loaded. A load that is under way is not kept either.
    pub fn clear_cache(&self) {
        let mut state = lock(&self.loads.state);
        state.generation += 1;
        state.cached = None;
    }

    /// Says how the host is signed in, which decides whether apps have a route.
    pub fn set_auth(&self, auth: AuthMode) {
        lock(&self.loads.state).auth = auth;
    }

    /// Replaces the list of plugins that the host's backend has installed.
    pub fn set_remote_installed(&self, plugins: Vec<RemotePlugin>) {
        let mut state = lock(&self.loads.state);
        if state.remote != plugins {
            state.remote = plugins;
            state.generation += 1;
        }
    }

    /// All that the host can change which bears on an outcome.
    pub(crate) fn host_state(&self) -> (u64, AuthMode) {
        let state = lock(&self.loads.state);
        (state.generation, state.auth)
    }

    pub(crate) fn loaded(&self, config: &PluginsConfig) -> Arc<Loaded> {
        let key = self.key(config);
        let cached = || lock(&self.loads.state).cached.clone().filter(|loaded| loaded.key == key);
        if let Some(loaded) = cached() {
            return loaded;
        }
        let _permit = lock(&self.loads.permit);
        if let Some(loaded) = cached() {
            return loaded;
        }
        let (generation, _) = self.host_state();
        (self.progress)(Progress::Loading);
        let loaded = Arc::new(self.load(config, key, LoadScope::AllCapabilities));
        let mut state = lock(&self.loads.state);
        if state.generation == generation {
            state.cached = Some(Arc::clone(&loaded));
        }
        loaded
    }

    /// For a writer, whose config may lack the project and must not displace a reader's load.
    pub(crate) fn load_uncached(&self, config: &PluginsConfig) -> Vec<LoadedPlugin> {
        self.load(config, self.key(config), LoadScope::AllCapabilities).plugins
    }

    fn load(&self, config: &PluginsConfig, mut key: Key, scope: LoadScope) -> Loaded {
        let mut retries = 0..RETRIES;
        loop {
            let (plugins, missed_a_folder) = self.read_all(&key, scope);
            let newer = (missed_a_folder && retries.next().is_some()).then(|| self.key(config));
            match newer {
                Some(newer) if newer != key => key = newer,
                _ => return Loaded { key, plugins },
            }
        }
    }

    /// Clears the cache if a folder that may be edited, or one that failed, now loads otherwise.
    pub(crate) fn notice_edited_folders(&self) {
        let Some(loaded) = lock(&self.loads.state).cached.clone() else { return };
        let has_changed = loaded.key.wanted.iter().zip(&loaded.plugins).any(|(wanted, plugin)| {
            wanted.to_load().is_some_and(|located| {
                (located.is_editable() || plugin.error.is_some()) && {
                    let package = self.read_package(located, LoadScope::AllCapabilities);
                    self.assemble(located, package, &wanted.servers, &loaded.key.skill_rules)
                        != *plugin
                }
            })
        });
        if has_changed {
            self.clear_cache();
        }
    }
}
