//! The `NAME=value` lines of the file `env`.
//!
//! Dotenv libraries read a value as a shell would, and so drop parts of passwords and JSON. Here
//! nothing is expanded, and a diagnostic gives the number of a line but none of its text.

use std::collections::HashMap;

use plugwright_registry::Diagnostic;

use crate::codes;

const MAX_DIAGNOSTICS: usize = 100;
const BLANKS: [char; 2] = [' ', '\t'];
/// The process's own names are not consulted, since they may be an operator's and not the user's.
const USUAL_NAMES: [&str; 6] = ["HOME", "PATH", "PWD", "SHELL", "TMPDIR", "USER"];
const QUOTING_HINT: &str = "to have a value taken exactly as written, put it between single quotes";

#[derive(Default)]
pub(super) struct Parsed {
    pub(super) variables: HashMap<String, String>,
    pub(super) diagnostics: Vec<Diagnostic>,
}

struct Value {
    text: String,
    /// How the text was read, where its author may have meant something else.
    ambiguity: Option<&'static str>,
    /// How many bytes of the file it takes.
    length: usize,
}

/// Reads a file whose lines end with `\n`.
pub(super) fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::default();
    let mut rest = text;
    let mut line_number = 1;
    while !rest.is_empty() {
        let length = parsed.read_entry(rest, line_number);
        let (entry, after) = rest.split_at(length + first_line(&rest[length..]).len());
        line_number += entry.split('\n').count() as u32;
        rest = after.strip_prefix('\n').unwrap_or(after);
    }
    parsed
}

impl Parsed {
    /// Reads the entry at the start of `text`, and returns an offset in its last line.
    fn read_entry(&mut self, text: &str, line_number: u32) -> usize {
        let line = first_line(text);
        if line.trim_end().contains('\r') {
            self.skip(line_number, "a line has a carriage return inside it");
            return 0;
        }
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            return 0;
        }
        let Some((name, written)) = assignment(line) else {
            self.skip(line_number, "a line is not of the form `NAME=value`");
            return 0;
        };
        let start = line.len() - written.trim_start_matches(BLANKS).len();
        let value = match text[start..].chars().next() {
            Some(quote @ ('\'' | '"')) => self.quoted(&text[start..], quote),
            _ => Some(self.unquoted(written)),
        };
        match value {
            None => self.skip(line_number, "a value begins with a quote that does not enclose it"),
            Some(value) if value.text.contains('\0') => {
                self.skip(line_number, "a value has a NUL character, which no variable can hold");
            }
            Some(value) => {
                if let Some(ambiguity) = value.ambiguity {
                    self.report(
                        line_number,
                        Diagnostic::new(codes::ENV_VALUE_AMBIGUOUS, ambiguity),
                    );
                }
                self.variables.insert(name.to_owned(), value.text);
                return start + value.length;
            }
        }
        0
    }

    /// `written` is all that follows the `=` on its line.
    fn unquoted(&self, written: &str) -> Value {
        let mut hashes = written.match_indices('#').map(|(offset, _)| offset);
        let comment = hashes.find(|offset| written[..*offset].ends_with(BLANKS));
        let text = written[..comment.unwrap_or(written.len())].trim_ascii();
        let has_escape = ["\\$", "\\\"", "\\'", "\\ "].iter().any(|escape| text.contains(escape));
        let ambiguity = if comment.is_some() {
            Some("a `#` after a space begins a comment, and is left out of the value")
        } else if has_escape {
            Some("a backslash in a value without quotes escapes nothing, and is kept")
        } else {
            self.reference_ambiguity(text)
        };
        Value { text: text.to_owned(), ambiguity, length: written.trim_start_matches(BLANKS).len() }
    }

    /// `text` runs from the opening quote to the end of the file. `None` unless a quote ends it.
    fn quoted(&self, text: &str, quote: char) -> Option<Value> {
        let body = &text[1..];
        let end = closing_quote(body, quote)?;
        let after = first_line(&body[end + 1..]);
        let has_comment = after.starts_with(BLANKS) && after.trim_start().starts_with('#');
        if !after.trim().is_empty() && !has_comment {
            return None;
        }
        let inner = &body[..end];
        let mut value = Value { text: inner.to_owned(), ambiguity: None, length: end + 2 };
        if quote == '"' {
            value.ambiguity = self.reference_ambiguity(inner);
            if let Some(unescaped) = unescape(inner).filter(|unescaped| unescaped != inner) {
                value.text = unescaped;
                value.ambiguity = Some("a backslash between double quotes is read as an escape");
            }
        }
        // A line of Base64 ends with `=`, and is no assignment.
        let mut assignments = inner.lines().skip(1).filter_map(assignment);
        if assignments.any(|(_, written)| !written.trim_matches('=').is_empty()) {
            value.ambiguity =
                Some("a quoted value runs on over a line that looks like `NAME=value`");
        }
        Some(value)
    }

    /// A `$` is a plain character, unless it looks as if a variable were meant.
    fn reference_ambiguity(&self, text: &str) -> Option<&'static str> {
        let is_reference = |after: &str| {
            let name = after.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
            let name = name.unwrap_or_default();
            after.starts_with('{')
                || self.variables.contains_key(name)
                || USUAL_NAMES.contains(&name)
        };
        if text.split('$').skip(1).any(is_reference) {
            return Some("a value seems to name a variable, which is not expanded");
        }
        None
    }

    fn skip(&mut self, line_number: u32, cause: &str) {
        let message = format!("{cause}, so the line is skipped");
        self.report(line_number, Diagnostic::new(codes::ENV_FILE_IGNORED, message));
    }

    fn report(&mut self, line_number: u32, diagnostic: Diagnostic) {
        if self.diagnostics.len() < MAX_DIAGNOSTICS {
            self.diagnostics.push(diagnostic.at_line(line_number).with_hint(QUOTING_HINT));
        }
    }
}

fn first_line(text: &str) -> &str {
    text.split_once('\n').map_or(text, |(line, _)| line)
}

/// The name of a line such as `export NAME=value`, and all that follows its `=`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (left, written) = line.split_once('=')?;
    let name = match left.trim().split_once(BLANKS) {
        Some(("export", name)) => name.trim_start(),
        _ => left.trim(),
    };
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'));
    if is_name { Some((name, written)) } else { None }
}

fn closing_quote(body: &str, quote: char) -> Option<usize> {
    let mut characters = body.char_indices();
    while let Some((offset, character)) = characters.next() {
        if character == quote {
            return Some(offset);
        }
        if character == '\\' && quote == '"' {
            characters.next();
        }
    }
    None
}

/// `None` if some backslash begins no escape, as in a Windows path, which shows that none is meant.
fn unescape(text: &str) -> Option<String> {
    let mut unescaped = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            unescaped.push(character);
            continue;
        }
        match characters.next()? {
            'n' => unescaped.push('\n'),
            escaped @ ('\\' | '"' | '\'' | '$' | ' ') => unescaped.push(escaped),
            _ => return None,
        }
    }
    Some(unescaped)
}
