//! A client's JSON text, checked against the limits and turned into rmcp's messages.
//!
//! rmcp's types drop the members that they do not know, and a gateway must pass those on. So rmcp
//! reads only the requests that open and keep a connection. Every other request reaches the handler
//! as a [`RawRequest`], and its result goes back as plain JSON.

use plugwright_manifest::text;
use rmcp::ErrorData;
use rmcp::model::{
    ClientJsonRpcMessage, ClientResult, CustomRequest, CustomResult, JsonRpcError, MetaObject,
    RequestId, RequestMetaObject,
};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

pub(crate) const MAX_BYTES: usize = 32 << 20;
/// A value takes far more memory parsed than written, so a message's length is no bound.
pub(crate) const MAX_VALUES: usize = 500_000;
/// The method under which rmcp sees every [`RawRequest`].
pub(crate) const RAW_METHOD: &str = "plugwright/raw";

const METHODS_OF_RMCP: [&str; 7] = [
    "initialize",
    "server/discover",
    "ping",
    "logging/setLevel",
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
];

/// The reply to a message that cannot be handled.
pub(crate) type Rejection = Box<JsonRpcError>;

/// A request as the client wrote it. It travels through rmcp as an extension.
#[derive(Clone)]
pub(crate) struct RawRequest {
    pub(crate) method: String,
    /// Always an object.
    pub(crate) params: Value,
}

impl RawRequest {
    /// A parameter that must be a string.
    pub(crate) fn string(&self, key: &str) -> Result<&str, ErrorData> {
        let missing = || ErrorData::invalid_params(format!("`{key}` must be a string"), None);
        self.params[key].as_str().ok_or_else(missing)
    }
}

pub(crate) fn reject(id: Option<RequestId>, error: ErrorData) -> Rejection {
    Box::new(JsonRpcError::new(id, error))
}

pub(crate) fn invalid(id: Option<RequestId>, reason: impl Into<String>) -> Rejection {
    reject(id, ErrorData::invalid_request(reason.into(), None))
}

/// Parses one message or batch. `values` is its [`count_values`].
pub(crate) fn parse(bytes: &[u8], values: usize) -> Result<Value, Rejection> {
    if bytes.len() > MAX_BYTES {
        let reason = format!("a message may have at most {} MiB", MAX_BYTES >> 20);
        return Err(invalid(salvage_id(bytes), reason));
    }
    if values > MAX_VALUES {
        let reason = format!("a message may have at most {MAX_VALUES} keys and values");
        return Err(invalid(salvage_id(bytes), reason));
    }
    let unreadable =
        |reason: String| reject(salvage_id(bytes), ErrorData::parse_error(reason, None));
    let (json, has_invalid_bytes) = text::decode(bytes);
    if has_invalid_bytes {
        return Err(unreadable("a message must be UTF-8".to_owned()));
    }
    serde_json::from_str(&text::repair_surrogates(&json))
        .map_err(|error| unreadable(format!("this is not one JSON message: {error}")))
}

/// `None` for a notification or a response that rmcp has no use for.
pub(crate) fn convert(message: Value) -> Result<Option<ClientJsonRpcMessage>, Rejection> {
    let Value::Object(mut members) = message else {
        return Err(invalid(None, "a message must be a JSON object"));
    };
    let id = members.remove("id").map(serde_json::from_value::<RequestId>).transpose();
    let is_response = members.contains_key("result") || members.contains_key("error");
    if is_response && !members.contains_key("method") {
        return Ok(id.ok().flatten().map(|id| response(id, members)));
    }
    let id = id.map_err(|_| invalid(None, "`id` must be a string or an integer"))?;
    let Some(Value::String(method)) = members.remove("method") else {
        return Err(invalid(id, "a request needs a `method`"));
    };
    let params = members.remove("params").filter(|params| !params.is_null());
    let params = params.unwrap_or_else(|| json!({}));
    let Some(id) = id else {
        let notification = serde_json::from_value(json!({ "method": method, "params": params }));
        return Ok(notification.ok().map(ClientJsonRpcMessage::notification));
    };
    request(id, RawRequest { method, params }).map(Some)
}

fn request(id: RequestId, mut raw: RawRequest) -> Result<ClientJsonRpcMessage, Rejection> {
    let unusable =
        |reason: String| reject(Some(id.clone()), ErrorData::invalid_params(reason, None));
    let Value::Object(params) = &mut raw.params else {
        return Err(unusable("`params` must be an object".to_owned()));
    };
    if raw.method == "initialize" && !params.contains_key("_meta") {
        complete_handshake(params);
    }
    if METHODS_OF_RMCP.contains(&raw.method.as_str()) {
        // From text, because serde cannot buffer a `Value` that holds a very large integer.
        let text = json!({ "method": raw.method, "params": raw.params }).to_string();
        let typed = serde_json::from_str(&text).map_err(|error| unusable(error.to_string()))?;
        return Ok(ClientJsonRpcMessage::request(typed, id));
    }
    let mut request = CustomRequest::new(RAW_METHOD, None);
    if let Some(Value::Object(meta)) = params.get("_meta") {
        request.extensions.insert(RequestMetaObject(MetaObject(meta.clone())));
    }
    request.extensions.insert(raw);
    Ok(ClientJsonRpcMessage::request(request.into(), id))
}

/// Fills in what a hand-written client leaves out of `initialize`, and rmcp requires.
fn complete_handshake(params: &mut Map<String, Value>) {
    params.entry("protocolVersion").or_insert("".into());
    params.entry("capabilities").or_insert(json!({}));
    if let Value::Object(client) = params.entry("clientInfo").or_insert(json!({})) {
        client.entry("name").or_insert("".into());
        client.entry("version").or_insert("".into());
    }
}

fn response(id: RequestId, mut members: Map<String, Value>) -> ClientJsonRpcMessage {
    if let Some(result) = members.remove("result") {
        return ClientJsonRpcMessage::response(ClientResult::from(CustomResult(result)), id);
    }
    let error = serde_json::from_value(members.remove("error").unwrap_or_default());
    let error = error.unwrap_or_else(|_| ErrorData::internal_error("the client failed", None));
    ClientJsonRpcMessage::error(error, Some(id))
}

/// An upper bound on the keys and values in a JSON text, found without building any.
pub(crate) fn count_values(json: &[u8]) -> usize {
    let mut count = 1;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' | b',' | b':' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// The id of a message that is cut short or cannot be parsed, so that its sender gets an answer.
fn salvage_id(json: &[u8]) -> Option<RequestId> {
    struct IdFinder<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for IdFinder<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("a message")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
            while members.next_key::<String>()?.is_some_and(|key| key != "id") {
                members.next_value::<IgnoredAny>()?;
            }
            let id: &RawValue = members.next_value()?;
            // A list or object is no id, and could be too large to parse.
            if !id.get().starts_with(['[', '{']) {
                *self.0 = serde_json::from_str(id.get()).ok();
            }
            Ok(())
        }
    }

    let mut id = None;
    // The text is known to be faulty, so the error says nothing new.
    let _ = serde_json::Deserializer::from_slice(json).deserialize_map(IdFinder(&mut id));
    id
}
