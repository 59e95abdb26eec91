//! What a tool says about its own effects.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use crate::Tool;

/// A tool's MCP annotations. `None` means that the tool does not say.
///
/// They are claims of whoever wrote the tool, and nothing checks them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ToolAnnotations {
    /// A name to show a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Whether it changes nothing.
    #[serde(rename = "readOnlyHint", skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// Whether it may delete or overwrite something.
    #[serde(rename = "destructiveHint", skip_serializing_if = "Option::is_none")]
    pub destructive: Option<bool>,
    /// Whether repeating a call has no further effect.
    #[serde(rename = "idempotentHint", skip_serializing_if = "Option::is_none")]
    pub idempotent: Option<bool>,
    /// Whether it reaches other systems, such as the web.
    #[serde(rename = "openWorldHint", skip_serializing_if = "Option::is_none")]
    pub open_world: Option<bool>,
}

impl ToolAnnotations {
    /// Says only that the tool changes nothing.
    pub const READ_ONLY: Self = Self {
        title: None,
        read_only: Some(true),
        destructive: None,
        idempotent: None,
        open_world: None,
    };

    /// Whether the tool claims that a call can be repeated without harm.
    pub fn is_safe_to_repeat(&self) -> bool {
        self.read_only == Some(true) || self.idempotent == Some(true)
    }
}

impl Tool {
    /// Its annotations. One of the wrong type counts as absent, and leaves the others standing.
    pub fn annotations(&self) -> ToolAnnotations {
        let Some(all) = self.details.get("annotations") else {
            return ToolAnnotations::default();
        };
        ToolAnnotations {
            title: all["title"].as_str().map(str::to_owned),
            read_only: all["readOnlyHint"].as_bool(),
            destructive: all["destructiveHint"].as_bool(),
            idempotent: all["idempotentHint"].as_bool(),
            open_world: all["openWorldHint"].as_bool(),
        }
    }

    /// Sets its annotations.
    #[must_use]
    pub fn with_annotations(mut self, annotations: ToolAnnotations) -> Self {
        Arc::make_mut(&mut self.details).insert("annotations".to_owned(), json!(annotations));
        self
    }
}
