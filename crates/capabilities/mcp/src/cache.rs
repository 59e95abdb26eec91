//! Tool lists on disk.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use crate::files;
use crate::listing::Listing;
use crate::secrets::Secrets;

/// Part of each file's name, so that another format is a miss.
const SUFFIX: &str = ".tools-v1.json";
/// The age at which a list goes. Each connection to its server renews it.
const KEPT_FOR: Duration = Duration::from_secs(60 * 24 * 3600);

pub(crate) struct ToolCache {
    folder: Option<PathBuf>,
    pruned: Once,
}

impl ToolCache {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, pruned: Once::new() }
    }

    /// A file that is missing or damaged is a miss.
    pub(crate) fn load(&self, key: &str) -> Option<Listing> {
        let listing: Listing =
            serde_json::from_slice(&std::fs::read(self.path(key)?).ok()?).ok()?;
        listing.is_sound().then_some(listing)
    }

    pub(crate) fn store(&self, key: &str, listing: &Listing, secrets: &Secrets) -> io::Result<()> {
        let (Some(folder), Some(path)) = (&self.folder, self.path(key)) else { return Ok(()) };
        self.pruned.call_once(|| prune(folder));
        let text = serde_json::to_string(listing)?;
        // Masking would change the schemas, so a list that quotes a secret is not kept at all.
        if secrets.are_in_json(&text) {
            return files::remove(&path).map(drop);
        }
        files::replace(&path, text.as_bytes(), false)
    }

    pub(crate) fn forget(&self, key: &str) {
        // A list that stays is replaced at the next connection.
        let _ = self.path(key).map(|path| files::remove(&path));
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{key}{SUFFIX}")))
    }
}

fn prune(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if entry.file_name().to_string_lossy().ends_with(SUFFIX)
            && age.is_some_and(|age| age > KEPT_FOR)
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
