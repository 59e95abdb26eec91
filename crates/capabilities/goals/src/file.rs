//! The file that holds one thread's goal.

use std::fs::TryLockError;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use plugwright_manifest::{limits, text};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{Goal, GoalError};

const FORMAT: u64 = 1;
const LOCK_WAIT: Duration = Duration::from_secs(30);
const LOCK_RETRY: Duration = Duration::from_millis(2);

pub(crate) struct GoalFile<'a> {
    folder: &'a Path,
    thread: &'a str,
    path: PathBuf,
}

/// The right to write, which ends with this value or with its process.
pub(crate) struct Writer<'a> {
    file: &'a GoalFile<'a>,
    _lock: std::fs::File,
}

impl<'a> GoalFile<'a> {
    /// An id is any text, so the file is named by its hash.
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
        let bytes = fs_err::metadata(&self.path).and_then(|metadata| {
            let is_plausible = metadata.is_file() && metadata.len() <= limits::DECLARATION_BYTES;
            is_plausible.then(|| fs_err::read(&self.path)).transpose()
        });
        let bytes = match bytes {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes?
                .ok_or_else(|| damaged("it is too large, or not a regular file".to_owned()))?,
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

    /// The lock is on a file of its own, since the goal's file is replaced.
    pub(crate) fn lock(&self) -> Result<Writer<'_>, GoalError> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.folder).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot create `{}`: {error}", self.folder.display()),
            )
        })?;
        let path = self.path.with_extension("lock");
        let lock = std::fs::File::from(
            fs_err::OpenOptions::new().create(true).truncate(false).write(true).open(&path)?,
        );
        let start = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Writer { file: self, _lock: lock }),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if start.elapsed() > LOCK_WAIT => {
                    return Err(GoalError::Locked { path });
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY),
            }
        }
    }
}

impl Writer<'_> {
    pub(crate) fn write(&self, goal: &Goal) -> io::Result<()> {
        let stored = json!({ "format": FORMAT, "threadId": self.file.thread, "goal": goal });
        let mut staged = tempfile::NamedTempFile::new_in(self.file.folder)?;
        staged.write_all(format!("{stored:#}\n").as_bytes())?;
        staged.as_file().sync_all()?;
        staged.persist(&self.file.path)?;
        #[cfg(unix)]
        fs_err::File::open(self.file.folder)?.sync_all()?;
        Ok(())
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        fs_err::remove_file(&self.file.path)
    }
}
