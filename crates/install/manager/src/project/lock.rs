//! `plugwright.lock`: the source, commit and identity of each plugin of a project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use plugwright_manifest::syntax::{Fault, Node, Report};
use plugwright_manifest::{Diagnostic, EntryManifest, PackagePath, PluginId, Version};
use plugwright_marketplace::{GitRevision, MarketplaceSource, PluginSource};
use plugwright_store::StoreError;
use serde_json::{Value, json};
use toml_edit::{Array, InlineTable};

use super::manifest::Manifest;
use crate::config::{TomlFile, to_json};
use crate::{Candidate, ManagerError, codes};

const FORMAT: u32 = 1;
const HEADER: &str = "# Written by Plugwright. Commit this file; `plugwright update` moves it.";
const REMAKE: &str = "restore it from version control, or delete it and run `plugwright sync`";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Lock(pub(super) BTreeMap<PluginId, LockedPlugin>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LockedPlugin {
    pub(super) version: Version,
    pub(super) identity: String,
    /// The marketplace's address, as `plugwright.toml` had it.
    pub(super) marketplace: Option<String>,
    /// The commit of a git marketplace.
    pub(super) commit: Option<String>,
    /// A catalog's `source` object, with its commit, exact version or digest.
    pub(super) source: Value,
    /// The entry, where its catalog has no history to find it in. It counts in the identity.
    pub(super) entry: Option<EntryManifest>,
    pub(super) dependencies: Vec<PluginId>,
}

impl LockedPlugin {
    /// `None` for a package that was not fetched, of which the lock knows already.
    pub(super) fn of(candidate: &Candidate) -> Option<Self> {
        let (selected, pinned) = candidate.provenance.as_ref()?;
        let (shelf, mut source) = (&selected.shelf, json!(pinned));
        // A repository inside the marketplace lies elsewhere on a teammate's machine.
        let url = source["url"].as_str().map(Path::new);
        if let Some(inside) = url.and_then(|url| PackagePath::between(shelf.catalog.root(), url)) {
            source["url"] = json!(format!("./{}", inside.as_str()));
        }
        let has_history =
            matches!(shelf.source, MarketplaceSource::Git(_)) || shelf.catalog.is_flat();
        let needs = candidate.requirements.iter().map(|needed| needed.plugin.clone());
        Some(Self {
            version: candidate.version.clone(),
            identity: candidate.review.identity().to_owned(),
            marketplace: None,
            commit: shelf.commit().map(str::to_owned),
            source,
            entry: (!has_history).then(|| selected.entry.manifest.clone()),
            dependencies: needs.collect::<BTreeSet<_>>().into_iter().collect(),
        })
    }

    /// Where its files are, for a marketplace at `root`.
    pub(super) fn source(&self, root: &Path) -> Result<PluginSource, serde_json::Error> {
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

impl Lock {
    pub(super) fn parse(file: &TomlFile) -> Result<Self, ManagerError> {
        let tree = file.parse().map_err(|error| error.with_hint(REMAKE))?;
        let (shown, mut unused) = (file.path.to_string_lossy(), Vec::new());
        let report = Report::new(&shown, &file.text, &mut unused);
        let invalid = |fault: Fault| -> Diagnostic {
            report.diagnostic(codes::LOCK_INVALID, fault.hint(REMAKE))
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

    pub(super) fn text(&self) -> String {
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
                    json!(locked.entry.as_ref().and_then(|one| serde_json::to_string(one).ok())),
                ),
                ("dependencies", needs.collect()),
            ];
            text.push_str("\n[[plugin]]\n");
            for (key, value) in fields {
                text.extend(to_toml(&value).map(|value| format!("{key} = {value}\n")));
            }
        }
        text
    }

    /// The entry of a plugin, if it still answers to what the project asks.
    pub(super) fn valid(&self, id: &PluginId, manifest: &Manifest) -> Option<&LockedPlugin> {
        let range = manifest.plugins.get(id).and_then(|wish| wish.range.as_ref());
        self.0.get(id).filter(|locked| {
            locked.marketplace == manifest.address_of(id.marketplace())
                && range.is_none_or(|range| range.matches(&locked.version))
        })
    }

    /// These plugins, and all that the lock says they need.
    pub(super) fn closure<'a>(
        &'a self,
        ids: impl Iterator<Item = &'a PluginId>,
    ) -> BTreeSet<PluginId> {
        let (mut waiting, mut found) = (Vec::from_iter(ids), BTreeSet::new());
        while let Some(id) = waiting.pop() {
            if found.insert(id.clone()) {
                waiting.extend(self.0.get(id).into_iter().flat_map(|locked| &locked.dependencies));
            }
        }
        found
    }

    /// The first way in which it is not the lock of `manifest`.
    pub(super) fn mismatch(&self, manifest: &Manifest) -> Option<String> {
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
