//! A source line made fit to show in a diagnostic.
//!
//! Any value may be a secret, whatever its key is called, so values are hidden unless their key
//! is known to be harmless. Keys and punctuation stay, since syntax errors lie in them.

use crate::text::{printable, shorten, without_credentials};

const MAX_CHARACTERS: usize = 160;
const HARMLESS_KEYS: &str = "$schema name version description displayName category keywords \
    author license skills commands agents apps hooks mcpServers mcp_servers source source_type \
    path ref sha repo strict type matcher timeout enabled model tools argument-hint";
/// Even under a harmless key, a secret may follow one of these.
const SECRET_MARKS: &[&str] = &["token=", "key=", "secret=", "password=", "bearer ", "ghp_", "?"];

pub(crate) fn excerpt(line: &str) -> String {
    let line = shorten(line, 4 * MAX_CHARACTERS);
    let mut rest = line.trim();
    let mut shown = String::new();
    let is_table_header = rest.trim_start_matches('[').starts_with(char::is_alphabetic);
    let mut is_harmless = rest.starts_with('[') && is_table_header;
    while let Some(start) = rest.find(|c| !is_punctuation(c)) {
        let (word, after) = rest[start..].split_at(word_length(&rest[start..]));
        shown.push_str(&rest[..start]);
        let bare = word.trim_matches(['"', '\'']);
        let is_prose = is_harmless && bare == word && !shown.trim_end().ends_with([',', '{']);
        if is_key(bare, after) && !is_prose {
            is_harmless = HARMLESS_KEYS.split(' ').any(|key| key == bare);
            shown.push_str(word);
        } else if is_harmless {
            shown.push_str(word);
        } else if word.len() >= 2 && word.starts_with('"') && word.ends_with('"') {
            shown.push_str("\"…\"");
        } else {
            shown.push('…');
        }
        rest = after;
    }
    let mut shown = without_credentials(&(shown + rest));
    let lower = shown.to_ascii_lowercase();
    let cut = SECRET_MARKS.iter().filter_map(|mark| Some(lower.find(mark)? + mark.len())).min();
    if let Some(end) = cut.filter(|end| *end < shown.len()) {
        shown.replace_range(end.., "…");
    }
    printable(&shorten(&shown, MAX_CHARACTERS)).into_owned()
}

fn is_punctuation(c: char) -> bool {
    c.is_whitespace() || "{}[],:=".contains(c)
}

fn is_key(bare: &str, after: &str) -> bool {
    after.trim_start().starts_with([':', '='])
        && bare.chars().all(|c| c.is_alphanumeric() || "_-.$@".contains(c))
}

/// The length of the quoted or bare word that `text` starts with.
fn word_length(text: &str) -> usize {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        return text.find(is_punctuation).unwrap_or(text.len());
    };
    let mut escaped = false;
    let closes = |c: char| {
        let closes = c == quote && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    };
    text[1..].find(closes).map_or(text.len(), |at| at + 2)
}
