//! Replacing a whole file or folder, durably and in one step.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::disk::{self, Flush};
use crate::{StoreError, StoreWriter};

/// Who may read a file that is new. One that exists keeps its permissions.
#[derive(Clone, Copy, Debug)]
pub enum Readers {
    /// Its owner alone.
    Owner,
    /// Whoever the umask allows.
    Anyone,
}

/// How a conditional replacement ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Replacement {
    /// The file has the new content.
    Done,
    /// Somebody else has changed the file, and it is as they left it.
    Conflict,
}

/// New content, flushed beside the file that it is for. Dropping it deletes the temporary file.
struct PendingFile {
    temporary: PathBuf,
    target: PathBuf,
}

impl StoreWriter<'_> {
    /// Replaces a file that only Plugwright writes. A link is followed, and permissions are kept.
    pub fn replace_file(&self, path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
        let pending = PendingFile::write(path, bytes, Readers::Owner)?;
        disk::rename(&pending.temporary, &pending.target)?;
        pending.finish()
    }

    /// Replaces a file that people edit too, provided that it still holds `expected`.
    /// `None` expects that there is no such file.
    pub fn replace_if_unchanged(
        &self,
        path: &Path,
        expected: Option<&[u8]>,
        bytes: &[u8],
        readers: Readers,
    ) -> Result<Replacement, StoreError> {
        let pending = PendingFile::write(path, bytes, readers)?;
        let PendingFile { temporary, target } = &pending;
        if disk::read(target)?.as_deref() != expected {
            return Ok(Replacement::Conflict);
        }
        // An editor takes no lock, so it may still save after that comparison. Unlike a rename,
        // a swap keeps what it displaces, and a hard link displaces nothing.
        if expected.is_none() {
            match fs::hard_link(temporary, target) {
                Ok(()) => {}
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    return Ok(Replacement::Conflict);
                }
                Err(_) => disk::rename(temporary, target)?,
            }
        } else if !disk::exchange(temporary, target)? {
            disk::rename(temporary, target)?;
        } else if disk::read(temporary).ok().flatten().as_deref() != expected {
            disk::rename(temporary, target)?;
            return Ok(Replacement::Conflict);
        }
        pending.finish()?;
        Ok(Replacement::Done)
    }

    /// Puts a staged folder at `target`, in one step where the system can swap folders.
    pub fn replace_folder(&self, staged: &Path, target: &Path) -> Result<(), StoreError> {
        let parent = target.parent().unwrap_or(target);
        disk::create_folders(parent)?;
        if !disk::exchange(staged, target)? {
            self.staging.discard(target)?;
            disk::rename(staged, target)?;
        }
        Flush::of([parent.to_owned()]).run()
    }
}

impl PendingFile {
    fn write(path: &Path, bytes: &[u8], readers: Readers) -> Result<Self, StoreError> {
        let dangling = || Some(path.parent()?.join(path.read_link().ok()?));
        let target =
            dunce::canonicalize(path).ok().or_else(dangling).unwrap_or_else(|| path.to_owned());
        // One fixed name: the writer is alone, and a killed one leaves nothing that piles up.
        let name = format!(".{}.new", target.file_name().unwrap_or_default().display());
        let pending = Self { temporary: target.with_file_name(name), target };
        disk::create_folders(pending.folder())?;
        disk::step("write", &pending.target, || {
            let _ = fs::remove_file(&pending.temporary);
            let old = fs::metadata(&pending.target).ok();
            let mode = match (&old, readers) {
                (None, Readers::Anyone) => 0o666,
                _ => 0o600,
            };
            let mut file = disk::create_file(&pending.temporary, mode)?;
            if let Some(old) = old {
                copy_access(&old, &file)?;
            }
            file.write_all(bytes)?;
            file.sync_all()
        })?;
        Ok(pending)
    }

    fn folder(&self) -> &Path {
        self.target.parent().unwrap_or(&self.target)
    }

    fn finish(self) -> Result<(), StoreError> {
        let folder = self.folder().to_owned();
        drop(self);
        Flush::of([folder]).run()
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.temporary);
    }
}

fn copy_access(old: &Metadata, file: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away, but anyone can choose among their own groups.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file, None, Some(old.gid())));
    }
    file.set_permissions(old.permissions())
}
