//! What a thread skipped, for a person.

use plugwright::manifest::Diagnostic;
use plugwright::registry::codes::UNTRUSTED;

use crate::failure::{CommandResult, Failure};
use crate::terminal::Terminal;

/// More untrusted plugins than this are counted instead of named.
const MAX_UNTRUSTED: usize = 3;

pub(super) fn diagnostics(terminal: &Terminal, diagnostics: &[Diagnostic]) {
    let is_untrusted = |diagnostic: &&Diagnostic| diagnostic.code() == UNTRUSTED.name();
    let untrusted = diagnostics.iter().filter(is_untrusted).count();
    let shown = diagnostics
        .iter()
        .filter(|diagnostic| untrusted <= MAX_UNTRUSTED || !is_untrusted(diagnostic));
    terminal.diagnostics(shown);
    if untrusted > MAX_UNTRUSTED {
        let message = format!(
            "{untrusted} plugins are not trusted, so their servers, hooks and services are not used"
        );
        terminal.diagnostic(
            None,
            &Diagnostic::new(UNTRUSTED, message).with_hint("`plugwright doctor` names them"),
        );
    }
}

/// The end of a command whose failures, if any, have been printed.
pub(super) fn status(has_succeeded: bool) -> CommandResult {
    if has_succeeded { Ok(()) } else { Err(Failure::Reported) }
}
