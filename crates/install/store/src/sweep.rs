//! Deleting the revisions that nothing needs any more. What is in doubt stays.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;

use crate::disk::{self, Flush};
use crate::receipt::{Receipt, Record};
use crate::{PluginStore, Revision, Staging, StoreError, StoreWriter, files};

/// The revisions that must stay although they are not active.
pub(crate) struct Retained {
    leased: HashSet<PathBuf>,
    /// The pinned identities, by the plugin's folder.
    pinned: HashMap<PathBuf, HashSet<String>>,
    /// Pins that cannot be read may name any revision.
    has_unreadable_pins: bool,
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

impl Retained {
    fn may_be_pinned(&self, folder: &Path, receipt: &Receipt, record: &Record) -> bool {
        if self.has_unreadable_pins {
            return true;
        }
        let mut identities = self.pinned.get(folder).into_iter().flatten();
        identities.any(|identity| match receipt.with_identity(folder, identity) {
            Some(pinned) => pinned == record,
            // A receipt that was rebuilt after damage has lost its identities.
            None => record.identity.is_none(),
        })
    }
}

impl PluginStore {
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
    pub fn discard_counting(&self, folder: &Path) -> Result<u64, StoreError> {
        let bytes = if folder.is_symlink() { 0 } else { files::size_of(folder) };
        self.discard(folder).map(|()| bytes)
    }
}

impl StoreWriter<'_> {
    /// Reads every project's pins and every lease, so call it once for a batch.
    pub(crate) fn retained(&self) -> Result<Retained, StoreError> {
        let scan = self.store.scan_pins()?;
        let mut pinned = HashMap::<_, HashSet<_>>::new();
        let projects = scan.readable.into_iter();
        let kept = projects.flat_map(|pins| pins.revisions.into_iter().chain(pins.previous));
        for (id, identity) in kept {
            pinned.entry(self.store.plugin_folder(&id)).or_default().insert(identity);
        }
        Ok(Retained {
            pinned,
            leased: self.store.leased_revisions()?,
            has_unreadable_pins: !scan.faults.is_empty(),
        })
    }

    fn must_keep(
        &self,
        folder: &Path,
        receipt: &Receipt,
        record: &Record,
        retained: &Retained,
    ) -> bool {
        let root = folder.join(record.folder.as_str());
        receipt.active.as_ref() == Some(&record.folder)
            || receipt.previous.as_ref() == Some(&record.folder)
            || retained.leased.contains(&root)
            || retained.may_be_pinned(folder, receipt, record)
            || self.is_protected(&root)
    }

    /// Deletes the revisions of these plugins that are not active, previous, pinned or leased.
    ///
    /// A plugin whose receipt cannot be understood is left alone, and so is every plugin while
    /// some project's pins cannot be read.
    pub fn collect(&self, ids: &[PluginId]) -> Result<Vec<Swept>, StoreError> {
        let retained = self.retained()?;
        let mut swept = Vec::new();
        for id in ids {
            let folder = self.store.plugin_folder(id);
            let Ok(Some(receipt)) = Receipt::read(&folder) else { continue };
            for record in &receipt.revisions {
                let old = Revision::new(&folder, record.clone());
                if !self.must_keep(&folder, &receipt, record, &retained) && old.root().is_dir() {
                    let bytes = files::size_of(old.root()) + files::size_of(&old.node_folder());
                    swept.push(Swept { id: id.clone(), revision: old.name().to_owned(), bytes });
                }
            }
            self.sweep(&folder, &receipt, &retained)?;
        }
        Ok(swept)
    }

    /// Discards the listed revisions that are not active, previous or retained, and returns how
    /// many stay.
    pub(crate) fn sweep(
        &self,
        folder: &Path,
        receipt: &Receipt,
        retained: &Retained,
    ) -> Result<usize, StoreError> {
        let records = receipt.revisions.iter();
        let (kept, unused): (Vec<_>, Vec<_>) =
            records.partition(|record| self.must_keep(folder, receipt, record, retained));
        // What somebody else has put there is not ours to delete.
        if kept.is_empty() && disk::names_in(folder)?.iter().all(|name| receipt.accounts_for(name))
        {
            self.staging.discard(folder)?;
            // This fails, rightly, while the marketplace has other plugins.
            let _ = folder.parent().map(std::fs::remove_dir);
        } else if !unused.is_empty() {
            for record in unused {
                tracing::debug!(?folder, revision = record.folder.as_str(), "deleting a revision");
                self.staging.discard(&folder.join(record.folder.as_str()))?;
                self.staging.discard(&Revision::new(folder, record.clone()).node_folder())?;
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
        disk::write_json(&staged, receipt)?;
        Flush::of([staged.clone(), folder.to_owned()]).run()?;
        disk::rename(&staged, &Receipt::path(folder))?;
        Flush::of([folder.to_owned()]).run()
    }
}
