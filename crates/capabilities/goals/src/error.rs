//! Why a goal could not be read or changed.

use std::io;
use std::path::PathBuf;

use plugwright_registry::Diagnostic;

use crate::goal::MAX_OBJECTIVE_CHARS;

/// The diagnostics that goals can give.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        GOAL_REFUSED = Error "goal-refused" "A goal cannot be created or changed as asked.";
        GOAL_UNAVAILABLE = Error "goal-unavailable" "A thread's goal cannot be read or saved.";
    }
}

/// A failure that leaves the goal unchanged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GoalError {
    /// The objective is empty or too long.
    #[error("an objective has 1 to {MAX_OBJECTIVE_CHARS} characters, not {characters}")]
    #[non_exhaustive]
    ObjectiveLength {
        /// The objective's length.
        characters: usize,
    },
    /// The budget is zero.
    #[error("a token budget must be above zero")]
    ZeroBudget,
    /// The thread's goal is not complete, so it cannot have another.
    #[error("this thread already has an unfinished goal")]
    Unfinished,
    /// There is nothing to change.
    #[error("this thread has no goal")]
    NoGoal,
    /// A complete goal stays complete.
    #[error("this thread's goal is complete")]
    Complete,
    /// The goal cannot become active.
    #[error("the goal's token budget is spent")]
    BudgetSpent,
    /// The goal's file cannot be understood.
    #[error("the goal `{}` is damaged: {cause}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The file or folder.
        path: PathBuf,
        /// The reason.
        cause: String,
    },
    /// A later release wrote the goal's file.
    #[error("the goal `{}` has format {format}, which is newer than this program knows", path.display())]
    #[non_exhaustive]
    NewerFormat {
        /// The file or folder.
        path: PathBuf,
        /// The file's format number.
        format: u64,
    },
    /// Another writer held the lock past the time-out.
    #[error("another process holds `{}`", path.display())]
    #[non_exhaustive]
    Locked {
        /// The file or folder.
        path: PathBuf,
    },
    /// The system refused a file operation.
    #[error("cannot read or save the goal: {0}")]
    Io(#[from] io::Error),
}

impl GoalError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::ObjectiveLength { characters: 0 } => "say what is to be achieved",
            Self::ObjectiveLength { .. } => {
                "put the details in a file, and name it in the objective"
            }
            Self::ZeroBudget => "leave the budget out for a goal without one",
            Self::Unfinished => "complete that goal first, or have the user clear it",
            Self::NoGoal | Self::Complete => "create a goal",
            Self::BudgetSpent => "have the user raise the budget",
            Self::Damaged { .. } => "clear the goal, or delete that file",
            Self::NewerFormat { .. } => "upgrade Plugwright",
            Self::Locked { .. } => "try again when it has finished",
            Self::Io(_) => return None,
        };
        Some(hint.to_owned())
    }
}

impl From<GoalError> for Diagnostic {
    fn from(error: GoalError) -> Self {
        let code = match error {
            GoalError::Damaged { .. }
            | GoalError::NewerFormat { .. }
            | GoalError::Locked { .. }
            | GoalError::Io(_) => codes::GOAL_UNAVAILABLE,
            _ => codes::GOAL_REFUSED,
        };
        Self::new(code, error.to_string()).with_optional_hint(error.hint())
    }
}
