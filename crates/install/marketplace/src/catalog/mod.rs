//! Finding and reading a marketplace's catalog.

mod entry;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::limits::CATALOG_BYTES;
use plugwright_manifest::syntax::{Fault, Kind, Node, Report};
use plugwright_manifest::{Diagnostic, Dialect, ReadError};

use self::entry::EntryContext;
pub use self::entry::{CatalogEntry, InstallPolicy, PluginSource};
use crate::codes;

/// The first that exists is the catalog.
const PLACES: [(Dialect, &str); 4] = [
    (Dialect::Codex, ".agents/plugins/marketplace.json"),
    (Dialect::Codex, ".agents/plugins/api_marketplace.json"),
    (Dialect::Claude, ".claude-plugin/marketplace.json"),
    (Dialect::Cursor, ".cursor-plugin/marketplace.json"),
];
const KEYS: &[&str] = &[
    "name",
    "plugins",
    "interface",
    "owner",
    "description",
    "version",
    "metadata",
    "renames",
    "allowCrossMarketplaceDependenciesOn",
];

/// The plugins that a marketplace offers.
#[derive(Clone, Debug)]
pub struct Catalog {
    name: Option<String>,
    root: PathBuf,
    file: PathBuf,
    entries: Vec<CatalogEntry>,
    /// Positions in `entries`, by lower-case name.
    positions: HashMap<String, usize>,
    skipped: HashMap<String, Diagnostic>,
    renames: HashMap<String, Option<String>>,
    diagnostics: Vec<Diagnostic>,
}

impl Catalog {
    /// The folders that a sparse checkout needs in order to have a catalog.
    pub const FOLDERS: [&str; 3] = [".agents", ".claude-plugin", ".cursor-plugin"];

    /// Reads the catalog of the marketplace at `root`. A bad entry costs only itself.
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        let found = PLACES
            .iter()
            .find_map(|(dialect, place)| Some((*dialect, find_in_any_case(root, place)?)));
        let (dialect, file) = found.ok_or_else(|| missing(root))?;
        let shown = file.display().to_string();
        let bytes = read_bounded(&file).map_err(|error| error.at(&shown))?;
        let mut diagnostics = Vec::new();
        let catalog = Report::json(&shown, &bytes, &mut diagnostics, |node, report| {
            Self::parse(&node, dialect, root, &file, report)
                .map_err(|fault| report.diagnostic(codes::CATALOG_INVALID, fault))
        })?;
        Ok(Self { diagnostics, ..catalog })
    }

    fn parse(
        node: &Node,
        dialect: Dialect,
        root: &Path,
        file: &Path,
        report: &mut Report<'_>,
    ) -> Result<Self, Fault> {
        node.expect_map("the catalog")?;
        report.unknown_keys(node, &[KEYS]);
        let listed = node.get("plugins").ok_or_else(|| {
            node.fault("`plugins` is missing").hint("list the plugins under `plugins`")
        })?;
        let Kind::List(listed) = &listed.kind else {
            return Err(listed.mismatch("`plugins`", "a list"));
        };
        let renames = node.get("renames").map_or(&[][..], Node::pairs).iter();
        let mut catalog = Self {
            name: report.optional(node.text("name")),
            root: root.to_owned(),
            file: file.to_owned(),
            entries: Vec::new(),
            positions: HashMap::new(),
            skipped: HashMap::new(),
            renames: renames
                .map(|(old, new)| (old.clone(), new.as_text().map(str::to_owned)))
                .collect(),
            diagnostics: Vec::new(),
        };
        let plugin_root =
            node.get("metadata").and_then(|metadata| report.optional(metadata.text("pluginRoot")));
        let context = EntryContext { dialect, root, plugin_root };
        for item in listed {
            if let Err(fault) = context.parse(item).and_then(|entry| catalog.add(entry, item)) {
                let name = item.text("name").ok().flatten();
                let fault =
                    fault.within(name.as_ref().map_or("an entry is skipped".to_owned(), |name| {
                        format!("the entry `{name}` is skipped")
                    }));
                catalog.skipped.extend(
                    name.map(|name| (name, report.diagnostic(codes::ENTRY_SKIPPED, fault.clone()))),
                );
                report.add(codes::ENTRY_SKIPPED, fault);
            }
        }
        Ok(catalog)
    }

    fn add(&mut self, entry: CatalogEntry, item: &Node) -> Result<(), Fault> {
        let position =
            *self.positions.entry(entry.name.to_ascii_lowercase()).or_insert(self.entries.len());
        match self.entries.get(position) {
            Some(first) => Err(item
                .fault(format!("an earlier entry is named `{}`", first.name))
                .hint("rename one of them")),
            None => {
                self.entries.push(entry);
                Ok(())
            }
        }
    }

    /// The marketplace's root, given that root or its catalog file.
    pub(crate) fn root_of(path: &Path) -> &Path {
        let levels = PLACES
            .iter()
            .find(|(_, place)| path.ends_with(place))
            .map_or(0, |(_, place)| place.split('/').count());
        path.ancestors().nth(levels).unwrap_or(path)
    }

    /// The name that the catalog gives itself.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The folder that its paths are relative to.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The catalog file.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The usable entries, in the order written.
    pub fn entries(&self) -> &[CatalogEntry] {
        &self.entries
    }

    /// The entry of exactly this name.
    pub fn entry(&self, name: &str) -> Option<&CatalogEntry> {
        let entry = &self.entries[*self.positions.get(&name.to_ascii_lowercase())?];
        (entry.name == name).then_some(entry)
    }

    /// Why the entry of this name was skipped, if it was.
    pub fn skipped(&self, name: &str) -> Option<&Diagnostic> {
        self.skipped.get(name)
    }

    /// The name that a plugin has now, or `Some(None)` if it was withdrawn.
    pub fn renamed(&self, name: &str) -> Option<Option<&str>> {
        self.renames.get(name).map(Option::as_deref)
    }

    /// All that was skipped, and why.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

fn missing(root: &Path) -> Diagnostic {
    let is_plugin = [
        "plugin.json",
        ".codex-plugin/plugin.json",
        ".claude-plugin/plugin.json",
        ".cursor-plugin/plugin.json",
    ];
    let hint = match is_plugin.iter().any(|manifest| root.join(manifest).exists()) {
        true => "this is a single plugin; use its folder with `plugwright add --link`".to_owned(),
        false => {
            format!("a marketplace has `{}`, `{}` or `{}`", PLACES[0].1, PLACES[2].1, PLACES[3].1)
        }
    };
    let cause = if root.exists() { "has no catalog" } else { "does not exist" };
    Diagnostic::new(codes::CATALOG_MISSING, format!("the marketplace folder {cause}"))
        .in_file(root.display())
        .with_hint(hint)
}

fn find_in_any_case(root: &Path, place: &str) -> Option<PathBuf> {
    place.split('/').try_fold(root.to_owned(), |folder, part| {
        let other_case = || {
            let mut entries = fs::read_dir(&folder).ok()?.flatten();
            entries
                .find(|entry| entry.file_name().eq_ignore_ascii_case(part))
                .map(|entry| entry.path())
        };
        Some(folder.join(part)).filter(|exact| exact.exists()).or_else(other_case)
    })
}

fn read_bounded(file: &Path) -> Result<Vec<u8>, ReadError> {
    match fs::metadata(file)? {
        metadata if !metadata.is_file() => Err(ReadError::NotAFile),
        metadata if metadata.len() > CATALOG_BYTES => Err(ReadError::TooLarge(CATALOG_BYTES)),
        _ => Ok(fs::read(file)?),
    }
}
