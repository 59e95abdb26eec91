//! Editing a flat catalog. Entries that do not change keep their text exactly.

use std::path::Path;

use plugwright_manifest::syntax::{Fault, Kind, Node, Report};
use plugwright_manifest::text::decode_strictly;
use plugwright_manifest::{Diagnostic, ReadError, ServiceContract};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{PackError, PackOptions};
use crate::catalog::read_bounded;
use crate::checksum::{Algorithm, Checksum};
use crate::codes;

#[derive(Default)]
pub(super) struct CatalogEditor {
    /// Each entry, parsed and as written.
    entries: Vec<(Node, String)>,
    is_changed: bool,
}

impl CatalogEditor {
    pub(super) fn read(file: &Path) -> Result<Self, PackError> {
        let shown = file.display().to_string();
        match read_bounded(file) {
            Err(ReadError::NotFound) => Ok(Self::default()),
            read => read
                .map_err(|error| error.at(&shown))
                .and_then(|bytes| Self::parse(&shown, &bytes))
                .map_err(PackError::Invalid),
        }
    }

    fn parse(shown: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let text = decode_strictly(shown, bytes)?;
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        Report::json(shown, bytes, &mut Vec::new(), |node, report| {
            let (Kind::List(items), Ok(written)) =
                (node.kind, serde_json::from_str::<Vec<&RawValue>>(&text))
            else {
                let message = "services are listed in a flat catalog, and this one is not a list";
                let hint = "name a `marketplace.json` in another folder";
                let fault = Fault::new(node.line, message).hint(hint);
                return Err(report.diagnostic(codes::CATALOG_INVALID, fault));
            };
            let written = written.into_iter().map(|raw| raw.get().to_owned());
            Ok(Self { entries: items.into_iter().zip(written).collect(), is_changed: false })
        })
    }

    /// Adds the entry, or applies `options` to an existing one. Returns whether the entry is new.
    pub(super) fn add(
        &mut self,
        contract: &ServiceContract,
        archive: &str,
        checksum: &Checksum,
        options: &PackOptions,
    ) -> Result<bool, PackError> {
        let text = |entry: &Node, key: &str| entry.text(key).ok().flatten().unwrap_or_default();
        let known = self.entries.iter().position(|(entry, _)| {
            text(entry, "id") == contract.id
                && text(entry, "version").eq_ignore_ascii_case(contract.version.as_str())
        });
        let before: Map<String, Value> = match known.map(|position| &self.entries[position]) {
            Some((entry, written)) => {
                let published = text(entry, "checksum");
                if Checksum::from_hex(Algorithm::Sha256, &published)
                    .is_some_and(|published| published != *checksum)
                {
                    return Err(PackError::VersionTaken {
                        id: contract.id.clone(),
                        version: contract.version.clone(),
                        published,
                        found: checksum.labelled_hex(),
                    });
                }
                serde_json::from_str(written).unwrap_or_default()
            }
            None => Map::new(),
        };
        let mut entry = before.clone();
        let of_capability = || contract.capabilities.first()?.description.as_ref();
        let description = contract.description.as_ref().or_else(of_capability);
        let needed = contract.dependencies.iter().map(|needed| match &needed.range {
            Some(range) => format!("{}@{range}", needed.name),
            None => needed.name.clone(),
        });
        let needed: Vec<_> = needed.collect();
        let ids: Vec<_> = contract.capabilities.iter().map(|capability| &capability.id).collect();
        let capabilities = if ids == [&contract.id] { Value::Null } else { json!(ids) };
        // `given` overwrites a key. `default` is used only where the key is absent.
        for (key, given, default) in [
            ("id", None, json!(contract.id)),
            ("name", None, json!(contract.name)),
            ("description", None, json!(description)),
            ("version", None, json!(contract.version)),
            ("plugin_url", None, json!(archive)),
            ("checksum", Some(json!(checksum.labelled_hex())), Value::Null),
            (
                "dependencies",
                options.dependencies.as_ref().map(|needed| json!(needed)),
                json!(needed),
            ),
            ("capabilities", None, capabilities),
            ("stage", options.stage.map(|stage| json!(stage)), json!("stable")),
        ] {
            let existing_key =
                entry.keys().find(|existing_key| existing_key.eq_ignore_ascii_case(key)).cloned();
            if let Some(value) = given {
                entry.insert(existing_key.unwrap_or_else(|| key.to_owned()), value);
            } else if existing_key.is_none() && !default.is_null() {
                entry.insert(key.to_owned(), default);
            }
        }
        if entry != before {
            self.is_changed = true;
            let written = format!("{:#}", Value::Object(entry)).replace('\n', "\n  ");
            match known {
                Some(position) => self.entries[position].1 = written,
                None => self.entries.push((Node::EMPTY_MAP, written)),
            }
        }
        Ok(known.is_none())
    }

    pub(super) fn changed_text(&self) -> Option<String> {
        let entries: Vec<_> = self.entries.iter().map(|(_, written)| written.as_str()).collect();
        if self.is_changed { Some(format!("[\n  {}\n]\n", entries.join(",\n  "))) } else { None }
    }
}
