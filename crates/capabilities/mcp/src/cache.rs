//! Tool lists on disk.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::time::Duration;

use crate::identity::Identity;
use crate::listing::Listing;
use crate::secrets::Secrets;
use crate::{files, lock};

/// Part of each file's name, so that another format is a miss.
const SUFFIX: &str = ".tools-v1.json";
/// The age at which a list goes. Each connection to its server renews it.
const KEPT_FOR: Duration = Duration::from_secs(60 * 24 * 3600);
const KEY_BYTES: usize = 32;

pub(crate) struct ToolCache {
    folder: Option<PathBuf>,
    /// A random key that is hashed along with secrets, so that a file's name cannot confirm a guess
    /// at one. It lies outside the cache. Without it, a list that depends on a secret is not kept.
    key_file: Option<PathBuf>,
    pruned: Once,
}

impl ToolCache {
    pub(crate) fn new(folder: Option<PathBuf>, key_file: Option<PathBuf>) -> Self {
        Self { folder, key_file, pruned: Once::new() }
    }

    /// A file that is missing or damaged is a miss.
    pub(crate) fn load(&self, identity: &Identity) -> Option<Listing> {
        let listing: Listing =
            serde_json::from_slice(&std::fs::read(self.path(identity)?).ok()?).ok()?;
        listing.is_sound().then_some(listing)
    }

    pub(crate) fn store(
        &self,
        identity: &Identity,
        listing: &Listing,
        secrets: &Secrets,
    ) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        if identity.is_private {
            self.create_key()?;
        }
        let Some(path) = self.path(identity) else { return Ok(()) };
        self.pruned.call_once(|| prune(folder));
        let text = serde_json::to_string(listing)?;
        // Masking would change the schemas, so a list that quotes a secret is not kept at all.
        if secrets.are_in_json(&text) {
            return files::remove(&path).map(drop);
        }
        files::replace(&path, text.as_bytes(), false)
    }

    pub(crate) fn forget(&self, identity: &Identity) {
        // A list that stays is replaced at the next connection.
        let _ = self.path(identity).map(|path| files::remove(&path));
    }

    fn path(&self, identity: &Identity) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let key = if identity.is_private { self.key()? } else { String::new() };
        // The digest is cut to half its length, which rules out extending a keyed one.
        let name = files::digest(&format!("{key}{}", identity.text()?));
        Some(folder.join(format!("{name}{SUFFIX}")))
    }

    fn key(&self) -> Option<String> {
        let key = std::fs::read_to_string(self.key_file.as_ref()?).ok()?;
        (key.len() == 2 * KEY_BYTES).then_some(key)
    }

    /// If two processes make one at once, the lists of one of them become misses.
    fn create_key(&self) -> io::Result<()> {
        static CREATING: Mutex<()> = Mutex::new(());
        let Some(path) = &self.key_file else { return Ok(()) };
        let _alone = lock(&CREATING);
        if self.key().is_some() {
            return Ok(());
        }
        let mut key = [0; KEY_BYTES];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        files::replace(path, hex::encode(key).as_bytes(), false)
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
