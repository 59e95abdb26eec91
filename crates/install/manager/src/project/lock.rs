//! `plugwright.lock`: the source, commit and identity of each plugin of a project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use plugwright_manifest::syntax::{Fault, Node, Report};
use plugwright_manifest::{
    Diagnostic, EntryManifest, Hint, PackagePath, PluginId, Remedy, Version,
};
use plugwright_marketplace::{GitRevision, PluginSource};
use plugwright_store::StoreError;
use serde_json::{Value, json};
use toml_edit::{Array, InlineTable};

use super::manifest::ProjectManifest;
use crate::config::{TomlFile, to_json};
use crate::{ManagerError, codes};

const FORMAT: u32 = 1;
const HEADER: &str = "# Written by Plugwright. Commit this file; `plugwright update` moves it.";

fn restore_hint() -> Hint {
    Hint::from("restore it from version control, or delete it and ") + Remedy::Sync.run()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ProjectLock(pub(crate) BTreeMap<PluginId, LockedPlugin>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LockedPlugin {
    pub(crate) version: Version,
    pub(crate) identity: String,
    /// The marketplace's address, as `plugwright.toml` had it.
    pub(crate) marketplace: Option<String>,
    /// The commit of a git marketplace.
    pub(crate) commit: Option<String>,
    /// A catalog's `source` object, with its commit, exact version or digest.
    pub(crate) source: Value,
    /// The entry, where its catalog has no history to find it in. It counts in the identity.
    pub(crate) entry: Option<EntryManifest>,
    pub(crate) dependencies: Vec<PluginId>,
}

impl LockedPlugin {
    /// Where its files are, for a marketplace at `root`.
    pub(crate) fn source(&self, root: &Path) -> Result<PluginSource, serde_json::Error> {
        let mut source = self.source.clone();
        let url =
            source["url"].as_str().filter(|url| url.starts_with("./") && source["source"] == "git");
        if let Some(inside) = url.and_then(|url| PackagePath::parse(url).ok()) {
            source["url"] = json!(inside.under(root).to_string_lossy());
        }
        serde_json::from_value(source)
    }

    fn parse(node: &Node) -> Result<(PluginId, Self), Fault> {
        fn parsed<T, E: ToString>(node: &Node, key: &str, value: Result<T, E>) -> Result<T, Fault> {
            value.map_err(|error| Fault::new(node.line_of(key), error.to_string()))
        }
        node.expect_map("a plugin")?;
        let identity = node.required_text("identity")?.to_ascii_lowercase();
        let digits = identity.strip_prefix("sha256:").and_then(|digits| hex::decode(digits).ok());
        let is_digest = digits.filter(|bytes| bytes.len() == 32);
        parsed(node, "identity", is_digest.ok_or("`identity` is not a SHA-256 digest"))?;
        let commit = node.text("commit")?.map(|text| match text.parse() {
            Ok(GitRevision::Commit(commit)) => Ok(commit),
            _ => Err("`commit` is not a whole commit hash"),
        });
        let source = node.get("source").ok_or_else(|| node.fault("`source` is missing"))?;
        source.expect_map("`source`")?;
        let entry = node.text("entry")?.map(|text| serde_json::from_str(&text)).transpose();
        let dependencies = node.texts("dependencies")?.unwrap_or_default();
        let dependencies = dependencies.iter().map(|id| id.parse::<PluginId>());
        let locked = Self {
            version: parsed(node, "version", node.required_text("version")?.parse::<Version>())?,
            identity,
            marketplace: node.text("marketplace")?,
            commit: parsed(node, "commit", commit.transpose())?,
            source: to_json(source),
            entry: parsed(node, "entry", entry)?,
            dependencies: parsed(node, "dependencies", dependencies.collect::<Result<_, _>>())?,
        };
        Ok((parsed(node, "id", node.required_text("id")?.parse::<PluginId>())?, locked))
    }
}

impl ProjectLock {
    pub(crate) fn parse(file: &TomlFile) -> Result<Self, ManagerError> {
        let tree = file.parse().map_err(|error| error.with_hint(restore_hint()))?;
        let shown = file.path.to_string_lossy();
        let mut unused = Vec::new();
        let report = Report::new(&shown, &file.text, &mut unused);
        let invalid = |fault: Fault| -> Diagnostic {
            report.diagnostic(codes::LOCK_INVALID, fault.hint(restore_hint()))
        };
        match tree.number::<u32>("format").map_err(invalid)? {
            Some(format) if format > FORMAT => {
                return Err(StoreError::newer_format(file.path.clone(), format).into());
            }
            None if !tree.pairs().is_empty() => {
                return Err(invalid(tree.fault("`format` is missing")).into());
            }
            _ => {}
        }
        let mut lock = Self::default();
        for node in tree.get("plugin").map_or(&[][..], Node::one_or_many) {
            let (id, locked) = LockedPlugin::parse(node).map_err(invalid)?;
            if lock.0.insert(id.clone(), locked).is_some() {
                return Err(invalid(node.fault(format!("`{id}` is locked twice"))).into());
            }
        }
        Ok(lock)
    }

    pub(crate) fn text(&self) -> String {
        let mut text = format!("{HEADER}\nformat = {FORMAT}\n");
        for (id, locked) in &self.0 {
            let needs = locked.dependencies.iter().map(PluginId::as_str);
            let fields = [
                ("id", json!(id)),
                ("version", json!(locked.version)),
                ("identity", json!(locked.identity)),
                ("marketplace", json!(locked.marketplace)),
                ("commit", json!(locked.commit)),
                ("source", locked.source.clone()),
                (
                    "entry",
                    json!(locked.entry.as_ref().and_then(|item| serde_json::to_string(item).ok())),
                ),
                ("dependencies", needs.collect()),
            ];
            text.push_str("\n[[plugin]]\n");
            for (key, value) in fields {
                if let Some(value) = to_toml(&value) {
                    text += &format!("{key} = {value}\n");
                }
            }
        }
        text
    }

    /// The entry of a plugin, if it still answers to what the project asks.
    pub(crate) fn valid(&self, id: &PluginId, manifest: &ProjectManifest) -> Option<&LockedPlugin> {
        let range = manifest.plugins.get(id).and_then(|request| request.range.as_ref());
        self.0.get(id).filter(|locked| {
            locked.marketplace == manifest.address_of(id.marketplace())
                && range.is_none_or(|range| range.matches(&locked.version))
        })
    }

    /// These plugins, and all that the lock says they need.
    pub(crate) fn closure<'a>(
        &'a self,
        ids: impl Iterator<Item = &'a PluginId>,
    ) -> BTreeSet<PluginId> {
        let mut waiting = Vec::from_iter(ids);
        let mut found = BTreeSet::new();
        while let Some(id) = waiting.pop() {
            if found.insert(id.clone()) {
                waiting.extend(self.0.get(id).into_iter().flat_map(|locked| &locked.dependencies));
            }
        }
        found
    }

    /// The first way in which it is not the lock of `manifest`.
    pub(crate) fn mismatch(&self, manifest: &ProjectManifest) -> Option<String> {
        let needed = self.closure(manifest.wanted().map(|(id, _)| id));
        let unlocked = needed.iter().find(|id| self.valid(id, manifest).is_none());
        let unlocked = unlocked.map(|id| match self.0.get(id) {
            Some(locked) if locked.marketplace != manifest.address_of(id.marketplace()) => {
                format!("`{id}` is locked from another address")
            }
            Some(locked) => format!("`{id}` is locked at {}, outside its range", locked.version),
            None => format!("`{id}` is not locked"),
        });
        let spare = || self.0.keys().find(|id| !needed.contains(id));
        unlocked.or_else(|| spare().map(|id| format!("`{id}` is locked but not wanted")))
    }
}

/// `None` for what is absent or empty.
fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Array(items) if !items.is_empty() => {
            Some(items.iter().filter_map(to_toml).collect::<Array>().into())
        }
        Value::Object(pairs) => {
            let pairs = pairs.iter().filter_map(|(key, value)| Some((key, to_toml(value)?)));
            Some(pairs.collect::<InlineTable>().into())
        }
        _ => None,
    }
}
