//! A new result for one of Claude Code's own tools.

use plugwright_registry::ToolOutput;
use serde_json::Value;

/// Members that say what kind of result it is, and hold nothing of the result itself.
const KEPT_MEMBERS: &[&str] = &["type", "mode", "status", "filePath"];
/// Where the tools put their text, as JSON pointers.
const TEXT_MEMBERS: &[&str] = &["/stdout", "/file/content", "/content", "/result"];

/// The replacement in the form of the original, since Claude Code shows the original in place of a
/// replacement that has another form.
pub(crate) fn in_shape_of(original: &Value, replacement: &Value) -> Value {
    let Value::Object(members) = original else {
        return replacement.clone();
    };
    let mut shaped = blank(original);
    if let Value::Object(given) = replacement
        && given.keys().any(|key| members.contains_key(key))
    {
        for (key, value) in given {
            shaped[key] = value.clone();
        }
        return shaped;
    }
    let output = ToolOutput::from_hook(replacement.clone());
    let pointer = TEXT_MEMBERS.iter().find(|pointer| original.pointer(pointer).is_some());
    match pointer.and_then(|pointer| shaped.pointer_mut(pointer)) {
        Some(Value::Array(blocks)) => *blocks = output.content,
        Some(text) => *text = output.to_text().into(),
        None => {}
    }
    shaped
}

/// The value without its texts and lists.
fn blank(value: &Value) -> Value {
    match value {
        Value::String(_) => "".into(),
        Value::Array(_) => Value::Array(Vec::new()),
        Value::Object(members) => {
            let member = |(key, value): (&String, &Value)| {
                let is_kept = KEPT_MEMBERS.contains(&key.as_str());
                (key.clone(), if is_kept { value.clone() } else { blank(value) })
            };
            Value::Object(members.iter().map(member).collect())
        }
        other => other.clone(),
    }
}
