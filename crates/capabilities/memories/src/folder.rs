//! Reading inside the memories folder, and nowhere else.

use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plugwright_manifest::{PackagePath, limits, text};
use plugwright_registry::{Diagnostic, unblock};

use crate::codes;

const MAX_PATH_BYTES: usize = 1024;

/// The folder itself may be a link. Links and hidden files inside it are not memories.
#[derive(Clone)]
pub(crate) struct Folder(Arc<Path>);

pub(crate) struct Entry {
    pub(crate) path: PackagePath,
    pub(crate) is_folder: bool,
}

impl Folder {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self(root.into())
    }

    /// Runs blocking work on the folder.
    pub(crate) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> Result<T, Diagnostic> + Send + 'static,
    ) -> Result<T, Diagnostic> {
        unblock(move || work(&self)).await
    }

    /// The full path and its metadata, if it exists. Fails if any component is a link or is hidden.
    pub(crate) fn locate(
        &self,
        path: &PackagePath,
    ) -> Result<(PathBuf, Option<Metadata>), Diagnostic> {
        let present = |found: io::Result<Metadata>| match found {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(Some).map_err(|error| unavailable(path, error)),
        };
        let mut full_path = self.0.to_path_buf();
        let mut found = present(self.0.metadata())?;
        for part in path.parts().filter(|part| !part.is_empty()) {
            full_path.push(part);
            found = present(full_path.symlink_metadata())?;
            if part.starts_with('.') || found.as_ref().is_some_and(Metadata::is_symlink) {
                return Err(outside(path.as_str(), "links and hidden files are not memories"));
            }
        }
        Ok((full_path, found))
    }

    pub(crate) fn has(&self, path: &PackagePath) -> Result<bool, Diagnostic> {
        Ok(self.locate(path)?.1.is_some())
    }

    /// A file's whole text, with `\n` for line ends.
    pub(crate) fn read(&self, path: &PackagePath) -> Result<String, Diagnostic> {
        let limit = limits::DECLARATION_BYTES;
        if self.locate(path)?.1.is_some_and(|found| found.len() > limit) {
            return Err(unavailable(path, format!("it is over the limit of {} MiB", limit >> 20)));
        }
        self.read_start(path, limit)
    }

    /// The text in a file's first bytes.
    pub(crate) fn read_start(&self, path: &PackagePath, bytes: u64) -> Result<String, Diagnostic> {
        tracing::debug!(path = path.as_str(), "reading a memory");
        let (full_path, found) = self.locate(path)?;
        if !found.ok_or_else(|| missing(path))?.is_file() {
            return Err(unavailable(path, "it is not a regular file"));
        }
        let mut content = Vec::new();
        let read = std::fs::File::open(full_path)
            .and_then(|file| file.take(bytes).read_to_end(&mut content));
        read.map_err(|error| unavailable(path, error))?;
        let (text, _) = text::decode(&content);
        if text.contains('\0') {
            return Err(unavailable(path, "it is not text"));
        }
        Ok(text.replace("\r\n", "\n"))
    }

    /// A folder's entries, sorted by path. For a file, the one entry is the file itself.
    pub(crate) fn entries(
        &self,
        path: &PackagePath,
        skipped: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Entry>, Diagnostic> {
        let full_path = match self.locate(path)? {
            (_, None) if path.is_root() => return Ok(Vec::new()),
            (_, None) => return Err(missing(path)),
            (_, Some(found)) if !found.is_dir() && !path.is_root() => {
                return Ok(vec![Entry { path: path.clone(), is_folder: false }]);
            }
            (full_path, Some(_)) => full_path,
        };
        let mut entries = Vec::new();
        for entry in full_path.read_dir().map_err(|error| unavailable(path, error))? {
            let entry = entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)));
            let (name, kind) = entry.map_err(|error| unavailable(path, error))?;
            if name.as_encoded_bytes().starts_with(b".") {
                continue;
            }
            // List only paths that the model could pass back to these tools.
            let child = name.to_str().and_then(|name| parse(path.child(name)?.as_str()).ok());
            match child {
                Some(path) if kind.is_dir() || kind.is_file() => {
                    entries.push(Entry { path, is_folder: kind.is_dir() })
                }
                _ => {
                    let cause = "it is a link or a special file, or its name is not portable";
                    skipped.push(outside(&name.to_string_lossy(), cause));
                }
            }
            check_entry_count(path, entries.len())?;
        }
        entries.sort_unstable_by(|a, b| a.path.as_str().cmp(b.path.as_str()));
        Ok(entries)
    }

    /// Every file at or under a path, sorted.
    pub(crate) fn files(
        &self,
        path: &PackagePath,
        skipped: &mut Vec<Diagnostic>,
    ) -> Result<Vec<PackagePath>, Diagnostic> {
        let mut files = Vec::new();
        let mut pending = self.entries(path, skipped)?;
        while let Some(entry) = pending.pop() {
            if entry.is_folder {
                match self.entries(&entry.path, skipped) {
                    Ok(entries) => pending.extend(entries),
                    Err(failure) => skipped.push(failure),
                }
            } else {
                files.push(entry.path);
            }
            check_entry_count(path, files.len() + pending.len())?;
        }
        files.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
        Ok(files)
    }
}

/// A path as the model gives it. The empty one is the folder itself.
pub(crate) fn parse(path: &str) -> Result<PackagePath, Diagnostic> {
    if path.len() > MAX_PATH_BYTES {
        return Err(outside(path, "it is too long"));
    }
    PackagePath::parse(path).map_err(|error| outside(path, &error.to_string()))
}

pub(crate) fn unavailable(path: &PackagePath, cause: impl std::fmt::Display) -> Diagnostic {
    let name = if path.is_root() { "." } else { path.as_str() };
    let message = format!("cannot use `{name}` in the memories folder: {cause}");
    Diagnostic::new(codes::MEMORY_UNAVAILABLE, message)
}

fn missing(path: &PackagePath) -> Diagnostic {
    unavailable(path, "it does not exist").with_hint("`memories_list` shows what there is")
}

fn outside(path: &str, cause: &str) -> Diagnostic {
    let message = format!(
        "`{}` is not a path in the memories folder: {cause}",
        text::printable(&text::shorten(path, 200))
    );
    Diagnostic::new(codes::MEMORY_OUTSIDE_FOLDER, message)
}

fn check_entry_count(path: &PackagePath, entries: usize) -> Result<(), Diagnostic> {
    let limit = limits::PACKAGE_FILES;
    if entries > limit {
        return Err(unavailable(path, format!("it has more than {limit} entries")));
    }
    Ok(())
}
