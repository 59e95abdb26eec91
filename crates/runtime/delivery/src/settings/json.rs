//! JSON settings, with or without comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use plugwright_manifest::syntax::Fault;
use serde_json::{Value, json};

use super::document::Document;

/// JSON with comments and trailing commas, and none of the library's other liberties.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) struct JsonDocument(CstRootNode);

impl JsonDocument {
    pub(super) fn parse(text: &str) -> Result<Self, Fault> {
        let root = CstRootNode::parse(text, &JSONC).map_err(|error| {
            Fault::new(error.line_display().try_into().unwrap_or(0), error.kind().to_string())
        })?;
        if root.value().is_some() && root.object_value().is_none() {
            return Err(Fault::new(1, "it is not a JSON object"));
        }
        Ok(Self(root))
    }

    fn object(&self, path: &[String]) -> Option<CstObject> {
        let root = self.0.object_value_or_create()?;
        path.iter().try_fold(root, |object, key| {
            if is_repeated(&object, key) { None } else { object.object_value_or_create(key) }
        })
    }

    fn array(&self, path: &[String]) -> Option<CstArray> {
        let (key, parents) = path.split_last()?;
        let object = self.object(parents)?;
        if is_repeated(&object, key) { None } else { object.array_value_or_create(key) }
    }

    /// What is at `path` already. Within an array, a key is an element's index.
    fn existing(&self, path: &[String]) -> Option<CstNode> {
        path.iter().try_fold(self.0.value()?, |node, key| {
            if let Some(array) = node.as_array() {
                return array.elements().into_iter().nth(key.parse().ok()?);
            }
            let object = node.as_object()?;
            if is_repeated(&object, key) { None } else { object.get(key)?.value() }
        })
    }

    /// Removes a member or an element. The library would take the comments beside it along, and
    /// those are the user's.
    fn take_out(&mut self, node: CstNode) {
        let siblings = node.parent().map(|parent| parent.children()).unwrap_or_default();
        if !siblings.iter().any(CstNode::is_comment) {
            return node.remove();
        }
        let start = offset_of(&siblings[0]);
        let end = start + length_of(&siblings);
        let mut text = self.0.to_string();
        text.replace_range(start..end, &text_without(&siblings, node.child_index()));
        if let Ok(root) = CstRootNode::parse(&text, &JSONC) {
            self.0 = root;
        }
    }
}

fn length_of(nodes: &[CstNode]) -> usize {
    nodes.iter().map(|node| node.to_string().len()).sum()
}

/// The number of bytes before a node in its file.
fn offset_of(node: &CstNode) -> usize {
    let Some(parent) = node.parent() else { return 0 };
    length_of(&parent.children()[..node.child_index()]) + offset_of(&parent.into())
}

/// The text of a container's children, without the one at `index`, its comma and its line.
fn text_without(children: &[CstNode], index: usize) -> String {
    let next_comma = (index..children.len()).find(|&at| children[at].is_comma());
    let comma = next_comma.or_else(|| (0..index).rfind(|&at| children[at].is_comma()));
    let text_of = |range: std::ops::Range<usize>| -> String {
        range.filter(|&at| Some(at) != comma).map(|at| children[at].to_string()).collect()
    };
    let before = text_of(0..index);
    let after = text_of(index + 1..children.len());
    let after = after.trim_start_matches([' ', '\t']);
    let unindented = before.trim_end_matches([' ', '\t']);
    match after.strip_prefix("\r\n").or_else(|| after.strip_prefix('\n')) {
        Some(next_line) if unindented.ends_with('\n') => format!("{unindented}{next_line}"),
        _ => format!("{before}{after}"),
    }
}

/// An agent reads the last of two equal keys, while the library edits the first.
fn is_repeated(object: &CstObject, key: &str) -> bool {
    let properties = object.properties();
    properties.iter().filter(|it| it.decoded_name().as_deref() == Some(key)).count() > 1
}

impl Document for JsonDocument {
    fn value(&self) -> Value {
        self.0.to_serde_value().unwrap_or_else(|| json!({}))
    }

    fn insert(&mut self, container: &[String], name: &str, value: &Value) -> Option<()> {
        let object = self.object(container)?;
        match object.get(name) {
            Some(property) => property.set_value(input(value)),
            None => drop(object.append(name, input(value))),
        }
        Some(())
    }

    fn push(&mut self, container: &[String], value: &Value) -> Option<()> {
        self.array(container)?.append(input(value));
        Some(())
    }

    fn remove(&mut self, container: &[String], name: &str) {
        if let Some(property) = self.object(container).and_then(|object| object.get(name)) {
            self.take_out(property.into());
        }
    }

    fn remove_element(&mut self, container: &[String], index: usize) {
        let array = self.existing(container).and_then(|node| node.as_array());
        let elements = array.map(|array| array.elements()).unwrap_or_default();
        if let Some(element) = elements.into_iter().nth(index) {
            self.take_out(element);
        }
    }

    fn text(&self) -> String {
        self.0.to_string()
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}
