//! Telling from a file's metadata that it has not changed, as git's index does.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// File times come from a clock that ticks at least this often.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// The same for a file system that keeps whole seconds, of which FAT is the coarsest.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

/// What the file system says of a path. Any later change to the file or folder gives another status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStatus(Option<Present>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Present {
    size: u64,
    inode: u64,
    /// Since the epoch. On Unix, no program can set this time.
    changed: Duration,
}

impl FileStatus {
    /// The status of `path`, which need not exist. Take it before reading the file.
    ///
    /// There is none if the path cannot be examined, or if it changed so recently that a second
    /// change could get the same time.
    pub fn of(path: &Path) -> Option<Self> {
        let now = UNIX_EPOCH.elapsed().ok()?;
        let status = Self::read(path)?;
        let Some(Present { changed, .. }) = status.0 else { return Some(status) };
        let tick = if changed.subsec_nanos() == 0 { COARSE_CLOCK_TICK } else { CLOCK_TICK };
        if changed.checked_add(tick)? < now { Some(status) } else { None }
    }

    /// Whether `path` still has this status.
    pub fn matches(&self, path: &Path) -> bool {
        Self::read(path) == Some(*self)
    }

    fn read(path: &Path) -> Option<Self> {
        match path.metadata() {
            Ok(metadata) => Some(Self(Some(Present::of(&metadata)?))),
            Err(error) if error.kind() == ErrorKind::NotFound => Some(Self(None)),
            Err(_) => None,
        }
    }
}

impl Present {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let seconds = Duration::from_secs(metadata.ctime().try_into().ok()?);
        let nanoseconds = Duration::from_nanos(metadata.ctime_nsec().try_into().ok()?);
        let changed = seconds.checked_add(nanoseconds)?;
        Some(Self { size: metadata.len(), inode: metadata.ino(), changed })
    }

    #[cfg(not(unix))]
    fn of(metadata: &Metadata) -> Option<Self> {
        let changed = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(Self { size: metadata.len(), inode: 0, changed })
    }
}
