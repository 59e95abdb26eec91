//! Bringing the record of guards in line with the plugins that load and are trusted.

use std::collections::{BTreeMap, BTreeSet};

use plugwright_manifest::Dialect;
use plugwright_outcome::LoadedPlugin;
use plugwright_store::StoreWriter;

use super::check::damaged_file;
use super::{declared_guards, has_unreadable_hooks, missing_from};
use crate::home::Home;
use crate::load::Loader;
use crate::project::with_project;
use crate::trust::{
    GuardEntries, GuardEntry, GuardRecord, TrustFile, read_guard_record, read_trust,
    save_guard_record,
};
use crate::{ManagerError, PluginsConfig};

/// What a change to the home has touched.
#[derive(Debug, Default)]
pub(crate) struct GuardRefresh {
    /// The plugins to look at; `None` means all.
    pub(crate) plugins: Option<BTreeSet<String>>,
    /// The plugins whose revision the user has just agreed to.
    pub(crate) consented: BTreeSet<String>,
}

impl GuardRefresh {
    pub(crate) fn of(plugin: &str) -> Self {
        Self { plugins: Some([plugin.to_owned()].into()), consented: BTreeSet::new() }
    }

    pub(crate) fn after_consent_to(plugin: &str) -> Self {
        Self { consented: [plugin.to_owned()].into(), ..Self::of(plugin) }
    }

    fn covers(&self, plugin: &str) -> bool {
        self.plugins.as_ref().is_none_or(|plugins| plugins.contains(plugin))
    }
}

/// Records the guards of the user's plugins and of the project's, as they are on disk now.
pub(crate) fn refresh_guards(
    loader: Loader<'_>,
    writer: &StoreWriter<'_>,
    mut refresh: GuardRefresh,
) -> Result<(), ManagerError> {
    // Without the record of trust nothing can be told, and what is known must be kept.
    let Ok(trust) = read_trust(loader.home) else { return Ok(()) };
    let before = read_guard_record(loader.home);
    if before.is_none() {
        if trust.is_empty() {
            return Ok(());
        }
        refresh.plugins = None;
        refresh.consented.extend(trust.plugins().map(str::to_owned));
    }
    let mut record = before.clone().unwrap_or_default();
    let user_config = loader.home.user_config()?;
    let plugins = trusted_plugins(loader, user_config.clone(), &trust, &refresh);
    record_own(loader.home, &mut record, &user_config, plugins.iter(), &refresh.consented);

    let config = with_project(loader.home, user_config);
    if config.project.is_some() {
        let plugins = trusted_plugins(loader, config.clone(), &trust, &refresh);
        record_pinned(loader.home, &mut record, &config, &plugins, &refresh.consented);
    }
    if before.as_ref() != Some(&record) {
        save_guard_record(loader.home, writer, &record)?;
    }
    Ok(())
}

/// Catches up with what no command has recorded, such as an edit of the config by hand.
///
/// A host must not wait for this or fail by it: the guards in question are loaded and working.
pub(crate) fn catch_up_guards(
    loader: Loader<'_>,
    config: &PluginsConfig,
    plugins: &[LoadedPlugin],
) {
    if !config.features().hooks || !plugins.iter().any(|plugin| plugin.trusted) {
        return;
    }
    if let Some(before) = read_guard_record(loader.home) {
        let mut record = before.clone();
        let own = plugins.iter().filter(|plugin| !config.is_in_project(&plugin.config_name));
        record_own(loader.home, &mut record, config, own, &BTreeSet::new());
        record_pinned(loader.home, &mut record, config, plugins, &BTreeSet::new());
        if record == before {
            return;
        }
    }
    let Ok(staging) = loader.home.store.staging() else { return };
    if let Ok(Some(writer)) = loader.home.store.try_writer(&staging) {
        let _ = refresh_guards(loader, &writer, GuardRefresh::default());
    }
}

