//! The private folder of one run, with its control socket and its temporary files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A socket's whole path has to fit in about a hundred bytes.
const MAX_PARENT_BYTES: usize = 50;

/// A folder that is deleted when dropped. If the host is killed, its lock is free, and a later host
/// finds it [abandoned](Self::abandoned).
#[derive(Debug)]
pub struct RunFolder {
    folder: TempDir,
    _lock: File,
}

impl RunFolder {
    /// Makes a folder for its owner alone, whose name starts with `prefix`.
    pub fn new(prefix: &str) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(prefix).rand_bytes(10).tempdir_in(parent())?;
        // The file is locked before it gets its name, so a sweep never sees it unlocked.
        let lock = File::create(folder.path().join("lock.new"))?;
        lock.lock()?;
        fs::rename(folder.path().join("lock.new"), folder.path().join("lock"))?;
        Ok(Self { folder, _lock: lock })
    }

    /// Its path, which is short enough for a socket.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// This user's folders with that prefix that no host holds. Each stays locked for as long as
    /// the file beside it is open.
    pub fn abandoned(prefix: &str) -> impl Iterator<Item = (PathBuf, File)> {
        let entries = fs::read_dir(parent()).into_iter().flatten().flatten();
        entries.filter_map(move |entry| {
            entry.file_name().to_str().filter(|name| name.starts_with(prefix))?;
            entry.metadata().ok().filter(is_own_folder)?;
            let lock = File::open(entry.path().join("lock")).ok()?;
            lock.try_lock().ok()?;
            Some((entry.path(), lock))
        })
    }
}

fn parent() -> PathBuf {
    let folder = std::env::temp_dir();
    let is_unfit = folder.as_os_str().len() > MAX_PARENT_BYTES || !folder.is_absolute();
    if cfg!(unix) && is_unfit { "/tmp".into() } else { folder }
}

fn is_own_folder(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(metadata) != rustix::process::geteuid().as_raw() {
        return false;
    }
    metadata.is_dir()
}
