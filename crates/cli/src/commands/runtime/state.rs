//! The file of `turn --state`.

use std::io::{self, Write};
use std::path::Path;

use plugwright::manifest::{Diagnostic, ReadError};
use plugwright::turn::{ThreadState, codes};

use super::input;

/// `None` for a file that is absent or empty. Any other file is refused, and so never replaced.
pub(super) fn load(file: &Path) -> Result<Option<ThreadState>, Diagnostic> {
    match file.metadata() {
        _ if file == input::STDIN => return Err(ReadError::NotAFile.at(input::STDIN)),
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
    // A link stays one.
    let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    let folder = file.parent().unwrap_or(&file);
    std::fs::create_dir_all(folder)?;
    let mut aside = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(aside, "{}", serde_json::to_string_pretty(state)?)?;
    aside.as_file().sync_all()?;
    aside.persist(&file)?;
    Ok(())
}
