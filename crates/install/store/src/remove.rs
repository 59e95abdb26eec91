//! Uninstalling plugins. A batch shares its flushes and one look at the pins and leases.

use std::path::PathBuf;

use plugwright_manifest::PluginId;

use crate::disk::{self, Flush};
use crate::receipt::Receipt;
use crate::sweep::Retained;
use crate::{StoreError, StoreWriter};

/// What stays on disk of a plugin that has been removed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remains {
    /// How many revisions are pinned, leased or protected.
    pub revisions_in_use: usize,
    /// What lay beside the revisions, and was not written by Plugwright.
    pub foreign_paths: Vec<PathBuf>,
}

/// A plugin's receipt with no active revision, written to staging.
struct Deactivation {
    folder: PathBuf,
    receipt: Receipt,
    staged: PathBuf,
}

impl StoreWriter<'_> {
    /// Deletes every revision of a plugin that is not leased or pinned, and says how many are.
    pub fn remove(&self, id: &PluginId) -> Result<usize, StoreError> {
        let remains = self.remove_all(std::slice::from_ref(id))?.pop().transpose()?;
        Ok(remains.unwrap_or_default().revisions_in_use)
    }

    /// Removes a batch with distinct ids, and answers in its order. A fault in one plugin's folder
    /// fails only that plugin.
    pub fn remove_all(
        &self,
        ids: &[PluginId],
    ) -> Result<Vec<Result<Remains, StoreError>>, StoreError> {
        let mut batch: Vec<_> = ids.iter().map(|id| self.stage_deactivation(id)).collect();
        Flush::of(batch.iter().flatten().flatten().map(|one| one.staged.clone())).run()?;
        for item in &mut batch {
            if let Ok(Some(one)) = item
                && let Err(error) = disk::rename(&one.staged, &Receipt::path(&one.folder))
            {
                *item = Err(error);
            }
        }
        Flush::of(batch.iter().flatten().flatten().map(|one| one.folder.clone())).run()?;
        // Leases are read after this, so a reader either is seen here or sees the new receipt.
        let retained = self.retained()?;
        let removed = batch.into_iter().map(|item| match item? {
            Some(deactivated) => self.sweep_deactivated(&deactivated, &retained),
            None => Ok(Remains::default()),
        });
        Ok(removed.collect())
    }

    /// `None` if the plugin has no folder of its own.
    fn stage_deactivation(&self, id: &PluginId) -> Result<Option<Deactivation>, StoreError> {
        let folder = self.store.plugin_folder(id);
        // Without a receipt, what lies behind a link is the user's. Only the link goes.
        if folder.is_symlink() && !Receipt::path(&folder).exists() {
            return self.staging.discard(&folder).map(|()| None);
        }
        let mut receipt = match Receipt::read(&folder) {
            Ok(Some(receipt)) => receipt,
            Ok(None) if !folder.is_dir() => return Ok(None),
            Ok(None) | Err(StoreError::DamagedReceipt { .. }) => Receipt::reconstruct(&folder)?,
            Err(error) => return Err(error),
        };
        // A protected folder that we did not write is the user's, and must not be swept later.
        receipt.revisions.retain(|record| {
            record.identity.is_some() || !self.is_protected(&folder.join(record.folder.as_str()))
        });
        receipt.active = None;
        receipt.previous = None;
        let staged = self.staging.fresh_path();
        disk::write_json(&staged, &receipt)?;
        Ok(Some(Deactivation { folder, receipt, staged }))
    }

    fn sweep_deactivated(
        &self,
        plugin: &Deactivation,
        retained: &Retained,
    ) -> Result<Remains, StoreError> {
        let revisions_in_use = self.sweep(&plugin.folder, &plugin.receipt, retained)?;
        let mut names = disk::names_in(&plugin.folder)?;
        names.retain(|name| !plugin.receipt.accounts_for(name));
        names.sort();
        let foreign_paths = names.iter().map(|name| plugin.folder.join(name)).collect();
        Ok(Remains { revisions_in_use, foreign_paths })
    }
}
