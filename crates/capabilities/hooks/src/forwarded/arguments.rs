//! A tool's arguments, between a host's names and Claude Code's.

use std::path::Path;

use serde_json::Value;

use super::HostTool;

/// The arguments under both names, so that a handler written for either host finds its own.
pub(super) fn to_common(tool: &HostTool, sent: &Value, folder: &Path) -> Value {
    let Value::Object(mut input) = sent.clone() else { return sent.clone() };
    for (own, common) in tool.arguments {
        // The tool reads its own name. A value under the other must not be what a guard checks.
        if let Some(value) = input.get(*own).cloned() {
            input.insert((*common).to_owned(), value);
        }
    }
    // Guards compare `file_path` with whole paths, which is what Claude Code always sends.
    if let Some(Value::String(path)) = input.get_mut("file_path") {
        *path = folder.join(&*path).to_string_lossy().into_owned();
    }
    input.into()
}

/// A handler's new arguments under the host's names. `shown` is what [`to_common`] gave it.
///
/// A tool may require an argument that Claude Code does not have, so the host's other arguments stay.
pub(super) fn to_own(tool: &HostTool, sent: &Value, shown: &Value, updated: Value) -> Value {
    let (Value::Object(sent), Value::Object(mut updated)) = (sent, updated.clone()) else {
        return updated;
    };
    let mut input = sent.clone();
    for (own, common) in tool.arguments {
        input.remove(*own);
        input.remove(*common);
        let under_common_name = updated.remove(*common);
        let under_own_name = updated.remove(*own);
        let value = match under_common_name {
            Some(value) if shown.get(common) != Some(&value) => Some(value),
            unchanged => under_own_name.or(unchanged),
        };
        if let Some(value) = value {
            input.insert((*own).to_owned(), value);
        }
    }
    input.extend(updated);
    input.into()
}
