//! Why the store could not do something.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// A failure of the store. Whatever was active before it is still whole.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The system refused a file operation.
    #[error("cannot {action} `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The reason.
        cause: Arc<io::Error>,
    },
    /// A receipt cannot be understood.
    #[error("the receipt `{}` is damaged: {cause}", path.display())]
    #[non_exhaustive]
    DamagedReceipt {
        /// The file or folder.
        path: PathBuf,
        /// The reason.
        cause: String,
    },
    /// A project's pins cannot be understood.
    #[error("the pins `{}` are damaged: {cause}", path.display())]
    #[non_exhaustive]
    DamagedPins {
        /// The file.
        path: PathBuf,
        /// The reason.
        cause: String,
    },
    /// Another process has held a lock for too long.
    #[error("gave up waiting for the lock `{}` after {timeout:?}", path.display())]
    #[non_exhaustive]
    LockTimeout {
        /// The lock file.
        path: PathBuf,
        /// How long was waited.
        timeout: Duration,
    },
    /// A name cannot be recorded as text, so it could not be told from another.
    #[error("the path {path:?} is not valid UTF-8")]
    #[non_exhaustive]
    NotUtf8 {
        /// The file or folder.
        path: PathBuf,
    },
    /// The hashes of a revision's files are gone, or are not those that it was installed with.
    #[error("the list of files `{}` is missing or damaged", path.display())]
    #[non_exhaustive]
    DamagedFileList {
        /// The file or folder.
        path: PathBuf,
    },
    /// A later release wrote this file.
    #[error("`{}` has format {format}, which is newer than this program knows", path.display())]
    #[non_exhaustive]
    NewerFormat {
        /// The file or folder.
        path: PathBuf,
        /// The file's format number.
        format: u32,
    },
    /// A package is past a limit.
    #[error("the package `{}` is over the limit of {limit}", path.display())]
    #[non_exhaustive]
    TooLarge {
        /// The file or folder.
        path: PathBuf,
        /// The limit, in words.
        limit: String,
    },
    /// A package's folder is not where it may be.
    #[error("`{}` leads out of its marketplace", path.display())]
    #[non_exhaustive]
    OutsideBoundary {
        /// The file or folder.
        path: PathBuf,
    },
    /// Two names would be one folder on some systems.
    #[error("`{wanted}` differs only in letter case from `{present}`, which is installed")]
    #[non_exhaustive]
    CaseConflict {
        /// The new name.
        wanted: String,
        /// The name that is installed.
        present: String,
    },
}

impl StoreError {
    #[doc(hidden)]
    pub fn io(action: &'static str, path: PathBuf, cause: io::Error) -> Self {
        Self::Io { action, path, cause: Arc::new(cause) }
    }

    #[doc(hidden)]
    pub fn newer_format(path: PathBuf, format: u32) -> Self {
        Self::NewerFormat { path, format }
    }

    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io { cause, .. } => match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    Some("free some disk space and try again")
                }
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    Some("check the permissions of that path")
                }
                _ => None,
            },
            Self::DamagedReceipt { .. } | Self::DamagedFileList { .. } => {
                Some("add the plugin again to repair it")
            }
            Self::DamagedPins { .. } => Some("run `plugwright sync` in the project"),
            Self::LockTimeout { .. } => Some(
                "another Plugwright process holds it; let that finish or end it, and try again",
            ),
            Self::NotUtf8 { .. } => Some("rename the file or folder"),
            Self::NewerFormat { .. } => Some("upgrade Plugwright"),
            Self::TooLarge { .. } => Some("leave build output and dependencies out of the package"),
            Self::OutsideBoundary { .. } => {
                Some("move the plugin into the marketplace, or add it with `--link`")
            }
            Self::CaseConflict { .. } => Some("remove the installed one first"),
        };
        hint.map(str::to_owned)
    }
}

/// Refuses a path that is to be written down as text, unless it is UTF-8.
#[doc(hidden)]
pub fn require_utf8(path: &Path) -> Result<(), StoreError> {
    match path.to_str() {
        Some(_) => Ok(()),
        None => Err(StoreError::NotUtf8 { path: path.to_owned() }),
    }
}

/// Adds the action and the path to a system error.
pub(crate) trait Doing<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, StoreError>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::io(action, path.to_owned(), cause))
    }
}
