//! Which revision of a plugin is the active one.

use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, EntryManifest, PluginId, Version};

use crate::receipt::{Receipt, Record};
use crate::{PluginStore, StoreError, disk};

/// The folder name that overrides the receipt when someone places it by hand.
pub(crate) const LOCAL: &str = "local";

/// One installed copy of a plugin. Its files never change.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    root: PathBuf,
    record: Record,
    hides: Option<Version>,
}

impl Revision {
    pub(crate) fn new(plugin_folder: &Path, record: Record) -> Self {
        Self { root: plugin_folder.join(record.folder.as_str()), record, hides: None }
    }

    pub(crate) fn hashes_path(&self) -> PathBuf {
        Receipt::hashes_path(self.root.parent().unwrap_or(&self.root), &self.record.folder)
    }

    /// The revision's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The name of the revision's folder.
    pub fn name(&self) -> &str {
        self.record.folder.as_str()
    }

    /// The version that the package declares, else the folder's name.
    pub fn version(&self) -> &str {
        self.record.version.as_deref().unwrap_or(self.name())
    }

    /// The hash over its files and catalog entry. A folder that Plugwright did not write has none.
    pub fn identity(&self) -> Option<&str> {
        self.record.identity.as_deref()
    }

    /// Where the package came from, without credentials.
    pub fn source(&self) -> Option<&str> {
        self.record.source.as_deref()
    }

    /// The git commit that the package came from.
    pub fn commit(&self) -> Option<&str> {
        self.record.commit.as_deref()
    }

    /// The catalog entry as it was at the install.
    pub fn entry(&self) -> Option<&EntryManifest> {
        self.record.entry.as_ref()
    }

    /// The warnings from copying the package, such as for files that were left out.
    pub fn dropped(&self) -> &[Diagnostic] {
        &self.record.dropped
    }

    /// The installed revision that this hand-placed `local` folder hides.
    pub fn hides(&self) -> Option<&str> {
        self.hides.as_ref().map(Version::as_str)
    }
}

impl PluginStore {
    /// The revision to load: a hand-placed `local`, else the receipt's, else the highest version.
    pub fn active(&self, id: &PluginId) -> Result<Option<Revision>, StoreError> {
        let folder = self.plugin_folder(id);
        let receipt = match Receipt::read(&folder)? {
            Some(receipt) => receipt,
            None => {
                let found = without_receipt(&revision_folders(&folder)?);
                // A writer may have begun meanwhile, and what it has put there is not active yet.
                match Receipt::read(&folder)? {
                    Some(receipt) => receipt,
                    None => {
                        return Ok(found.map(|name| Revision::new(&folder, Record::adopted(name))));
                    }
                }
            }
        };
        if let Some(local) = hand_placed(&folder, &receipt) {
            return Ok(Some(Revision {
                hides: receipt.active,
                ..Revision::new(&folder, Record::adopted(local))
            }));
        }
        let record = receipt
            .revisions
            .into_iter()
            .find(|record| Some(&record.folder) == receipt.active.as_ref());
        Ok(record.map(|record| Revision::new(&folder, record)))
    }

    /// The revision with this identity, active or not.
    pub fn revision(&self, id: &PluginId, identity: &str) -> Result<Option<Revision>, StoreError> {
        let folder = self.plugin_folder(id);
        let record =
            Receipt::read(&folder)?.and_then(|all| all.with_identity(&folder, identity).cloned());
        Ok(record.map(|record| Revision::new(&folder, record)))
    }

    /// Whether anything of this plugin is in the store, active or not.
    pub fn contains(&self, id: &PluginId) -> bool {
        self.plugin_folder(id).exists()
    }
}

/// The folder `local`, if it exists and the receipt does not list it.
pub(crate) fn hand_placed(plugin_folder: &Path, receipt: &Receipt) -> Option<Version> {
    let is_listed = receipt.revisions.iter().any(|record| record.folder.as_str() == LOCAL);
    if !is_listed && plugin_folder.join(LOCAL).is_dir() { LOCAL.parse().ok() } else { None }
}

/// Every folder that is named like a version.
pub(crate) fn revision_folders(plugin_folder: &Path) -> Result<Vec<Version>, StoreError> {
    let names = disk::names_in(plugin_folder)?.into_iter();
    Ok(names
        .filter(|name| plugin_folder.join(name).is_dir())
        .filter_map(|name| name.try_into().ok())
        .collect())
}

pub(crate) fn without_receipt(folders: &[Version]) -> Option<Version> {
    folders.iter().find(|name| name.as_str() == LOCAL).or(folders.iter().max()).cloned()
}
