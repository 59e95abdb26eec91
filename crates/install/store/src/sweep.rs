//! Removing plugins, and the revisions that nothing needs any more.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;

use crate::disk::{self, Flush};
use crate::receipt::{Receipt, Record};
use crate::{PluginStore, Revision, Staging, StoreError, StoreWriter, active, files};

/// The revisions that must stay although they are not active.
pub(crate) struct Held {
    leased: HashSet<PathBuf>,
    /// A plugin's folder and an identity.
    pinned: HashSet<(PathBuf, String)>,
}

/// A revision that nothing needed any more.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Swept {
    /// Its plugin.
    pub id: PluginId,
    /// The name of its folder.
    pub revision: String,
    /// The size of its files.
    pub bytes: u64,
}

impl Held {
    fn needs(&self, folder: &Path, receipt: &Receipt, record: &Record) -> bool {
        let is_pinned = |identity: &String| {
            self.pinned.contains(&(folder.to_owned(), identity.clone()))
                && receipt.with_identity(folder, identity) == Some(record)
        };
        [&receipt.active, &receipt.previous]
            .iter()
            .any(|name| name.as_ref() == Some(&record.folder))
            || self.leased.contains(&folder.join(record.folder.as_str()))
            || record.identity.as_ref().is_some_and(is_pinned)
    }
}

impl PluginStore {
    pub(crate) fn held(&self) -> Result<Held, StoreError> {
        let pins = self.all_pins()?.into_iter().flat_map(|pins| pins.revisions);
        Ok(Held {
            pinned: pins.map(|(id, identity)| (self.plugin_folder(&id), identity)).collect(),
            leased: self.leased_revisions()?,
        })
    }

    /// Every plugin that has a folder in the store, sorted.
    pub fn plugins(&self) -> Result<Vec<PluginId>, StoreError> {
        let mut ids = Vec::new();
        for marketplace in disk::names_in(&self.cache())? {
            let names = disk::names_in(&self.cache().join(&marketplace))?;
            ids.extend(names.iter().filter_map(|name| PluginId::new(name, &marketplace).ok()));
        }
        ids.sort();
        Ok(ids)
    }
}

impl Staging {
    /// Like [`discard`](Self::discard) for a folder, and says how many bytes that frees.
    #[doc(hidden)]
    pub fn discard_counting(&self, folder: &Path) -> Result<u64, StoreError> {
        let bytes = if folder.is_symlink() { 0 } else { files::size_of(folder) };
        self.discard(folder).map(|()| bytes)
    }
}

impl StoreWriter<'_> {
    /// Deletes every revision of a plugin that is not leased or pinned, and says how many are.
    pub fn remove(&self, id: &PluginId) -> Result<usize, StoreError> {
        let folder = self.store.plugin_folder(id);
        if !folder.is_dir() {
            return self.staging.discard(&folder).map(|()| 0);
        }
        let mut receipt = match Receipt::read(&folder) {
            Err(StoreError::DamagedReceipt { .. }) => None,
            receipt => receipt?,
        }
        .unwrap_or(Receipt::EMPTY);
        receipt.adopt(active::revision_folders(&folder)?);
        (receipt.active, receipt.previous) = (None, None);
        // Leases are read after this, so a reader either is seen here or sees this receipt.
        self.replace_receipt(&folder, &receipt)?;
        self.sweep(&folder, &receipt, &self.store.held()?)
    }

    /// Deletes the plugin's own data.
    pub fn purge_data(&self, id: &PluginId) -> Result<(), StoreError> {
        self.staging.discard(&self.store.data_root(id))
    }

    /// Deletes the revisions of these plugins that are not active, previous, pinned or leased.
    ///
    /// A plugin whose receipt cannot be understood is left alone.
    pub fn collect(&self, ids: &[PluginId]) -> Result<Vec<Swept>, StoreError> {
        let (held, mut swept) = (self.store.held()?, Vec::new());
        for id in ids {
            let folder = self.store.plugin_folder(id);
            let Ok(Some(receipt)) = Receipt::read(&folder) else { continue };
            let spent =
                receipt.revisions.iter().filter(|record| !held.needs(&folder, &receipt, record));
            let spent = spent.map(|record| Revision::new(&folder, record.clone()));
            swept.extend(spent.filter(|old| old.root().is_dir()).map(|old| Swept {
                id: id.clone(),
                revision: old.name().to_owned(),
                bytes: files::size_of(old.root()),
            }));
            self.sweep(&folder, &receipt, &held)?;
        }
        Ok(swept)
    }

    /// Discards the listed revisions that are not active, previous or held. Says how many stay.
    pub(crate) fn sweep(
        &self,
        folder: &Path,
        receipt: &Receipt,
        held: &Held,
    ) -> Result<usize, StoreError> {
        let (kept, spent): (Vec<_>, Vec<_>) =
            receipt.revisions.iter().partition(|record| held.needs(folder, receipt, record));
        let is_listed = |name| receipt.record(&name).is_some();
        // Folders that somebody else has put there are not ours to delete.
        if kept.is_empty() && active::revision_folders(folder)?.into_iter().all(is_listed) {
            self.staging.discard(folder)?;
            // This fails, rightly, while the marketplace has other plugins.
            let _ = folder.parent().map(std::fs::remove_dir);
        } else if !spent.is_empty() {
            for record in spent {
                self.staging.discard(&folder.join(record.folder.as_str()))?;
                self.staging.discard(&Receipt::hashes_path(folder, &record.folder))?;
            }
            let mut swept = receipt.clone();
            swept.revisions = kept.iter().copied().cloned().collect();
            self.replace_receipt(folder, &swept)?;
        }
        Ok(kept.len())
    }

    pub(crate) fn replace_receipt(
        &self,
        folder: &Path,
        receipt: &Receipt,
    ) -> Result<(), StoreError> {
        let staged = self.staging.fresh_path();
        receipt.write(&staged)?;
        Flush::of([staged.clone(), folder.to_owned()]).run()?;
        disk::rename(&staged, &Receipt::path(folder))?;
        Flush::of([folder.to_owned()]).run()
    }
}
