//! JSON as JavaScript and Python write it.

use plugwright_manifest::text;
use serde_json::Value;

/// Parses JSON in which a string may hold half of a surrogate pair, which becomes U+FFFD.
///
/// Hosts and hooks write such an escape when they cut a text in the middle of an emoji. It is
/// legal JSON, but no Rust string can hold it.
pub fn parse_json(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(&text::repair_surrogates(text))
}
