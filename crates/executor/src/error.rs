//! Why an environment or a root cannot be used.

use std::time::Duration;

use plugwright_manifest::{Diagnostic, ReadError};

use crate::{PathStyle, codes};

/// Why an environment cannot do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EnvironmentError {
    /// No environment has this id.
    #[error("there is no environment `{0}`")]
    Unknown(String),
    /// The path does not say where it starts.
    #[error("`{path}` is not an absolute {style} path")]
    #[non_exhaustive]
    NotAbsolute {
        /// The path as given.
        path: String,
        /// The environment's convention.
        style: PathStyle,
    },
    /// The exec-server's command line cannot be split into words.
    #[error("the exec-server command is empty or has an unclosed quote")]
    InvalidCommand,
    /// The program is not installed there.
    #[error("cannot start `{0}`: there is no such program")]
    ProgramNotFound(String),
    /// A process cannot be started for another reason.
    #[error("cannot start `{program}`: {reason}")]
    #[non_exhaustive]
    Start {
        /// The program.
        program: String,
        /// The cause.
        reason: String,
    },
    /// The exec-server has gone.
    #[error("the exec-server closed the connection{0}")]
    Disconnected(String),
    /// The exec-server gave no answer for this long.
    #[error("the exec-server did not answer within {0:?}")]
    Stalled(Duration),
    /// The exec-server sent something that the protocol does not allow, or too much.
    #[error("the exec-server {0}")]
    Protocol(String),
    /// The environment gave this reason.
    #[error("{0}")]
    Other(String),
}

impl EnvironmentError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Unknown(_) => "add the environment before selecting a root in it",
            Self::NotAbsolute { .. } => "give the whole path, as that environment writes it",
            Self::InvalidCommand => "write it as in `ssh box codex exec-server --listen stdio`",
            Self::ProgramNotFound(_) => "install it, or put its folder on `PATH`",
            Self::Disconnected(_) | Self::Stalled(_) => {
                "check that the command runs `codex exec-server --listen stdio` with no prompt"
            }
            Self::Protocol(_) => {
                "check that nothing but `codex exec-server --listen stdio` writes to the command's output"
            }
            Self::Start { .. } | Self::Other(_) => return None,
        };
        Some(hint.to_owned())
    }
}

/// Why a selected root, or a file in it, cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ResolveError {
    /// Its environment is unknown, or has failed.
    #[error("the environment `{environment_id}` is unavailable: {cause}")]
    #[non_exhaustive]
    UnavailableEnvironment {
        /// The environment's id.
        environment_id: String,
        /// What happened.
        cause: EnvironmentError,
    },
    /// Its path is not that of a folder.
    #[error("cannot use `{path}` as a root: {reason}")]
    #[non_exhaustive]
    InvalidRoot {
        /// The path as selected.
        path: String,
        /// The cause.
        reason: String,
    },
    /// The first manifest that exists is broken.
    #[error(transparent)]
    InvalidManifest(Diagnostic),
    /// The manifest, or something that it names, does not lie under the root.
    #[error("`{path}` does not lie under the root `{root}`")]
    #[non_exhaustive]
    ResourceOutsideRoot {
        /// The root.
        root: String,
        /// The resource.
        path: String,
    },
    /// One file cannot be read.
    #[error("cannot read `{path}`: {cause}")]
    #[non_exhaustive]
    UnreadableFile {
        /// The file, relative to the root.
        path: String,
        /// What happened.
        cause: ReadError,
    },
}

impl ResolveError {
    /// The fault of a root whose environment is unknown, or has failed.
    pub fn unavailable(environment_id: &str, cause: EnvironmentError) -> Self {
        Self::UnavailableEnvironment { environment_id: environment_id.to_owned(), cause }
    }

    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::UnavailableEnvironment { cause, .. } => cause.hint(),
            Self::InvalidRoot { .. } => {
                Some("check the path, which must name a folder in that environment".to_owned())
            }
            Self::InvalidManifest(diagnostic) => diagnostic.hint().map(str::to_owned),
            Self::ResourceOutsideRoot { .. } => Some("move it into the plugin".to_owned()),
            Self::UnreadableFile { path, cause } => cause.at(path).hint().map(str::to_owned),
        }
    }

    /// The same fault as a diagnostic.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let code = match self {
            Self::InvalidManifest(diagnostic) => return diagnostic.clone(),
            Self::UnreadableFile { path, cause } => return cause.at(path),
            Self::UnavailableEnvironment { .. } => codes::ENVIRONMENT_UNAVAILABLE,
            Self::InvalidRoot { .. } => codes::ROOT_INVALID,
            Self::ResourceOutsideRoot { .. } => codes::RESOURCE_OUTSIDE_ROOT,
        };
        Diagnostic::new(code, self.to_string()).with_optional_hint(self.hint())
    }
}
