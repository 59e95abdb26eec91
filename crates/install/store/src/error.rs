//! Why the store could not do something.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use plugwright_manifest::Remedy;

/// A failure of the store. The revisions that were active before the failure are intact.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum StoreError {
    /// The system refused a file operation.
    #[error("cannot {action} `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Io { action: &'static str, path: PathBuf, cause: Arc<io::Error> },
    /// A receipt cannot be understood.
    #[error("the receipt `{}` is damaged: {cause}", path.display())]
    #[non_exhaustive]
    DamagedReceipt { path: PathBuf, cause: String },
    /// A project's pins cannot be understood.
    #[error("the pins `{}` are damaged: {cause}", path.display())]
    #[non_exhaustive]
    DamagedPins { path: PathBuf, cause: String },
    /// Another process has held a lock for too long.
    #[error("gave up waiting for the lock `{}` after {timeout:?}", path.display())]
    #[non_exhaustive]
    LockTimeout { path: PathBuf, timeout: Duration },
    /// A name cannot be recorded as text, so it could not be told from another.
    #[error("the path {path:?} is not valid UTF-8")]
    #[non_exhaustive]
    NotUtf8 { path: PathBuf },
    /// The hashes of a revision's files are gone, or are not those that it was installed with.
    #[error("the list of files `{}` is missing or damaged", path.display())]
    #[non_exhaustive]
    DamagedFileList { path: PathBuf },
    /// A later release wrote this file.
    #[error("`{}` has format {format}, which is newer than this program knows", path.display())]
    #[non_exhaustive]
    NewerFormat { path: PathBuf, format: u32 },
    /// A package is past a limit.
    #[error("the package `{}` is over the limit of {limit}", path.display())]
    #[non_exhaustive]
    TooLarge { path: PathBuf, limit: String },
    /// A package's folder is not where it may be.
    #[error("`{}` leads out of its marketplace", path.display())]
    #[non_exhaustive]
    OutsideBoundary { path: PathBuf },
    /// Two names would be one folder on some systems.
    #[error("`{wanted}` differs only in letter case from `{present}`, which is installed")]
    #[non_exhaustive]
    CaseConflict { wanted: String, present: String },
}

impl StoreError {
    /// The error for a refused operation on `path`. `action` is a verb, such as `read`.
    pub fn io(action: &'static str, path: PathBuf, cause: io::Error) -> Self {
        Self::Io { action, path, cause: Arc::new(cause) }
    }

    /// The error for a file that has the format number of a later release.
    pub fn newer_format(path: PathBuf, format: u32) -> Self {
        Self::NewerFormat { path, format }
    }

    /// Refuses the JSON file at `path` if its `format` member is above `supported`.
    pub fn check_format(path: &Path, json: &[u8], supported: u32) -> Result<(), Self> {
        #[derive(serde::Deserialize)]
        struct Header {
            format: u32,
        }
        match serde_json::from_slice(json) {
            Ok(Header { format }) if format > supported => {
                Err(Self::newer_format(path.to_owned(), format))
            }
            _ => Ok(()),
        }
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
            Self::DamagedPins { .. } => {
                return Some(Remedy::Sync.worded("run {} in the project").text);
            }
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
pub fn require_utf8(path: &Path) -> Result<(), StoreError> {
    match path.to_str() {
        Some(_) => Ok(()),
        None => Err(StoreError::NotUtf8 { path: path.to_owned() }),
    }
}

/// Adds the action and the path to a system error.
pub(crate) trait IoContext<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T, StoreError>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::io(action, path.to_owned(), cause))
    }
}
