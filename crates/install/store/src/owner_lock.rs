//! Lock files that tell whether the process that made something is still alive.
//!
//! Nothing here waits. A lock is deleted only by whoever holds its lock, so one that still exists
//! after its creator has locked it is safe from every scan.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{IoContext, StoreError};

pub(crate) const EXTENSION: &str = "lock";
const NAME_LENGTH: usize = 6;
const MAX_ATTEMPTS: usize = 100;

/// A lock file of this process. The system releases it however the process ends.
#[derive(Debug)]
pub(crate) struct OwnerLock {
    pub(crate) path: PathBuf,
    _file: File,
}

/// Whether a lock could have this name before its extension.
pub(crate) fn is_name(name: &str) -> bool {
    name.len() == NAME_LENGTH && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

impl OwnerLock {
    pub(crate) fn new(folder: &Path, content: &[u8]) -> Result<Self, StoreError> {
        disk::create_folders(folder)?;
        disk::step("create a lock in", folder, || {
            for _ in 0..MAX_ATTEMPTS {
                if let Some(lock) = Self::try_new(folder, content)? {
                    return Ok(lock);
                }
            }
            Err(io::Error::other("another process keeps deleting it"))
        })
    }

    /// `None` if a scan took the file for a dead lock before it was locked.
    fn try_new(folder: &Path, content: &[u8]) -> io::Result<Option<Self>> {
        let suffix = format!(".{EXTENSION}");
        let mut builder = tempfile::Builder::new();
        builder.prefix("").rand_bytes(NAME_LENGTH).suffix(&suffix);
        let (mut file, path) = builder.tempfile_in(folder)?.keep()?;
        file.write_all(content)?;
        // Shared, because Windows lets nobody read a file that is locked exclusively.
        match file.try_lock_shared() {
            Ok(()) if path.exists() => Ok(Some(Self { path, _file: file })),
            Ok(()) | Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Deletes the locks in `folder` whose owners have died, and returns the others.
    pub(crate) fn scan(folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
        let mut live = Vec::new();
        for name in disk::names_in(folder)? {
            if !matches!(name.split_once('.'), Some((stem, EXTENSION)) if is_name(stem)) {
                continue;
            }
            let path = folder.join(name);
            let file = match File::open(&path) {
                Err(error) if disk::is_absent(&error) => continue,
                file => file.context("open", &path)?,
            };
            match file.try_lock() {
                Ok(()) => drop(Self { path, _file: file }),
                Err(_) => live.push(path),
            }
        }
        Ok(live)
    }
}

impl Drop for OwnerLock {
    fn drop(&mut self) {
        // If this fails, the next scan finds the lock dead and tries again.
        let _ = fs::remove_file(&self.path);
    }
}
