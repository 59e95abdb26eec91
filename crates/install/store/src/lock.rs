//! Locks between processes. Every wait for one is announced, and ends.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::{IoContext, StoreError};
use crate::{PluginStore, disk};

pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
/// Shorter waits are the ordinary turn-taking of writers, and not worth a message.
const ANNOUNCE_AFTER: Duration = Duration::from_millis(500);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A lock on a file, held until this is dropped or the process ends.
#[derive(Debug)]
pub struct FileLock {
    _file: File,
}

/// Whether others may hold a lock at the same time.
#[derive(Clone, Copy, Debug)]
pub enum LockMode {
    /// Along with any number of other shared holders.
    Shared,
    /// Alone.
    Exclusive,
}

impl PluginStore {
    /// Locks the file at `path`, calling `on_wait` once if that takes more than a moment.
    pub fn lock(
        &self,
        path: &Path,
        mode: LockMode,
        on_wait: impl FnOnce(),
    ) -> Result<FileLock, StoreError> {
        FileLock::acquire(path, mode, self.lock_timeout, on_wait)
    }
}

impl FileLock {
    /// Polls, because the system's blocking call has no time limit.
    pub(crate) fn acquire(
        path: &Path,
        mode: LockMode,
        timeout: Duration,
        on_wait: impl FnOnce(),
    ) -> Result<Self, StoreError> {
        disk::create_folders(path.parent().unwrap_or(path))?;
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = file.context("open", path)?;
        let start = Instant::now();
        let mut on_wait = Some(on_wait);
        let mut interval = Duration::from_millis(1);
        loop {
            let attempt = match mode {
                LockMode::Shared => file.try_lock_shared(),
                LockMode::Exclusive => file.try_lock(),
            };
            match attempt {
                Ok(()) => {
                    tracing::debug!(?path, ?mode, waited = ?start.elapsed(), "took a lock");
                    return Ok(Self { _file: file });
                }
                Err(TryLockError::Error(error)) => return Err(error).context("lock", path),
                Err(TryLockError::WouldBlock) => {}
            }
            if start.elapsed() >= timeout {
                return Err(StoreError::LockTimeout { path: path.to_owned(), timeout });
            }
            if start.elapsed() >= ANNOUNCE_AFTER
                && let Some(announce) = on_wait.take()
            {
                tracing::info!(?path, "waiting for a lock");
                announce();
            }
            std::thread::sleep(interval);
            interval = MAX_POLL_INTERVAL.min(interval * 2);
        }
    }
}
