//! Text, images and files, as parts of a message or of a tool's result.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ToolOutput;

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// One part of a message or of a result. `data` is Base64, which is how providers take it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text {
        /// The text.
        text: String,
    },
    /// A picture.
    Image {
        /// Such as `image/png`.
        media_type: String,
        /// Its bytes in Base64.
        data: String,
    },
    /// A recording.
    Audio {
        /// Such as `audio/wav`.
        media_type: String,
        /// Its bytes in Base64.
        data: String,
    },
    /// Any other file.
    File {
        /// Its name, without a folder.
        name: String,
        /// Such as `application/pdf`.
        media_type: String,
        /// Its bytes in Base64.
        data: String,
    },
    /// A file that is kept elsewhere. Plugwright does not fetch it.
    Link {
        /// Its address.
        uri: String,
        /// A name to show.
        name: String,
        /// Its type, if that is known.
        media_type: Option<String>,
    },
}

impl Content {
    /// A text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// An image from its bytes.
    pub fn image(media_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::Image { media_type: media_type.into(), data: STANDARD.encode(bytes) }
    }

    /// A file from its bytes.
    pub fn file(
        name: impl Into<String>,
        media_type: impl Into<String>,
        bytes: impl AsRef<[u8]>,
    ) -> Self {
        let data = STANDARD.encode(bytes);
        Self::File { name: name.into(), media_type: media_type.into(), data }
    }

    fn from_block(block: &Value) -> Option<Self> {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let resource = &block["resource"];
        let media_type = text(&block["mimeType"]);
        Some(match block["type"].as_str()? {
            "text" => Self::text(text(&block["text"])?),
            "image" => Self::Image { media_type: media_type?, data: text(&block["data"])? },
            "audio" => Self::Audio { media_type: media_type?, data: text(&block["data"])? },
            "resource_link" => {
                Self::Link { uri: text(&block["uri"])?, name: text(&block["name"])?, media_type }
            }
            "resource" if resource["text"].is_string() => Self::text(text(&resource["text"])?),
            "resource" => {
                let name = resource["uri"].as_str()?.rsplit('/').next()?;
                let media_type = resource["mimeType"].as_str();
                Self::File {
                    name: percent_decode_str(name).decode_utf8_lossy().into_owned(),
                    media_type: media_type.unwrap_or("application/octet-stream").to_owned(),
                    data: text(&resource["blob"])?,
                }
            }
            _ => return None,
        })
    }

    fn into_block(self) -> Value {
        match self {
            Self::Text { text } => json!({ "type": "text", "text": text }),
            Self::Image { media_type, data } => {
                json!({ "type": "image", "mimeType": media_type, "data": data })
            }
            Self::Audio { media_type, data } => {
                json!({ "type": "audio", "mimeType": media_type, "data": data })
            }
            Self::File { name, media_type, data } => {
                let uri = format!("attachment:///{}", utf8_percent_encode(&name, ESCAPED_IN_NAMES));
                let resource = json!({ "uri": uri, "mimeType": media_type, "blob": data });
                json!({ "type": "resource", "resource": resource })
            }
            Self::Link { uri, name, media_type } => {
                let mut block = json!({ "type": "resource_link", "uri": uri, "name": name });
                if let Some(media_type) = media_type {
                    block["mimeType"] = media_type.into();
                }
                block
            }
        }
    }
}

impl ToolOutput {
    /// A success with these parts.
    pub fn from_parts(parts: impl IntoIterator<Item = Content>) -> Self {
        Self { content: parts.into_iter().map(Content::into_block).collect(), ..Self::default() }
    }

    /// Its content as parts. A block of an unknown kind is a text that names the kind, and a result
    /// that has only data is that data as text.
    pub fn parts(&self) -> Vec<Content> {
        if self.content.is_empty() && self.structured_content.is_some() {
            return vec![Content::text(self.to_text())];
        }
        let part = |block: &Value| {
            Content::from_block(block).unwrap_or_else(|| {
                Content::text(format!("[{}]", block["type"].as_str().unwrap_or("content")))
            })
        };
        self.content.iter().map(part).collect()
    }
}
