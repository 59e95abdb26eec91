//! Tools' JSON Schemas as TypeScript, which is shorter and which models write against well.

use plugwright_manifest::text;
use plugwright_registry::ScriptTool;
use serde_json::Value;

/// Deeper types are shown as `unknown`. This also ends a schema that refers to itself.
const MAX_DEPTH: usize = 8;
/// References can make a small schema a huge type, so about this many bytes are written for one.
const MAX_BYTES: usize = 16_000;
const MAX_COMMENT_CHARS: usize = 2000;
const UNKNOWN: &str = "unknown";

pub(crate) fn of_tools(tools: &[ScriptTool]) -> String {
    let mut text = "declare const tools: {\n".to_owned();
    for ScriptTool { name, tool, .. } in tools {
        let input = type_of(&tool.input_schema);
        let output = tool.details.get("outputSchema").map_or(UNKNOWN.to_owned(), type_of);
        if let Some(comment) = comment(&tool.description) {
            text += &format!("  {comment}\n");
        }
        text += &format!("  {}(input: {input}): Promise<{output}>;\n", key(name));
    }
    text + "};"
}

fn type_of(schema: &Value) -> String {
    Writer { root: schema, bytes_left: MAX_BYTES }.write(schema, 0)
}

struct Writer<'a> {
    root: &'a Value,
    bytes_left: usize,
}

impl Writer<'_> {
    fn write(&mut self, schema: &Value, depth: usize) -> String {
        self.spend(UNKNOWN);
        if depth > MAX_DEPTH || self.bytes_left == 0 {
            return UNKNOWN.to_owned();
        }
        if let Some(reference) = schema["$ref"].as_str() {
            let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            return self.write(target.unwrap_or(&Value::Null), depth + 1);
        }
        if let Some(value) = schema.get("const") {
            return self.spend(value.to_string());
        }
        if let Some(values) = schema["enum"].as_array() {
            return self.spend(joined(values.iter().map(Value::to_string).collect(), " | "));
        }
        // Beside `properties`, the alternatives mostly say only which of them are required.
        if schema.get("properties").is_none() {
            for (keyword, operator) in [("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")] {
                if let Some(members) = schema[keyword].as_array() {
                    return joined(self.write_each(members, depth + 1), operator);
                }
            }
        }
        let kinds = match &schema["type"] {
            Value::String(kind) => vec![kind.as_str()],
            Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
            _ if schema.get("properties").is_some() => vec!["object"],
            _ if schema.get("items").is_some() => vec!["array"],
            _ => Vec::new(),
        };
        joined(kinds.into_iter().map(|kind| self.of_kind(kind, schema, depth)).collect(), " | ")
    }

    /// Past the limit, one `unknown` stands for all the rest.
    fn write_each(&mut self, schemas: &[Value], depth: usize) -> Vec<String> {
        let mut types = Vec::new();
        for schema in schemas {
            let is_last = self.bytes_left == 0;
            types.push(self.write(schema, depth));
            if is_last {
                break;
            }
        }
        types
    }

    fn spend<Text: AsRef<str>>(&mut self, text: Text) -> Text {
        self.bytes_left = self.bytes_left.saturating_sub(text.as_ref().len());
        text
    }

    fn of_kind(&mut self, kind: &str, schema: &Value, depth: usize) -> String {
        match kind {
            "string" | "number" | "boolean" | "null" => kind.to_owned(),
            "integer" => "number".to_owned(),
            "array" => match schema["prefixItems"].as_array().or(schema["items"].as_array()) {
                Some(items) => format!("[{}]", self.write_each(items, depth + 1).join(", ")),
                None => format!("Array<{}>", self.write(&schema["items"], depth + 1)),
            },
            "object" => self.object(schema, depth),
            _ => UNKNOWN.to_owned(),
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> String {
        let mut members = Vec::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            if self.bytes_left == 0 {
                members.push("/* more are left out */".to_owned());
                break;
            }
            let mut required = schema["required"].as_array().into_iter().flatten();
            let mark = if required.any(|listed| listed == name) { "" } else { "?" };
            let remark =
                comment(&remarks(property)).map(|comment| comment + " ").unwrap_or_default();
            let label = self.spend(format!("{remark}{}{mark}: ", key(name)));
            members.push(label + &self.write(property, depth + 1));
        }
        let others = &schema["additionalProperties"];
        if others.is_object() || (schema.get("properties").is_none() && *others != false) {
            members.push(format!("[key: string]: {}", self.write(others, depth + 1)));
        }
        if members.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", members.join("; ")) }
    }
}

/// A property's description, and the constraints that a type cannot state.
fn remarks(schema: &Value) -> String {
    let mut remarks = schema["description"].as_str().unwrap_or_default().to_owned();
    for keyword in ["default", "format", "pattern", "minimum", "maximum"] {
        if let Some(value) = schema.get(keyword) {
            remarks += &format!(" @{keyword} {value}");
        }
    }
    remarks
}

fn comment(words: &str) -> Option<String> {
    let line = text::one_line(words).replace("*/", "* /");
    match line.trim() {
        "" => None,
        line => Some(format!("/** {} */", text::shorten(line, MAX_COMMENT_CHARS))),
    }
}

fn key(name: &str) -> String {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    if is_identifier { name.to_owned() } else { Value::from(name).to_string() }
}

fn joined(types: Vec<String>, operator: &str) -> String {
    if types.is_empty() { UNKNOWN.to_owned() } else { types.join(operator) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::type_of;

    #[test]
    fn schemas_become_types() {
        let day = json!({ "type": "string", "description": "A */\nday.", "format": "date" });
        for (schema, expected) in [
            (json!(true), "unknown"),
            (json!({ "type": ["integer", "null"] }), "number | null"),
            (json!({ "enum": ["a", 1] }), r#""a" | 1"#),
            (
                json!({ "anyOf": [{ "const": true }, { "items": { "type": "string" } }] }),
                "true | Array<string>",
            ),
            (
                json!({ "type": "array", "prefixItems": [{ "type": "number" }, {}] }),
                "[number, unknown]",
            ),
            (json!({ "type": "object" }), "{ [key: string]: unknown }"),
            (json!({ "type": "object", "properties": {} }), "{}"),
            (
                json!({ "properties": { "day": day, "a-b": { "$ref": "#/$defs/n" } }, "required": ["day"], "$defs": { "n": { "type": "number" } } }),
                r#"{ /** A * / day. @format "date" */ day: string; "a-b"?: number }"#,
            ),
            (json!({ "$ref": "https://example.com/schema" }), "unknown"),
            (json!({ "$ref": "#" }), "unknown"),
        ] {
            assert_eq!(type_of(&schema), expected, "{schema}");
        }
    }

    #[test]
    fn a_schema_that_refers_to_itself_stays_small() {
        let members = (0..50).map(|number| (format!("p{number}"), json!({ "$ref": "#" })));
        let text = type_of(&json!({ "properties": serde_json::Map::from_iter(members) }));
        assert!(text.len() < 30_000 && text.contains("more are left out"), "{}", text.len());
        let text = type_of(&json!({ "anyOf": vec![json!({ "$ref": "#" }); 50] }));
        assert!(text.len() < 30_000, "{}", text.len());
    }
}
