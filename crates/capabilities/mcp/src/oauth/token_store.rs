//! Where the records of logins are kept: in a folder, in memory, or wherever a host chooses.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_registry::async_trait;
use plugwright_support::{AtomicWrite, create_private_folder};

const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// A shorter wait is not worth a message.
const LOCK_NOTICE_DELAY: Duration = Duration::from_secs(1);
const LOCK_RETRY: Duration = Duration::from_millis(20);

/// Holds a lock of a [`TokenStore`] until it is dropped.
pub type TokenLock = Box<dyn Send + Sync>;

/// Keeps the OAuth logins of one user, such as in a database or a keychain.
///
/// A key is at most 64 ASCII letters, digits and dots, and is the same for every user. A value is
/// JSON with secrets in it. They are the names and contents of the files in a login folder.
#[async_trait]
pub trait TokenStore: Send + Sync {
    /// The value under `key`. It is asked for at each step and before each request to a server.
    async fn load(&self, key: &str) -> io::Result<Option<Vec<u8>>>;

    /// Sets the value under `key`, whole or not at all.
    async fn save(&self, key: &str, value: Vec<u8>) -> io::Result<()>;

    /// Removes the value under `key`, if there is one.
    async fn remove(&self, key: &str) -> io::Result<()>;

    /// Waits until no other host of this user holds the lock `key`, and takes it.
    ///
    /// A refresh token may work only once, so implement this if a user can have two hosts at a
    /// time. The default takes no lock. The threads of one host take turns without it.
    async fn lock(&self, key: &str) -> io::Result<TokenLock> {
        let _ = key;
        Ok(Box::new(()))
    }
}

/// Lasts as long as the host.
#[derive(Default)]
pub(super) struct MemoryStore(Mutex<HashMap<String, Vec<u8>>>);

#[async_trait]
impl TokenStore for MemoryStore {
    async fn load(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.0.lock().get(key).cloned())
    }

    async fn save(&self, key: &str, value: Vec<u8>) -> io::Result<()> {
        self.0.lock().insert(key.to_owned(), value);
        Ok(())
    }

    async fn remove(&self, key: &str) -> io::Result<()> {
        self.0.lock().remove(key);
        Ok(())
    }
}

pub(super) type WaitListener = Arc<dyn Fn(&Path) + Send + Sync>;

/// One owner-only file for each key.
pub(super) struct FolderStore {
    pub(super) folder: PathBuf,
    pub(super) wait_listener: Arc<Mutex<Option<WaitListener>>>,
}

#[async_trait]
impl TokenStore for FolderStore {
    async fn load(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        match tokio::fs::read(self.folder.join(key)).await {
            Err(error) if is_absent(&error) => Ok(None),
            read => read.map(Some),
        }
    }

    async fn save(&self, key: &str, value: Vec<u8>) -> io::Result<()> {
        let path = self.folder.join(key);
        tokio::task::spawn_blocking(move || AtomicWrite::PRIVATE.replace(&path, &value)).await?
    }

    async fn remove(&self, key: &str) -> io::Result<()> {
        match tokio::fs::remove_file(self.folder.join(key)).await {
            Err(error) if is_absent(&error) => Ok(()),
            removed => removed,
        }
    }

    async fn lock(&self, key: &str) -> io::Result<TokenLock> {
        create_private_folder(&self.folder)?;
        let path = self.folder.join(key);
        let file = File::options().create(true).append(true).open(&path)?;
        let began = tokio::time::Instant::now();
        let mut listener = self.wait_listener.lock().clone();
        while let Err(error) = file.try_lock() {
            if let std::fs::TryLockError::Error(error) = error {
                return Err(error);
            }
            if began.elapsed() > LOCK_TIMEOUT {
                return Err(io::Error::other(format!(
                    "another process has held the lock `{}` for {} s",
                    path.display(),
                    LOCK_TIMEOUT.as_secs()
                )));
            }
            if began.elapsed() > LOCK_NOTICE_DELAY
                && let Some(listener) = listener.take()
            {
                tracing::info!(lock = %path.display(), "waiting for the lock of a login");
                listener(&path);
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
        Ok(Box::new(file))
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
