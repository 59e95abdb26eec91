//! JSON settings, with or without comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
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
            property.remove();
        }
    }

    fn remove_element(&mut self, container: &[String], index: usize) {
        let elements = self.array(container).map(|array| array.elements()).unwrap_or_default();
        if let Some(element) = elements.into_iter().nth(index) {
            element.remove();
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
