//! Keeps installed plugins on disk, one folder for each revision.
//!
//! Invariant: a reader sees the old revision or the new one, never a part of either, because
//! files are staged and flushed first and one rename of the receipt makes them active. This crate
//! never uses the network and never runs plugin code.
//!
#![doc = include_str!("../README.md")]

mod active;
mod claim;
pub mod codes;
mod copy;
mod disk;
mod error;
mod files;
mod lease;
mod pins;
mod publish;
mod receipt;
mod rollback;
mod staging;
mod sweep;
mod writer;

use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;

pub use crate::active::Revision;
pub use crate::copy::StagedPackage;
#[doc(hidden)]
pub use crate::disk::before_each_write;
pub use crate::error::StoreError;
pub use crate::files::{FileChanges, FileList};
pub use crate::lease::Lease;
pub use crate::pins::Pins;
pub use crate::publish::{Change, Publication, Published};
pub use crate::staging::Staging;
pub use crate::sweep::Swept;
pub use crate::writer::{FileLock, StoreWriter};

/// The plugins of one home. Reading takes no lock and works on a read-only home.
#[derive(Clone, Debug)]
pub struct PluginStore {
    home: PathBuf,
}

impl PluginStore {
    /// The store in `home`, which need not exist yet.
    pub fn new(home: impl Into<PathBuf>) -> Self {
        Self { home: home.into() }
    }

    /// The home that it lives in.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The plugin's own data folder, which survives updates.
    pub fn data_root(&self, id: &PluginId) -> PathBuf {
        self.under(["plugins", "data", id.marketplace(), id.plugin()])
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
