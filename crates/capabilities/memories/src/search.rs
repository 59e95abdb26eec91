//! Finding lines in the notes.

use std::ops::RangeInclusive;

use plugwright_manifest::text;
use plugwright_registry::Diagnostic;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::{Folder, parse};
use crate::page::{Page, invalid};

pub(crate) const MAX_MATCHES: usize = 200;
pub(crate) const MAX_QUERIES: usize = 32;
pub(crate) const MAX_CONTEXT_LINES: usize = 20;
pub(crate) const MAX_WINDOW_LINES: usize = 100;
/// Divided among the lines of one match, so that long context lines cannot crowd out the match.
const MAX_MATCH_CHARS: usize = 4_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SearchInput {
    queries: Vec<String>,
    match_mode: Option<MatchMode>,
    path: Option<String>,
    cursor: Option<String>,
    context_lines: Option<usize>,
    case_sensitive: Option<bool>,
    normalized: Option<bool>,
    max_results: Option<usize>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum MatchMode {
    Any,
    AllOnSameLine,
    AllWithinLines { line_count: usize },
}

/// The cursor is the line and path of the next match.
pub(crate) fn search(
    folder: &Folder,
    input: SearchInput,
    skipped: &mut Vec<Diagnostic>,
) -> Result<Value, Diagnostic> {
    let matcher = Matcher::new(&input)?;
    let cursor = input.cursor.as_deref().filter(|cursor| !cursor.is_empty()).unwrap_or("0:");
    let cursor = cursor.split_once(':').and_then(|(line, path)| Some((line.parse().ok()?, path)));
    let (from_line, from_path) =
        cursor.ok_or_else(|| invalid("`cursor` is not one that a search gave"))?;
    let context_lines = input.context_lines.unwrap_or(0).min(MAX_CONTEXT_LINES);
    let mut page = Page::new(input.max_results, MAX_MATCHES);

    let files = folder.files(&parse(input.path.as_deref().unwrap_or_default())?, skipped)?;
    for path in files.iter().filter(|path| path.as_str() >= from_path) {
        let Ok(text) = folder.read(path).map_err(|failure| skipped.push(failure)) else { continue };
        let path = path.as_str();
        let lines: Vec<_> = text.lines().collect();
        for found in matcher.matches(&lines, if path == from_path { from_line } else { 0 }) {
            let (line, last) = found.into_inner();
            let first = line.saturating_sub(context_lines);
            let shown = &lines[first..lines.len().min(last + context_lines + 1)];
            let content: Vec<_> = shown
                .iter()
                .map(|line| text::shorten(line, MAX_MATCH_CHARS / shown.len()))
                .collect();
            let item = json!({
                "path": path,
                "line": line + 1,
                "contentLine": first + 1,
                "content": content.join("\n"),
            });
            if !page.push(item) {
                let cursor = format!("{line}:{path}");
                return Ok(json!({ "matches": page.items, "nextCursor": cursor }));
            }
        }
    }
    Ok(json!({ "matches": page.items, "nextCursor": null }))
}

struct Matcher<'a> {
    input: &'a SearchInput,
    queries: Vec<String>,
    /// The lines within which every query must occur. With `None`, one query is enough.
    window: Option<usize>,
}

impl<'a> Matcher<'a> {
    fn new(input: &'a SearchInput) -> Result<Self, Diagnostic> {
        let window = match input.match_mode.unwrap_or(MatchMode::Any) {
            MatchMode::Any => None,
            MatchMode::AllOnSameLine => Some(1),
            MatchMode::AllWithinLines { line_count: count @ 1..=MAX_WINDOW_LINES } => Some(count),
            MatchMode::AllWithinLines { .. } => {
                return Err(invalid(format!("`line_count` must be from 1 to {MAX_WINDOW_LINES}")));
            }
        };
        let queries: Vec<_> = input.queries.iter().map(|query| input.fold(query.trim())).collect();
        if !(1..=MAX_QUERIES).contains(&queries.len()) || queries.iter().any(String::is_empty) {
            return Err(invalid(format!(
                "`queries` must have 1 to {MAX_QUERIES} texts, each with something to look for"
            )));
        }
        Ok(Self { input, queries, window })
    }

    /// The ranges of lines that match, counted from 0. They do not overlap.
    fn matches(&self, lines: &[&str], from: usize) -> impl Iterator<Item = RangeInclusive<usize>> {
        let mut last_seen = vec![None; self.queries.len()];
        lines.iter().enumerate().skip(from).filter_map(move |(number, line)| {
            let line = self.input.fold(line);
            let mut present = self.queries.iter().map(|query| line.contains(query));
            let Some(window) = self.window else {
                let is_match = present.any(|is_present| is_present);
                return if is_match { Some(number..=number) } else { None };
            };
            for (seen, is_present) in last_seen.iter_mut().zip(present) {
                if is_present {
                    *seen = Some(number);
                }
            }
            // `None` sorts first, so this continues only when every query has been seen.
            let first = last_seen.iter().copied().min()?.filter(|first| number - first < window)?;
            last_seen.fill(None);
            Some(first..=number)
        })
    }
}

impl SearchInput {
    fn fold(&self, text: &str) -> String {
        let mut text = match self.case_sensitive {
            Some(true) => text.to_owned(),
            _ => text.chars().flat_map(char::to_lowercase).collect(),
        };
        if self.normalized == Some(true) {
            text.retain(char::is_alphanumeric);
        }
        text
    }
}
