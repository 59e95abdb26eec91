//! JSON as JavaScript and Python write it.

use serde_json::Value;

/// Parses JSON in which a string may hold half of a surrogate pair, which becomes U+FFFD.
///
/// Hosts and hooks write such an escape when they cut a text in the middle of an emoji. It is
/// legal JSON, but no Rust string can hold it.
pub fn parse_json(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&replace_lone_surrogates(text)))
}

fn replace_lone_surrogates(text: &str) -> String {
    const ESCAPE_BYTES: usize = r"\ud83d".len();
    let code_unit = |text: &str| u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let mut replaced = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(backslash) = rest.find('\\') {
        replaced.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        let next = rest.get(ESCAPE_BYTES..).and_then(code_unit);
        let kept = match (code_unit(rest), next) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 2 * ESCAPE_BYTES,
            (Some(0xd800..=0xdfff), _) => {
                replaced.push_str(r"\ufffd");
                rest = &rest[ESCAPE_BYTES..];
                continue;
            }
            _ if rest.starts_with(r"\\") => 2,
            _ => 1,
        };
        replaced.push_str(&rest[..kept]);
        rest = &rest[kept..];
    }
    replaced + rest
}
