//! The copies of plugins that agents read, so that an agent's write never reaches the store.
//!
//! A copy is `delivered/<agent>/<plugin>-<key>` in the home. It has the plugin's files under `files`,
//! with their text prepared for that agent, and generated files beside them. The key covers all that
//! the content depends on, so a change makes a new copy and leaves the old one to running conversations.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use plugwright_manager::delivered::INDEX;
use plugwright_manifest::{invisible, limits, text};
use plugwright_store::{StoreError, write_step};
use serde::{Deserialize, Serialize};

use crate::disk;

/// The folder of a copy that has the plugin's own files.
pub(crate) const FILES: &str = "files";
/// Its time says since when no connection uses the copy.
const RETIRED: &str = ".plugwright-retired";
/// How long a conversation can go on with the files that it began with.
const RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);

/// What a copy is to hold, by path below its folder with `/` between the parts.
#[derive(Debug)]
pub(crate) struct PluginCopy {
    pub(crate) plugin: String,
    pub(crate) folder: PathBuf,
    pub(crate) is_trusted: bool,
    pub(crate) files: BTreeMap<String, Source>,
}

#[derive(Debug)]
pub(crate) enum Source {
    Text(String),
    Script(String),
    File(PathBuf),
    Link(PathBuf),
}

/// Tells a file as it was written from one that was edited. It is no defence against forgery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checksum {
    length: u64,
    crc32: u32,
}

/// The regular files of a copy, as they were written.
pub(crate) type Index = BTreeMap<String, Checksum>;

impl Checksum {
    /// `None` unless `path` is a regular file that can be read.
    pub(crate) fn of_file(path: &Path) -> Option<Self> {
        if !path.symlink_metadata().ok()?.is_file() {
            return None;
        }
        Self::while_copying(File::open(path).ok()?, io::sink()).ok()
    }

    fn while_copying(mut from: impl Read, mut to: impl Write) -> io::Result<Self> {
        let mut hasher = crc32fast::Hasher::new();
        let mut length = 0;
        let mut buffer = [0; 32 << 10];
        loop {
            let count = from.read(&mut buffer)?;
            if count == 0 {
                return Ok(Self { length, crc32: hasher.finalize() });
            }
            hasher.update(&buffer[..count]);
            to.write_all(&buffer[..count])?;
            length += count as u64;
        }
    }
}

impl PluginCopy {
    /// Writes the files of a copy that is not complete. It counts once it is [sealed](seal).
    pub(crate) fn write(&self) -> Result<Index, StoreError> {
        if self.folder.exists() {
            write_step("remove", &self.folder, || fs::remove_dir_all(&self.folder))?;
        }
        let mut index = Index::new();
        let mut folders = BTreeSet::new();
        for (name, source) in &self.files {
            let path = self.folder.join(name);
            let folder = path.parent().unwrap_or(&self.folder);
            let checksum = write_step("write", &path, || {
                if folders.insert(folder.to_owned()) {
                    fs::create_dir_all(folder)?;
                }
                source.write_to(&path)
            })?;
            if let Some(checksum) = checksum {
                index.insert(name.clone(), checksum);
            }
        }
        Ok(index)
    }

    /// The files that were deleted from a complete copy.
    pub(crate) fn missing_files(&self) -> Vec<&str> {
        let names = self.files.keys().map(String::as_str);
        names.filter(|name| !disk::is_present(&self.folder.join(name))).collect()
    }

    pub(crate) fn restore(&self, name: &str) -> Result<(), StoreError> {
        let path = self.folder.join(name);
        let staged = disk::staging_path(&path);
        disk::create_parent(&path)?;
        disk::clear_staging(&path);
        write_step("write", &path, || {
            self.files[name].write_to(&staged)?;
            fs::rename(&staged, &path)
        })
    }
}

