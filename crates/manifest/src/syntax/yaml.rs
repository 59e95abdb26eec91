//! YAML into [`Node`]s. Scalars stay as written, so `name: 1.10` and `name: no` are text.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle};

use super::{Fault, Kind, Node};
use crate::limits::NESTING_LEVELS;

/// How many times the length of the text its anchors and aliases may copy. In proportion, so that
/// many small texts cost no more than one large one.
const MAX_ALIAS_GROWTH: usize = 8;
/// The most that they may copy, however long the text is.
const MAX_ALIAS_BYTES: usize = 256 << 10;
/// The least that it takes to write a value in a list.
const NODE_BYTES: usize = 2;

/// A list or map whose end has not come yet.
struct Open {
    line: u32,
    anchor: usize,
    is_map: bool,
    items: Vec<Node>,
}

/// Parses the first document of `text`, which follows `lines_before` lines of its file.
pub fn parse_yaml(
    text: &str,
    lines_before: u32,
    repeated: &mut Vec<(String, u32)>,
) -> Result<Node, Fault> {
    let in_file = |line: usize| lines_before.saturating_add(line.try_into().unwrap_or(u32::MAX));
    let mut open = Vec::<Open>::new();
    let mut anchors = HashMap::<usize, Node>::new();
    let mut budget = text.len().saturating_mul(MAX_ALIAS_GROWTH).min(MAX_ALIAS_BYTES);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            Fault::new(in_file(error.marker().line()), format!("invalid YAML: {}", error.info()))
        })?;
        let line = in_file(span.start.line());
        let (node, anchor) = match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let null = matches!(style, ScalarStyle::Plain { .. })
                    && matches!(&*value, "" | "~" | "null");
                let kind = if null { Kind::Null } else { Kind::Text(value.into_owned()) };
                (Node { line, kind }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let target = anchors.get(&anchor_id);
                let target = target.ok_or_else(|| Fault::new(line, "an alias has no anchor"))?;
                (copy_within(target, &mut budget, open.len())?, 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open.len() >= NESTING_LEVELS {
                    return Err(Fault::new(
                        line,
                        format!("YAML nests over {NESTING_LEVELS} levels"),
                    ));
                }
                let is_map = matches!(event, Event::MappingStart { .. });
                open.push(Open { line, anchor: anchor_id, is_map, items: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match open.pop() {
                Some(ended) => {
                    let anchor = ended.anchor;
                    (close(ended, repeated)?, anchor)
                }
                None => continue,
            },
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, copy_within(&node, &mut budget, 0)?);
        }
        match open.last_mut() {
            Some(parent) => parent.items.push(node),
            None => return Ok(node),
        }
    }
    Ok(Node { line: in_file(1), kind: Kind::Null })
}

fn close(ended: Open, repeated: &mut Vec<(String, u32)>) -> Result<Node, Fault> {
    if !ended.is_map {
        return Ok(Node { line: ended.line, kind: Kind::List(ended.items) });
    }
    let mut items = ended.items.into_iter();
    let mut pairs = Vec::new();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let name = key.as_text().ok_or_else(|| key.mismatch("a key", "text"))?;
        pairs.push((name.to_owned(), Node { line: key.line, ..value }));
    }
    Ok(Node::map(ended.line, pairs, repeated))
}

fn copy_within(node: &Node, budget: &mut usize, depth: usize) -> Result<Node, Fault> {
    let left = weight(node, depth).and_then(|weight| budget.checked_sub(weight));
    *budget = left.ok_or_else(|| node.fault("YAML aliases repeat too much"))?;
    Ok(node.clone())
}

/// Roughly the node's size when written out, or `None` if it nests too deeply.
fn weight(node: &Node, depth: usize) -> Option<usize> {
    if depth > NESTING_LEVELS {
        return None;
    }
    let inner: Option<usize> = match &node.kind {
        Kind::List(items) => items.iter().map(|item| weight(item, depth + 1)).sum(),
        Kind::Map(pairs) => {
            pairs.iter().map(|(key, item)| Some(key.len() + weight(item, depth + 1)?)).sum()
        }
        _ => Some(node.as_text().map_or(0, str::len)),
    };
    Some(inner? + NODE_BYTES)
}
