//! JSON-RPC messages.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// A value takes far more memory parsed than written, so a message's length is no bound.
pub(super) const MAX_VALUES: usize = 500_000;

pub(super) type Answer = Result<Value, Error>;

pub(super) enum Message {
    Request {
        id: Value,
        method: String,
        parameters: Value,
    },
    Notification {
        method: String,
        parameters: Value,
    },
    /// The gateway asks nothing, so an answer means nothing.
    Response,
}

#[derive(serde::Serialize)]
pub(super) struct Error {
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<Value>>,
}

pub(super) struct Reply {
    pub(super) id: Value,
    pub(super) answer: Answer,
}

impl Error {
    pub(super) const PARSE: i32 = -32700;
    pub(super) const INVALID_REQUEST: i32 = -32600;
    pub(super) const UNKNOWN_METHOD: i32 = -32601;
    pub(super) const INVALID_PARAMETERS: i32 = -32602;
    pub(super) const INTERNAL: i32 = -32603;
    pub(super) const UNSUPPORTED_VERSION: i32 = -32022;

    pub(super) fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub(super) fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }

    pub(super) fn reply(self, id: Value) -> Box<Reply> {
        Box::new(Reply { id, answer: Err(self) })
    }
}

impl Message {
    pub(super) fn of(value: Value) -> Result<Self, Box<Reply>> {
        let invalid = |id, why| Error::new(Error::INVALID_REQUEST, why).reply(id);
        let Value::Object(mut members) = value else {
            return Err(invalid(Value::Null, "a message must be a JSON object"));
        };
        let (id, parameters) = (members.remove("id"), members.remove("params").unwrap_or_default());
        match (members.remove("method"), id) {
            (None, _) if members.contains_key("result") || members.contains_key("error") => {
                Ok(Self::Response)
            }
            (_, Some(id)) if !is_id(&id) => {
                Err(invalid(Value::Null, "`id` must be a string or a number"))
            }
            (Some(Value::String(method)), None) => Ok(Self::Notification { method, parameters }),
            (Some(Value::String(method)), Some(id)) => {
                match parameters {
                    Value::Object(_) => Ok(Self::Request { id, method, parameters }),
                    Value::Null => Ok(Self::Request { id, method, parameters: Map::new().into() }),
                    _ => Err(Error::new(Error::INVALID_PARAMETERS, "`params` must be an object")
                        .reply(id)),
                }
            }
            (_, id) => Err(invalid(id.unwrap_or_default(), "a request needs a `method`")),
        }
    }
}

impl Serialize for Reply {
    fn serialize<Output: Serializer>(&self, output: Output) -> Result<Output::Ok, Output::Error> {
        let mut map = output.serialize_map(Some(3))?;
        map.serialize_entry("jsonrpc", "2.0")?;
        map.serialize_entry("id", &self.id)?;
        match &self.answer {
            Ok(result) => map.serialize_entry("result", result)?,
            Err(error) => map.serialize_entry("error", error)?,
        }
        map.end()
    }
}

pub(super) fn notification(method: &str, parameters: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": parameters })
}

pub(super) fn is_id(value: &Value) -> bool {
    value.is_string() || value.is_number()
}

/// A member that must be a string.
pub(super) fn text<'a>(parameters: &'a Value, key: &str) -> Result<&'a str, Error> {
    let missing = || Error::new(Error::INVALID_PARAMETERS, format!("`{key}` must be a string"));
    parameters[key].as_str().ok_or_else(missing)
}

/// An upper bound on the keys and values in a JSON text, found without building any.
pub(super) fn count_values(json: &[u8]) -> usize {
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

/// The id of a line that is cut short or too odd to parse, so that its sender does not wait for ever.
pub(super) fn salvage_id(line: &[u8]) -> Value {
    struct Finder<'a>(&'a mut Value);

    impl<'de> serde::de::Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("a message")
        }

        fn visit_map<Members: serde::de::MapAccess<'de>>(
            self,
            mut members: Members,
        ) -> Result<(), Members::Error> {
            while members.next_key::<String>()?.is_some_and(|key| key != "id") {
                members.next_value::<serde::de::IgnoredAny>()?;
            }
            let id: &RawValue = members.next_value()?;
            // A list or object is no id, and could be too large to parse.
            if !id.get().starts_with(['[', '{']) {
                *self.0 = serde_json::from_str(id.get()).unwrap_or_default();
            }
            Ok(())
        }
    }

    let mut id = Value::Null;
    let _ = serde::Deserializer::deserialize_map(
        &mut serde_json::Deserializer::from_slice(line),
        Finder(&mut id),
    );
    Some(id).filter(is_id).unwrap_or_default()
}
