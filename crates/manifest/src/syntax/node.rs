//! The value tree, with readers that accept what people type.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Code, Diagnostic, text};

/// Longer than any real wait, and short enough to add to an `Instant`.
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);
/// Words in one text. Each takes many times its length in memory.
const MAX_WORDS: usize = 10_000;

/// A value and the line where it, or its key, starts. Line 0 means unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// The line, counted from 1.
    pub line: u32,
    /// The value.
    pub kind: Kind,
}

/// A JSON or YAML value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Null.
    Null,
    /// True or false.
    Bool(bool),
    /// A number as written, so that a version `1.10` keeps its zero.
    Number(String),
    /// A string.
    Text(String),
    /// An array.
    List(Vec<Node>),
    /// An object, with its keys in the order written.
    Map(Vec<(String, Node)>),
}

/// What is wrong with one value. The caller decides what is skipped because of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The line of the value, or 0 if that is unknown.
    pub line: u32,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub hint: Option<String>,
}

impl Fault {
    /// A fault without a hint.
    pub fn new(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: message.into(), hint: None }
    }

    /// Says how to mend it.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The fault as a diagnostic about `file`, without its source line.
    pub fn into_diagnostic(self, code: Code, file: &str) -> Diagnostic {
        Diagnostic::new(code, self.message)
            .in_file(file)
            .at_line(self.line)
            .with_optional_hint(self.hint)
    }

    /// Suggests the candidate nearest to `word`, or else lists them all.
    pub fn suggest(self, word: &str, candidates: &[&str]) -> Self {
        let listed = || format!("use one of: {}", candidates.join(", "));
        self.hint(text::did_you_mean(word, candidates.iter().copied()).unwrap_or_else(listed))
    }

    /// Puts the consequence in front of the cause.
    pub fn within(self, consequence: impl std::fmt::Display) -> Self {
        Self { message: format!("{consequence}: {}", self.message), ..self }
    }
}

impl From<&Diagnostic> for Fault {
    fn from(diagnostic: &Diagnostic) -> Self {
        Self {
            line: diagnostic.line().unwrap_or(0),
            message: diagnostic.message().to_owned(),
            hint: diagnostic.hint().map(str::to_owned),
        }
    }
}

impl Node {
    /// An object without members.
    pub const EMPTY_MAP: Self = Self { line: 0, kind: Kind::Map(Vec::new()) };

    /// A map in which the later of two equal keys wins. Each repeat is added to `repeated`.
    pub(super) fn map(
        line: u32,
        pairs: Vec<(String, Node)>,
        repeated: &mut Vec<(String, u32)>,
    ) -> Self {
        if pairs.len() < 2 {
            return Self { line, kind: Kind::Map(pairs) };
        }
        let last: HashMap<&str, usize> =
            pairs.iter().enumerate().map(|(index, (key, _))| (key.as_str(), index)).collect();
        if last.len() == pairs.len() {
            return Self { line, kind: Kind::Map(pairs) };
        }
        let winners: Vec<_> = pairs.iter().map(|(key, _)| last[key.as_str()]).collect();
        let mut kept = Vec::new();
        for (index, (key, node)) in pairs.into_iter().enumerate() {
            if winners[index] == index {
                kept.push((key, node));
            } else {
                repeated.push((key, node.line));
            }
        }
        Self { line, kind: Kind::Map(kept) }
    }

