//! The parsed declarations of installed revisions, in one disposable file.
//!
//! The file is a checksum, the program's build, and one encoded package for each revision.
//! Anything wrong with it means that packages are read from their folders again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use plugwright_loaders::Package;
use plugwright_manifest::codes::FILE_UNREADABLE;

use crate::home::Home;
use crate::locate::Located;

/// The executable's size and time of change: another build may parse or encode differently.
static BUILD: LazyLock<Option<(u64, u128)>> = LazyLock::new(|| {
    // On Linux this path is the running file, even after an upgrade has replaced it.
    let metadata =
        fs::metadata("/proc/self/exe").or_else(|_| fs::metadata(std::env::current_exe()?)).ok()?;
    Some((
        metadata.len(),
        metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos(),
    ))
});

#[derive(Default)]
pub(crate) struct Inventory {
    path: PathBuf,
    bytes: Vec<u8>,
    /// By root: the identity, and where in `bytes` the package is.
    entries: HashMap<String, (String, Range<usize>)>,
    has_changed: bool,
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
    let path = home.state("cache").join("inventory");
    let bytes = fs::read(&path).unwrap_or_default();
    Inventory { entries: index(&bytes).unwrap_or_default(), path, bytes, has_changed: false }
}

fn index(bytes: &[u8]) -> Option<HashMap<String, (String, Range<usize>)>> {
    let (checksum, body) = bytes.split_first_chunk()?;
    let (build, mut rest) = postcard::take_from_bytes(body).ok()?;
    if Some(build) != *BUILD || u32::from_le_bytes(*checksum) != crc32fast::hash(body) {
        return None;
    }
    let mut entries = HashMap::new();
    while !rest.is_empty() {
        let ((root, identity, length), after): ((String, String, usize), _) =
            postcard::take_from_bytes(rest).ok()?;
        let start = bytes.len() - after.len();
        rest = after.get(length..)?;
        entries.insert(root, (identity, start..start + length));
    }
    Some(entries)
}

impl Inventory {
    pub(crate) fn get(&self, located: &Located) -> Option<Package> {
        let (identity, range) = self.entries.get(located.root().to_str()?)?;
        if located.content_identity() != Some(identity) || !located.root().is_dir() {
            return None;
        }
        postcard::from_bytes(self.bytes.get(range.clone())?).ok()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn extend(&mut self, records: impl IntoIterator<Item = InventoryRecord>) {
        for InventoryRecord { root, identity, encoded } in records {
            let start = self.bytes.len();
            self.bytes.extend(encoded);
            self.entries.insert(root, (identity, start..self.bytes.len()));
            self.has_changed = true;
        }
    }

    /// Writes the file if it has changed. A failure costs only time, as on a read-only home.
    pub(crate) fn save(self) {
        if self.has_changed
            && let Some(body) = self.encode()
            && let Err(error) = self.write(&body)
        {
            tracing::debug!(%error, "the inventory is not saved");
        }
    }

    fn encode(&self) -> Option<Vec<u8>> {
        let mut body = postcard::to_stdvec(&(*BUILD)?).ok()?;
        for (root, (identity, range)) in
            self.entries.iter().filter(|(root, _)| Path::new(root).is_dir())
        {
            body = postcard::to_extend(&(root, identity, range.len()), body).ok()?;
            body.extend_from_slice(self.bytes.get(range.clone())?);
        }
        Some(body)
    }

    fn write(&self, body: &[u8]) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.path.parent().unwrap_or(&self.path))?;
        // One fixed name, so that killed processes leave nothing that piles up.
        let temporary = self.path.with_extension("new");
        let mut file = File::options().write(true).create(true).truncate(false).open(&temporary)?;
        file.try_lock()?;
        file.set_len(0)?;
        file.write_all(&crc32fast::hash(body).to_le_bytes())?;
        file.write_all(body)?;
        fs::rename(temporary, &self.path)
    }
}
