//! What hooks remember of another host's session, in which each event is a process of its own.
//!
//! Each fact is a small file, which is locked while it is in use. A fact that cannot be kept is
//! forgotten: a handler may then run again, but is never left out.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use plugwright_registry::unblock;

/// A session's folder is removed once nothing has been added to it for this long.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Debug)]
pub(crate) struct Session {
    folder: PathBuf,
}

/// A number that starts at zero. Other processes wait for it until it is dropped.
pub(crate) struct Counter {
    file: File,
    pub(crate) value: u32,
}

impl Session {
    pub(crate) fn new(sessions: &Path, id: &str) -> Self {
        Self { folder: sessions.join(file_name(id)) }
    }

    /// Waits until no other process holds the counter with this key.
    pub(crate) async fn counter(&self, key: impl Hash) -> Option<Counter> {
        let folder = self.folder.clone();
        let name = file_name(key);
        let opened = unblock(move || Counter::open(&folder, &name)).await;
        opened.inspect_err(|error| tracing::info!(%error, "the session cannot be read")).ok()
    }
}

impl Counter {
    fn open(folder: &Path, name: &str) -> io::Result<Self> {
        if !folder.is_dir() {
            if let Some(sessions) = folder.parent() {
                remove_old_sessions(sessions);
            }
            plugwright_support::create_private_folder(folder)?;
        }
        let path = folder.join(name);
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        let mut bytes = [0; 4];
        // A new file is empty.
        let value = file.read_exact(&mut bytes).map_or(0, |()| u32::from_le_bytes(bytes));
        Ok(Self { file, value })
    }

    pub(crate) async fn set(self, value: u32) {
        let mut file = self.file;
        let write = move || file.rewind().and_then(|()| file.write_all(&value.to_le_bytes()));
        if let Err(error) = unblock(write).await {
            tracing::info!(%error, "the session cannot be written");
        }
    }
}

fn remove_old_sessions(sessions: &Path) {
    for session in fs::read_dir(sessions).into_iter().flatten().flatten() {
        let modified = session.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
            // Another process may be removing it too.
            let _ = fs::remove_dir_all(session.path());
        }
    }
}

/// A session's id is the host's text, and must not become part of a path.
fn file_name(key: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
