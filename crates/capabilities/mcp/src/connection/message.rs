//! A server's JSON-RPC messages, read tolerantly and carried through rmcp unchanged.
//!
//! rmcp tries a message against each type that it knows. That drops unknown members, lets one odd
//! tool cost a whole list, and leaves a request waiting when its reply fits no type. So results and
//! requests pass through rmcp as opaque JSON.

use plugwright_manifest::text;
use plugwright_registry::McpError;
use rmcp::ErrorData;
use rmcp::model::{CustomResult, ErrorCode, RequestId, ServerJsonRpcMessage, ServerResult};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::reporter::Fault;

/// The key in `_meta` under which a result crosses rmcp's HTTP transport as text.
const SEALED: &str = "plugwright/sealed";
/// The `data` of an error that stands for a reply which could not be read.
const UNREADABLE: &str = "plugwright/unreadable";

/// What rmcp is given of a server's message.
pub(crate) enum Delivery {
    Result {
        id: RequestId,
        result: Value,
    },
    Error {
        id: Option<RequestId>,
        error: McpError,
    },
    /// A small message of our own making, which rmcp must understand.
    Typed(Value),
}

impl Delivery {
    /// Fails the request at once, which would otherwise wait for its time-out.
    pub(crate) fn unreadable(id: RequestId, cause: impl ToString) -> Self {
        let error = McpError::new(McpError::INTERNAL_ERROR, cause.to_string());
        Self::Error { id: Some(id), error: error.with_data(UNREADABLE.into()) }
    }

    pub(crate) fn into_message(self) -> Option<ServerJsonRpcMessage> {
        match self {
            Self::Result { id, result } => Some(ServerJsonRpcMessage::response(
                ServerResult::CustomResult(CustomResult(result)),
                id,
            )),
            Self::Error { id, error } => Some(ServerJsonRpcMessage::error(error_data(error), id)),
            Self::Typed(message) => serde_json::from_str(&message.to_string()).ok(),
        }
    }

    /// The message as text, since rmcp's streamable HTTP transport parses events itself.
    pub(crate) fn into_sealed_text(self) -> String {
        let mut message = match self {
            Self::Result { id, result } => json!({ "id": id, "result": seal(&result) }),
            Self::Error { id, error } => json!({ "id": id, "error": error }),
            Self::Typed(message) => message,
        };
        message["jsonrpc"] = "2.0".into();
        message.to_string()
    }
}

/// rmcp must see the schemas of tools with `x-mcp-header`. It copies such arguments into HTTP
/// headers, and removes the tools whose annotations are invalid.
fn seal(result: &Value) -> Value {
    let mut sealed = json!({ "_meta": { SEALED: result.to_string() } });
    if let Some(tools) = result["tools"].as_array() {
        let annotated = tools.iter().filter(|tool| has_header_annotation(tool));
        let outline =
            |tool: &Value| json!({ "name": tool["name"], "inputSchema": tool["inputSchema"] });
        sealed["tools"] = annotated.map(outline).collect();
    }
    sealed
}

fn has_header_annotation(tool: &Value) -> bool {
    let schema = &tool["inputSchema"];
    tool["name"].is_string() && schema.is_object() && schema.to_string().contains("x-mcp-header")
}

pub(super) fn is_sealed(result: &Value) -> bool {
    result["_meta"][SEALED].is_string()
}

/// The result as the server wrote it. A tool that rmcp has removed is null.
pub(super) fn unseal(sealed: ServerResult) -> Result<Value, Fault> {
    let sealed = serde_json::to_value(sealed).unwrap_or_default();
    let text = sealed["_meta"][SEALED].as_str().unwrap_or_default();
    let mut result: Value =
        serde_json::from_str(text).map_err(|error| Fault::Malformed(error.to_string()))?;
    if let (Some(kept), Some(Value::Array(tools))) =
        (sealed["tools"].as_array(), result.get_mut("tools"))
    {
        for tool in tools {
            if has_header_annotation(tool) && !kept.iter().any(|kept| kept["name"] == tool["name"])
            {
                *tool = Value::Null;
            }
        }
    }
    Ok(result)
}

pub(crate) fn parse(json: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&text::repair_surrogates(json)))
}

/// A log line in JSON may have a `method`, an `id` or an `error` of its own.
pub(crate) fn is_message(members: &Map<String, Value>) -> bool {
    let has = |key| members.contains_key(key);
    let is_reply = has("result") || has("error");
    if has("jsonrpc") {
        is_reply || has("method") || has("id")
    } else {
        is_reply && members.get("id").is_some_and(Value::is_u64)
    }
}

/// An id or a progress token of ours. These are numbers, which some servers echo as strings.
pub(crate) fn parse_id(id: &Value) -> Option<RequestId> {
    id.as_i64().or_else(|| id.as_str()?.parse().ok()).map(RequestId::Number)
}

pub(super) fn parse_error(error: &Value) -> McpError {
    let code = i32::deserialize(&error["code"]).unwrap_or(McpError::INTERNAL_ERROR);
    let message = error["message"].as_str().or(error.as_str());
    let mut parsed = McpError::new(code, message.map_or_else(|| error.to_string(), str::to_owned));
    parsed.data = error.get("data").cloned();
    parsed
}

pub(super) fn error_data(error: McpError) -> ErrorData {
    ErrorData::new(ErrorCode(error.code), error.message, error.data)
}

pub(super) fn fault(error: ErrorData) -> Fault {
    if error.data.as_ref().is_some_and(|data| data == UNREADABLE) {
        return Fault::Malformed(error.message.into_owned());
    }
    let mut refusal = McpError::new(error.code.0, error.message);
    refusal.data = error.data;
    Fault::Refused(refusal)
}

/// What can be told of text that is meant as JSON and is not, as when Python writes `NaN`.
#[derive(Default)]
pub(crate) struct Salvaged {
    pub(crate) is_reply: bool,
    pub(crate) id: Option<RequestId>,
}

/// Looks at the keys of the outermost object, without parsing the values.
pub(crate) fn salvage(json: &str) -> Salvaged {
    let mut salvaged = Salvaged::default();
    let mut has_outcome = false;
    let mut has_version = false;
    let mut depth = 0_usize;
    let mut bytes = json.bytes().enumerate();
    while let Some((start, byte)) = bytes.next() {
        match byte {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            b'"' => {
                let Some(end) = string_end(&mut bytes) else { break };
                let Some(value) = json[end + 1..].trim_start().strip_prefix(':') else { continue };
                match &json[start + 1..end] {
                    _ if depth != 1 => {}
                    "method" => return Salvaged::default(),
                    "jsonrpc" => has_version = true,
                    "result" => has_outcome = true,
                    "error" => has_outcome |= has_version,
                    "id" => {
                        let id = value
                            .trim_start_matches([' ', '"'])
                            .split(|c: char| !c.is_ascii_digit());
                        salvaged.id =
                            id.take(1).find_map(|id| id.parse().ok()).map(RequestId::Number);
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
    salvaged.is_reply = has_outcome;
    salvaged
}

fn string_end(bytes: &mut impl Iterator<Item = (usize, u8)>) -> Option<usize> {
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at),
            (_, b'\\') => _ = bytes.next(),
            _ => {}
        }
    }
}
