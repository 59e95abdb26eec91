//! Why the store could not do something.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A failure of the store. Whatever was active before it is still whole.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum StoreError {
    /// The system refused a file operation.
    #[error("cannot {action} `{}`: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: Arc<io::Error> },
    /// A receipt cannot be understood.
    #[error("the receipt `{}` is damaged: {cause}", path.display())]
    DamagedReceipt { path: PathBuf, cause: String },
    /// The hashes of a revision's files are gone, or are not those that it was installed with.
    #[error("the list of files `{}` is missing or damaged", path.display())]
    DamagedFileList { path: PathBuf },
    /// A later release wrote this file.
    #[error("`{}` has format {format}, which is newer than this program knows", path.display())]
    NewerFormat { path: PathBuf, format: u32 },
    /// A package is past a limit.
    #[error("the package `{}` is over the limit of {limit}", path.display())]
    TooLarge { path: PathBuf, limit: String },
    /// A package's folder is not where it may be.
    #[error("`{}` leads out of its marketplace", path.display())]
    OutsideBoundary { path: PathBuf },
    /// Two names would be one folder on some systems.
    #[error("`{wanted}` differs only in letter case from `{present}`, which is installed")]
    CaseConflict { wanted: String, present: String },
}

impl StoreError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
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
            Self::NewerFormat { .. } => Some("upgrade Plugwright"),
            Self::TooLarge { .. } => Some("leave build output and dependencies out of the package"),
            Self::OutsideBoundary { .. } => {
                Some("move the plugin into the marketplace, or add it with `--link`")
            }
            Self::CaseConflict { .. } => Some("remove the installed one first"),
        }
    }
}

/// Adds the action and the path to a system error.
pub(crate) trait Doing<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, StoreError>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::Io {
            action,
            path: path.to_owned(),
            cause: Arc::new(cause),
        })
    }
}
