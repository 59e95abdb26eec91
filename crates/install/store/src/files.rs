//! The list of a revision's files, for comparing it with the disk or with another revision.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::copy::{self, FileHash, FileHashes};
use crate::error::{IoContext, StoreError};
use crate::{Revision, StagedPackage, disk};

/// The hash of every file of one package.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileList(FileHashes);

/// How two sets of files differ, by sorted `/`-separated paths.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileChanges {
    /// Files that only the second has.
    pub added: Vec<String>,
    /// Files whose content or executable bit differs.
    pub changed: Vec<String>,
    /// Files that only the first has.
    pub removed: Vec<String>,
}

impl FileChanges {
    /// A file that is changed or missing, if there is one. An added file is no damage, since a
    /// plugin's own programs leave caches beside their sources.
    pub fn first_damaged(&self) -> Option<&str> {
        self.changed.iter().chain(&self.removed).next().map(String::as_str)
    }
}

impl FileList {
    /// What would have to change for these files to become `new`.
    pub fn changes_to(&self, new: &Self) -> FileChanges {
        let mut changes = FileChanges::default();
        for (path, file) in &self.0 {
            match new.0.get(path) {
                None => changes.removed.push(path.clone()),
                Some(other) if other != file => changes.changed.push(path.clone()),
                Some(_) => {}
            }
        }
        changes.added.extend(new.0.keys().filter(|path| !self.0.contains_key(*path)).cloned());
        changes
    }
}

impl FileList {
    /// The identity that these files have with this catalog entry.
    pub fn identity_with(&self, entry: &plugwright_manifest::EntryManifest) -> String {
        crate::copy::identity(&self.0, entry)
    }
}

impl StagedPackage {
    /// The hashes of the staged files.
    pub fn files(&self) -> FileList {
        FileList(self.files.clone())
    }
}

impl Revision {
    /// The hashes of the files as they were installed or, where that is not on record, as they are now.
    pub fn files(&self) -> Result<FileList, StoreError> {
        if let Ok(recorded) = self.recorded_hashes() {
            return Ok(FileList(recorded));
        }
        let hashed = entries_below(self.root())?.into_par_iter().filter_map(|(key, path)| {
            let file = hash_file(&path).transpose()?;
            Some(file.map(|file| (key, file)))
        });
        hashed.collect::<Result<_, _>>().map(FileList)
    }

    /// Hashes its files, and says how they differ from those that were installed.
    ///
    /// `None` for a folder that Plugwright did not write, of which nothing is on record.
    pub fn verify(&self) -> Result<Option<FileChanges>, StoreError> {
        if self.identity().is_none() {
            return Ok(None);
        }
        let mut changes = compare(self.root(), &self.recorded_hashes()?)?;
        changes.added.retain(|path| !self.is_node_link(&self.root().join(path)));
        Ok(Some(changes))
    }

    /// Whether Plugwright wrote this revision, and no installed file is changed or missing.
    pub fn is_intact(&self) -> bool {
        matches!(self.verify(), Ok(Some(changes)) if changes.first_damaged().is_none())
    }

    /// Hashes the installed files whose `/`-separated path is wanted, and returns those that are
    /// changed, missing or unreadable. A folder that Plugwright did not write has none.
    pub fn damaged_files(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>, StoreError> {
        if self.identity().is_none() {
            return Ok(Vec::new());
        }
        let files = self.recorded_hashes()?.into_iter();
        let damaged =
            files.filter(|(key, file)| is_wanted(key) && !is_intact(&self.root().join(key), file));
        Ok(damaged.map(|(key, _)| key).collect())
    }

    /// The identity vouches for the list, so an edited list cannot vouch for edited files.
    pub(crate) fn recorded_hashes(&self) -> Result<FileHashes, StoreError> {
        let path = self.hashes_path();
        let bytes = disk::read(&path)?.unwrap_or_default();
        let is_ours = |files: &FileHashes| {
            self.entry().map(|entry| copy::identity(files, entry)).as_deref() == self.identity()
        };
        let files = serde_json::from_slice(&bytes).ok().filter(is_ours);
        files.ok_or(StoreError::DamagedFileList { path })
    }
}

fn compare(root: &Path, expected: &FileHashes) -> Result<FileChanges, StoreError> {
    let mut found = entries_below(root)?;
    let mut changes = FileChanges::default();
    let mut present = Vec::new();
    for (key, file) in expected {
        match found.remove(key) {
            Some(path) => present.push((key, file, path)),
            None => changes.removed.push(key.clone()),
        }
    }
    let changed = present.into_par_iter().filter(|(_, file, path)| !is_intact(path, file));
    changes.changed = changed.map(|(key, ..)| key.clone()).collect();
    changes.added = found.into_keys().collect();
    Ok(changes)
}

/// A file that cannot be read is not the one that was installed.
fn is_intact(path: &Path, installed: &FileHash) -> bool {
    matches!(hash_file(path), Ok(Some(found)) if installed.matches(&found))
}

/// `None` for anything but a regular file.
fn hash_file(path: &Path) -> Result<Option<FileHash>, StoreError> {
    let metadata = path.symlink_metadata().context("read", path)?;
    if !metadata.is_file() {
        return Ok(None);
    }
    let sha256 = File::open(path).and_then(|file| copy::hash(file, metadata.len(), |_| Ok(())));
    Ok(Some(FileHash {
        sha256: sha256.context("read", path)?,
        executable: disk::is_executable(&metadata),
    }))
}

/// Everything below `root` but folders. No link is followed.
pub(crate) fn entries_below(root: &Path) -> Result<BTreeMap<String, PathBuf>, StoreError> {
    let mut found = BTreeMap::new();
    let mut folders = vec![(String::new(), root.to_owned())];
    while let Some((prefix, folder)) = folders.pop() {
        let entries = match fs::read_dir(&folder) {
            Err(error) if disk::is_absent(&error) => continue,
            entries => entries.context("list", &folder)?,
        };
        for entry in entries {
            let entry = entry.context("list", &folder)?;
            let mut key = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.file_type().context("list", &folder)?.is_dir() {
                folders.push((key + "/", entry.path()));
                continue;
            }
            // Names that are not UTF-8 can give the same text, and neither may hide the other.
            if found.contains_key(&key) {
                key = format!("{:?}", entry.path());
            }
            found.insert(key, entry.path());
        }
    }
    Ok(found)
}

/// The bytes in the files below `root`, as far as they can be counted.
pub(crate) fn size_of(root: &Path) -> u64 {
    let paths = entries_below(root).unwrap_or_default().into_values();
    paths.filter_map(|path| path.symlink_metadata().ok()).map(|file| file.len()).sum()
}
