//! Telling the copies of marketplaces that we fetched from folders that the user keeps beside them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use plugwright_store::StoreError;

/// Written into each git checkout when it is complete.
const GIT_MARK: &str = ".git/plugwright-copy";
/// Written after a downloaded catalog.
const WEB_MARK: &str = ".plugwright-address";
/// Written beside an unpacked npm package or archive. It holds the exact version or digest.
pub(super) const PACKAGE_MARK: &str = ".plugwright-package";
/// Where a fetch keeps its refs. It identifies a checkout that has no mark.
const GIT_REFS: &str = ".git/refs/plugwright";

/// Marks a fresh git checkout as ours. A download has its mark already.
pub(super) fn mark(copy: &Path) -> Result<(), StoreError> {
    if !copy.join(".git").is_dir() {
        return Ok(());
    }
    let path = copy.join(GIT_MARK);
    fs::write(&path, "").map_err(|error| StoreError::io("write", path, error))
}

/// Whether we fetched this folder.
pub(crate) fn is_copy(folder: &Path) -> bool {
    last_written(folder).is_some()
}

/// Whether we fetched this folder, and nobody has saved a file in it since.
pub(crate) fn is_untouched_copy(folder: &Path) -> bool {
    let fetched = last_written(folder).and_then(|file| file.metadata().ok()?.modified().ok());
    fetched.is_some_and(|fetched| matches!(has_newer_file(folder, fetched), Ok(false)))
}

/// Whether putting a folder here would displace nothing.
pub(super) fn is_vacant(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(found) => found.is_dir() && fs::read_dir(path).is_ok_and(|mut all| all.next().is_none()),
        Err(error) => {
            matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
        }
    }
}

/// The file of a copy that was written last; `None` for a folder that is no copy.
fn last_written(folder: &Path) -> Option<PathBuf> {
    if folder.is_symlink() {
        return None;
    }
    if folder.join(GIT_REFS).is_dir() && !folder.join(GIT_MARK).exists() {
        return Some(folder.join(".git/HEAD"));
    }
    [GIT_MARK, WEB_MARK, PACKAGE_MARK]
        .into_iter()
        .map(|mark| folder.join(mark))
        .find(|mark| mark.is_file())
}

fn has_newer_file(root: &Path, time: SystemTime) -> io::Result<bool> {
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            if !metadata.is_dir() && metadata.modified()? > time {
                return Ok(true);
            }
            // Git rewrites its own files even for commands that only look.
            if metadata.is_dir() && entry.file_name() != ".git" {
                pending.push(entry.path());
            }
        }
    }
    Ok(false)
}
