//! What was derived last time, kept in the plugin's folder.

use std::collections::BTreeMap;

use plugwright_manifest::{CodingAgent, Diagnostic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Object;
use super::document::Document;
use crate::codes;

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    format: u64,
    /// The manifest that the author keeps.
    pub(super) source: String,
    pub(super) hosts: BTreeMap<CodingAgent, HostRecord>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct HostRecord {
    pub(super) derived: Object,
    /// The keys whose hand-written values have been accepted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) kept: Vec<String>,
}

impl Record {
    pub(super) const FILE: &str = ".plugwright-manifests.json";

    pub(super) fn new(source: &str) -> Self {
        Self { format: FORMAT, source: source.to_owned(), hosts: BTreeMap::new() }
    }

    pub(super) fn of(document: &Document) -> Result<Option<Self>, Diagnostic> {
        let Some(object) = &document.object else { return Ok(None) };
        let unusable = |cause: &str| {
            Diagnostic::new(
                codes::SOURCE_UNCLEAR,
                format!("the record of derived manifests {cause}"),
            )
            .in_file(Self::FILE)
        };
        if object.get("format").and_then(Value::as_u64).is_some_and(|format| format > FORMAT) {
            return Err(unusable("has a newer format").with_hint("update Plugwright"));
        }
        serde_json::from_value(Value::Object(object.clone())).map(Some).map_err(|_| {
            unusable("is damaged").with_hint(
                "restore it, or delete it and name the manifest that you keep with `--from`",
            )
        })
    }

    pub(super) fn object(&self) -> Object {
        json!(self).as_object().cloned().unwrap_or_default()
    }
}
