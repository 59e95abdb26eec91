//! Fitting a result to the client's version of MCP. rmcp does this only for its own types.

use plugwright_registry::ToolOutput;
use rmcp::ErrorData;
use rmcp::model::ProtocolVersion;
use serde_json::{Map, Value, json};

use crate::request::Reply;
use crate::tasks;

const FIRST_WITH_AUDIO: ProtocolVersion = ProtocolVersion::V_2025_03_26;
const FIRST_WITH_LINKS: ProtocolVersion = ProtocolVersion::V_2025_06_18;

/// The members that only results from 2026-07-28 on have.
const STATELESS_MEMBERS: [&str; 3] = ["resultType", "ttlMs", "cacheScope"];

/// Adds or removes the members that depend on the version. Unless a server says otherwise, nothing
/// may be cached, since the home changes.
pub(crate) fn complete(version: &ProtocolVersion, method: &str, result: Value) -> Reply {
    let Value::Object(mut members) = result else {
        return Err(ErrorData::internal_error("the server's result is not an object", None));
    };
    let is_interim = is_interim(&members);
    if !version.has_initialize() {
        members.entry("resultType").or_insert("complete".into());
        if !is_interim
            && (method.ends_with("/list") || method.ends_with("/read") || method == "skills/get")
        {
            members.entry("ttlMs").or_insert(0.into());
            members.entry("cacheScope").or_insert("private".into());
        }
    } else if is_interim {
        return Err(ErrorData::internal_error("the server's result needs MCP 2026-07-28", None));
    } else {
        members.retain(|key, _| !STATELESS_MEMBERS.contains(&key.as_str()));
    }
    Ok(members.into())
}

fn is_interim(members: &Map<String, Value>) -> bool {
    members.get("resultType").is_some_and(|kind| kind != "complete")
}

/// A call's result. A client refuses all of it for one part that its version lacks, so such a part
/// becomes text.
pub(crate) fn call_result(version: &ProtocolVersion, output: ToolOutput) -> Value {
    let ToolOutput { mut content, mut structured_content, is_error, extra, .. } = output;
    if is_interim(&extra) || tasks::created_id(&extra).is_some() {
        return extra.into();
    }
    for block in &mut content {
        if block["type"] == "resource_link" && *version < FIRST_WITH_LINKS {
            *block = text_block(block.to_string());
        } else if block["type"] == "audio" && *version < FIRST_WITH_AUDIO {
            *block = text_block("[audio is left out]".to_owned());
        }
    }
    if let Some(data) = &structured_content {
        let is_refused = version.has_initialize() && !data.is_object();
        let is_ignored = *version < FIRST_WITH_LINKS && content.is_empty();
        if is_refused || is_ignored {
            let text = data.to_string();
            if !content.iter().any(|block| block["text"] == text) {
                content.insert(0, text_block(text));
            }
        }
        if is_refused {
            structured_content = None;
        }
    }
    let mut result = Map::from_iter([("content".to_owned(), content.into())]);
    if let Some(data) = structured_content {
        result.insert("structuredContent".to_owned(), data);
    }
    result.insert("isError".to_owned(), is_error.into());
    result.extend(extra);
    result.into()
}

pub(crate) fn text_block(text: String) -> Value {
    json!({ "type": "text", "text": text })
}
