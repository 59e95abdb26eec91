//! The versions of MCP, and what each can carry.

use plugwright_registry::ToolOutput;
use serde_json::{Map, Value, json};

use super::rpc::Error;

const META_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// Dates, so that later versions are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(super) struct Version(&'static str);

impl Version {
    const WITH_AUDIO: Self = Self("2025-03-26");
    const WITH_LINKS: Self = Self("2025-06-18");
    pub(super) const LAST_WITH_HANDSHAKE: Self = Self("2025-11-25");
    pub(super) const LATEST: Self = Self("2026-07-28");
    pub(super) const ALL: [Self; 5] = [
        Self::LATEST,
        Self::LAST_WITH_HANDSHAKE,
        Self::WITH_LINKS,
        Self::WITH_AUDIO,
        Self("2024-11-05"),
    ];

    /// The answer to `initialize`: the version asked for, or else the nearest thing.
    pub(super) fn agreed(asked: &Value) -> Self {
        Self::named(asked)
            .filter(|version| version.has_handshake())
            .unwrap_or(Self::LAST_WITH_HANDSHAKE)
    }

    /// The version that a request names for itself.
    pub(super) fn of_request(parameters: &Value) -> Result<Option<Self>, Error> {
        let Some(asked) = parameters["_meta"].get(META_KEY) else { return Ok(None) };
        let unknown = || {
            Error::new(Error::UNSUPPORTED_VERSION, "this version of the protocol is not supported")
                .with_data(json!({ "requested": asked, "supported": Self::ALL }))
        };
        Self::named(asked).map(Some).ok_or_else(unknown)
    }

    fn named(name: &Value) -> Option<Self> {
        Self::ALL.into_iter().find(|version| name == version.0)
    }

    pub(super) fn has_handshake(self) -> bool {
        self <= Self::LAST_WITH_HANDSHAKE
    }

    /// Adds what every result of this version has. Nothing may be cached, since the home changes.
    pub(super) fn complete(self, method: &str, mut result: Value) -> Value {
        if !self.has_handshake() {
            result["resultType"] = "complete".into();
            if method == "server/discover" || method.ends_with("/list") {
                (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
            }
        }
        result
    }

    /// Whether a tool may have this `outputSchema`.
    pub(super) fn allows_output_schema(self, schema: &Value) -> bool {
        !self.has_handshake() || schema["type"] == "object"
    }

    /// A call's result. A client refuses all of it for one part that its version lacks, so such a
    /// part becomes text.
    pub(super) fn call_result(self, output: ToolOutput) -> Value {
        let ToolOutput { mut content, mut structured_content, is_error, .. } = output;
        for block in content.iter_mut().filter(|_| self < Self::WITH_LINKS) {
            match block["type"].as_str() {
                Some("resource_link") => *block = text_block(block.to_string()),
                Some("audio") if self < Self::WITH_AUDIO => {
                    *block = text_block("[audio is left out]".to_owned())
                }
                _ => {}
            }
        }
        let unfit = structured_content.take_if(|data| self.has_handshake() && !data.is_object());
        let unseen =
            structured_content.as_ref().filter(|_| self < Self::WITH_LINKS && content.is_empty());
        if let Some(text) = unfit.as_ref().or(unseen).map(Value::to_string)
            && !content.iter().any(|block| block["text"] == text)
        {
            content.insert(0, text_block(text));
        }
        let mut result = Map::from_iter([("content".to_owned(), content.into())]);
        result.extend(structured_content.map(|data| ("structuredContent".to_owned(), data)));
        result.insert("isError".to_owned(), is_error.into());
        result.into()
    }
}

pub(super) fn text_block(text: String) -> Value {
    json!({ "type": "text", "text": text })
}
