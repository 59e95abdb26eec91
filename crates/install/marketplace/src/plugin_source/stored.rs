//! The serialised form of a source: a catalog's `source` object, read by the same parser.

use std::path::Path;

use plugwright_manifest::PackagePath;
use plugwright_manifest::syntax::parse_json;
use serde::de::Error;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Base, PluginSource};
use crate::GitRevision;
use crate::location::Location;

impl Serialize for PluginSource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let relative = |path: &PackagePath| format!("./{}", path.as_str());
        let mut sparse = Vec::new();
        let (kind, fields) = match self {
            Self::Local(path) => ("local", vec![("path", Some(relative(path)))]),
            Self::Git { repository, path } => {
                sparse.extend(repository.sparse_paths().iter().map(relative));
                let is_commit = matches!(repository.revision(), GitRevision::Commit(_));
                let key = if is_commit { "sha" } else { "ref" };
                let fields = vec![
                    ("url", Some(repository.url_without_credentials())),
                    ("path", if path.is_root() { None } else { Some(relative(path)) }),
                    (key, repository.revision().name().map(str::to_owned)),
                ];
                ("git", fields)
            }
            Self::Npm(package) => {
                let fields = vec![
                    ("package", Some(package.package().to_owned())),
                    ("version", package.version().map(str::to_owned)),
                    ("registry", package.registry.as_ref().map(ToString::to_string)),
                    ("integrity", package.integrity()),
                ];
                ("npm", fields)
            }
            Self::Archive(archive) => {
                ("archive", vec![("url", Some(archive.to_string())), ("sha256", archive.sha256())])
            }
            Self::Unsupported(kind) => (kind.as_str(), Vec::new()),
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("source", kind)?;
        for (key, value) in fields.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
            map.serialize_entry(key, value)?;
        }
        if !sparse.is_empty() {
            map.serialize_entry("sparse", &sparse)?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for PluginSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = serde_json::Value::deserialize(deserializer)?.to_string();
        let base = Base {
            root: Path::new(""),
            location: Location::Disk,
            address: None,
            plugin_root: None,
        };
        parse_json(&json)
            .and_then(|(node, _)| base.source(&node))
            .map_err(|fault| D::Error::custom(fault.message))
    }
}
