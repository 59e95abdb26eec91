//! The keys of a manifest that are there for capabilities from outside.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::keys::Holder;
use crate::syntax::{Node, is_comment};

/// The members of a manifest's `extensions`, and its top-level keys that Plugwright does not know.
/// Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OtherKeys(Arc<[(String, String)]>);

impl OtherKeys {
    pub(crate) fn of(manifest: &Node) -> Self {
        let extensions = manifest.get("extensions").map_or(&[][..], Node::pairs);
        let unknown =
            manifest.pairs().iter().filter(|(key, _)| Holder::Manifest.effect(key).is_none());
        let all = extensions.iter().chain(unknown).filter(|(key, _)| !is_comment(key));
        // As JSON text, because the binary formats of caches cannot hold a value of any shape.
        Self(all.map(|(key, value)| (key.clone(), value.json())).collect())
    }

    /// The value of `extensions.<key>`, or else of the top-level `key`, in any letter case.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, serde_json::Error> {
        let found = self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        found.map(|(_, json)| serde_json::from_str(json)).transpose()
    }
}
