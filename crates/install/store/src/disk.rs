//! Every change that the store makes to the disk, and making changes durable.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::error::{Doing, StoreError};

/// Above this many paths, one flush of the whole file system is quicker than one for each.
#[cfg(target_os = "linux")]
const MANY_PATHS: usize = 48;

static BEFORE_EACH_WRITE: OnceLock<fn() -> io::Result<()>> = OnceLock::new();

/// Lets the project's own tests fail or kill the process at every step. Not part of the API.
pub fn before_each_write(hook: fn() -> io::Result<()>) {
    BEFORE_EACH_WRITE.get_or_init(|| hook);
}

pub(crate) fn step<T>(
    action: &'static str,
    path: &Path,
    change: impl FnOnce() -> io::Result<T>,
) -> Result<T, StoreError> {
    BEFORE_EACH_WRITE
        .get()
        .map_or(Ok(()), |hook| hook())
        .and_then(|()| change())
        .doing(action, path)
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

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
    step("write", path, || fs::write(path, bytes))
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<(), StoreError> {
    step("put in place", to, || {
        // On Windows a virus scanner may hold a new file for a moment.
        for pause in [10, 50, 200, 500].into_iter().filter(|_| cfg!(windows)) {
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
pub(crate) fn exchange(one: &Path, other: &Path) -> Result<bool, StoreError> {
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

/// The names in a folder; none if it does not exist.
pub(crate) fn names_in(folder: &Path) -> Result<Vec<String>, StoreError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if is_absent(&error) => return Ok(Vec::new()),
        entries => entries.doing("list", folder)?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    names.collect::<io::Result<_>>().doing("list", folder)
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
        #[cfg(target_os = "linux")]
        if let Some(path) = self.0.first().filter(|_| self.0.len() > MANY_PATHS) {
            return step("flush", path, || Ok(rustix::fs::syncfs(File::open(path)?)?));
        }
        // Windows cannot flush a folder, and flushes only files that are open for writing.
        for path in self.0.iter().filter(|path| !cfg!(windows) || path.is_file()) {
            step("flush", path, || {
                File::options().read(true).write(cfg!(windows)).open(path)?.sync_all()
            })?;
        }
        Ok(())
    }
}
