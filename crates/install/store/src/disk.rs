//! Every change that the store makes to the disk, and making changes durable.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{IoContext, StoreError};

/// Above this many paths, one flush of the whole file system is quicker than one for each.
const SYNCFS_THRESHOLD: usize = 48;
/// The same just after such a flush, when little else waits to be written.
const REPEATED_SYNCFS_THRESHOLD: usize = 4;

#[cfg(feature = "test-hooks")]
static BEFORE_EACH_WRITE: std::sync::OnceLock<fn() -> io::Result<()>> = std::sync::OnceLock::new();

/// Runs `hook` before every write of this process, so that a test can fail or kill it there.
#[cfg(feature = "test-hooks")]
pub fn before_each_write(hook: fn() -> io::Result<()>) {
    BEFORE_EACH_WRITE.get_or_init(|| hook);
}

/// Makes one change to the disk. Every write goes through here.
pub fn step<T>(
    action: &'static str,
    path: &Path,
    change: impl FnOnce() -> io::Result<T>,
) -> Result<T, StoreError> {
    #[cfg(feature = "test-hooks")]
    if let Some(hook) = BEFORE_EACH_WRITE.get() {
        hook().context(action, path)?;
    }
    change().context(action, path)
}

/// Creates a folder and those above it, each for its owner alone.
pub(crate) fn create_folders(path: &Path) -> Result<(), StoreError> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    step("create", path, || builder.recursive(true).create(path))
}

/// Creates a file that does not exist yet, with this Unix mode less the umask.
pub(crate) fn create_file(path: &Path, mode: u32) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    #[cfg(not(unix))]
    let _ = mode;
    options.write(true).create_new(true).open(path)
}

pub(crate) fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), StoreError> {
    step("write", path, || fs::write(path, serde_json::to_vec(value)?))
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<(), StoreError> {
    step("put in place", to, || {
        // On Windows a virus scanner may hold a new file for a moment.
        #[cfg(windows)]
        for pause in [10, 50, 200, 500] {
            match fs::rename(from, to) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    std::thread::sleep(std::time::Duration::from_millis(pause));
                }
                done => return done,
            }
        }
        fs::rename(from, to)
    })
}

/// Swaps two files or folders in one step. `false` means that this system cannot.
pub fn exchange(one: &Path, other: &Path) -> Result<bool, StoreError> {
    step("replace", other, || {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).is_ok())
        }
        #[cfg(not(any(target_os = "linux", target_os = "macos")))]
        {
            let _ = one;
            Ok(false)
        }
    })
}

/// The content of a file; `None` if it does not exist.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
    match fs::read(path) {
        Err(error) if is_absent(&error) => Ok(None),
        bytes => bytes.map(Some).context("read", path),
    }
}

/// The names in a folder; none if it does not exist.
pub(crate) fn names_in(folder: &Path) -> Result<Vec<String>, StoreError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if is_absent(&error) => return Ok(Vec::new()),
        entries => entries.context("list", folder)?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    names.collect::<io::Result<_>>().context("list", folder)
}

pub(crate) fn has_entries(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

pub(crate) fn is_executable(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    {
        let _ = metadata;
        false
    }
}

/// Whether the owner has kept everybody else from reading a file.
pub(crate) fn is_private(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o004 == 0;
    #[cfg(not(unix))]
    {
        let _ = metadata;
        false
    }
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Files and folders whose changes must reach the disk before the next step.
#[derive(Default)]
pub(crate) struct Flush(BTreeSet<PathBuf>);

impl Flush {
    pub(crate) fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self(paths.into_iter().collect())
    }

    pub(crate) fn run(self) -> Result<(), StoreError> {
        FlushSeries::default().run(self)
    }
}

/// Flushes that follow each other closely.
#[derive(Default)]
pub(crate) struct FlushSeries {
    has_flushed_file_system: bool,
}

impl FlushSeries {
    pub(crate) fn run(&mut self, Flush(paths): Flush) -> Result<(), StoreError> {
        let threshold =
            if self.has_flushed_file_system { REPEATED_SYNCFS_THRESHOLD } else { SYNCFS_THRESHOLD };
        if cfg!(target_os = "linux") && paths.len() > threshold {
            self.has_flushed_file_system = true;
            #[cfg(target_os = "linux")]
            if let Some(path) = paths.first() {
                return step("flush", path, || Ok(rustix::fs::syncfs(File::open(path)?)?));
            }
        }
        // Windows cannot flush a folder, and flushes only files that are open for writing.
        for path in paths.iter().filter(|path| !cfg!(windows) || path.is_file()) {
            step("flush", path, || {
                File::options().read(true).write(cfg!(windows)).open(path)?.sync_all()
            })?;
        }
        Ok(())
    }
}
