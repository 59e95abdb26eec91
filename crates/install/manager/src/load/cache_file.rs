//! The files under `state/cache`, any of which may be stale, damaged or gone.
//!
//! Each starts with a head: its length, a checksum, the program's build and one encoded value.
//! Anything wrong with the head means that there is no such file.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::home::Home;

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

/// The bytes of the head's length and checksum.
const PREFIX_BYTES: u64 = 8;
/// Buffers of a few sizes reuse the allocator's blocks, where each new size takes fresh pages.
const BUFFER_STEP_BYTES: usize = 32 << 10;

pub(crate) struct CacheFile(PathBuf);

/// What follows the head, to be read in parts.
pub(crate) struct Body {
    file: File,
    start: u64,
}

impl CacheFile {
    pub(crate) fn new(home: &Home, name: impl AsRef<Path>) -> Self {
        Self(home.state("cache").join(name))
    }

    pub(crate) fn read<Head: DeserializeOwned>(&self) -> Option<(Head, Body)> {
        let mut file = File::open(&self.0).ok()?;
        let mut prefix = [[0; 4]; 2];
        file.read_exact(prefix.as_flattened_mut()).ok()?;
        let [length, checksum] = prefix.map(u32::from_le_bytes);
        let start = PREFIX_BYTES + u64::from(length);
        if start > file.metadata().ok()?.len() {
            return None;
        }
        let mut head = vec![0; length.try_into().ok()?];
        file.read_exact(&mut head).ok()?;
        let (build, value) = postcard::take_from_bytes(&head).ok()?;
        if Some(build) != *BUILD || checksum != crc32fast::hash(&head) {
            return None;
        }
        Some((postcard::from_bytes(value).ok()?, Body { file, start }))
    }

    /// A failure costs only time, as on a read-only home.
    pub(crate) fn save(&self, head: &impl Serialize, body: &[u8]) {
        if let Err(error) = self.write(head, body) {
            tracing::debug!(%error, file = %self.0.display(), "a cache is not saved");
        }
    }

    fn write(&self, head: &impl Serialize, body: &[u8]) -> io::Result<()> {
        let build = BUILD.ok_or_else(|| io::Error::other("the program's build is not known"))?;
        let head = postcard::to_stdvec(&(build, head)).map_err(io::Error::other)?;
        let length = u32::try_from(head.len()).map_err(io::Error::other)?;
        let prefix = [length, crc32fast::hash(&head)].map(u32::to_le_bytes);

        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.0.parent().unwrap_or(&self.0))?;
        // One fixed name, so that killed processes leave nothing that piles up.
        let temporary = self.0.with_extension("new");
        let mut file = File::options().write(true).create(true).truncate(false).open(&temporary)?;
        file.try_lock()?;
        file.set_len(0)?;
        for part in [prefix.as_flattened(), &head, body] {
            file.write_all(part)?;
        }
        fs::rename(temporary, &self.0)
    }
}

impl Body {
    /// Several threads may call this at once.
    pub(super) fn read_at(&self, offset: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length.next_multiple_of(BUFFER_STEP_BYTES)];
        bytes.truncate(length);
        #[cfg(unix)]
        let count =
            std::os::unix::fs::FileExt::read_at(&self.file, &mut bytes, self.start + offset);
        #[cfg(windows)]
        let count =
            std::os::windows::fs::FileExt::seek_read(&self.file, &mut bytes, self.start + offset);
        if count.ok()? == length { Some(bytes) } else { None }
    }
}
