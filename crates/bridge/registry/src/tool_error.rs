//! Letting a host's tool fail with an error of its own.

use std::error::Error;

use crate::{Diagnostic, Tool, codes};

/// Any error. The operator `?` converts to it from every error type, and from text.
pub type ToolError = Box<dyn Error + Send + Sync>;

impl Tool {
    /// Turns any error into the failure of a tool, as in `.map_err(Tool::failure)?`.
    ///
    /// The model reads the error's message and those of its causes. A [`Diagnostic`] is unchanged.
    pub fn failure(error: impl Into<ToolError>) -> Diagnostic {
        match error.into().downcast::<Diagnostic>() {
            Ok(diagnostic) => *diagnostic,
            Err(error) => Diagnostic::new(codes::TOOL_FAILED, with_causes(&*error)),
        }
    }
}

/// The error's message, followed by those of its causes.
pub(crate) fn with_causes(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
