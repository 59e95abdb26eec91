//! Writes to an agent's folders. Each is whole or absent, and none replaces what it did not expect.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use plugwright_store::{StoreError, exchange_paths, write_step};
use sha2::{Digest, Sha256};

/// The longest chain of links that Linux follows.
const MAX_LINKS: usize = 40;

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Whether anything has this name, a dangling link included.
pub(crate) fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Where a write to `path` lands, which need not exist.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Some(existing) = path.ancestors().find(|ancestor| is_present(ancestor)) else { break };
        let rest = path.strip_prefix(existing).unwrap_or(Path::new(""));
        let join = |start: PathBuf| start.components().chain(rest.components()).collect();
        if let Ok(real) = dunce::canonicalize(existing) {
            return join(real);
        }
        let (Ok(target), Some(folder)) = (fs::read_link(existing), existing.parent()) else {
            break;
        };
        path = join(folder.join(target));
    }
    path
}

/// The content of a regular file; `None` if there is nothing of that name.
pub(crate) fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => fs::read(path).map(Some),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// The name under which `path` is prepared. It is fixed, so that one left by a kill can be found.
pub(crate) fn staging_path(path: &Path) -> PathBuf {
    let name = digest(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".plugwright-{}.tmp", &name[..12]))
}

/// Deletes what an interrupted write to `path` left behind.
pub(crate) fn clear_staging(path: &Path) {
    // Nearly always there is nothing, and a file that stays is in nobody's way.
    let _ = fs::remove_file(staging_path(path));
}

pub(crate) fn create_parent(path: &Path) -> Result<(), StoreError> {
    match path.parent() {
        Some(folder) if !folder.is_dir() => {
            write_step("create", folder, || fs::create_dir_all(folder))
        }
        _ => Ok(()),
    }
}

/// Creates or replaces a file that is Plugwright's.
pub(crate) fn write(
    path: &Path,
    mut content: impl Read,
    is_executable: bool,
) -> Result<(), StoreError> {
    put(path, |staged| io::copy(&mut content, &mut create(staged, is_executable)?).map(drop))
}

/// Creates or replaces a link that is Plugwright's.
pub(crate) fn link(path: &Path, target: &Path) -> Result<(), StoreError> {
    put(path, |staged| symlink(target, staged))
}

fn put(path: &Path, prepare: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), StoreError> {
    let staged = staging_path(path);
    create_parent(path)?;
    clear_staging(path);
    write_step("write", path, || prepare(&staged))
        .and_then(|()| write_step("put in place", path, || fs::rename(&staged, path)))
        .inspect_err(|_| clear_staging(path))
}

pub(crate) fn remove(path: &Path) -> Result<(), StoreError> {
    write_step("remove", path, || match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    })
}

/// Gives a file of the user's the content `new`, if it still has the content `old`. `None` stands
/// for no file. Returns false, and changes nothing, if another program wrote it in the meantime.
pub(crate) fn replace_if_unchanged(
    path: &Path,
    old: Option<&str>,
    new: Option<&str>,
) -> Result<bool, StoreError> {
    let has_old =
        |file: &Path| read(file).is_ok_and(|bytes| bytes.as_deref() == old.map(str::as_bytes));
    let Some(new) = new else {
        return write_step("remove", path, || {
            if has_old(path) { fs::remove_file(path).map(|()| true) } else { Ok(false) }
        });
    };
    let staged = staging_path(path);
    create_parent(path)?;
    clear_staging(path);
    let swap = || {
        write_step("write", path, || stage_like(path, &staged, new))?;
        if !has_old(path) {
            return Ok(false);
        }
        // An exchange shows what was replaced, so that a write since the check is not lost either.
        if old.is_some() && exchange_paths(&staged, path)? {
            let is_unchanged = has_old(&staged);
            if !is_unchanged {
                write_step("restore", path, || fs::rename(&staged, path))?;
            }
            return Ok(is_unchanged);
        }
        write_step("put in place", path, || {
            if has_old(path) { fs::rename(&staged, path).map(|()| true) } else { Ok(false) }
        })
    };
    let result = swap();
    clear_staging(path);
    result
}

/// Settings may hold secrets, so the new file gets the old one's permissions before its content.
fn stage_like(model: &Path, staged: &Path, text: &str) -> io::Result<()> {
    let mut file = create(staged, false)?;
    if let Ok(metadata) = model.metadata() {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away; for others it is already theirs.
            let _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
        }
        file.set_permissions(metadata.permissions())?;
    }
    io::Write::write_all(&mut file, text.as_bytes())?;
    file.sync_all()
}

/// Creates a file that does not exist yet.
pub(crate) fn create(path: &Path, is_executable: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if is_executable { 0o777 } else { 0o666 },
    );
    #[cfg(not(unix))]
    let _ = is_executable;
    options.write(true).create_new(true).open(path)
}

#[cfg(unix)]
pub(crate) fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
pub(crate) fn is_executable(_: &fs::Metadata) -> bool {
    false
}

#[cfg(unix)]
pub(crate) fn symlink(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Links need a privilege on Windows, so nothing that is rendered there has one.
#[cfg(not(unix))]
pub(crate) fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Puts the content of these files, which share a file system, on the disk.
pub(crate) fn flush(files: &[PathBuf]) -> Result<(), StoreError> {
    /// Above this many files, one flush of the whole file system is quicker than one for each.
    #[cfg(target_os = "linux")]
    const SYNCFS_THRESHOLD: usize = 48;
    #[cfg(target_os = "linux")]
    if let Some(file) = files.get(SYNCFS_THRESHOLD) {
        return write_step("flush", file, || Ok(rustix::fs::syncfs(File::open(file)?)?));
    }
    for file in files {
        // Windows flushes only a file that is open for writing.
        let flushed = File::options().write(true).open(file).and_then(|file| file.sync_all());
        flushed.map_err(|error| StoreError::io("flush", file.clone(), error))?;
    }
    Ok(())
}
