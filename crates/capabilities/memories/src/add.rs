//! Saving a note.

use std::io::{self, Write};
use std::path::Path;

use chrono::{NaiveDateTime, Utc};
use plugwright_registry::Diagnostic;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::{Folder, parse, unavailable};
use crate::page::invalid;

/// The folder of added notes. Their names begin with a time, so they sort by age.
pub(crate) const NOTES: &str = "notes";
const STAMP: &str = "%Y-%m-%dT%H-%M-%S";
const NOTE_BYTES: usize = 16 << 10;
const SLUG_BYTES: usize = 80;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Add {
    filename: Option<String>,
    note: String,
}

pub(crate) fn add(
    folder: &Folder,
    input: Add,
    _: &mut Vec<Diagnostic>,
) -> Result<Value, Diagnostic> {
    let note = input.note.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n");
    if note.is_empty() || note.len() > NOTE_BYTES || note.contains('\0') {
        return Err(invalid(format!(
            "a note is text of 1 to {NOTE_BYTES} bytes, with no NUL; this has {} bytes",
            note.len()
        )));
    }
    let stem = stem(input.filename.as_deref().unwrap_or("note"))?;
    let notes = parse(NOTES)?;
    let name = publish(&folder.locate(&notes)?.0, &stem, &note)
        .map_err(|error| unavailable(&notes, error))?;
    Ok(json!({ "path": format!("{NOTES}/{name}") }))
}

/// `YYYY-MM-DDTHH-MM-SS-slug`. A model seldom knows the time, so a name without one gets the present.
fn stem(filename: &str) -> Result<String, Diagnostic> {
    let name = filename.trim();
    let (time, slug) = NaiveDateTime::parse_and_remainder(name, STAMP)
        .unwrap_or_else(|_| (Utc::now().naive_utc(), name));
    let slug = slug.to_lowercase();
    let words = slug.trim_end_matches(".md").split(|character: char| !character.is_alphanumeric());
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if name.contains(['/', '\\']) || !(1..=SLUG_BYTES).contains(&slug.len()) {
        return Err(invalid(format!(
            "`filename` is a few words of at most {SLUG_BYTES} bytes, such as `build-tips.md`, and no path"
        )));
    }
    Ok(format!("{}-{slug}", time.format(STAMP)))
}

/// Writers need no lock: taking a name fails if it is taken, and the loser tries the next.
fn publish(folder: &Path, stem: &str, note: &str) -> io::Result<String> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot create `{}`: {error}", folder.display()))
    })?;
    // Its name is hidden, so readers pass it over.
    let mut staged = tempfile::Builder::new().prefix(".").tempfile_in(folder)?;
    writeln!(staged, "{note}")?;
    staged.as_file().sync_all()?;
    let (mut name, mut number) = (format!("{stem}.md"), 1);
    while let Err(failure) = staged.persist_noclobber(folder.join(&name)) {
        if failure.error.kind() != io::ErrorKind::AlreadyExists {
            return Err(failure.error);
        }
        number += 1;
        (staged, name) = (failure.file, format!("{stem}-{number}.md"));
    }
    #[cfg(unix)]
    fs_err::File::open(folder)?.sync_all()?;
    Ok(name)
}
