//! Why a download failed.

use std::io;
use std::path::{Path, PathBuf};

use crate::ModelError;

/// Why a model was not downloaded. No message holds an address or the token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DownloadError {
    /// `HF_ENDPOINT` cannot be used.
    #[error("`HF_ENDPOINT` must be an HTTPS address, or HTTP on loopback")]
    Endpoint,
    /// The hub refused, as it also does for a model that does not exist.
    #[error("the hub answers {status}, so the model does not exist or you have no access to it")]
    Refused {
        /// The HTTP status.
        status: u16,
    },
    /// The hub has no such model, or the model lacks a file.
    #[error("the hub has no `{file}` for it")]
    Missing {
        /// The file's path in the model.
        file: &'static str,
    },
    /// A file did not arrive.
    #[error("`{file}` did not arrive: {cause}")]
    Transfer {
        /// The file's path in the model.
        file: &'static str,
        /// What went wrong.
        cause: String,
    },
    /// A file is not the one that the hub named.
    #[error("`{file}` has the checksum {found}, but the hub gave {expected}")]
    Checksum {
        /// The file's path in the model.
        file: &'static str,
        /// What the hub said.
        expected: String,
        /// What arrived.
        found: String,
    },
    /// Another process is downloading the same model.
    #[error("another process is downloading it")]
    Busy,
    /// The model could not be stored.
    #[error("cannot write `{}`: {cause}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The model cannot be run.
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl DownloadError {
    /// The next thing to try.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Endpoint => "correct the variable, or unset it",
            Self::Refused { .. } | Self::Missing { file: crate::layout::CONFIG } => {
                "check the name; a private or gated model needs a token in `HF_TOKEN`"
            }
            Self::Missing { .. } => ModelError::HINT,
            Self::Transfer { .. } | Self::Checksum { .. } => {
                "try again, or name a mirror in `HF_ENDPOINT`"
            }
            Self::Busy => "wait for it to finish",
            Self::Write { .. } => "check the folder's permissions and the free space",
            Self::Model(error) => error.hint(),
        }
    }

    pub(super) fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }
}
