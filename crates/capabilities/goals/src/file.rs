//! The file that holds one thread's goal.

use std::fs::TryLockError;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use plugwright_manifest::{limits, text};
use plugwright_support::{AtomicWrite, create_private_folder};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Goal, GoalError};

const FORMAT: u64 = 1;
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(2);

pub(crate) struct GoalFile<'a> {
    folder: &'a Path,
    thread: &'a str,
    path: PathBuf,
}

/// Holds the write lock, which is released on drop or when the process ends.
pub(crate) struct Writer<'a> {
    file: &'a GoalFile<'a>,
    _lock: std::fs::File,
}

impl<'a> GoalFile<'a> {
    /// A thread id may be any text, so the file is named by the id's hash.
    pub(crate) fn new(folder: &'a Path, thread: &'a str) -> Self {
        let name = hex::encode(&Sha256::digest(thread)[..16]);
        Self { folder, thread, path: folder.join(name).with_extension("json") }
    }

    /// Takes no lock and creates nothing, so it works on a read-only home.
    pub(crate) fn read(&self) -> Result<Option<Goal>, GoalError> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        #[derive(Deserialize)]
        struct Body {
            goal: Goal,
        }

        let damaged = |cause: String| GoalError::Damaged {
            path: self.path.clone(),
            cause: text::shorten(&cause, 200).into_owned(),
        };
        let read_if_plausible = || {
            let metadata = fs_err::metadata(&self.path)?;
            if !metadata.is_file() || metadata.len() > limits::DECLARATION_BYTES {
                return Err(damaged("it is too large, or not a regular file".to_owned()));
            }
            Ok(fs_err::read(&self.path)?)
        };
        let bytes = match read_if_plausible() {
            Err(GoalError::Io(error)) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(None);
            }
            result => result?,
        };
        let (text, _) = text::decode(&bytes);
        let Header { format } =
            serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
        if format > FORMAT {
            return Err(GoalError::NewerFormat { path: self.path.clone(), format });
        }
        let Body { goal } =
            serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
        // A file that was edited by hand is held to the same limits.
        Goal::new(&goal.objective, goal.token_budget)
            .map_err(|error| damaged(error.to_string()))?;
        Ok(Some(goal))
    }

    /// Locks a separate file, because the goal's own file is replaced by a rename.
    pub(crate) fn lock(&self) -> Result<Writer<'_>, GoalError> {
        create_private_folder(self.folder)?;
        let path = self.path.with_extension("lock");
        let lock = std::fs::File::from(
            fs_err::OpenOptions::new().create(true).truncate(false).write(true).open(&path)?,
        );
        let start = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => {
                    tracing::debug!(path = %path.display(), waited = ?start.elapsed(), "locked");
                    return Ok(Writer { file: self, _lock: lock });
                }
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if start.elapsed() > LOCK_TIMEOUT => {
                    return Err(GoalError::Locked { path });
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY_DELAY),
            }
        }
    }
}

impl Writer<'_> {
    pub(crate) fn write(&self, goal: &Goal) -> io::Result<()> {
        let stored = json!({ "format": FORMAT, "threadId": self.file.thread, "goal": goal });
        AtomicWrite::PRIVATE.replace(&self.file.path, format!("{stored:#}\n").as_bytes())
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        fs_err::remove_file(&self.file.path)
    }
}
