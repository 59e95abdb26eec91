//! The private folder of one run, with its control socket and its temporary files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;

use tempfile::TempDir;

const PREFIX: &str = "plugwright-sandbox-";
/// A socket's whole path has to fit in about a hundred bytes.
const MAX_PARENT_BYTES: usize = 50;

/// It is deleted when dropped. If the host is killed, its lock is free, and a later host deletes it.
pub(super) struct RunFolder {
    folder: TempDir,
    _lock: File,
}

impl RunFolder {
    pub(super) fn new() -> io::Result<Self> {
        static SWEEP: Once = Once::new();
        SWEEP.call_once(|| drop(std::thread::Builder::new().spawn(sweep)));
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).rand_bytes(10).tempdir_in(parent())?;
        // The file is locked before it gets its name, so a sweep never sees it unlocked.
        let lock = File::create(folder.path().join("lock.new"))?;
        lock.lock()?;
        fs::rename(folder.path().join("lock.new"), folder.path().join("lock"))?;
        Ok(Self { folder, _lock: lock })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn parent() -> PathBuf {
    let folder = std::env::temp_dir();
    let is_unfit = folder.as_os_str().len() > MAX_PARENT_BYTES || !folder.is_absolute();
    if is_unfit { "/tmp".into() } else { folder }
}

fn sweep() {
    for entry in fs::read_dir(parent()).into_iter().flatten().flatten() {
        let is_abandoned = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|metadata| is_own_folder(&metadata))
            && File::open(entry.path().join("lock")).is_ok_and(|lock| lock.try_lock().is_ok());
        if is_abandoned {
            // What cannot be deleted now is tried again by the next host.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn is_own_folder(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(metadata) != rustix::process::geteuid().as_raw() {
        return false;
    }
    metadata.is_dir()
}
