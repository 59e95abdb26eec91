//! The store, on throw-away homes.

#[cfg(unix)]
mod access;
mod copying;
mod revisions;
mod writing;

use std::fs;
use std::path::PathBuf;

use plugwright_manifest::{EntryManifest, PluginId};
use plugwright_store::{PluginStore, Publication, Published, StoreError};

struct Fixture {
    folder: tempfile::TempDir,
    store: PluginStore,
    id: PluginId,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            store: PluginStore::new(folder.path().join("home")),
            folder,
            id: "p@m".parse().unwrap(),
        }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    fn write(&self, relative: &str, content: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    /// Installs `market/p`, with `content` in its file `data`.
    fn install(&self, version: Option<&str>, content: &str) -> Result<Published, StoreError> {
        self.write("market/p/data", content);
        let staging = self.store.staging()?;
        let package = staging.copy_package(
            &self.path("market/p"),
            &self.path("market"),
            EntryManifest::blank(),
        )?;
        let publication = Publication::new(
            self.id.clone(),
            package,
            version.map(|version| version.parse().unwrap()),
        );
        self.store.writer(&staging, || {})?.publish(vec![publication]).remove(0)
    }

    fn active(&self) -> String {
        self.store.active(&self.id).unwrap().unwrap().name().to_owned()
    }

    fn folders(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("home/plugins/cache/m/p")).unwrap().flatten();
        let mut names: Vec<_> = entries
            .filter(|entry| entry.path().is_dir())
            .map(|entry| entry.file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}
