//! A registry's metadata for one package. Fields that are not named here are skipped unread.

use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Versions, or tags, of one package.
const MAX_VERSIONS: usize = 100_000;

#[derive(Deserialize)]
pub(super) struct PackageMetadata {
    #[serde(default, rename = "dist-tags", deserialize_with = "bounded_map")]
    pub(super) tags: HashMap<String, String>,
    #[serde(default, deserialize_with = "bounded_map")]
    pub(super) versions: HashMap<String, Release>,
}

#[derive(Deserialize)]
pub(super) struct Release {
    #[serde(default)]
    pub(super) dist: Tarball,
    /// The reason as text. Some registries write `true` or `false`.
    #[serde(default)]
    deprecated: Value,
}

impl Release {
    pub(super) fn is_deprecated(&self) -> bool {
        self.deprecated == true || self.deprecated.as_str().is_some_and(|reason| !reason.is_empty())
    }

    pub(super) fn deprecation_reason(&self) -> &str {
        self.deprecated.as_str().unwrap_or("no reason is given")
    }
}

#[derive(Default, Deserialize)]
pub(super) struct Tarball {
    pub(super) tarball: Option<String>,
    pub(super) integrity: Option<String>,
    pub(super) shasum: Option<String>,
}

fn bounded_map<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<HashMap<String, T>, D::Error> {
    deserializer.deserialize_map(BoundedMap(PhantomData))
}

struct BoundedMap<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for BoundedMap<T> {
    type Value = HashMap<String, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut map = HashMap::new();
        while let Some((key, value)) = entries.next_entry()? {
            map.insert(key, value);
            if map.len() > MAX_VERSIONS {
                let message = format!("it lists over {MAX_VERSIONS} versions or tags");
                return Err(A::Error::custom(message));
            }
        }
        Ok(map)
    }
}