    /// A fault at this value's line.
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.line, message)
    }

    /// "`what` must be `wanted`, not a list". The value itself may be a secret, and is not quoted.
    pub fn mismatch(&self, what: &str, wanted: &str) -> Fault {
        let found = match self.kind {
            Kind::Null => "null",
            Kind::Bool(_) => "true or false",
            Kind::Number(_) => "a number",
            Kind::Text(_) => "text",
            Kind::List(_) => "a list",
            Kind::Map(_) => "an object",
        };
        self.fault(format!("{what} must be {wanted}, not {found}"))
    }

    /// Whether the value is an object.
    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    /// Whether the value is null.
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// The pairs of a map, or a fault that calls the value `what`.
    pub fn expect_map(&self, what: &str) -> Result<&[(String, Node)], Fault> {
        if self.is_map() { Ok(self.pairs()) } else { Err(self.mismatch(what, "an object")) }
    }

    /// The pairs of a map; none for anything else.
    pub fn pairs(&self) -> &[(String, Node)] {
        match &self.kind {
            Kind::Map(pairs) => pairs,
            _ => &[],
        }
    }

    /// The items of a list, or the value as the only item.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            Kind::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The value of `key` in any letter case. Null counts as absent.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let pairs = self.pairs();
        let exact = pairs.iter().find(|(name, _)| name == key);
        let found = exact.or_else(|| pairs.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)));
        found.map(|(_, node)| node).filter(|node| !node.is_null())
    }

    /// The line of `key`, or of the map if it has no such key.
    pub fn line_of(&self, key: &str) -> u32 {
        self.get(key).unwrap_or(self).line
    }

    /// Text, or a number or boolean where text is meant.
    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) | Kind::Number(text) => Some(text),
            Kind::Bool(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        }
    }

    fn read<'a, T>(
        &'a self,
        key: &str,
        wanted: &str,
        convert: impl FnOnce(&'a Node) -> Option<T>,
    ) -> Result<Option<T>, Fault> {
        let Some(node) = self.get(key) else { return Ok(None) };
        convert(node).map(Some).ok_or_else(|| node.mismatch(&format!("`{key}`"), wanted))
    }

    /// The text at `key`, trimmed. Blank counts as absent.
    pub fn text(&self, key: &str) -> Result<Option<String>, Fault> {
        let text = self.read(key, "text", Node::as_text)?.map(str::trim);
        Ok(text.filter(|text| !text.is_empty()).map(str::to_owned))
    }

    /// Like [`text`](Self::text), but absence is a fault.
    pub fn required_text(&self, key: &str) -> Result<String, Fault> {
        self.text(key)?.ok_or_else(|| Fault::new(self.line_of(key), format!("`{key}` is missing")))
    }

    /// The boolean at `key`, which may also be written as `yes`, `on`, `1` or their opposites.
    pub fn flag(&self, key: &str) -> Result<Option<bool>, Fault> {
        self.read(key, "true or false", |node| {
            match node.as_text()?.trim().to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Some(true),
                "false" | "no" | "off" | "0" => Some(false),
                _ => None,
            }
        })
    }

    /// The whole number at `key`, which may be in quotes.
    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Result<Option<T>, Fault> {
        self.read(key, "a whole number in range", |node| node.as_text()?.trim().parse().ok())
    }

    /// A count of `unit`s. Zero counts as absent.
    pub fn duration(&self, key: &str, unit: Duration) -> Result<Option<Duration>, Fault> {
        let duration = self.read(key, "a positive number", |node| {
            let count: f64 = node.as_text()?.trim().parse().ok()?;
            let seconds = (count * unit.as_secs_f64()).clamp(-1.0, MAX_DURATION.as_secs_f64());
            Duration::try_from_secs_f64(seconds).ok()
        })?;
        Ok(duration.filter(|duration| !duration.is_zero()))
    }

    /// A list of texts, each kept exactly. Nulls are left out.
    pub fn texts(&self, key: &str) -> Result<Option<Vec<String>>, Fault> {
        self.read(key, "a list of texts", |node| match &node.kind {
            Kind::List(items) => {
                let items = items.iter().filter(|item| !item.is_null());
                items.map(|item| Some(item.as_text()?.to_owned())).collect()
            }
            _ => None,
        })
    }

    /// A list of texts, or one text that `separators` divide outside parentheses.
    pub fn words(&self, key: &str, separators: &[char]) -> Result<Option<Vec<String>>, Fault> {
        let Some(text) = self.get(key).and_then(Node::as_text) else { return self.texts(key) };
        let mut depth = 0_usize;
        let words = text.split(|c: char| {
            match c {
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && separators.contains(&c)
        });
        let words = words.map(str::trim).filter(|word| !word.is_empty());
        let words: Vec<String> = words.take(MAX_WORDS + 1).map(Into::into).collect();
        if words.len() > MAX_WORDS {
            return Err(Fault::new(
                self.line_of(key),
                format!("`{key}` has over {MAX_WORDS} words"),
            ));
        }
        Ok(Some(words))
    }

    /// An object of texts. Null values are left out.
    pub fn text_map(&self, key: &str) -> Result<BTreeMap<String, String>, Fault> {
        let Some(node) = self.get(key) else { return Ok(BTreeMap::new()) };
        let pairs = node.expect_map(&format!("`{key}`"))?.iter();
        pairs
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| match value.as_text() {
                Some(text) => Ok((name.clone(), text.to_owned())),
                None => Err(value.mismatch(&format!("`{key}.{name}`"), "text")),
            })
            .collect()
    }

    /// Compact JSON with sorted keys and numbers as written: equal values give equal text.
    pub fn canonical_json(&self) -> String {
        self.compact_json(true)
    }

    /// Compact JSON with keys and numbers as written.
    pub fn json(&self) -> String {
        self.compact_json(false)
    }

    fn compact_json(&self, sorted: bool) -> String {
        match &self.kind {
            Kind::Null => "null".to_owned(),
            Kind::Bool(flag) => flag.to_string(),
            Kind::Number(number) => number.clone(),
            Kind::Text(text) => Value::from(text.as_str()).to_string(),
            Kind::List(items) => {
                let items: Vec<_> = items.iter().map(|item| item.compact_json(sorted)).collect();
                format!("[{}]", items.join(","))
            }
            Kind::Map(pairs) => {
                let mut members: Vec<_> = pairs
                    .iter()
                    .map(|(key, node)| {
                        format!("{}:{}", Value::from(&**key), node.compact_json(sorted))
                    })
                    .collect();
                if sorted {
                    members.sort();
                }
                format!("{{{}}}", members.join(","))
            }
        }
    }

    /// Forgets all lines, for a value that has left its file.
    pub fn forget_lines(&mut self) {
        self.line = 0;
        match &mut self.kind {
            Kind::List(items) => {
                for item in items {
                    item.forget_lines();
                }
            }
            Kind::Map(pairs) => {
                for (_, node) in pairs {
                    node.forget_lines();
                }
            }
            _ => {}
        }
    }
}
