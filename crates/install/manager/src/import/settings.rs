//! Carrying a plugin's settings into our config, where the user has not set them already.

use serde_json::{Map, Value};

use crate::config::ConfigEditor;

/// Sets each value of `theirs` under `path`, unless `ours`, the table there now, has its key.
pub(super) fn fill(
    editor: &mut ConfigEditor,
    path: &[&str],
    theirs: &Map<String, Value>,
    ours: &Value,
) {
    for (key, value) in theirs {
        match (value, ours.get(key)) {
            (Value::Object(inner), None | Some(Value::Object(_))) => {
                fill(editor, &[path, &[key.as_str()]].concat(), inner, &ours[key]);
            }
            (value, None) if let Some(value) = to_toml(value) => editor.set(path, key, value),
            _ => {}
        }
    }
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Bool(flag) => Some((*flag).into()),
        Value::Number(number) => {
            number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))
        }
        Value::String(text) => Some(text.into()),
        Value::Array(items) => Some(items.iter().filter_map(to_toml).collect()),
        Value::Null | Value::Object(_) => None,
    }
}
