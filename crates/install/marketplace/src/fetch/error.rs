//! Why a source could not be fetched.

use std::io;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, Remedy};

use crate::{ArchiveError, GitError};

/// Why a source could not be fetched. No message holds a credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FetchError {
    /// Git failed.
    #[error(transparent)]
    Git(#[from] GitError),
    /// No complete response arrived, even after the retries.
    #[error("cannot download `{address}`: {cause}")]
    #[non_exhaustive]
    Download {
        /// The address that was asked.
        address: String,
        /// The reason.
        cause: String,
        /// The next thing to try.
        hint: &'static str,
    },
    /// The server answered with an error status.
    #[error("cannot download `{address}`: the server answered {status}")]
    #[non_exhaustive]
    Status {
        /// The address that was asked.
        address: String,
        /// The HTTP status.
        status: u16,
    },
    /// The file is past the limit for its kind.
    #[error("`{address}` is over the limit of {} MiB", limit >> 20)]
    #[non_exhaustive]
    TooLarge {
        /// The address that was asked.
        address: String,
        /// The limit in bytes.
        limit: u64,
    },
    /// The file's checksum is not the expected one, so the file was not unpacked.
    #[error("`{name}` has the checksum {found}, but {expected} is expected")]
    #[non_exhaustive]
    Checksum {
        /// What the source names.
        name: String,
        /// The checksum that was promised.
        expected: String,
        /// The checksum that the file has.
        found: String,
    },
    /// The archive is damaged or breaks a rule.
    #[error("the archive `{name}` is refused: {cause}")]
    #[non_exhaustive]
    Archive {
        /// What the source names.
        name: String,
        /// The reason.
        cause: ArchiveError,
    },
    /// The registry has no usable version, or npm's settings are unusable.
    #[error("cannot fetch the npm package `{package}`: {cause}")]
    #[non_exhaustive]
    Npm {
        /// The package's name.
        package: String,
        /// The reason.
        cause: String,
    },
    /// What the address serves is no catalog.
    #[error("{0}")]
    Catalog(Diagnostic),
    /// The source names a place that is missing, or that lies outside its marketplace.
    #[error("cannot read `{name}`: {cause}")]
    #[non_exhaustive]
    Unreadable {
        /// What the source names.
        name: String,
        /// The reason.
        cause: String,
    },
    /// A kind of source that Plugwright does not fetch.
    #[error("`{0}` sources are not supported")]
    Unsupported(String),
    /// The folder to fetch into cannot be used.
    #[error("cannot write to `{}`: {cause}", path.display())]
    #[non_exhaustive]
    Disk {
        /// The file or folder.
        path: PathBuf,
        /// The reason.
        cause: io::Error,
    },
}

impl FetchError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Git(error) => return error.hint(),
            Self::Catalog(error) => error
                .hint()
                .unwrap_or("give the address of the JSON file itself, not of a page that shows it"),
            Self::Download { hint, .. } => hint,
            Self::Status { status: 401 | 403, .. } => {
                "it needs credentials: a token in `.npmrc` for npm, else a user and password in the address"
            }
            Self::Status { status: 404 | 410, .. } | Self::Unreadable { .. } => {
                "check the address, or update the marketplace"
            }
            Self::Checksum { .. } => {
                "update the marketplace; if that does not help, tell its owner that the file has changed"
            }
            Self::Archive { cause, .. } => return cause.hint(),
            Self::Npm { .. } => {
                "check the entry's `package` and `version`, and the registry in `.npmrc`"
            }
            Self::Unsupported(_) => {
                let link = Remedy::Link.worded("use {}");
                return Some(format!(
                    "installing runs nothing; get the plugin's folder yourself and {link}"
                ));
            }
            Self::Status { .. } | Self::TooLarge { .. } | Self::Disk { .. } => return None,
        };
        Some(hint.to_owned())
    }

    pub(crate) fn disk(path: &Path, cause: io::Error) -> Self {
        Self::Disk { path: path.to_owned(), cause }
    }
}
