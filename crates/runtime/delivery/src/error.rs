//! What stops a whole connection. A fault of one file or part is a diagnostic in its report.

use std::path::PathBuf;

use plugwright_manager::ManagerError;
use plugwright_manifest::{CodingAgent, Diagnostic, Remedy};
use plugwright_store::StoreError;

use crate::codes;

/// Why an agent could not be connected, brought up to date or disconnected.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DeliveryError {
    /// The plugins could not be loaded.
    #[error(transparent)]
    Manager(#[from] ManagerError),
    /// A file could not be read, written or locked.
    #[error(transparent)]
    Disk(#[from] StoreError),
    /// A ledger is not what Plugwright wrote.
    #[error("the ledger `{}` is damaged: {source}", path.display())]
    DamagedLedger {
        /// The ledger's file.
        path: PathBuf,
        /// What is wrong in it.
        source: serde_json::Error,
    },
    /// The user's home folder is unknown.
    #[error("the folder of {0} is unknown, because there is no home folder")]
    NoUserFolder(CodingAgent),
    /// No project encloses the working folder.
    #[error("there is no `plugwright.toml` in this folder or above it")]
    NoProject,
    /// A path that settings must name is not text.
    #[error("`{}` is not UTF-8, so no settings can name it", .0.display())]
    NotUtf8(PathBuf),
    /// A link in a project leads to a place outside it.
    #[error("`{}` leads out of the project", .0.display())]
    OutsideProject(PathBuf),
    /// Another program wrote a settings file during each attempt to edit it.
    #[error("another program keeps changing `{}`", .0.display())]
    Contended(PathBuf),
}

impl DeliveryError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Manager(error) => return error.to_diagnostic().hint().map(str::to_owned),
            Self::Disk(error) => return error.hint(),
            Self::DamagedLedger { .. } => {
                "delete it and connect again; what is in place and unchanged is taken over"
            }
            Self::NoUserFolder(_) => "set `HOME`",
            Self::NoProject => {
                return Some(Remedy::BeginProject.worded("{} begins a project").text);
            }
            Self::NotUtf8(_) => "move it to a path that is UTF-8",
            Self::OutsideProject(_) => "replace the link on that path with a folder or file",
            Self::Contended(_) => "close the agent, and run the command again",
        };
        Some(hint.to_owned())
    }

    /// The error with its code and hint.
    pub fn to_diagnostic(&self) -> Diagnostic {
        match self {
            Self::Manager(error) => error.to_diagnostic(),
            _ => Diagnostic::new(codes::DELIVERY_FAILED, self.to_string())
                .with_optional_hint(self.hint()),
        }
    }
}
