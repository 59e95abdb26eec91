//! Descriptions of tools, resources and prompts that strict clients accept.
//!
//! The official TypeScript SDK (1.32) checks a whole list against its types, and compiles every
//! `outputSchema`. One fault of one server would lose it the items of all.

use serde_json::{Map, Value, json};

const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

/// The schema with its top level repaired, or `None` if it cannot describe an object.
pub(crate) fn repair(schema: &Value) -> Option<Value> {
    let mut schema = schema.as_object()?.clone();
    let allows_objects = match schema.get("type").unwrap_or(&Value::Null) {
        Value::Null => true,
        Value::Array(kinds) => kinds.iter().any(|kind| kind == "object"),
        kind => kind.as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("object")),
    };
    if !allows_objects {
        return None;
    }
    schema.insert("type".to_owned(), "object".into());
    schema.retain(|key, value| match (key.as_str(), value) {
        ("properties", Value::Object(properties)) => {
            for property in properties.values_mut().filter(|property| !property.is_object()) {
                *property = if *property == false { json!({ "not": {} }) } else { json!({}) };
            }
            true
        }
        ("required", Value::Array(names)) => {
            names.retain(Value::is_string);
            true
        }
        ("properties" | "required", _) => false,
        ("$schema", dialect) => dialect.is_string(),
        _ => true,
    });
    Some(schema.into())
}

/// A tool's other members, less those that are malformed. Unknown ones stay.
///
/// Before 2026-07-28, an `outputSchema` must describe an object.
pub(crate) fn sound_details(
    details: &Map<String, Value>,
    allows_any_output: bool,
) -> Map<String, Value> {
    let mut details = details.clone();
    details.retain(|key, value| match key.as_str() {
        "title" => value.is_string(),
        "_meta" => value.is_object(),
        "annotations" => value.as_object_mut().map(retain_sound_annotations).is_some(),
        "icons" => value.as_array().is_some_and(|icons| icons.iter().all(is_icon)),
        "execution" => {
            matches!(value["taskSupport"].as_str(), Some("forbidden" | "optional" | "required"))
        }
        "outputSchema" => {
            if value["type"] == "object" {
                *value = repair(value).unwrap_or_default();
            }
            let has_right_type =
                value["type"] == "object" || allows_any_output && value.is_object();
            has_right_type && jsonschema::options().offline().build(value).is_ok()
        }
        _ => true,
    });
    details
}

/// Drops the malformed members of a listed resource, template, prompt or prompt argument, and says
/// whether it still has the `required` ones.
pub(crate) fn repair_item(item: &mut Value, required: &[&str]) -> bool {
    let Some(members) = item.as_object_mut() else { return false };
    members.retain(|key, value| match (key.as_str(), value) {
        ("name" | "title" | "description" | "uri" | "uriTemplate" | "mimeType", value) => {
            value.is_string()
        }
        ("_meta" | "annotations", Value::Object(members)) => {
            members.retain(|_, value| !value.is_null());
            true
        }
        ("icons", Value::Array(icons)) => icons.iter().all(is_icon),
        ("arguments", Value::Array(arguments)) => {
            arguments.retain_mut(|argument| repair_item(argument, &["name"]));
            true
        }
        ("_meta" | "annotations" | "icons" | "arguments", _) => false,
        ("size", value) => value.is_number(),
        ("required", value) => value.is_boolean(),
        (_, value) => !value.is_null(),
    });
    required.iter().all(|key| members.contains_key(*key))
}

fn retain_sound_annotations(annotations: &mut Map<String, Value>) {
    annotations.retain(|key, value| match key.as_str() {
        "title" => value.is_string(),
        hint if HINTS.contains(&hint) => value.is_boolean(),
        _ => true,
    });
}

fn is_icon(icon: &Value) -> bool {
    let is_list_of_strings =
        |sizes: &Value| sizes.as_array().is_some_and(|all| all.iter().all(Value::is_string));
    icon["src"].is_string()
        && icon.get("mimeType").is_none_or(Value::is_string)
        && icon.get("sizes").is_none_or(is_list_of_strings)
        && icon.get("theme").is_none_or(|theme| theme == "light" || theme == "dark")
}
