//! A catalog that lies in a folder of a repository.

use std::path::Path;

use plugwright_manifest::{Diagnostic, PackagePath};

use super::Catalog;
use crate::archive::ArchiveLocation;
use crate::{ArchiveSource, MarketplaceSource, PluginSource};

impl Catalog {
    /// Like [`read_copy`](Self::read_copy), for the catalog in `folder` of the checkout `root`.
    ///
    /// The entries' paths are made to start at `root`, as git's own do.
    pub fn read_copy_in(
        root: &Path,
        folder: &PackagePath,
        source: &MarketplaceSource,
    ) -> Result<Self, Diagnostic> {
        let mut catalog = Self::read_copy(&folder.under(root), source)?;
        if !folder.is_root() {
            catalog.start_paths_at(root, folder);
        }
        Ok(catalog)
    }

    fn start_paths_at(&mut self, root: &Path, folder: &PackagePath) {
        root.clone_into(&mut self.root);
        self.stable.take();
        for entry in self.plugins.iter_mut().flatten() {
            if let PluginSource::Local(path)
            | PluginSource::Archive(ArchiveSource {
                place: ArchiveLocation::Local(path), ..
            }) = &mut entry.source
                && let Some(longer) = PackagePath::between(root, &path.under(&folder.under(root)))
            {
                *path = longer;
            }
        }
        for other in &mut self.others {
            other.start_paths_at(root, folder);
        }
    }
}
