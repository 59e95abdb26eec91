//! A copy of a receipt, which spares a reader the file for as long as nothing has changed.

use plugwright_manifest::PluginId;
use serde::{Deserialize, Serialize};

use crate::receipt::Receipt;
use crate::{FileStatus, PluginStore, Revision, active};

/// The status of all that decides which revision of a plugin is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PluginStatus {
    /// It changes when a revision or a hand-placed folder comes or goes.
    folder: FileStatus,
    receipt: FileStatus,
}

/// A sound receipt whose active revision is in place, and is hidden by no other folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReceiptCopy {
    status: PluginStatus,
    /// What the receipt says of that revision, as JSON.
    record: String,
}

impl PluginStore {
    /// The status of a plugin's files, if [it can be told](FileStatus::of).
    pub fn status(&self, id: &PluginId) -> Option<PluginStatus> {
        let folder = self.plugin_folder(id);
        let receipt = FileStatus::of(&Receipt::path(&folder))?;
        Some(PluginStatus { folder: FileStatus::of(&folder)?, receipt })
    }

    /// Whether the plugin's files still have this status.
    pub fn has_status(&self, id: &PluginId, status: &PluginStatus) -> bool {
        let folder = self.plugin_folder(id);
        status.folder.matches(&folder) && status.receipt.matches(&Receipt::path(&folder))
    }

    /// A copy of the plugin's receipt, if that alone says which revision is active.
    pub fn copy_receipt(&self, id: &PluginId) -> Option<ReceiptCopy> {
        let status = self.status(id)?;
        let folder = self.plugin_folder(id);
        let receipt = Receipt::read(&folder).ok()??;
        let record = receipt.record(receipt.active.as_ref()?)?;
        let is_in_place = folder.join(record.folder.as_str()).is_dir();
        if !is_in_place || active::hand_placed(&folder, &receipt).is_some() {
            return None;
        }
        Some(ReceiptCopy { status, record: serde_json::to_string(record).ok()? })
    }

    /// What [`active`](Self::active) would give, unless the plugin has changed since `copy` was
    /// made. The revision's folder exists.
    pub fn active_by_copy(&self, id: &PluginId, copy: &ReceiptCopy) -> Option<Revision> {
        if !self.has_status(id, &copy.status) {
            return None;
        }
        Some(Revision::new(&self.plugin_folder(id), serde_json::from_str(&copy.record).ok()?))
    }
}
