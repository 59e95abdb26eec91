//! The right to change a home.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{FileLock, LockMode, PluginStore, Staging, StoreError};

/// The right to change a home. There is one at a time, across processes.
#[derive(Debug)]
pub struct StoreWriter<'a> {
    pub(crate) store: &'a PluginStore,
    pub(crate) staging: &'a Staging,
    /// The real paths of the user's own folders.
    protected: BTreeSet<PathBuf>,
    _lock: FileLock,
}

impl PluginStore {
    /// Waits for other writers, calling `on_wait` once if that takes more than a moment. After the
    /// [lock timeout](Self::with_lock_timeout) it fails with [`StoreError::LockTimeout`].
    ///
    /// Whatever the writer removes goes to `staging`, so that deleting it holds nobody up.
    pub fn writer<'a>(
        &'a self,
        staging: &'a Staging,
        on_wait: impl FnOnce(),
    ) -> Result<StoreWriter<'a>, StoreError> {
        let lock = self.lock(&self.writer_lock_path(), LockMode::Exclusive, on_wait)?;
        Ok(StoreWriter::new(self, staging, lock))
    }

    /// Like [`writer`](Self::writer), but gives `None` at once if another writer is at work.
    pub fn try_writer<'a>(
        &'a self,
        staging: &'a Staging,
    ) -> Result<Option<StoreWriter<'a>>, StoreError> {
        let path = self.writer_lock_path();
        match FileLock::acquire(&path, LockMode::Exclusive, Duration::ZERO, || {}) {
            Ok(lock) => Ok(Some(StoreWriter::new(self, staging, lock))),
            Err(StoreError::LockTimeout { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The file that writers lock.
    pub fn writer_lock_path(&self) -> PathBuf {
        self.state("write.lock")
    }

    /// A value that changes whenever a writer finishes. It is much cheaper to read than the receipts.
    pub fn stamp(&self) -> Vec<u8> {
        fs::read(self.stamp_path()).unwrap_or_default()
    }

    /// The file that holds the [`stamp`](Self::stamp).
    pub fn stamp_path(&self) -> PathBuf {
        self.state("stamp")
    }
}

impl<'a> StoreWriter<'a> {
    fn new(store: &'a PluginStore, staging: &'a Staging, lock: FileLock) -> Self {
        Self { store, staging, protected: BTreeSet::new(), _lock: lock }
    }

    /// Names a folder of the user's, such as a linked plugin. This writer then deletes no revision
    /// and no data folder that contains it.
    pub fn protect(&mut self, folder: &Path) {
        self.protected.extend(dunce::canonicalize(folder));
    }

    /// Whether `folder` is, or contains, a folder that was given to [`protect`](Self::protect).
    pub fn is_protected(&self, folder: &Path) -> bool {
        let Ok(real) = dunce::canonicalize(folder) else { return false };
        // Paths sort by component, so those below a folder directly follow it.
        self.protected.range(real.clone()..).next().is_some_and(|next| next.starts_with(&real))
    }
}

impl Drop for StoreWriter<'_> {
    fn drop(&mut self) {
        // The stamp only hurries readers, who look at everything again soon in any case.
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let _ = fs::write(self.store.stamp_path(), format!("{now} {}", std::process::id()));
        self.store.restrict_access();
    }
}
