//! The YAML between `---` lines at the top of a Markdown file.

use super::{Fault, Kind, Node, Report, parse_yaml};
use crate::limits::FRONT_MATTER_BYTES;

/// Keys whose value is prose, even when it happens to look like a YAML list or map.
const PROSE_KEYS: &[&str] = &["description", "argument-hint", "when_to_use"];

/// A Markdown file divided at its second `---`.
pub struct FrontMatter<'a> {
    /// `None` if the file does not open with `---`.
    pub yaml: Option<&'a str>,
    /// All that follows the front matter.
    pub body: &'a str,
    lines_before: u32,
}

/// Divides a Markdown file. Front matter that is never closed, or is too long, is a fault.
pub fn split_front_matter(text: &str) -> Result<FrontMatter<'_>, Fault> {
    let opened = text.trim_start();
    let skipped = text[..text.len() - opened.len()].matches('\n').count();
    let lines_before = u32::try_from(skipped + 1).unwrap_or(u32::MAX);
    let is_fence = |line: &str| {
        let line = line.trim_end();
        line.len() >= 3 && line.bytes().all(|byte| byte == b'-')
    };
    let mut lines = lines_with_ends(opened);
    let Some(fence) = lines.next().filter(|line| is_fence(line)) else {
        return Ok(FrontMatter { yaml: None, body: text, lines_before: 0 });
    };
    let rest = &opened[fence.len()..];
    let mut length = 0;
    for line in lines {
        if is_fence(line) || line.trim_end() == "..." {
            let (yaml, closing) = rest.split_at(length);
            return Ok(FrontMatter {
                yaml: Some(yaml),
                body: &closing[line.len()..],
                lines_before,
            });
        }
        length += line.len();
        if length > FRONT_MATTER_BYTES {
            let message = format!("the front matter is over {} KiB", FRONT_MATTER_BYTES >> 10);
            return Err(Fault::new(lines_before, message).hint("end it with a `---` line"));
        }
    }
    Err(Fault::new(lines_before, "the front matter is never closed")
        .hint("end it with a `---` line"))
}

/// Lines with their endings, which may be LF, CRLF or CR as in YAML itself.
fn lines_with_ends(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.find(['\n', '\r']) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let (line, rest) = text.split_at(end);
        text = rest;
        if line.is_empty() { None } else { Some(line) }
    })
}

impl FrontMatter<'_> {
    /// The fields, which must be valid YAML.
    pub(crate) fn strict_fields(&self, report: &mut Report<'_>) -> Result<Node, Fault> {
        let mut repeated = Vec::new();
        let node = parse_yaml(self.yaml.unwrap_or_default(), self.lines_before, &mut repeated)?;
        report.repeated_keys(repeated);
        if node.is_null() {
            return Ok(Node { line: self.lines_before, ..Node::EMPTY_MAP });
        }
        node.expect_map("the front matter")?;
        Ok(node)
    }

    /// The fields. An entry that is not valid YAML is read as `key: rest of line`.
    pub fn fields(&self, report: &mut Report<'_>) -> Result<Node, Fault> {
        let strict = self.strict_fields(report);
        if strict.as_ref().is_ok_and(|node| !node.pairs().iter().any(is_misread_prose)) {
            return strict;
        }
        let mut repeated = Vec::new();
        let pairs: Vec<_> = self
            .entries()
            .into_iter()
            .filter_map(|(before, entry)| read_entry(&entry, before, &mut repeated))
            .collect();
        if pairs.is_empty() {
            return strict;
        }
        let node = Node::map(self.lines_before, pairs, &mut repeated);
        if strict.is_err() {
            report.repeated_keys(repeated);
        }
        Ok(node)
    }

    /// Each unindented `key:` line with the lines that continue it, and the lines before it.
    fn entries(&self) -> Vec<(u32, String)> {
        let mut entries: Vec<(u32, String)> = Vec::new();
        let lines = lines_with_ends(self.yaml.unwrap_or_default());
        for (line, before) in lines.zip(self.lines_before..=u32::MAX) {
            let is_key = |key: &str| {
                key.starts_with(char::is_alphanumeric)
                    && key.trim_end().chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
            };
            let opens = line
                .split_once(':')
                .is_some_and(|(key, rest)| is_key(key) && !rest.starts_with("//"));
            match entries.last_mut() {
                _ if opens => entries.push((before, line.to_owned())),
                // YAML forbids indenting with tabs, but editors do it.
                Some((_, entry)) => entry.push_str(&line.replace('\t', "  ")),
                None => {}
            }
        }
        entries
    }
}

fn is_misread_prose((key, value): &(String, Node)) -> bool {
    matches!(value.kind, Kind::List(_) | Kind::Map(_))
        && PROSE_KEYS.iter().any(|prose| key.eq_ignore_ascii_case(prose))
}

fn read_entry(
    entry: &str,
    before: u32,
    repeated: &mut Vec<(String, u32)>,
) -> Option<(String, Node)> {
    if let Ok(node) = parse_yaml(entry, before, repeated)
        && let [pair] = node.pairs()
        && !is_misread_prose(pair)
    {
        return Some(pair.clone());
    }
    let (key, rest) = entry.split_once(':')?;
    let mut lines = lines_with_ends(rest);
    let first = lines.next().filter(|first| !matches!(first.trim(), ">" | "|" | ">-" | "|-"));
    let lines = first.into_iter().chain(lines.filter(|line| !line.starts_with('#')));
    let joined = lines.map(str::trim).collect::<Vec<_>>().join(" ");
    let value = joined.trim();
    let unquoted =
        ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    let kind = Kind::Text(unquoted.unwrap_or(value).to_owned());
    Some((key.trim_end().to_owned(), Node { line: before.saturating_add(1), kind }))
}