/// Loads the plugins that `refresh` covers, leaving out those that were never trusted.
fn trusted_plugins(
    loader: Loader<'_>,
    mut config: PluginsConfig,
    trust: &TrustFile,
    refresh: &GuardRefresh,
) -> Vec<LoadedPlugin> {
    config.plugins.retain(|name, _| refresh.covers(name) && trust.knows(name));
    let mut plugins = loader.load_uncached(&config);
    for plugin in &mut plugins {
        trust.apply_to(plugin);
    }
    plugins
}

fn record_own<'a>(
    home: &Home,
    record: &mut GuardRecord,
    config: &PluginsConfig,
    plugins: impl Iterator<Item = &'a LoadedPlugin>,
    consented: &BTreeSet<String>,
) {
    // A plugin that only the host's backend lists may leave again at any time.
    for plugin in plugins.filter(|plugin| config.plugins.contains_key(&plugin.config_name)) {
        update_entry(home, &mut record.user, plugin, consented);
    }
}

fn record_pinned(
    home: &Home,
    record: &mut GuardRecord,
    config: &PluginsConfig,
    plugins: &[LoadedPlugin],
    consented: &BTreeSet<String>,
) {
    let Some(layer) = &config.project else { return };
    let mut entries = record.project(layer.synced_in()).cloned().unwrap_or_default();
    entries.retain(|name, _| config.has_pin(name));
    for plugin in plugins.iter().filter(|plugin| config.has_pin(&plugin.config_name)) {
        let name = &plugin.config_name;
        let pinned = entry_of(plugin, String::new());
        let drops_a_guard = record.user.get(name).is_some_and(|own| {
            let mut formats = Dialect::ALL.iter().copied().map(Some);
            formats.any(|format| {
                !missing_from(pinned.guards_in(format), own.guards_in(format)).is_empty()
            })
        });
        // An entry says that the user accepts this revision in place of their own.
        if !plugin.enabled || !drops_a_guard || consented.contains(name) {
            update_entry(home, &mut entries, plugin, consented);
        }
    }
    record.set_project(layer.synced_in(), entries);
}

/// A plugin that is broken or untrusted keeps its entry, which is what denies its calls.
fn update_entry(
    home: &Home,
    entries: &mut GuardEntries,
    plugin: &LoadedPlugin,
    consented: &BTreeSet<String>,
) {
    let name = &plugin.config_name;
    if !plugin.enabled {
        entries.remove(name);
        return;
    }
    let Some(identity) = plugin.identity.clone() else { return };
    if plugin.error.is_some() || !plugin.trusted {
        return;
    }
    let mut entry = entry_of(plugin, identity);
    // The identity of a linked plugin does not change when another host's manifest loses a guard.
    if let Some(old) = entries.get(name)
        && old.identity == entry.identity
        && !consented.contains(name)
    {
        for (&format, guards) in &old.formats {
            let now = entry.formats.get(&format);
            if now.is_none_or(|now| !missing_from(now, guards).is_empty()) {
                entry.formats.insert(format, guards.clone());
            }
        }
    }
    let is_damaged = match entries.get(name) {
        Some(old) if *old == entry => return,
        Some(old) => old.identity == entry.identity && damaged_file(home, plugin).is_some(),
        None => has_unreadable_hooks(plugin) && damaged_file(home, plugin).is_some(),
    };
    if !is_damaged {
        entries.insert(name.clone(), entry);
    }
}

/// The guards of a plugin by each of its trusted manifests, whichever it was read by.
fn entry_of(plugin: &LoadedPlugin, identity: String) -> GuardEntry {
    let usual = plugin.readings.first();
    let guards = usual.map_or_else(|| declared_guards(plugin), |usual| usual.guards.clone());
    let mut formats = BTreeMap::new();
    for reading in plugin.readings.iter().filter(|reading| reading.is_trusted) {
        if let Some(format) = reading.dialect {
            formats.insert(format, reading.guards.clone());
        }
    }
    GuardEntry { identity, guards, formats }
}