impl Source {
    fn write_to(&self, path: &Path) -> io::Result<Option<Checksum>> {
        let checksum = match self {
            Self::Link(target) => return disk::symlink(target, path).map(|()| None),
            Self::Text(text) => {
                Checksum::while_copying(text.as_bytes(), disk::create(path, false)?)
            }
            Self::Script(text) => {
                Checksum::while_copying(text.as_bytes(), disk::create(path, true)?)
            }
            Self::File(source) => {
                let file = File::open(source)?;
                let metadata = file.metadata()?;
                let to = disk::create(path, disk::is_executable(&metadata))?;
                if metadata.len() > limits::TEXT_FILE_BYTES {
                    Checksum::while_copying(file, to)
                } else {
                    Checksum::while_copying(visible_content(source, file)?.as_slice(), to)
                }
            }
        };
        checksum.map(Some)
    }
}

/// The bytes of a plugin's file, less any invisible text.
fn visible_content(path: &Path, mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if text::is_binary(&name, &bytes) {
        return Ok(bytes);
    }
    if let Cow::Owned(visible) = invisible::remove(&text::decode(&bytes).0) {
        return Ok(visible.into_bytes());
    }
    Ok(bytes)
}

/// Marks a copy as complete. Its files must be on the disk first.
pub(crate) fn seal(folder: &Path, index: &Index) -> Result<(), StoreError> {
    let json = serde_json::to_vec(index).unwrap_or_default();
    disk::write(&folder.join(INDEX), json.as_slice(), false)
}

pub(crate) fn is_complete(folder: &Path) -> bool {
    folder.join(INDEX).metadata().is_ok_and(|metadata| metadata.len() > 0)
}

/// Empty for a copy that is gone or incomplete.
pub(crate) fn index_of(folder: &Path) -> Index {
    serde_json::from_slice(&fs::read(folder.join(INDEX)).unwrap_or_default()).unwrap_or_default()
}

/// The files of a copy whose content is not what was written. New files do not count.
pub(crate) fn edited_files(folder: &Path) -> Vec<String> {
    let sealed = folder.join(INDEX).metadata().and_then(|metadata| metadata.modified()).ok();
    let mut edited = Vec::new();
    for (name, checksum) in index_of(folder) {
        let path = folder.join(&name);
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let is_untouched = metadata.len() == checksum.length && metadata.modified().ok() < sealed;
        if !is_untouched && Checksum::of_file(&path).is_some_and(|found| found != checksum) {
            edited.push(name);
        }
    }
    edited
}

/// Replaces `to` with the content and the executable bit of `from`.
pub(crate) fn copy_file(from: &Path, to: &Path) -> Result<(), StoreError> {
    let unreadable = |error| StoreError::io("read", from.to_owned(), error);
    let file = File::open(from).map_err(unreadable)?;
    let is_executable = disk::is_executable(&file.metadata().map_err(unreadable)?);
    disk::write(to, file, is_executable)
}

/// Whether running conversations may still need the copies that no connection uses.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Retention {
    ForConversations,
    None,
}

/// Deletes the copies in `folder` that are not in use. One with an edited file always stays.
pub(crate) fn prune(
    folder: &Path,
    in_use: &BTreeSet<&Path>,
    retention: Retention,
) -> Result<(), StoreError> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let copy = entry.path();
        if !copy.is_dir() {
            continue;
        }
        let marker = copy.join(RETIRED);
        let retired = marker.metadata().and_then(|metadata| metadata.modified()).ok();
        if in_use.contains(copy.as_path()) {
            if retired.is_some() {
                disk::remove(&marker)?;
            }
            continue;
        }
        let has_expired =
            retired.is_some_and(|time| time.elapsed().is_ok_and(|age| age > RETENTION));
        if retention == Retention::None || has_expired || !is_complete(&copy) {
            if edited_files(&copy).is_empty() {
                disk::remove(&copy.join(INDEX))?;
                write_step("remove", &copy, || fs::remove_dir_all(&copy))?;
            }
        } else if retired.is_none() {
            write_step("write", &marker, || File::create(&marker))?;
        }
    }
    // This fails while a copy is left, as it should.
    let _ = fs::remove_dir(folder);
    Ok(())
}
