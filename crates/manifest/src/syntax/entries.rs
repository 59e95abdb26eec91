//! Front matter as its author saw it, where YAML would refuse it or read something else.

use super::front_matter::lines_with_ends;
use super::{Fault, Kind, Node, Report, parse_yaml};
use crate::{codes, keys, text};

/// Keys whose value is prose, even when it happens to look like a YAML list or map.
const PROSE_KEYS: &[&str] = &["description", "argument-hint", "when_to_use"];
/// How the lines of an example dialogue open. Unlike the key `context`, the label has a capital.
const DIALOGUE_LABELS: &[&str] =
    &["Context", "user", "User", "assistant", "Assistant", "Human", "Example", "Examples"];

/// An unindented `key:` line, with the lines that continue it.
pub(super) struct Entry {
    lines_before: u32,
    key: String,
    text: String,
}

/// Divides front matter, which follows `lines_before` lines of its file.
pub(super) fn split(yaml: &str, lines_before: u32) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut is_in_example = false;
    for (line, lines_before) in lines_with_ends(yaml).zip(lines_before..=u32::MAX) {
        let follows_prose = entries.last().is_some_and(|entry| is_prose(&entry.key));
        // A key that a host acts on always counts, so that an example cannot hide one.
        let is_dialogue = |key: &str| {
            DIALOGUE_LABELS.contains(&key) || (is_in_example && !keys::is_front_matter_key(key))
        };
        match (opening_key(line), entries.last_mut()) {
            (Some(key), _) if !(follows_prose && is_dialogue(key)) => {
                entries.push(Entry { lines_before, key: key.to_owned(), text: line.to_owned() });
                is_in_example = false;
            }
            // YAML forbids indenting with tabs, but editors do it.
            (_, Some(entry)) => entry.text.push_str(&line.replace('\t', "  ")),
            (_, None) => {}
        }
        if let Some(last_tag) = line.rfind("<example").max(line.rfind("</example")) {
            is_in_example = !line[last_tag..].starts_with("</");
        }
    }
    entries
}

fn opening_key(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end();
    let is_key = key.starts_with(char::is_alphanumeric)
        && key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if is_key && !rest.starts_with("//") { Some(key) } else { None }
}

fn is_prose(key: &str) -> bool {
    PROSE_KEYS.iter().any(|prose| key.eq_ignore_ascii_case(prose))
}

/// Whether YAML has taken prose for a list or a map, or the lines of its dialogue for keys.
pub(super) fn has_misread_prose(fields: &Node) -> bool {
    let is_dialogue = |key: &str| DIALOGUE_LABELS.contains(&key);
    let pairs = fields.pairs();
    pairs.iter().any(is_misread)
        || pairs.windows(2).any(|two| is_prose(&two[0].0) && is_dialogue(&two[1].0))
}

fn is_misread((key, value): &(String, Node)) -> bool {
    matches!(value.kind, Kind::List(_) | Kind::Map(_)) && is_prose(key)
}

impl Entry {
    /// The entry as YAML if it is valid, and otherwise as `key: text`.
    pub(super) fn read(
        &self,
        repeated: &mut Vec<(String, u32)>,
        report: &mut Report<'_>,
    ) -> (String, Node) {
        let mut own_repeats = Vec::new();
        let parsed = parse_yaml(&self.text, self.lines_before, &mut own_repeats);
        if let Ok(node) = &parsed
            && let [pair] = node.pairs()
            && own_repeats.iter().all(|(key, _)| !DIALOGUE_LABELS.contains(&key.as_str()))
            && !is_misread(pair)
        {
            repeated.extend(own_repeats);
            return pair.clone();
        }
        if let Err(fault) = parsed
            && !is_prose(&self.key)
            && self.value_lines().count() > 1
        {
            let fault = fault.within(format!("the lines of `{}` are read as one text", self.key));
            let hint = "indent its lines evenly, and put each value that has `: ` in quotes";
            report.add(codes::FRONT_MATTER_AMBIGUOUS, fault.hint(hint));
        }
        let written = self.written();
        let written = [">- ", "|- ", "> ", "| "]
            .iter()
            .find_map(|indicator| self.after_block_indicator(&written, indicator))
            .unwrap_or(&written);
        let kind = Kind::Text(unquoted(written).to_owned());
        (self.key.clone(), Node { line: self.line(), kind })
    }

