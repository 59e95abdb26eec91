//! Why a source could not be fetched.

use std::io;
use std::path::{Path, PathBuf};

use plugwright_manifest::Diagnostic;

use crate::{ArchiveError, GitError};

/// Why a source could not be fetched. No message holds a credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum FetchError {
    /// Git gave up.
    #[error(transparent)]
    Git(#[from] GitError),
    /// No whole answer came, after every retry.
    #[error("cannot download `{address}`: {cause}")]
    Download { address: String, cause: String },
    /// The server declined.
    #[error("cannot download `{address}`: the server answered {status}")]
    Status { address: String, status: u16 },
    /// The file is past the limit for its kind.
    #[error("`{address}` is over the limit of {} MiB", limit >> 20)]
    TooLarge { address: String, limit: u64 },
    /// The file is not the one that was promised, and was not unpacked.
    #[error("`{name}` has the checksum {found}, but {expected} is expected")]
    Checksum { name: String, expected: String, found: String },
    /// The archive is damaged or breaks a rule.
    #[error("the archive `{name}` is refused: {cause}")]
    Archive { name: String, cause: ArchiveError },
    /// The registry has no usable version, or npm's settings are unusable.
    #[error("cannot fetch the npm package `{package}`: {cause}")]
    Npm { package: String, cause: String },
    /// What the address serves is no catalog.
    #[error("{0}")]
    Catalog(Diagnostic),
    /// The source names a place that is missing, or that lies outside its marketplace.
    #[error("cannot read `{name}`: {cause}")]
    Unreadable { name: String, cause: String },
    /// A kind of source that Plugwright does not fetch.
    #[error("`{0}` sources are not supported")]
    Unsupported(String),
    /// The folder to fetch into cannot be used.
    #[error("cannot write to `{}`: {cause}", path.display())]
    Disk { path: PathBuf, cause: io::Error },
}

impl FetchError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<&str> {
        Some(match self {
            Self::Git(error) => return error.hint(),
            Self::Catalog(error) => error
                .hint()
                .unwrap_or("give the address of the JSON file itself, not of a page that shows it"),
            Self::Download { cause, .. } if cause.contains("certificate") => {
                "add the certificate's issuer to the system's trusted roots"
            }
            Self::Download { cause, .. } if cause.contains("redirect") => {
                "ask the address's owner to correct it"
            }
            Self::Download { .. } => "check the connection, and `HTTPS_PROXY` if you need a proxy",
            Self::Status { status: 401 | 403, .. } => {
                "it needs credentials: a token in `.npmrc` for npm, else a user and password in the address"
            }
            Self::Status { status: 404 | 410, .. } | Self::Unreadable { .. } => {
                "check the address, or update the marketplace"
            }
            Self::Checksum { .. } => {
                "update the marketplace; if that does not help, tell its owner that the file has changed"
            }
            Self::Archive { cause, .. } => cause.hint(),
            Self::Npm { .. } => {
                "check the entry's `package` and `version`, and the registry in `.npmrc`"
            }
            Self::Unsupported(_) => {
                "installing runs nothing; get the plugin's folder yourself and use `plugwright add --link`"
            }
            Self::Status { .. } | Self::TooLarge { .. } | Self::Disk { .. } => return None,
        })
    }

    pub(crate) fn disk(path: &Path, cause: io::Error) -> Self {
        Self::Disk { path: path.to_owned(), cause }
    }
}
