//! Reading a marketplace's catalog.

mod choose;
mod entry;
mod find;
mod flat;
mod inferred;
mod merge;
mod subfolder;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use plugwright_manifest::limits::{CATALOG_ENTRIES, JSON_VALUES};
use plugwright_manifest::syntax::{Fault, Kind, Node, Report};
use plugwright_manifest::{Diagnostic, Dialect, EntryManifest, ReleaseStage};

pub use self::choose::ChoiceError;
pub use self::entry::{CatalogEntry, InstallPolicy};
pub(crate) use self::find::read_bounded;
use crate::location::Location;
use crate::plugin_source::Base;
use crate::{MarketplaceSource, WebAddress, codes};

const CROSS_MARKETPLACE_KEY: &str = "allowCrossMarketplaceDependenciesOn";
const KEYS: &[&str] = &[
    "name",
    "plugins",
    "interface",
    "owner",
    "description",
    "version",
    "metadata",
    "renames",
    CROSS_MARKETPLACE_KEY,
];

/// The plugins that a marketplace offers.
#[derive(Clone, Debug)]
pub struct Catalog {
    name: Option<String>,
    root: PathBuf,
    file: PathBuf,
    is_flat: bool,
    /// The entries of each plugin, highest version first.
    plugins: Vec<Vec<CatalogEntry>>,
    /// Positions in `plugins`, by lower-case name.
    positions: HashMap<String, usize>,
    /// The result of [`entries`](Self::entries), cloned on first use.
    stable: OnceLock<Vec<CatalogEntry>>,
    skipped: HashMap<String, Diagnostic>,
    renames: HashMap<String, Option<String>>,
    other_marketplaces: Vec<String>,
    diagnostics: Vec<Diagnostic>,
    /// The marketplace's catalogs for other hosts.
    others: Vec<Catalog>,
}

