//! The results of Claude Code's own tools, in the form that it gives them.

use plugwright_registry::{HookEvent, ToolOutput};
use serde_json::{Value, json};

use crate::tool_names::{Builtin, McpCall};

/// Members that say what kind of result it is, and hold nothing of the result itself.
const KEPT_MEMBERS: &[&str] = &["type", "mode", "status", "filePath"];
/// Where the tools put their text, as JSON pointers.
const TEXT_MEMBERS: &[&str] = &["/stdout", "/file/content", "/content", "/result"];

/// The result that Claude Code would report for this call, had the tool given this text.
pub(crate) fn common_result(call: &HookEvent, text: String) -> Value {
    let path = call.fields.get("tool_input").and_then(|input| input.get("file_path"));
    match Builtin::of(call) {
        Some(Builtin::Shell) => json!({ "stdout": text, "stderr": "", "interrupted": false }),
        Some(Builtin::Read) => {
            json!({ "type": "text", "file": { "filePath": path, "content": text } })
        }
        Some(Builtin::Edit) => json!({ "filePath": path, "result": text }),
        _ if McpCall::of(call).is_some() => json!([{ "type": "text", "text": text }]),
        _ => text.into(),
    }
}

/// The text of a result, which may be in the form of one of Claude Code's tools.
pub(crate) fn text_of(result: &Value) -> String {
    match TEXT_MEMBERS.iter().find_map(|pointer| result.pointer(pointer)?.as_str()) {
        Some(text) => format!("{text}{}", result["stderr"].as_str().unwrap_or_default()),
        None => ToolOutput::from_hook(result.clone()).to_text(),
    }
}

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
