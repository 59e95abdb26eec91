//! The file of `turn --state`.

use std::io;
use std::path::Path;

use plugwright::manifest::{Diagnostic, ReadError};
use plugwright::turn::{ThreadState, codes};
use plugwright_support::AtomicWrite;

use super::input;

/// `None` for a file that is absent or empty. Any other file is refused, and so never replaced.
pub(super) fn load(file: &Path) -> Result<Option<ThreadState>, Diagnostic> {
    if file == input::STDIN {
        return Err(ReadError::NotAFile.at(input::STDIN));
    }
    match file.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Ok(found) if !found.is_file() => return Err(ReadError::NotAFile.at(file.display())),
        _ => {}
    }
    let hint = "name another file, or delete this one to start a new thread";
    serde_json::from_value(input::json(file).map_err(|fault| fault.with_hint(hint))?).map_err(
        |error| {
            let message = format!("`{}` is not the state of a thread: {error}", file.display());
            Diagnostic::new(codes::STATE_UNUSABLE, message).with_hint(hint)
        },
    )
}

pub(super) fn save(file: &Path, state: &ThreadState) -> Result<(), Diagnostic> {
    replace(file, state).map_err(|error| {
        Diagnostic::new(
            codes::STATE_UNUSABLE,
            format!("cannot save the thread in `{}`: {error}", file.display()),
        )
    })
}

fn replace(file: &Path, state: &ThreadState) -> io::Result<()> {
    // If the file is a link, its target is replaced.
    let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    let json = serde_json::to_string_pretty(state)? + "\n";
    AtomicWrite::PRIVATE.replace(&file, json.as_bytes())
}
