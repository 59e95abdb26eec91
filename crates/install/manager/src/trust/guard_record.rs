//! `state/guards.json`: the guards of each trusted plugin that is in use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use plugwright_manifest::{Dialect, Guard};
use plugwright_store::StoreWriter;
use serde::{Deserialize, Serialize};

use crate::ManagerError;
use crate::home::Home;

const FORMAT: u32 = 1;

/// Entries by the plugin's key in the config.
pub(crate) type GuardEntries = BTreeMap<String, GuardEntry>;

/// The record grants nothing: it only says which calls to deny when a guard is missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GuardRecord {
    format: u32,
    /// The user's own plugins.
    pub(crate) user: GuardEntries,
    /// The revisions that projects pin, by the project's folder.
    projects: BTreeMap<String, GuardEntries>,
}

/// A plugin as it was when it last loaded with the user's trust.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GuardEntry {
    pub(crate) identity: String,
    /// Empty for a plugin that is known to guard nothing.
    pub(crate) guards: Vec<Guard>,
    /// What takes the place of `guards` for a host that reads its own manifest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) formats: BTreeMap<Dialect, Vec<Guard>>,
}

impl GuardEntry {
    /// The guards that a load relies on which reads the manifests of `format` first.
    pub(crate) fn guards_in(&self, format: Option<Dialect>) -> &[Guard] {
        let mut formats = format.into_iter().flat_map(Dialect::preferences);
        formats.find_map(|format| self.formats.get(&format)).unwrap_or(&self.guards)
    }

    /// The guards by any manifest, sorted.
    pub(crate) fn all_guards(&self) -> Vec<Guard> {
        let all: BTreeSet<_> = self.formats.values().flatten().chain(&self.guards).collect();
        all.into_iter().cloned().collect()
    }
}

impl Default for GuardRecord {
    fn default() -> Self {
        Self { format: FORMAT, user: GuardEntries::new(), projects: BTreeMap::new() }
    }
}

impl GuardRecord {
    pub(crate) fn project(&self, folder: &Path) -> Option<&GuardEntries> {
        self.projects.get(&*folder.to_string_lossy())
    }

    pub(crate) fn set_project(&mut self, folder: &Path, entries: GuardEntries) {
        let key = folder.to_string_lossy().into_owned();
        if entries.is_empty() {
            self.projects.remove(&key);
        } else {
            self.projects.insert(key, entries);
        }
    }

    /// Every plugin that has an entry, for the user or in a project.
    pub(crate) fn plugins(&self) -> BTreeSet<&str> {
        let entries = self.projects.values().chain([&self.user]);
        entries.flat_map(|entries| entries.keys().map(String::as_str)).collect()
    }

    /// Stops relying on the user's own copy of a plugin.
    pub(crate) fn forget_own(&mut self, plugin: &str) {
        self.user.remove(plugin);
    }

    /// Stops relying on a plugin everywhere.
    pub(crate) fn forget(&mut self, plugin: &str) {
        self.user.remove(plugin);
        self.projects.retain(|_, entries| {
            entries.remove(plugin);
            !entries.is_empty()
        });
    }
}

pub(crate) fn guard_record_path(home: &Home) -> PathBuf {
    home.state("guards.json")
}

/// `None` if there is no usable record. It is then made again from the plugins that load.
pub(crate) fn read_guard_record(home: &Home) -> Option<GuardRecord> {
    let bytes = std::fs::read(guard_record_path(home)).ok()?;
    let record: GuardRecord = serde_json::from_slice(&bytes).ok()?;
    if record.format == FORMAT { Some(record) } else { None }
}

pub(crate) fn save_guard_record(
    home: &Home,
    writer: &StoreWriter<'_>,
    record: &GuardRecord,
) -> Result<(), ManagerError> {
    let json = serde_json::json!(record);
    Ok(writer.replace_file(&guard_record_path(home), format!("{json:#}\n").as_bytes())?)
}

/// Changes the record, if there is one.
pub(crate) fn edit_guard_record(
    home: &Home,
    writer: &StoreWriter<'_>,
    edit: impl FnOnce(&mut GuardRecord),
) -> Result<(), ManagerError> {
    let Some(before) = read_guard_record(home) else { return Ok(()) };
    let mut after = before.clone();
    edit(&mut after);
    if after != before {
        save_guard_record(home, writer, &after)?;
    }
    Ok(())
}
