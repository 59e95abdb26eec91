//! Reading JSON as a strict host does: keys in their exact case, and values of one type.

use plugwright_manifest::syntax::{Fault, Kind, Node};

/// The type that a host requires of a value.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    Texts,
    TextMap,
    Flag,
    /// A number that is not negative.
    Amount,
    Number,
    Whole,
    Object,
    List,
    OneOf(&'static [&'static str]),
}

/// Keys, and the shape that the value of each must have unless it is null.
pub(super) type Shapes = [(&'static [&'static str], Shape)];

/// The value of exactly this key. Null counts as absent.
pub(super) fn exact<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    node.pairs()
        .iter()
        .find(|(name, value)| name == key && !value.is_null())
        .map(|(_, value)| value)
}

pub(super) fn text(node: &Node) -> Option<&str> {
    match &node.kind {
        Kind::Text(text) => Some(text),
        _ => None,
    }
}

pub(super) fn exact_text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    text(exact(node, key)?)
}

pub(super) fn required<'a>(node: &'a Node, key: &str) -> Result<&'a Node, Fault> {
    exact(node, key).ok_or_else(|| node.fault(format!("`{key}` is missing")))
}

pub(super) fn check(node: &Node, shapes: &Shapes) -> Result<(), Fault> {
    for (keys, shape) in shapes {
        for (key, value) in present(node, keys) {
            shape.check(key, value)?;
        }
    }
    Ok(())
}

/// Like [`check`], for a host to which null is a value of the wrong type.
pub(super) fn check_with_nulls(node: &Node, shapes: &Shapes) -> Result<(), Fault> {
    for (key, value) in node.pairs() {
        if let Some((_, shape)) = shapes.iter().find(|(keys, _)| keys.contains(&key.as_str())) {
            shape.check(key, value)?;
        }
    }
    Ok(())
}

/// Fails for a key that neither `shapes` nor `others` has.
pub(super) fn check_no_other_keys(
    node: &Node,
    shapes: &Shapes,
    others: &[&str],
) -> Result<(), Fault> {
    let listed = shapes.iter().flat_map(|(keys, _)| keys.iter());
    let known: Vec<_> = listed.chain(others).copied().collect();
    match node.pairs().iter().find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, value)) => {
            Err(value.fault(format!("`{key}` is not allowed")).suggest(key, &known))
        }
        None => Ok(()),
    }
}

/// The text of exactly this key, which must not be empty.
pub(super) fn required_text<'a>(node: &'a Node, key: &str) -> Result<&'a str, Fault> {
    let value = required(node, key)?;
    Shape::Text.check(key, value)?;
    text(value)
        .filter(|text| !text.is_empty())
        .ok_or_else(|| value.fault(format!("`{key}` is empty")))
}

/// Those of `keys` that `node` has.
pub(super) fn present<'a>(
    node: &'a Node,
    keys: &'a [&str],
) -> impl Iterator<Item = (&'a str, &'a Node)> {
    keys.iter().filter_map(|key| Some((*key, exact(node, key)?)))
}

/// Every text in a value, at any depth.
pub(super) fn texts(node: &Node) -> Vec<&str> {
    match &node.kind {
        Kind::List(items) => items.iter().flat_map(texts).collect(),
        Kind::Map(pairs) => pairs.iter().flat_map(|(_, value)| texts(value)).collect(),
        _ => text(node).into_iter().collect(),
    }
}

impl Shape {
    pub(super) fn check(self, key: &str, value: &Node) -> Result<(), Fault> {
        let is_text = |node: &Node| text(node).is_some();
        let (fits, wanted) = match (self, &value.kind) {
            (Self::OneOf(words), Kind::Text(word)) if !words.contains(&word.as_str()) => {
                return Err(value
                    .fault(format!("`{key}` cannot be `{word}`"))
                    .suggest(word, words));
            }
            (Self::Texts, Kind::List(items)) => {
                return items
                    .iter()
                    .try_for_each(|item| Self::Text.check(&format!("{key}[]"), item));
            }
            (Self::TextMap, Kind::Map(pairs)) => {
                return pairs
                    .iter()
                    .try_for_each(|(name, item)| Self::Text.check(&format!("{key}.{name}"), item));
            }
            (Self::Whole, Kind::Number(number)) if number.parse::<u64>().is_err() => {
                return Err(value.fault(format!("`{key}` must be a whole number")));
            }
            (Self::Amount, Kind::Number(number)) if number.starts_with('-') => {
                return Err(value.fault(format!("`{key}` cannot be negative")));
            }
            (Self::Text | Self::OneOf(_), _) => (is_text(value), "text"),
            (Self::Flag, kind) => (matches!(kind, Kind::Bool(_)), "true or false"),
            (Self::Amount | Self::Number | Self::Whole, kind) => {
                (matches!(kind, Kind::Number(_)), "a number")
            }
            (Self::Object | Self::TextMap, _) => (value.is_map(), "an object"),
            (Self::List | Self::Texts, kind) => (matches!(kind, Kind::List(_)), "a list"),
        };
        if fits { Ok(()) } else { Err(value.mismatch(&format!("`{key}`"), wanted)) }
    }
}
