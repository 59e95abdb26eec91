//! The catalog of a source that has no catalog file.

use std::path::Path;

use plugwright_manifest::{Diagnostic, EntryManifest, PackagePath, ReleaseStage};

use super::{Catalog, CatalogEntry, InstallPolicy};
use crate::PluginSource;

impl Catalog {
    /// Lists the plugins that were found in `root`. The first entry of a name stays.
    pub fn inferred(root: &Path, entries: Vec<CatalogEntry>) -> Self {
        let mut catalog = Self::empty(root, root);
        for entry in entries {
            let namesakes = catalog.entries_of(&entry.name);
            if namesakes.is_empty() {
                namesakes.push(entry);
            }
        }
        catalog
    }

    /// Adds warnings about what the search could not look into.
    #[must_use]
    pub fn with_diagnostics(mut self, diagnostics: Vec<Diagnostic>) -> Self {
        self.diagnostics.extend(diagnostics);
        self
    }

    /// Whether the entries were found by looking, rather than read from a catalog file.
    pub fn is_inferred(&self) -> bool {
        self.file == self.root
    }
}

impl CatalogEntry {
    /// An entry for the plugin in the folder `path` of its marketplace.
    pub fn of_folder(name: String, path: PackagePath, manifest: EntryManifest) -> Self {
        Self {
            name,
            description: None,
            version: None,
            keywords: Vec::new(),
            source: PluginSource::Local(path),
            installation: InstallPolicy::Available,
            products: None,
            stage: ReleaseStage::Stable,
            manifest,
            release: None,
        }
    }
}
