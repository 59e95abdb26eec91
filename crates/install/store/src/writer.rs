//! The lock that writers take, and the whole-file changes that they make under it.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::disk::{self, Flush};
use crate::error::{Doing, StoreError};
use crate::{PluginStore, Staging};

const STAMP: &str = "stamp";

/// A lock on a file, held until this is dropped or the process ends.
#[derive(Debug)]
#[doc(hidden)]
pub struct FileLock {
    _file: File,
}

impl FileLock {
    /// Waits until nobody else holds the lock, calling `on_wait` first if somebody does.
    pub fn exclusive(path: &Path, on_wait: impl FnOnce()) -> Result<Self, StoreError> {
        let file = Self::open(path)?;
        if file.try_lock().is_err() {
            on_wait();
            file.lock().doing("lock", path)?;
        }
        Ok(Self { _file: file })
    }

    /// Waits until nobody holds the lock exclusively.
    pub fn shared(path: &Path) -> Result<Self, StoreError> {
        let file = Self::open(path)?;
        file.lock_shared().doing("lock", path)?;
        Ok(Self { _file: file })
    }

    fn open(path: &Path) -> Result<File, StoreError> {
        disk::create_folders(path.parent().unwrap_or(path))?;
        File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
            .doing("open", path)
    }
}

/// The right to change a home. There is one at a time, across processes.
#[derive(Debug)]
pub struct StoreWriter<'a> {
    pub(crate) store: &'a PluginStore,
    pub(crate) staging: &'a Staging,
    _lock: FileLock,
}

impl PluginStore {
    /// Waits for other writers, calling `on_wait` first if there is one.
    ///
    /// Whatever the writer removes goes to `staging`, so that deleting it holds nobody up.
    pub fn writer<'a>(
        &'a self,
        staging: &'a Staging,
        on_wait: impl FnOnce(),
    ) -> Result<StoreWriter<'a>, StoreError> {
        Ok(StoreWriter {
            store: self,
            staging,
            _lock: FileLock::exclusive(&self.state("write.lock"), on_wait)?,
        })
    }
}

impl PluginStore {
    /// A value that changes whenever a writer finishes. It is much cheaper to read than the receipts.
    #[doc(hidden)]
    pub fn stamp(&self) -> Vec<u8> {
        fs::read(self.state(STAMP)).unwrap_or_default()
    }
}

impl Drop for StoreWriter<'_> {
    fn drop(&mut self) {
        // The stamp only hurries readers, who look at everything again soon in any case.
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let _ = fs::write(self.store.state(STAMP), format!("{now} {}", std::process::id()));
    }
}

impl StoreWriter<'_> {
    /// Replaces a file durably and in one step. A link is followed, and permissions are kept.
    #[doc(hidden)]
    pub fn replace_file(&self, path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
        let dangling = || Some(path.parent()?.join(path.read_link().ok()?));
        let path =
            dunce::canonicalize(path).ok().or_else(dangling).unwrap_or_else(|| path.to_owned());
        let folder = path.parent().unwrap_or(&path);
        // One fixed name: the writer is alone, and a killed one leaves nothing that piles up.
        let temporary =
            folder.join(format!(".{}.new", path.file_name().unwrap_or_default().display()));
        disk::create_folders(folder)?;
        let written = disk::step("write", &path, || {
            let _ = fs::remove_file(&temporary);
            let mut file = File::create_new(&temporary)?;
            if let Ok(old) = fs::metadata(&path) {
                file.set_permissions(old.permissions())?;
            }
            file.write_all(bytes)?;
            file.sync_all()
        });
        if let Err(error) = written.and_then(|()| disk::rename(&temporary, &path)) {
            let _ = fs::remove_file(&temporary);
            return Err(error);
        }
        Flush::of([folder.to_owned()]).run()
    }

    /// Puts a staged folder at `target`, in one step where the system can swap folders.
    #[doc(hidden)]
    pub fn replace_folder(&self, staged: &Path, target: &Path) -> Result<(), StoreError> {
        let parent = target.parent().unwrap_or(target);
        disk::create_folders(parent)?;
        if !disk::exchange(staged, target)? {
            self.staging.discard(target)?;
            disk::rename(staged, target)?;
        }
        Flush::of([parent.to_owned()]).run()
    }
}
