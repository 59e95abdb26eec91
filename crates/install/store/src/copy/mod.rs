//! Copying a package into staging, hashing it on the way.

mod view;
mod walk;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, EntryManifest};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::view::SourceView;
use self::walk::{SourceFile, Walk};
use crate::error::{IoContext, StoreError};
use crate::{Staging, disk};

/// Each file of a revision, by its `/`-separated path.
pub(crate) type FileHashes = BTreeMap<String, FileHash>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileHash {
    pub(crate) sha256: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) executable: bool,
}

impl FileHash {
    /// Whether a file on disk is this one. Only Unix keeps the executable bit with the file.
    pub(crate) fn matches(&self, on_disk: &Self) -> bool {
        self.sha256 == on_disk.sha256 && (self.executable == on_disk.executable || !cfg!(unix))
    }
}

/// A complete copy of a package, not yet published.
#[derive(Debug)]
pub struct StagedPackage {
    pub(crate) root: PathBuf,
    pub(crate) identity: String,
    pub(crate) entry: EntryManifest,
    pub(crate) files: FileHashes,
    /// Every file and folder that was made, for flushing.
    pub(crate) written: Vec<PathBuf>,
    pub(crate) dropped: Vec<Diagnostic>,
    ignored: Vec<String>,
}

impl StagedPackage {
    /// The folder of the copy.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `sha256:` and a hash over its files and its catalog entry.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// The catalog entry that is kept with it.
    pub fn entry(&self) -> &EntryManifest {
        &self.entry
    }

    /// The files and folders that its [`SourceView`] left out, as sorted `/`-separated paths.
    pub fn ignored(&self) -> &[String] {
        &self.ignored
    }

    /// The diagnostics that are stored with the revision.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.dropped
    }

    /// Stores a diagnostic with the revision, for a problem that its files will not show.
    pub fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        self.dropped.push(diagnostic);
    }
}

impl Staging {
    /// Copies the folder `source`. A link is copied as its content if that lies under `boundary`.
    pub fn copy_package(
        &self,
        source: &Path,
        boundary: &Path,
        entry: EntryManifest,
    ) -> Result<StagedPackage, StoreError> {
        self.copy_package_with(source, boundary, entry, &SourceView::default())
    }

    /// Like [`copy_package`](Self::copy_package), with the corrections of `view`. The identity is
    /// still the hash of what is copied.
    pub fn copy_package_with(
        &self,
        source: &Path,
        boundary: &Path,
        entry: EntryManifest,
        view: &SourceView,
    ) -> Result<StagedPackage, StoreError> {
        let Walk { folders, files, dropped, mut ignored, .. } =
            Walk::run(source, boundary, &self.home, view)?;
        ignored.sort();
        let root = self.fresh_path();
        let mut written = vec![root.clone()];
        written.extend(folders.iter().map(|folder| root.join(folder)));
        for folder in &written {
            disk::step("create", folder, || fs::create_dir(folder))?;
        }
        let copied = files
            .par_iter()
            .map(|file| Ok((file.key(), copy_file(file, &root.join(&file.relative))?)));
        let hashes = copied.collect::<Result<FileHashes, StoreError>>()?;
        written.extend(files.iter().map(|file| root.join(&file.relative)));
        Ok(StagedPackage {
            identity: identity(&hashes, &entry),
            root,
            entry,
            files: hashes,
            written,
            dropped,
            ignored,
        })
    }
}

fn copy_file(file: &SourceFile, target: &Path) -> Result<FileHash, StoreError> {
    let source = File::open(&file.real).context("read", &file.real)?;
    let sha256 = disk::step("copy", &file.real, || {
        let mode = if file.executable { 0o777 } else { 0o666 };
        let allowed = if file.is_private { 0o700 } else { 0o777 };
        let mut copy = disk::create_file(target, mode & allowed)?;
        // No more than was counted against the limit, even if the file has grown since.
        hash(source.take(file.length), file.length, |chunk| copy.write_all(chunk))
    })?;
    Ok(FileHash { sha256, executable: file.executable })
}

/// Hashes a stream of about `length` bytes, showing each chunk to `sink`.
pub(crate) fn hash(
    mut stream: impl Read,
    length: u64,
    mut sink: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; length.clamp(1, 1 << 16) as usize];
    loop {
        match stream.read(&mut buffer) {
            Ok(0) => return Ok(hex::encode(hasher.finalize())),
            Ok(count) => {
                hasher.update(&buffer[..count]);
                sink(&buffer[..count])?;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

pub(crate) fn identity(files: &FileHashes, entry: &EntryManifest) -> String {
    let mut hasher = Sha256::new();
    for (path, file) in files {
        for part in [path.as_str(), if file.executable { "x" } else { "-" }, &file.sha256] {
            hasher.update(part);
            hasher.update([0]);
        }
    }
    hasher.update([0]);
    hasher.update(entry.fingerprint());
    format!("sha256:{}", hex::encode(hasher.finalize()))
}
