//! Whose fault it is that a handler gave no answer.

use plugwright_registry::Diagnostic;

pub(crate) const RESOURCES_HINT: &str =
    "try again; if files or processes have run out, raise the limit (`ulimit -n`, `ulimit -u`)";

pub(crate) enum HookError {
    /// The handler crashed, took too long or is written wrongly. Its `onFailure` applies.
    Handler(Diagnostic),
    /// Plugwright could not run the handler, or lost its answer. A call that it guards is denied.
    Internal(Diagnostic),
}

impl From<Diagnostic> for HookError {
    fn from(cause: Diagnostic) -> Self {
        Self::Handler(cause)
    }
}

/// The cause and its fix, as the reason of a denial.
pub(crate) fn reason(cause: &Diagnostic) -> String {
    match cause.hint() {
        Some(hint) => format!("{cause}\nhint: {hint}"),
        None => cause.to_string(),
    }
}
