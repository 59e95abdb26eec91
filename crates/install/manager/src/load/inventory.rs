//! The parsed declarations of installed revisions, in one disposable file.
//!
//! Its head says where each revision's package lies, so a load reads only those that it wants.
//! Anything wrong with a package means that it is read from its folder again.

use std::collections::HashMap;
use std::path::Path;

use plugwright_loaders::Package;
use plugwright_manifest::codes::FILE_UNREADABLE;
use serde::{Deserialize, Serialize};

use super::cache_file::{Body, CacheFile};
use crate::home::Home;
use crate::locate::Located;

pub(crate) struct Inventory {
    file: CacheFile,
    /// By the revision's folder.
    entries: HashMap<String, Entry>,
    body: Option<Body>,
    added: Vec<InventoryRecord>,
}

/// Where in the body one package is.
#[derive(Serialize, Deserialize)]
struct Entry {
    identity: String,
    offset: u64,
    length: usize,
    checksum: u32,
}

/// One package, encoded for the inventory.
pub(crate) struct InventoryRecord {
    root: String,
    identity: String,
    encoded: Vec<u8>,
}

impl InventoryRecord {
    /// `None` unless the package cannot change: the store wrote it, and every file was readable.
    pub(crate) fn of(located: &Located, package: &Package) -> Option<Self> {
        let root = located.root().to_str()?;
        let identity = located.content_identity()?;
        let of_variants = package.variants.iter().flat_map(|variant| match &variant.package {
            Ok(variant) => &variant.declarations.diagnostics[..],
            Err(error) => std::slice::from_ref(error),
        });
        let mut diagnostics = package.declarations.diagnostics.iter().chain(of_variants);
        if diagnostics.any(|found| found.code() == FILE_UNREADABLE.name()) {
            return None;
        }
        let encoded = postcard::to_stdvec(package).ok()?;
        Some(Self { root: root.to_owned(), identity: identity.to_owned(), encoded })
    }
}

pub(crate) fn read_inventory(home: &Home) -> Inventory {
    let file = CacheFile::new(home, "inventory");
    let (entries, body) = file.read().unzip();
    Inventory { file, entries: entries.unwrap_or_default(), body, added: Vec::new() }
}

impl Inventory {
    /// The package as it was, whether or not its folder is still there.
    pub(crate) fn get(&self, located: &Located) -> Option<Package> {
        let entry = self.entries.get(located.root().to_str()?)?;
        if located.content_identity() != Some(&entry.identity) {
            return None;
        }
        postcard::from_bytes(&self.encoded(entry)?).ok()
    }

    fn encoded(&self, entry: &Entry) -> Option<Vec<u8>> {
        let bytes = self.body.as_ref()?.read_at(entry.offset, entry.length);
        bytes.filter(|bytes| crc32fast::hash(bytes) == entry.checksum)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn extend(&mut self, records: impl IntoIterator<Item = InventoryRecord>) {
        for record in records {
            self.entries.remove(&record.root);
            self.added.push(record);
        }
    }

    /// Writes the file if it has changed, without the revisions that have been deleted.
    pub(crate) fn save(mut self) {
        if self.added.is_empty() {
            return;
        }
        let added = std::mem::take(&mut self.added);
        let kept = self.entries.iter().filter_map(|(root, entry)| {
            let encoded = self.encoded(entry)?;
            Some(InventoryRecord { root: root.clone(), identity: entry.identity.clone(), encoded })
        });
        let mut entries = HashMap::new();
        let mut body = Vec::new();
        for InventoryRecord { root, identity, encoded } in kept.chain(added) {
            if Path::new(&root).is_dir() {
                let offset = body.len() as u64;
                let checksum = crc32fast::hash(&encoded);
                entries.insert(root, Entry { identity, offset, length: encoded.len(), checksum });
                body.extend(encoded);
            }
        }
        self.file.save(&entries, &body);
    }
}
