//! Markdown files with front matter. What is written is always made afresh from parsed fields, so
//! that an agent's parser cannot find a key in it that Plugwright's did not see.

use std::path::Path;

use plugwright_manifest::syntax::{Kind, Node, Report, split_front_matter};
use plugwright_manifest::{invisible, limits, text, without_running_parts};
use serde_json::{Map, Value};

/// The keys that only describe or narrow, in lower case. Any other key may run or allow something.
const INERT_KEYS: &[&str] = &[
    "agent",
    "argument-hint",
    "arguments",
    "background",
    "color",
    "compatibility",
    "context",
    "description",
    "disable-model-invocation",
    "disallowed-tools",
    "disallowedtools",
    "effort",
    "license",
    "maxturns",
    "metadata",
    "model",
    "name",
    "paths",
    "skills",
    "tools",
    "user-invocable",
    "version",
    "when_to_use",
];
/// The keys known to run or allow something, in lower case and without `-` and `_`.
const RUNNING_KEYS: &[&str] =
    &["allowedtools", "hooks", "mcpservers", "permission", "permissionmode"];

#[derive(Debug, Default, PartialEq, Clone)]
pub(super) struct Markdown {
    pub(super) fields: Map<String, Value>,
    pub(super) body: String,
}

impl Markdown {
    /// The file as it is, which is what an agent gets through a link.
    pub(super) fn read(path: &Path) -> Result<Self, String> {
        Self::parse(&text::decode(&Self::bytes(path)?).0)
    }

    /// The file without its invisible text, also where front matter writes that as escapes.
    pub(super) fn read_visible(path: &Path) -> Result<Self, String> {
        let mut markdown = Self::parse(&text::decode_visible(&Self::bytes(path)?))?;
        for value in markdown.fields.values_mut() {
            invisible::remove_from_json(value);
        }
        Ok(markdown)
    }

    fn bytes(path: &Path) -> Result<Vec<u8>, String> {
        let metadata = path.metadata().map_err(|error| error.to_string())?;
        if !metadata.is_file() || metadata.len() > limits::DECLARATION_BYTES {
            return Err("it is too large, or not a regular file".to_owned());
        }
        std::fs::read(path).map_err(|error| error.to_string())
    }

    fn parse(text: &str) -> Result<Self, String> {
        let file = split_front_matter(text).map_err(|fault| fault.message)?;
        let fields = file
            .fields(&mut Report::new("", "", &mut Vec::new()))
            .map_err(|fault| fault.message)?;
        Ok(Self { fields: to_map(&fields), body: file.body.to_owned() })
    }

    pub(super) fn has_running_keys(&self) -> bool {
        let is_running =
            |key: &String| RUNNING_KEYS.contains(&&*key.to_lowercase().replace(['-', '_'], ""));
        self.fields.keys().any(is_running)
    }

    pub(super) fn keep_inert_keys(&mut self) {
        self.fields.retain(|key, _| INERT_KEYS.contains(&&*key.to_lowercase()));
    }

    pub(super) fn remove_running_parts(&mut self) {
        self.keep_inert_keys();
        // The blank front matter keeps a body that opens with a rule from being read as one.
        const HEAD: &str = "---\n---\n";
        let text = format!("{HEAD}{}", self.body);
        let inert = without_running_parts(&text).unwrap_or_default();
        self.body = inert.strip_prefix(HEAD).unwrap_or_default().to_owned();
    }

    /// Sets a field, in place of any of that name in another letter case.
    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.fields.retain(|other, _| other == key || !other.eq_ignore_ascii_case(key));
        self.fields.insert(key.to_owned(), value.into());
    }

    /// Changes every text in the file: the body, and each string in the front matter.
    pub(super) fn map_texts(&mut self, change: &impl Fn(&str) -> String) {
        self.body = change(&self.body);
        for value in self.fields.values_mut() {
            map_strings(value, change);
        }
    }

    pub(super) fn text(&self) -> String {
        write(&self.fields, &self.body)
    }
}

pub(super) fn map_strings(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| map_strings(item, change)),
        Value::Object(members) => members.values_mut().for_each(|item| map_strings(item, change)),
        _ => {}
    }
}

/// A file with the members of `fields` that are not null.
pub(crate) fn document(fields: &Value, body: &str) -> String {
    write(fields.as_object().unwrap_or(&Map::new()), body)
}

fn write(fields: &Map<String, Value>, body: &str) -> String {
    let mut yaml = String::new();
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let is_plain = key.starts_with(char::is_alphabetic)
            && !key.contains("--")
            && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        let key = if is_plain { key.clone() } else { flow(&Value::from(key.as_str())) };
        yaml += &format!("{key}: {}\n", flow(value));
    }
    // A body that opens with a rule must not be taken for front matter.
    if yaml.is_empty() && !body.trim_start().starts_with("---") {
        return body.to_owned();
    }
    format!("---\n{yaml}---\n{body}")
}

/// A value as YAML on one line.
fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| {
                format!("{}: {}", flow(&key.as_str().into()), flow(value))
            };
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        scalar => {
            // JSON is YAML, but for characters that YAML forbids or takes as line breaks.
            let mut escaped = String::new();
            for character in scalar.to_string().chars() {
                if character.is_control()
                    || matches!(
                        character,
                        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
                    )
                {
                    escaped += &format!("\\u{:04x}", u32::from(character));
                } else {
                    escaped.push(character);
                }
            }
            // Some agents end the front matter at three hyphens wherever they stand.
            escaped.replace("---", "-\\u002d\\u002d")
        }
    }
}

fn to_map(node: &Node) -> Map<String, Value> {
    node.pairs().iter().map(|(key, value)| (key.clone(), to_json(value))).collect()
}

fn to_json(node: &Node) -> Value {
    match &node.kind {
        Kind::Null => Value::Null,
        Kind::Bool(flag) => Value::Bool(*flag),
        Kind::Number(number) => {
            number.parse().map_or_else(|_| number.as_str().into(), Value::Number)
        }
        Kind::Text(text) => text.as_str().into(),
        Kind::List(items) => items.iter().map(to_json).collect(),
        Kind::Map(_) => Value::Object(to_map(node)),
    }
}
