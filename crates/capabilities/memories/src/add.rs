//! Saving a note.

use std::io;
use std::path::Path;

use chrono::{NaiveDateTime, Utc};
use plugwright_registry::Diagnostic;
use plugwright_support::AtomicWrite;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::{Folder, parse, unavailable};
use crate::page::invalid;

/// The folder of added notes. Their names begin with a time, so they sort by age.
pub(crate) const NOTES: &str = "notes";
const TIMESTAMP_FORMAT: &str = "%Y-%m-%dT%H-%M-%S";
const MAX_NOTE_BYTES: usize = 16 << 10;
const MAX_SLUG_BYTES: usize = 80;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AddInput {
    filename: Option<String>,
    note: String,
}

pub(crate) fn add(
    folder: &Folder,
    input: AddInput,
    _: &mut Vec<Diagnostic>,
) -> Result<Value, Diagnostic> {
    let note = input.note.trim_end().replace("\r\n", "\n");
    let bytes = note.len();
    if bytes == 0 || bytes > MAX_NOTE_BYTES || note.contains('\0') {
        let message = format!(
            "a note is text of 1 to {MAX_NOTE_BYTES} bytes, with no NUL; this has {bytes} bytes"
        );
        return Err(invalid(message));
    }
    let stem = stem(input.filename.as_deref().unwrap_or("note"))?;
    let notes = parse(NOTES)?;
    let name = publish(&folder.locate(&notes)?.0, &stem, &note)
        .map_err(|error| unavailable(&notes, error))?;
    Ok(json!({ "path": format!("{NOTES}/{name}") }))
}

/// `YYYY-MM-DDTHH-MM-SS-slug`. The current time is used if the name has none.
fn stem(filename: &str) -> Result<String, Diagnostic> {
    let name = filename.trim();
    let (time, slug) = NaiveDateTime::parse_and_remainder(name, TIMESTAMP_FORMAT)
        .unwrap_or_else(|_| (Utc::now().naive_utc(), name));
    let slug = slug.to_lowercase();
    let words = slug.trim_end_matches(".md").split(|character: char| !character.is_alphanumeric());
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if name.contains(['/', '\\']) || !(1..=MAX_SLUG_BYTES).contains(&slug.len()) {
        return Err(invalid(format!(
            "`filename` is a few words of at most {MAX_SLUG_BYTES} bytes, such as `build-tips.md`, and no path"
        )));
    }
    Ok(format!("{}-{slug}", time.format(TIMESTAMP_FORMAT)))
}

/// Writers need no lock: creating a file fails if its name is taken, and the next name is tried.
fn publish(folder: &Path, stem: &str, note: &str) -> io::Result<String> {
    let content = format!("{note}\n");
    let mut name = format!("{stem}.md");
    let mut number = 1;
    loop {
        let path = folder.join(&name);
        // Checking first saves writing and flushing the note once for each taken name.
        if !path.exists() {
            match AtomicWrite::PRIVATE.create_new(&path, content.as_bytes()) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                result => return result.map(|()| name),
            }
        }
        number += 1;
        name = format!("{stem}-{number}.md");
    }
}
