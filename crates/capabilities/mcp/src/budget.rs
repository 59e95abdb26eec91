//! What a server's JSON costs to hold.

use serde_json::Value;

/// The most values that one message or one tool list may hold. A parsed value takes about a
/// hundred bytes however short it is written, so a limit on bytes alone bounds memory poorly.
pub(crate) const MAX_VALUES: usize = 1_000_000;

/// Whether a JSON text holds more than [`MAX_VALUES`], found without parsing it.
pub(crate) fn has_too_many_values(json: &[u8]) -> bool {
    if json.len() <= MAX_VALUES {
        return false;
    }
    // What a server prints before a message may hold a lone quote.
    let start = json.iter().position(|byte| *byte == b'{').unwrap_or_default();
    let mut values = json[..start].iter().filter(|byte| matches!(byte, b',' | b'[')).count();
    let mut bytes = json[start..].iter();
    let mut is_in_string = false;
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' if is_in_string => _ = bytes.next(),
            b',' | b'[' | b'{' if !is_in_string => values += 1,
            _ => {}
        }
    }
    values > MAX_VALUES
}

pub(crate) fn count_values(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(count_values).sum::<usize>(),
        Value::Object(members) => 1 + members.values().map(count_values).sum::<usize>(),
        _ => 1,
    }
}

/// About as many bytes as the value takes in JSON.
pub(crate) fn json_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => 2 + items.iter().map(json_size).sum::<usize>(),
        Value::Object(members) => {
            2 + members.iter().map(|(key, value)| key.len() + 3 + json_size(value)).sum::<usize>()
        }
        _ => 5,
    }
}
