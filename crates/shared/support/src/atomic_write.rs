//! Writes a file aside and renames it, so that a reader sees all of it or none.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

/// On Windows a virus scanner or a reader may hold the target open for a moment.
const MAX_RENAME_RETRIES: u32 = if cfg!(windows) { 20 } else { 0 };
const RENAME_RETRY_DELAY: Duration = Duration::from_millis(50);

/// How a file is written. Missing folders are created, and the temporary file's name starts with
/// a dot. The methods block, so async code calls them through `spawn_blocking`.
#[derive(Clone, Copy, Debug)]
pub struct AtomicWrite {
    is_private: bool,
    is_durable: bool,
}

impl AtomicWrite {
    /// The file and new folders are for their owner alone, and the file survives a power cut.
    pub const PRIVATE: Self = Self { is_private: true, is_durable: true };
    /// Like [`Self::PRIVATE`], but not flushed to the disk: for a file that can be made again.
    pub const CACHE: Self = Self { is_private: true, is_durable: false };
    /// A user's own file: it keeps its permissions, or gets the usual ones if it is new.
    pub const DOCUMENT: Self = Self { is_private: false, is_durable: true };

    /// Creates or replaces the file. A symbolic link at `path` is replaced, not followed.
    pub fn replace(self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut staged = self.stage(path, bytes)?;
        let mut retries = 0..MAX_RENAME_RETRIES;
        while let Err(failure) = staged.persist(path) {
            if failure.error.kind() != ErrorKind::PermissionDenied || retries.next().is_none() {
                return Err(failure.error);
            }
            staged = failure.file;
            std::thread::sleep(RENAME_RETRY_DELAY);
        }
        self.flush_folder(path)
    }

    /// Creates the file, or fails with [`ErrorKind::AlreadyExists`] if the name is taken.
    pub fn create_new(self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.stage(path, bytes)?.persist_noclobber(path).map_err(|failure| failure.error)?;
        self.flush_folder(path)
    }

    fn stage(self, path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let folder = folder_of(path);
        let mut staged = if self.is_private {
            create_private_folder(folder)?;
            NamedTempFile::new_in(folder)?
        } else {
            fs::create_dir_all(folder)?;
            // `tempfile` would make the file private; `File::create_new` follows the umask.
            let staged = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            if let Ok(old) = path.metadata() {
                staged.as_file().set_permissions(old.permissions())?;
            }
            staged
        };
        staged.write_all(bytes)?;
        if self.is_durable {
            staged.as_file().sync_all()?;
        }
        Ok(staged)
    }

    /// A rename is on the disk only once its folder is. Windows cannot flush a folder.
    fn flush_folder(self, path: &Path) -> io::Result<()> {
        if !self.is_durable || cfg!(windows) {
            return Ok(());
        }
        match File::open(folder_of(path)).and_then(|folder| folder.sync_all()) {
            // Some file systems cannot flush a folder either, and the file is in place.
            Err(e) if matches!(e.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
                Ok(())
            }
            result => result,
        }
    }
}

/// Creates a folder and its missing parents, for their owner alone.
///
/// The error is never [`ErrorKind::AlreadyExists`], which [`AtomicWrite::create_new`] keeps for
/// a taken name.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(|error| {
        let kind = match error.kind() {
            ErrorKind::AlreadyExists => ErrorKind::NotADirectory,
            kind => kind,
        };
        io::Error::new(kind, format!("cannot create `{}`: {error}", folder.display()))
    })
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
