//! Why a process could not be started in the sandbox.

use std::io;

use plugwright_manifest::Diagnostic;

use crate::codes;

/// A process was not started. None of its code has run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// No backend works on this machine, or none that can enforce this profile.
    #[error("{0}")]
    Unavailable(String),
    /// The host has not called [`run_helper_if_asked`](crate::run_helper_if_asked).
    #[error("this host has no sandbox helper")]
    NoHelper,
    /// The backend or the helper failed, with this output.
    #[error("the sandbox did not start: {0}")]
    Start(String),
    /// The program is not on the `PATH`, or is not executable.
    #[error("the program `{0}` is not found")]
    ProgramNotFound(String),
    /// A folder or a socket for the run could not be made.
    #[error("the sandbox could not be prepared: {0}")]
    Io(#[from] io::Error),
}

impl SandboxError {
    /// The next thing to try.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Unavailable(_) if cfg!(target_os = "linux") => {
                "install bubblewrap (as by `apt install bubblewrap`), or use Linux 6.12 or later \
                 with Landlock turned on"
            }
            Self::Unavailable(_) => "the sandbox needs Linux, WSL or macOS",
            Self::NoHelper => "call `plugwright::sandbox::run_helper_if_asked()` first in `main`",
            Self::ProgramNotFound(_) => "install the program and put it on the PATH",
            Self::Start(_) | Self::Io(_) => {
                "correct that cause, or choose another `sandbox.backend` in `config.toml`"
            }
        }
    }

    /// The error as a diagnostic about `plugin`.
    pub fn to_diagnostic(&self, plugin: &str) -> Diagnostic {
        let diagnostic = match self {
            Self::ProgramNotFound(_) => Diagnostic::new(
                plugwright_registry::codes::PROCESS_FAILED,
                format!("`{plugin}` cannot start a process: {self}"),
            ),
            _ => Diagnostic::new(
                codes::SANDBOX_UNAVAILABLE,
                format!("`{plugin}` may run only in the sandbox, and {self}"),
            ),
        };
        diagnostic.with_hint(self.hint())
    }
}
