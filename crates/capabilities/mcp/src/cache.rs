//! Tool lists on disk.

use parking_lot::Mutex;
use plugwright_support::{AtomicWrite, Redactor};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use crate::digest::digest;
use crate::identity::Identity;
use crate::listing::Listing;

/// Part of each file's name, so that another format is a miss.
const SUFFIX: &str = ".tools-v3.json";
/// The age at which a list goes. Each connection to its server renews it.
const MAX_AGE: Duration = Duration::from_secs(60 * 24 * 3600);
const KEY_BYTES: usize = 32;
/// A shorter value may turn up in a tool list by chance.
const MIN_SECRET_BYTES: usize = 8;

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
        if listing.is_sound() { Some(listing) } else { None }
    }

    pub(crate) fn store(
        &self,
        identity: &Identity,
        listing: &Listing,
        redactor: &Redactor,
    ) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        if identity.is_private {
            self.create_key()?;
        }
        let Some(path) = self.path(identity) else { return Ok(()) };
        self.pruned.call_once(|| prune(folder));
        let text = serde_json::to_string(listing)?;
        // Masking would change the schemas, so a list that quotes a secret is not kept at all.
        if redactor.finds_secret(&text, MIN_SECRET_BYTES) {
            self.forget(identity);
            return Ok(());
        }
        AtomicWrite::CACHE.replace(&path, text.as_bytes())
    }

    pub(crate) fn forget(&self, identity: &Identity) {
        if let Some(path) = self.path(identity) {
            // A file that cannot be removed is replaced at the next connection.
            let _ = std::fs::remove_file(path);
        }
    }

    fn path(&self, identity: &Identity) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let key = if identity.is_private { self.key()? } else { String::new() };
        // The digest is cut to half its length, which rules out extending a keyed one.
        let name = digest(&format!("{key}{}", identity.text()?));
        Some(folder.join(format!("{name}{SUFFIX}")))
    }

    fn key(&self) -> Option<String> {
        let key = std::fs::read_to_string(self.key_file.as_ref()?).ok()?;
        if key.len() == 2 * KEY_BYTES { Some(key) } else { None }
    }

    /// If two processes make one at once, the lists of one of them become misses.
    fn create_key(&self) -> io::Result<()> {
        static CREATING: Mutex<()> = Mutex::new(());
        let Some(path) = &self.key_file else { return Ok(()) };
        let _guard = CREATING.lock();
        if self.key().is_some() {
            return Ok(());
        }
        let mut key = [0; KEY_BYTES];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        AtomicWrite::CACHE.replace(path, hex::encode(key).as_bytes())
    }
}

fn prune(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if entry.file_name().to_string_lossy().contains(".tools-v")
            && age.is_some_and(|age| age > MAX_AGE)
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