impl Catalog {
    /// Reads the catalogs of the marketplace at `root` as one, which has the name of the first. An
    /// invalid entry is skipped and reported.
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        let (dialect, file) = find::in_folder(root)?;
        let address = find::address(root);
        let location = address.as_ref().map_or(Location::Disk, Location::of_address);
        Ok(Self::read_at(root, &file, dialect, location, address)?.with_other_catalogs(location))
    }

    /// Reads the catalog in `root`, a copy of the marketplace at `source`.
    ///
    /// Use this for a git checkout. If `source` is on the network, an entry that names a path on
    /// this machine is skipped.
    pub fn read_copy(root: &Path, source: &MarketplaceSource) -> Result<Self, Diagnostic> {
        let (dialect, file) = find::in_folder(root)?;
        let location = Location::of_marketplace(source);
        if location > Location::Disk {
            find::check_inside(root, &file)?;
        }
        // A repository could hold a file that claims to be the address of its catalog.
        let address = match source {
            MarketplaceSource::Web(_) => find::address(root),
            _ => None,
        };
        Ok(Self::read_at(root, &file, dialect, location, address)?.with_other_catalogs(location))
    }

    /// Reads one catalog file, whatever it is called.
    pub fn read_file(file: &Path) -> Result<Self, Diagnostic> {
        let (dialect, place) = find::place_of(file);
        let root =
            file.ancestors().nth(place.split('/').count()).filter(|root| *root != Path::new(""));
        Self::read_at(root.unwrap_or(Path::new(".")), file, dialect, Location::Disk, None)
    }

    fn empty(root: &Path, file: &Path) -> Self {
        Self {
            name: None,
            root: root.to_owned(),
            file: file.to_owned(),
            is_flat: false,
            plugins: Vec::new(),
            positions: HashMap::new(),
            stable: OnceLock::new(),
            skipped: HashMap::new(),
            renames: HashMap::new(),
            other_marketplaces: Vec::new(),
            diagnostics: Vec::new(),
            others: Vec::new(),
        }
    }

    fn read_at(
        root: &Path,
        file: &Path,
        dialect: Dialect,
        location: Location,
        address: Option<WebAddress>,
    ) -> Result<Self, Diagnostic> {
        let shown =
            address.as_ref().map_or_else(|| file.display().to_string(), ToString::to_string);
        let mut bytes = read_bounded(file).map_err(|error| error.at(file.display()))?;
        if address.is_none()
            && let Some(target) = find::plain_link_target(root, file, &bytes)
        {
            bytes = read_bounded(&target).map_err(|error| error.at(file.display()))?;
        }
        let mut catalog = Self::empty(root, file);
        let base = Base {
            root,
            location,
            address: address.as_ref().map(Self::root_address),
            plugin_root: None,
        };
        let mut diagnostics = Vec::new();
        Report::json(&shown, &bytes, &mut diagnostics, |node, report| {
            let read = match &node.kind {
                Kind::List(items) => catalog.read_flat(items, &base, report),
                _ => catalog.read_named(&node, dialect, base, report),
            };
            read.map_err(|fault| report.diagnostic(codes::CATALOG_INVALID, fault))
        })?;
        Ok(Self { diagnostics, ..catalog })
    }

    fn read_named(
        &mut self,
        node: &Node,
        dialect: Dialect,
        base: Base<'_>,
        report: &mut Report<'_>,
    ) -> Result<(), Fault> {
        node.expect_map("the catalog")?;
        report.unknown_keys(node, &[KEYS]);
        let listed = node.get("plugins").ok_or_else(|| {
            node.fault("`plugins` is missing").hint("list the plugins under `plugins`")
        })?;
        let Kind::List(listed) = &listed.kind else {
            return Err(listed.mismatch("`plugins`", "a list"));
        };
        check_size(listed)?;
        let renames = node.get("renames").map_or(&[][..], Node::pairs).iter();
        self.renames =
            renames.map(|(old, new)| (old.clone(), new.as_text().map(str::to_owned))).collect();
        self.name = report.optional(node.text("name"));
        self.other_marketplaces =
            report.optional(node.words(CROSS_MARKETPLACE_KEY, &[','])).unwrap_or_default();
        let plugin_root =
            node.get("metadata").and_then(|metadata| report.optional(metadata.text("pluginRoot")));
        let base = Base { plugin_root, ..base };
        for item in listed {
            let added = CatalogEntry::parse(item, dialect, &base).and_then(|entry| {
                let entries = self.entries_of(&entry.name);
                if let Some(earlier) = entries.first() {
                    let message = format!("an earlier entry is named `{}`", earlier.name);
                    return Err(item.fault(message).hint("rename one of them"));
                }
                entries.push(entry);
                Ok(())
            });
            if let Err(fault) = added {
                self.skip(item.text("name").ok().flatten(), fault, report);
            }
        }
        Ok(())
    }

    fn read_flat(
        &mut self,
        items: &[Node],
        base: &Base<'_>,
        report: &mut Report<'_>,
    ) -> Result<(), Fault> {
        check_size(items)?;
        self.is_flat = true;
        let mut seen = HashSet::new();
        for item in items {
            let added = flat::parse(item, base, report).and_then(|entry| {
                let version = entry.version.as_deref().unwrap_or_default();
                if !seen.insert((entry.name.clone(), version.to_ascii_lowercase())) {
                    let message = format!("an earlier entry has the version {version}");
                    return Err(item.fault(message).hint("remove one of them"));
                }
                self.entries_of(&entry.name).push(entry);
                Ok(())
            });
            if let Err(fault) = added {
                self.skip(item.text("id").ok().flatten(), fault, report);
            }
        }
        for entries in &mut self.plugins {
            entries.sort_by_cached_key(|entry| {
                std::cmp::Reverse(entry.release.as_ref().map(|release| release.version.clone()))
            });
        }
        Ok(())
    }

    fn entries_of(&mut self, name: &str) -> &mut Vec<CatalogEntry> {
        let position =
            *self.positions.entry(name.to_ascii_lowercase()).or_insert(self.plugins.len());
        if position == self.plugins.len() {
            self.plugins.push(Vec::with_capacity(1));
        }
        &mut self.plugins[position]
    }

    fn skip(&mut self, name: Option<String>, fault: Fault, report: &mut Report<'_>) {
        let fault = fault.within(match &name {
            Some(name) => format!("the entry `{name}` is skipped"),
            None => "an entry is skipped".to_owned(),
        });
        if let Some(name) = name {
            self.skipped.insert(name, report.diagnostic(codes::ENTRY_SKIPPED, fault.clone()));
        }
        report.add(codes::ENTRY_SKIPPED, fault);
    }

    /// The name that the catalog gives itself. A flat one has none.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The folder that the catalog's paths are relative to.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The catalog file, or the first of several.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// Whether this is a flat catalog: a list of service versions.
    pub fn is_flat(&self) -> bool {
        self.is_flat
    }

    /// One usable entry for each plugin, in the order written: in a flat catalog, its highest
    /// stable version. See also [`offered`](Self::offered).
    pub fn entries(&self) -> &[CatalogEntry] {
        self.stable.get_or_init(|| self.offered(ReleaseStage::Stable).cloned().collect())
    }

    /// The one of [`entries`](Self::entries) with exactly this name. See also
    /// [`choose`](Self::choose).
    pub fn entry(&self, name: &str) -> Option<&CatalogEntry> {
        self.versions(name).iter().find(|entry| entry.stage == ReleaseStage::Stable)
    }

    /// Every entry of exactly this name, of every stage, highest version first.
    pub fn versions(&self, name: &str) -> &[CatalogEntry] {
        let Some(&position) = self.positions.get(&name.to_ascii_lowercase()) else { return &[] };
        let entries = &self.plugins[position];
        if entries.first().is_some_and(|entry| entry.name == name) { entries } else { &[] }
    }

    /// What the marketplace's catalogs for other hosts say about the plugin `name`. An entry that
    /// gives the name to another package is left out.
    pub fn entries_for_other_hosts(&self, name: &str) -> Vec<&EntryManifest> {
        let Some(own) = self.entry(name) else { return Vec::new() };
        let entries = self.others.iter().filter_map(|catalog| catalog.entry(name));
        entries.filter(|entry| entry.source == own.source).map(|entry| &entry.manifest).collect()
    }

    /// Whether this catalog's plugins may depend on those of another marketplace.
    pub fn allows_dependencies_on(&self, marketplace: &str) -> bool {
        self.other_marketplaces.iter().any(|allowed| allowed == marketplace)
    }

    /// Why the entry of this name was skipped, if it was.
    pub fn skipped(&self, name: &str) -> Option<&Diagnostic> {
        self.skipped.get(name)
    }

    /// The current name of a renamed plugin, or `Some(None)` if the plugin was withdrawn.
    pub fn renamed(&self, name: &str) -> Option<Option<&str>> {
        self.renames.get(name).map(Option::as_deref)
    }

    /// All that was skipped, and why.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// Refuses a catalog whose entries would cost too much together, before any is read.
fn check_size(entries: &[Node]) -> Result<(), Fault> {
    let too_large = |limit: String| {
        Fault::new(0, format!("the catalog is over the limit of {limit}"))
            .hint("its owner must divide it into several marketplaces")
    };
    if entries.len() > CATALOG_ENTRIES {
        return Err(too_large(format!("{CATALOG_ENTRIES} entries")));
    }
    // A list can also be written as one text with commas, which the JSON parser counts once.
    let lists = entries.iter().flat_map(|entry| {
        let products = entry.get("policy").and_then(|policy| policy.get("products"));
        let lists = ["category", "tags", "keywords", "dependencies"].map(|key| entry.get(key));
        lists.into_iter().chain([products])
    });
    let words: usize = lists.filter_map(|list| Some(list?.as_text()?.matches(',').count())).sum();
    if words > JSON_VALUES {
        return Err(too_large(format!("{JSON_VALUES} keywords, products and dependencies")));
    }
    Ok(())
}
