//! Lock files that tell whether the process that made something is still alive.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Doing, StoreError};
use crate::{FileLock, disk};

pub(crate) const EXTENSION: &str = "lock";

/// A lock file of this process. The system releases it however the process ends.
#[derive(Debug)]
pub(crate) struct Claim {
    pub(crate) path: PathBuf,
    _file: File,
}

/// Keeps a survey from seeing a claim between its creation and its locking.
fn gate(folder: &Path) -> Result<FileLock, StoreError> {
    FileLock::exclusive(&folder.with_extension(EXTENSION), || {})
}

impl Claim {
    pub(crate) fn new(folder: &Path, content: &[u8]) -> Result<Self, StoreError> {
        disk::create_folders(folder)?;
        let _gate = gate(folder)?;
        disk::step("create a lock in", folder, || {
            let suffix = format!(".{EXTENSION}");
            let (mut file, path) =
                tempfile::Builder::new().prefix("").suffix(&suffix).tempfile_in(folder)?.keep()?;
            file.write_all(content)?;
            // Shared, because Windows lets nobody read a file that is locked exclusively.
            file.lock_shared()?;
            Ok(Self { path, _file: file })
        })
    }

    /// The claims in `folder` whose owners live, and the others, which now belong to the caller.
    pub(crate) fn survey(folder: &Path) -> Result<(Vec<PathBuf>, Vec<Self>), StoreError> {
        let (mut live, mut dead) = (Vec::new(), Vec::new());
        if disk::names_in(folder)?.is_empty() {
            return Ok((live, dead));
        }
        let _gate = gate(folder)?;
        let paths = disk::names_in(folder)?.into_iter().map(|name| folder.join(name));
        for path in
            paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
        {
            let file = match File::open(&path) {
                Err(error) if disk::is_absent(&error) => continue,
                file => file.doing("open", &path)?,
            };
            match file.try_lock() {
                Ok(()) => dead.push(Self { path, _file: file }),
                Err(_) => live.push(path),
            }
        }
        Ok((live, dead))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // If this fails, the next survey finds the claim dead and tries again.
        let _ = fs::remove_file(&self.path);
    }
}
