//! How a command ends.

use std::process::ExitCode;

use plugwright::manager::ManagerError;
use plugwright::manifest::Diagnostic;
use serde_json::json;

use crate::terminal::Terminal;

pub(crate) type CommandResult = Result<(), Failure>;

/// Why a command does not exit with 0.
#[derive(Debug)]
pub(crate) enum Failure {
    /// Something failed, and the user has been told.
    Reported,
    /// This stopped the command, and is yet to be printed.
    Error(Diagnostic),
    /// The arguments make no sense, in a way that their parser cannot see.
    Usage(String),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(diagnostic)
    }
}

impl From<ManagerError> for Failure {
    fn from(error: ManagerError) -> Self {
        Self::Error(error.to_diagnostic())
    }
}

pub(crate) fn conclude(result: CommandResult, json: bool, terminal: &Terminal) -> ExitCode {
    terminal.clear_progress();
    let status = match result {
        Ok(()) => u8::from(terminal.has_lost_output()),
        Err(Failure::Reported) => 1,
        Err(Failure::Error(error)) => {
            terminal.diagnostic(None, &error);
            if json {
                terminal.json(&json!({ "error": terminal.diagnostic_json(&error) }));
            }
            1
        }
        Err(Failure::Usage(message)) => {
            terminal.error(message);
            2
        }
    };
    ExitCode::from(status)
}
