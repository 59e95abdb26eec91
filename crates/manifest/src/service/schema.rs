//! Checking a capability's schema without compiling it: the shape of each draft-07 keyword, and
//! that no reference leads elsewhere.

use std::collections::HashSet;

use crate::syntax::{Fault, Kind, Node, Report};
use crate::{codes, text};

const TYPES: &[&str] = &["object", "array", "string", "number", "integer", "boolean", "null"];

/// What a keyword takes.
#[derive(Clone, Copy)]
enum Shape {
    Anything,
    Count,
    Flag,
    List,
    Names,
    Number,
    Schema,
    SchemaList,
    SchemaMap,
    Text,
    Types,
}

/// The keywords that check something. The rest only describe.
fn shape(keyword: &str, value: &Node) -> Option<Shape> {
    Some(match keyword {
        "const" => Shape::Anything,
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            Shape::Count
        }
        "uniqueItems" => Shape::Flag,
        "enum" => Shape::List,
        "required" => Shape::Names,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            Shape::Number
        }
        "items" if matches!(value.kind, Kind::List(_)) => Shape::SchemaList,
        "items"
        | "additionalItems"
        | "additionalProperties"
        | "contains"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else" => Shape::Schema,
        "allOf" | "anyOf" | "oneOf" => Shape::SchemaList,
        "properties" | "patternProperties" | "dependencies" | "definitions" | "$defs" => {
            Shape::SchemaMap
        }
        "$ref" | "pattern" | "format" => Shape::Text,
        "type" => Shape::Types,
        _ => return None,
    })
}

/// The schema at `field` as JSON text.
pub(super) fn checked(node: &Node, field: &str, report: &mut Report<'_>) -> Result<String, Fault> {
    let mut walk = Walk { field, ids: HashSet::new(), references: Vec::new() };
    walk.schema(node, "it")?;
    let is_remote = |reference: &&&Node| {
        let document =
            reference.as_text().and_then(|text| text.split('#').next()).unwrap_or_default();
        !document.is_empty() && !walk.ids.contains(document)
    };
    if let Some(reference) = walk.references.iter().find(is_remote) {
        let fault = reference.fault(format!("`{field}` has a `$ref` to another document"));
        return Err(
            fault.hint("copy that schema under `definitions`, and refer to `#/definitions/NAME`")
        );
    }
    let pairs = node.pairs();
    if !pairs.is_empty() && pairs.iter().all(|(key, value)| shape(key, value).is_none()) {
        let fault =
            node.fault(format!("`{field}` has no JSON Schema keyword, so it checks nothing"));
        let hint =
            r#"write it as `{"type": "object", "properties": {"query": {"type": "string"}}}`"#;
        report.add(codes::SERVICE_SCHEMA_EMPTY, fault.hint(hint));
    }
    Ok(node.json())
}

struct Walk<'a> {
    field: &'a str,
    ids: HashSet<&'a str>,
    references: Vec<&'a Node>,
}

impl<'a> Walk<'a> {
    fn schema(&mut self, node: &'a Node, what: &str) -> Result<(), Fault> {
        if !matches!(node.kind, Kind::Map(_) | Kind::Bool(_)) {
            return Err(self.invalid(node.mismatch(what, "an object")));
        }
        for (keyword, value) in node.pairs() {
            match keyword.as_str() {
                "$id" => self.ids.extend(value.as_text().map(|id| id.trim_end_matches('#'))),
                "$ref" => self.references.push(value),
                _ => {}
            }
            if let Some(shape) = shape(keyword, value) {
                self.keyword(keyword, shape, value)?;
            }
        }
        Ok(())
    }

    fn keyword(&mut self, keyword: &str, shape: Shape, value: &'a Node) -> Result<(), Fault> {
        let what = format!("`{keyword}`");
        let is_text = |node: &Node| matches!(node.kind, Kind::Text(_));
        let is_count = |number: &str| {
            number.parse().is_ok_and(|count: f64| count >= 0.0 && count.fract() == 0.0)
        };
        let wanted = match (shape, &value.kind) {
            (Shape::Schema, _) => return self.schema(value, &what),
            (Shape::SchemaList, Kind::List(items)) => {
                return items
                    .iter()
                    .try_for_each(|item| self.schema(item, &format!("each of {what}")));
            }
            (Shape::SchemaMap, Kind::Map(pairs)) => {
                let is_name_list =
                    |node: &Node| keyword == "dependencies" && matches!(node.kind, Kind::List(_));
                let mut schemas = pairs.iter().filter(|(_, node)| !is_name_list(node));
                return schemas.try_for_each(|(name, node)| {
                    self.schema(node, &format!("`{keyword}.{name}`"))
                });
            }
            (Shape::Types, Kind::Text(_) | Kind::List(_)) => {
                let mut names =
                    value.one_or_many().iter().map(|name| name.as_text().unwrap_or("?"));
                return names.find(|name| !TYPES.contains(name)).map_or(Ok(()), |name| {
                    let fault = value.fault(format!("`{}` is not a type", text::shorten(name, 40)));
                    Err(self.invalid(fault.suggest(name, TYPES)))
                });
            }
            (Shape::Names, Kind::List(names)) if names.iter().all(is_text) => return Ok(()),
            (Shape::Count, Kind::Number(number)) if is_count(number) => return Ok(()),
            (Shape::Anything, _)
            | (Shape::Flag, Kind::Bool(_))
            | (Shape::List, Kind::List(_))
            | (Shape::Number, Kind::Number(_))
            | (Shape::Text, Kind::Text(_)) => return Ok(()),
            (Shape::Count, _) => "a whole number from 0 up",
            (Shape::Flag, _) => "true or false",
            (Shape::List | Shape::SchemaList, _) => "a list",
            (Shape::Names, _) => "a list of property names",
            (Shape::Number, _) => "a number",
            (Shape::SchemaMap, _) => "an object",
            (Shape::Text | Shape::Types, _) => "text",
        };
        Err(self.invalid(value.fault(format!("{what} must be {wanted}"))))
    }

    fn invalid(&self, fault: Fault) -> Fault {
        fault.within(format!("`{}` is not a draft-07 JSON Schema", self.field))
    }
}
