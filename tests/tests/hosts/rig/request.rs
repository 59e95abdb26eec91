//! What a model is sent, in a form that is the same for every protocol.

use std::collections::BTreeSet;

use serde_json::Value;

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) body: Value,
    /// Every string of the body, each on a line of its own.
    pub(crate) text: String,
}

impl Request {
    pub(super) fn new(body: Value) -> Self {
        let mut text = String::new();
        append_strings(&body, &mut text);
        Self { body, text }
    }

    pub(crate) fn contains(&self, text: &str) -> bool {
        self.text.contains(text)
    }

    pub(crate) fn count(&self, text: &str) -> usize {
        self.text.matches(text).count()
    }

    /// The names that end with `end`, since each agent puts a prefix of its own before a name.
    pub(crate) fn names_ending(&self, end: &str) -> BTreeSet<&str> {
        let is_separator = |letter: char| !letter.is_alphanumeric() && !"-_:".contains(letter);
        let names = self.text.split(is_separator).map(|name| name.trim_end_matches(':'));
        names.filter(|name| name.ends_with(end)).collect()
    }

    /// Each piece of the text that lies between `start` and the next `end`.
    pub(crate) fn between(&self, start: &str, end: &str) -> Vec<&str> {
        let pieces = self.text.split(start).skip(1);
        pieces.filter_map(|piece| Some(piece.split_once(end)?.0)).collect()
    }
}

fn append_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => {
            text.push_str(string);
            text.push('\n');
        }
        Value::Array(items) => {
            for item in items {
                append_strings(item, text);
            }
        }
        Value::Object(members) => {
            for member in members.values() {
                append_strings(member, text);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