    fn line(&self) -> u32 {
        self.lines_before.saturating_add(1)
    }

    fn value_lines(&self) -> impl Iterator<Item = &str> {
        let mut lines = lines_with_ends(self.text.split_once(':').map_or("", |(_, rest)| rest));
        let first = lines.next();
        let lines = first.into_iter().chain(lines.filter(|line| !line.starts_with('#')));
        lines.map(str::trim).filter(|line| !line.is_empty())
    }

    /// All that follows the colon, on one line.
    fn written(&self) -> String {
        self.value_lines().collect::<Vec<_>>().join(" ")
    }

    fn after_block_indicator<'a>(&self, written: &'a str, indicator: &str) -> Option<&'a str> {
        if self.value_lines().next()? != indicator.trim_end() {
            return None;
        }
        written.strip_prefix(indicator)
    }

    /// The prose as written, if YAML has left out a part that it took for a comment, tag or anchor.
    fn lost_prose(&self, value: &Node, yaml: &str) -> Option<LostProse> {
        let written = self.written();
        let is_whole = value.as_text().map(text::one_line) == Some(text::one_line(&written));
        if is_whole || written.starts_with(['"', '\'', '>', '|']) || written.starts_with("# ") {
            return None;
        }
        let first_word = written.split_whitespace().next()?;
        let is_tag = first_word.starts_with('!') && !first_word.starts_with("!!");
        let anchor = first_word.strip_prefix('&');
        let is_unused_anchor = anchor.is_some_and(|name| !yaml.contains(&format!("*{name}")));
        let comment = written.split_whitespace().find(|word| word.starts_with('#'));
        let (word, is_surely_prose) = if is_tag || is_unused_anchor {
            (first_word, true)
        } else {
            (comment?, comment != Some("#"))
        };
        Some(LostProse { word: word.to_owned(), is_surely_prose, written })
    }
}

struct LostProse {
    /// The word that YAML takes for syntax.
    word: String,
    /// True of `PR #12`, but not of `text # more`, which may well be meant as a comment.
    is_surely_prose: bool,
    written: String,
}

/// Whether prose is given back the words that YAML has taken for syntax.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Strict,
    Lenient,
}

/// Restores the prose that YAML has cut, or else warns of the cut.
pub(super) fn settle_prose(
    fields: &mut Node,
    yaml: &str,
    lines_before: u32,
    reading: Reading,
    report: &mut Report<'_>,
) {
    let Kind::Map(pairs) = &mut fields.kind else { return };
    if !yaml.contains(['#', '!', '&']) {
        return;
    }
    let entries = split(yaml, lines_before);
    for (key, value) in pairs.iter_mut().filter(|(key, _)| is_prose(key)) {
        let entry = entries.binary_search_by_key(&value.line, Entry::line).ok();
        let Some(lost) = entry.and_then(|at| entries[at].lost_prose(value, yaml)) else { continue };
        if lost.is_surely_prose && reading == Reading::Lenient {
            value.kind = Kind::Text(lost.written);
            continue;
        }
        let message = if lost.word.starts_with('#') {
            format!("`{key}` ends before `{}`, which starts a YAML comment", lost.word)
        } else {
            format!("`{key}` loses its first word, since `{}` is YAML syntax", lost.word)
        };
        let hint = "put the text in quotes, and any comment after the closing quote";
        report.add(codes::FRONT_MATTER_AMBIGUOUS, Fault::new(value.line, message).hint(hint));
    }
}

/// Takes off the quotes of `'It's fine'`, but not those of `"Tidy" or "clean"`.
fn unquoted(text: &str) -> &str {
    for quote in ['"', '\''] {
        let Some(inner) = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) else {
            continue;
        };
        let closes_early = inner.split_once(quote).is_some_and(|(before, after)| {
            !before.ends_with([' ', '\\']) && !after.starts_with(char::is_alphanumeric)
        });
        if !closes_early {
            return inner;
        }
    }
    text
}
