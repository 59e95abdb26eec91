//! The files of a package on this machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use plugwright_loaders::PackageFolder;
use plugwright_manifest::{FolderListing, PackagePath, ReadError};
use plugwright_registry::{Origin, PackageFiles, async_trait, unblock};

struct LocalFiles(PathBuf);

/// An untrusted origin whose files are those under `root`.
pub(crate) fn origin_at(plugin: &str, root: &Path) -> Origin {
    let mut origin = Origin::new(plugin, root.to_string_lossy());
    origin.files = Some(Arc::new(LocalFiles(root.to_owned())));
    origin
}

#[async_trait]
impl PackageFiles for LocalFiles {
    async fn read(&self, path: &PackagePath) -> Result<Vec<u8>, ReadError> {
        let root = self.0.clone();
        let path = path.clone();
        unblock(move || PackageFolder::open(&root)?.read_file(&path)).await
    }

    async fn list(&self, folder: &PackagePath) -> Result<FolderListing, ReadError> {
        let root = self.0.clone();
        let folder = folder.clone();
        unblock(move || PackageFolder::open(&root)?.list_folder(&folder)).await
    }
}
