//! Every catalog of a marketplace, and the plugins that they list in its own folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use plugwright_manifest::syntax::{Node, parse_json};
use plugwright_manifest::{Diagnostic, Dialect, PackagePath, ReadError, ReleaseStage, text};
use plugwright_marketplace::{Catalog, CatalogEntry, PluginSource};

/// Codex's catalog for users of an API key, which often lists fewer plugins on purpose.
pub(super) const API_CATALOG: &str = ".agents/plugins/api_marketplace.json";
/// The file that discovery names in diagnostics about an entry.
pub(super) const ENTRY_FILE: &str = Dialect::ROOT_CATALOG;

/// One catalog file, as Plugwright reads it and as it is written.
pub(super) struct CatalogFile {
    /// Its path from the marketplace's root.
    pub(super) place: String,
    pub(super) catalog: Result<Catalog, Diagnostic>,
    pub(super) node: Node,
    /// Whether it is UTF-8 with no byte order mark.
    pub(super) is_plain_text: bool,
    /// The position of the first entry of each name.
    positions: HashMap<String, usize>,
}

/// A plugin in a folder of the marketplace, with its entry in each catalog that lists it there.
pub(super) struct LocalPlugin<'a> {
    pub(super) name: &'a str,
    pub(super) folder: &'a PackagePath,
    pub(super) entries: Vec<Entry<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub(super) file: &'a CatalogFile,
    pub(super) entry: &'a CatalogEntry,
}

/// The folder that `path` stands for, and its catalogs. `path` may be a manifest or a catalog.
pub(super) fn locate(path: &Path) -> Result<(PathBuf, Vec<CatalogFile>), Diagnostic> {
    let is_folder =
        path.metadata().map_err(|error| ReadError::from(error).at(path.display()))?.is_dir();

    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let places = Dialect::catalog_files().chain(Dialect::manifest_files()).map(|(_, place)| place);
    let known = places.filter(|place| whole.ends_with(place)).max_by_key(|place| place.len());
    let above = |levels: usize| match path.ancestors().nth(levels) {
        Some(root) if root == Path::new("") => PathBuf::from("."),
        Some(root) => root.to_owned(),
        None => whole.ancestors().nth(levels).unwrap_or(&whole).to_owned(),
    };
    let root = match known {
        _ if is_folder => path.to_owned(),
        Some(place) => above(place.split('/').count()),
        None => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            return Ok((above(1), vec![CatalogFile::read(&above(1), &name)]));
        }
    };
    let present = Dialect::catalog_files().filter(|(_, place)| root.join(place).exists());
    let files = present.map(|(_, place)| CatalogFile::read(&root, place)).collect();
    Ok((root, files))
}

/// The plugins in folders of the marketplace, in the order in which they are first listed.
pub(super) fn local_plugins(catalogs: &[CatalogFile]) -> Vec<LocalPlugin<'_>> {
    let mut plugins = Vec::new();
    let mut positions = HashMap::new();
    for file in catalogs {
        for entry in file.entries() {
            let PluginSource::Local(folder) = &entry.source else { continue };
            let position = *positions.entry((&entry.name, folder)).or_insert(plugins.len());
            if position == plugins.len() {
                plugins.push(LocalPlugin { name: &entry.name, folder, entries: Vec::new() });
            }
            plugins[position].entries.push(Entry { file, entry });
        }
    }
    plugins
}

impl CatalogFile {
    fn read(root: &Path, place: &str) -> Self {
        let path = root.join(place);
        let catalog = Catalog::read_file(&path).map_err(|error| error.in_file(place));
        // A catalog that could be read is a regular file within the size limit.
        let bytes =
            catalog.as_ref().ok().and_then(|_| std::fs::read(&path).ok()).unwrap_or_default();
        let (text, _) = text::decode(&bytes);
        let mut file = Self {
            place: place.to_owned(),
            catalog,
            node: parse_json(&text).map_or(Node::EMPTY_MAP, |(node, _)| node),
            is_plain_text: text.as_bytes() == bytes,
            positions: HashMap::new(),
        };
        let named = file.items().iter().enumerate().rev();
        file.positions =
            named.filter_map(|(index, item)| Some((item.text("name").ok()??, index))).collect();
        file
    }

    /// The usable entries; of a flat catalog, the highest version of each service.
    pub(super) fn entries(&self) -> impl Iterator<Item = &CatalogEntry> {
        self.catalog.iter().flat_map(|catalog| catalog.offered(ReleaseStage::Alpha))
    }

    /// The entries as they are written, unusable ones too.
    pub(super) fn items(&self) -> &[Node] {
        self.node.get("plugins").map_or(&[], Node::one_or_many)
    }

    pub(super) fn item(&self, name: &str) -> Option<&Node> {
        self.items().get(*self.positions.get(name)?)
    }

    /// Puts a diagnostic at the entry `name`.
    pub(super) fn at_entry(&self, name: &str, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic
            .in_file(&self.place)
            .at_line(self.item(name).map_or(0, |item| item.line_of("name")))
    }
}

impl<'a> Entry<'a> {
    pub(super) fn item(self) -> Option<&'a Node> {
        self.file.item(&self.entry.name)
    }

    pub(super) fn at(self, diagnostic: Diagnostic) -> Diagnostic {
        self.file.at_entry(&self.entry.name, diagnostic)
    }

    /// Whether a diagnostic of discovery is about the entry, and not about a file of the plugin.
    pub(super) fn is_subject_of(diagnostic: &Diagnostic) -> bool {
        diagnostic.path() == Some(ENTRY_FILE)
    }
}
