//! Keeps installed plugins on disk, one folder for each revision.
//!
//! Invariant: a reader sees the old revision or the new one, never a part of either, because
//! files are staged and flushed first and one rename of the receipt makes them active. This crate
//! never uses the network and never runs plugin code.
//!
#![doc = include_str!("../README.md")]

mod access;
mod active;
pub mod codes;
mod copy;
mod data;
mod disk;
mod error;
mod file_status;
mod files;
mod lease;
mod lock;
mod node_modules;
mod owner_lock;
mod pins;
mod publish;
mod receipt;
mod receipt_copy;
mod remove;
mod replace;
mod rollback;
mod staging;
mod sweep;
mod writer;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use plugwright_manifest::PluginId;

pub use crate::active::Revision;
pub use crate::copy::{SourceView, StagedPackage};
#[cfg(feature = "test-hooks")]
pub use crate::disk::before_each_write;
pub use crate::disk::{exchange as exchange_paths, step as write_step};
pub use crate::error::{StoreError, require_utf8};
pub use crate::file_status::FileStatus;
pub use crate::files::{FileChanges, FileList};
pub use crate::lease::Lease;
pub use crate::lock::{FileLock, LockMode};
pub use crate::node_modules::StagedNodeModules;
pub use crate::pins::{PinScan, Pins};
pub use crate::publish::{Change, Publication, Published};
pub use crate::receipt_copy::{PluginStatus, ReceiptCopy};
pub use crate::remove::Remains;
pub use crate::replace::{Readers, Replacement};
pub use crate::staging::Staging;
pub use crate::sweep::Swept;
pub use crate::writer::StoreWriter;

/// The plugins of one home. Reading takes no lock and works on a read-only home.
#[derive(Clone, Debug)]
pub struct PluginStore {
    home: PathBuf,
    lock_timeout: Duration,
    /// The folders in `plugins/data`, listed once so that a load need not probe for each plugin.
    data_folders: Arc<OnceLock<HashSet<PathBuf>>>,
}

impl PluginStore {
    /// The store in `home`, which need not exist yet.
    pub fn new(home: impl Into<PathBuf>) -> Self {
        Self { home: home.into(), lock_timeout: lock::TIMEOUT, data_folders: Arc::default() }
    }

    /// Gives up on a lock that another process holds after this long, instead of after a minute.
    #[must_use]
    pub fn with_lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout, ..self }
    }

    /// The home that holds this store.
    pub fn home(&self) -> &Path {
        &self.home
    }

    fn cache(&self) -> PathBuf {
        self.under(["plugins", "cache"])
    }

    fn plugin_folder(&self, id: &PluginId) -> PathBuf {
        self.under(["plugins", "cache", id.marketplace(), id.plugin()])
    }

    fn state(&self, name: &str) -> PathBuf {
        self.under(["state", name])
    }

    fn under<const N: usize>(&self, parts: [&str; N]) -> PathBuf {
        let mut path = self.home.clone();
        path.extend(parts);
        path
    }
}
