//! Removing plugins, and the revisions that nothing needs any more.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;

use crate::disk::{self, Flush};
use crate::receipt::{Receipt, Record};
use crate::{StoreError, StoreWriter, active};

impl StoreWriter<'_> {
    /// Deletes every revision of a plugin that is not in use, and says how many are.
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
        self.sweep(&folder, &receipt, &self.store.held_revisions()?)
    }

    /// Deletes the plugin's own data.
    pub fn purge_data(&self, id: &PluginId) -> Result<(), StoreError> {
        self.staging.discard(&self.store.data_root(id))
    }

    /// Discards the listed revisions that are not active, previous or held. Says how many stay.
    pub(crate) fn sweep(
        &self,
        folder: &Path,
        receipt: &Receipt,
        held: &HashSet<PathBuf>,
    ) -> Result<usize, StoreError> {
        let is_needed = |record: &Record| {
            [&receipt.active, &receipt.previous]
                .iter()
                .any(|name| name.as_ref() == Some(&record.folder))
                || held.contains(&folder.join(record.folder.as_str()))
        };
        let (kept, spent): (Vec<_>, Vec<_>) =
            receipt.revisions.iter().partition(|record| is_needed(record));
        if kept.is_empty() {
            self.staging.discard(folder)?;
            // This fails, rightly, while the marketplace has other plugins.
            let _ = folder.parent().map(std::fs::remove_dir);
        } else if !spent.is_empty() {
            for record in spent {
                self.staging.discard(&folder.join(record.folder.as_str()))?;
                self.staging.discard(&Receipt::hashes_path(folder, &record.folder))?;
            }
            let mut swept = receipt.clone();
            swept.revisions.retain(is_needed);
            self.replace_receipt(folder, &swept)?;
        }
        Ok(kept.len())
    }

    fn replace_receipt(&self, folder: &Path, receipt: &Receipt) -> Result<(), StoreError> {
        let staged = self.staging.fresh_path();
        receipt.write(&staged)?;
        Flush::of([staged.clone(), folder.to_owned()]).run()?;
        disk::rename(&staged, &Receipt::path(folder))?;
        Flush::of([folder.to_owned()]).run()
    }
}
