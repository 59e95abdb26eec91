//! Listing and reading.

use plugwright_registry::Diagnostic;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::{Folder, parse};
use crate::page::{PAGE_BYTES, Page, invalid};

pub(crate) const MOST_ENTRIES: usize = 2_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {
    path: Option<String>,
    cursor: Option<String>,
    max_results: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Read {
    path: String,
    line_offset: Option<usize>,
    max_lines: Option<usize>,
}

/// The cursor is the next entry's path, so a note added meanwhile shifts nothing.
pub(crate) fn list(
    folder: &Folder,
    input: List,
    skipped: &mut Vec<Diagnostic>,
) -> Result<Value, Diagnostic> {
    let entries = folder.entries(&parse(&input.path.unwrap_or_default())?, skipped)?;
    let (cursor, mut page) =
        (input.cursor.unwrap_or_default(), Page::new(input.max_results, MOST_ENTRIES));
    let next = entries.iter().filter(|entry| *entry.path.as_str() >= *cursor).find(|entry| {
        !page.push(json!({ "path": entry.path.as_str(), "type": if entry.is_folder { "folder" } else { "file" } }))
    });
    Ok(json!({ "entries": page.items, "nextCursor": next.map(|entry| entry.path.as_str()) }))
}

pub(crate) fn read(
    folder: &Folder,
    input: Read,
    _: &mut Vec<Diagnostic>,
) -> Result<Value, Diagnostic> {
    let path = parse(&input.path)?;
    let text = folder.read(&path)?;
    let (first, total) = (input.line_offset.unwrap_or(1), text.lines().count());
    if !(1..=total.max(1)).contains(&first) {
        return Err(invalid(format!(
            "`line_offset` counts from 1, and `{}` has {total} lines",
            path.as_str()
        )));
    }
    let lines = text
        .split_inclusive('\n')
        .skip(first - 1)
        .take(input.max_lines.unwrap_or(usize::MAX).max(1));
    let wanted: String = lines.collect();
    let mut content = fitting(&wanted);
    if content.len() < wanted.len() {
        content = content.rfind('\n').map_or(content, |end| &content[..=end]);
    }
    let next = first + content.lines().count();
    Ok(json!({
        "path": path.as_str(),
        "content": content,
        "totalLines": total,
        "nextLineOffset": (next <= total).then_some(next),
        "isLineCut": content.len() < wanted.len() && !content.ends_with('\n'),
    }))
}

/// As much of the text as fills a page, once it is written as JSON.
fn fitting(text: &str) -> &str {
    let mut bytes = 0;
    let end = text.find(|character: char| {
        bytes += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => character.len_utf8(),
        };
        bytes > PAGE_BYTES
    });
    &text[..end.unwrap_or(text.len())]
}
