//! Scratch space inside the home, which goes with its owner or with the next writer.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::owner_lock::{self, OwnerLock};
use crate::{PluginStore, StoreError, disk, files};

/// A scratch folder on the store's file system. Dropping it deletes whatever is still in it.
#[derive(Debug)]
pub struct Staging {
    pub(crate) home: PathBuf,
    folder: PathBuf,
    next: AtomicUsize,
    reclaimed: u64,
    _owner_lock: OwnerLock,
}

impl PluginStore {
    /// Makes a scratch folder, and sweeps those of processes that have died.
    pub fn staging(&self) -> Result<Staging, StoreError> {
        self.restrict_access();
        let parent = self.state("staging");
        OwnerLock::scan(&parent)?;
        let mut reclaimed = 0;
        // A folder is made after its lock and outlives it only if its owner died.
        for name in disk::names_in(&parent)?.into_iter().filter(|name| owner_lock::is_name(name)) {
            let folder = parent.join(name);
            if !folder.with_extension(owner_lock::EXTENSION).exists() && is_scratch_folder(&folder)
            {
                reclaimed += files::size_of(&folder);
                delete(&folder);
            }
        }
        let lock = OwnerLock::new(&parent, b"")?;
        let folder = lock.path.with_extension("");
        disk::create_folders(&folder)?;
        let next = AtomicUsize::new(0);
        Ok(Staging { home: self.home.clone(), folder, next, reclaimed, _owner_lock: lock })
    }
}

impl Staging {
    /// How many bytes of dead processes' scratch folders were deleted when this one was made.
    pub fn reclaimed(&self) -> u64 {
        self.reclaimed
    }

    /// A path in this folder that nothing has used yet.
    pub fn fresh_path(&self) -> PathBuf {
        self.folder.join(self.next.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Takes `path` out of its place in one step. It is deleted with this folder.
    pub fn discard(&self, path: &Path) -> Result<(), StoreError> {
        match path.symlink_metadata() {
            Err(error) if disk::is_absent(&error) => Ok(()),
            _ => disk::step("remove", path, || fs::rename(path, self.fresh_path())),
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        delete(&self.folder);
    }
}

/// Whether all that is in it is named by [`Staging::fresh_path`]: a number, then any suffix.
fn is_scratch_folder(folder: &Path) -> bool {
    let is_numbered = |name: &String| name.starts_with(|c: char| c.is_ascii_digit());
    disk::names_in(folder).is_ok_and(|names| names.iter().all(is_numbered))
}

/// What cannot be deleted now is tried again by the next writer.
fn delete(folder: &Path) {
    let _ = fs::remove_dir_all(folder);
}
