//! `memories_list` and `memories_read`.

use plugwright_registry::Diagnostic;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::{Folder, parse};
use crate::page::{MAX_PAGE_BYTES, Page, invalid};

pub(crate) const MAX_ENTRIES: usize = 2_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListInput {
    path: Option<String>,
    cursor: Option<String>,
    max_results: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadInput {
    path: String,
    line_offset: Option<usize>,
    max_lines: Option<usize>,
}

/// The cursor is the next entry's path, so a note added meanwhile shifts nothing.
pub(crate) fn list(
    folder: &Folder,
    input: ListInput,
    skipped: &mut Vec<Diagnostic>,
) -> Result<Value, Diagnostic> {
    let entries = folder.entries(&parse(&input.path.unwrap_or_default())?, skipped)?;
    let cursor = input.cursor.unwrap_or_default();
    let mut page = Page::new(input.max_results, MAX_ENTRIES);
    for entry in entries.iter().filter(|entry| *entry.path.as_str() >= *cursor) {
        let path = entry.path.as_str();
        let kind = if entry.is_folder { "folder" } else { "file" };
        if !page.push(json!({ "path": path, "type": kind })) {
            return Ok(json!({ "entries": page.items, "nextCursor": path }));
        }
    }
    Ok(json!({ "entries": page.items, "nextCursor": null }))
}

pub(crate) fn read(
    folder: &Folder,
    input: ReadInput,
    _: &mut Vec<Diagnostic>,
) -> Result<Value, Diagnostic> {
    let path = parse(&input.path)?;
    let text = folder.read(&path)?;
    let first = input.line_offset.unwrap_or(1);
    let total = text.lines().count();
    if !(1..=total.max(1)).contains(&first) {
        let path = path.as_str();
        let message = format!("`line_offset` counts from 1, and `{path}` has {total} lines");
        return Err(invalid(message));
    }
    let max_lines = input.max_lines.unwrap_or(usize::MAX).max(1);
    let wanted: String = text.split_inclusive('\n').skip(first - 1).take(max_lines).collect();
    let mut content = truncate_to_page(&wanted);
    if content.len() < wanted.len() {
        content = content.rfind('\n').map_or(content, |end| &content[..=end]);
    }
    let next = first + content.lines().count();
    Ok(json!({
        "path": path.as_str(),
        "content": content,
        "totalLines": total,
        "nextLineOffset": if next <= total { Some(next) } else { None },
        "isLineCut": content.len() < wanted.len() && !content.ends_with('\n'),
    }))
}

/// The longest prefix of `text` that fits a page when escaped as JSON.
fn truncate_to_page(text: &str) -> &str {
    let mut bytes = 0;
    let end = text.find(|character: char| {
        bytes += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => character.len_utf8(),
        };
        bytes > MAX_PAGE_BYTES
    });
    &text[..end.unwrap_or(text.len())]
}
