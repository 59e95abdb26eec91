//! Checks a commit against the limits of a package, before any of its files is written.
//!
//! Git stores equal files and folders once, so the size of a download says nothing about the size
//! of its checkout.

use std::collections::HashSet;
use std::fs;

use plugwright_manifest::limits::{
    ARCHIVE_NAME_BYTES, NESTING_LEVELS, PACKAGE_BYTES, PACKAGE_FILES,
};

use super::command::Git;
use super::{GitError, GitSource};

/// Files and folders in the whole commit. Git lists them all even for a sparse checkout.
const MAX_ENTRIES: usize = 10 * PACKAGE_FILES;
/// `$Id$` gains a hash of up to 64 digits.
const IDENT_GROWTH: u64 = 18;
const CRLF_GROWTH: u64 = 2;
/// UTF-32 takes four bytes for each of ASCII's.
const ENCODING_GROWTH: u64 = 4;

/// How much may still be written. A package's submodules and LFS files share one budget.
pub(super) struct Budget {
    files: usize,
    bytes: u64,
}

impl Budget {
    pub(super) const PACKAGE: Self = Self { files: PACKAGE_FILES, bytes: PACKAGE_BYTES };

    pub(super) fn spend(
        &mut self,
        source: &GitSource,
        files: usize,
        bytes: u64,
    ) -> Result<(), GitError> {
        if bytes > self.bytes {
            return Err(source.too_large(format!("{} MiB when checked out", PACKAGE_BYTES >> 20)));
        }
        if files > self.files {
            return Err(source.too_large(format!("{PACKAGE_FILES} files or folders")));
        }
        self.bytes -= bytes;
        self.files -= files;
        Ok(())
    }
}

/// A file or link that the checkout would write.
struct Blob {
    object: String,
    path: Vec<u8>,
    size: u64,
}

/// What a sparse checkout in git's cone mode writes: all below its folders, and the files
/// directly in the folders above them. Paths are in lower case, since git may ignore case.
struct Cone {
    folders: HashSet<Vec<u8>>,
    parents: HashSet<Vec<u8>>,
}

impl Cone {
    fn of(source: &GitSource) -> Self {
        let paths = source.sparse_paths.iter();
        let folders: HashSet<_> =
            paths.map(|path| path.as_str().as_bytes().to_ascii_lowercase()).collect();
        let parents = folders.iter().flat_map(|folder| ancestors(folder)).map(Vec::from).collect();
        Self { folders, parents }
    }

    fn contains(&self, path: &[u8]) -> bool {
        let path = path.to_ascii_lowercase();
        ancestors(&path).next_back().is_some_and(|parent| self.parents.contains(parent))
            || ancestors(&path).any(|folder| self.folders.contains(folder))
    }
}

/// The folders above `path`, from the root down.
fn ancestors(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let ends = (0..path.len()).filter(|at| *at == 0 || path[*at] == b'/');
    ends.map(|end| &path[..end])
}

impl GitSource {
    /// Fails if checking `commit` out would pass a limit.
    pub(super) fn check_size(
        &self,
        git: &Git<'_>,
        commit: &str,
        budget: &mut Budget,
    ) -> Result<(), GitError> {
        let mut files = self.list_files(git, commit)?;
        if self.is_sparse() {
            fetch_missing(git, commit, &files)?;
        }
        let objects: String = files.iter().flat_map(|file| [&file.object, "\n"]).collect();
        let mut unmeasured = files.iter_mut();
        let arguments = ["cat-file", "--batch-check=%(objectsize)"];
        git.run_with(&arguments, objects.as_bytes(), &mut |line| {
            let size = str::from_utf8(line).ok().and_then(|size| size.parse().ok());
            let (Some(file), Some(size)) = (unmeasured.next(), size) else {
                return Err(self.failure("a file of it is missing"));
            };
            file.size = size;
            Ok(())
        })?;
        let total =
            |files: &[Blob]| files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.size));
        let may_grow_past_limit =
            total(&files) > budget.bytes / (IDENT_GROWTH * CRLF_GROWTH * ENCODING_GROWTH);
        if may_grow_past_limit && total(&files) <= budget.bytes {
            self.add_growth(git, &mut files)?;
        }
        budget.spend(self, files.len(), total(&files))
    }

    fn list_files(&self, git: &Git<'_>, commit: &str) -> Result<Vec<Blob>, GitError> {
        let cone = Cone::of(self);
        let is_sparse = self.is_sparse();
        let mut files = Vec::new();
        let mut entries = 0;
        let mut folders = 0;
        let mut name_bytes = 0;
        git.run_with(&["ls-tree", "-r", "-t", "-z", commit], &[], &mut |record| {
            entries += 1;
            if entries > MAX_ENTRIES {
                return Err(self.too_large(format!("{MAX_ENTRIES} files and folders in a commit")));
            }
            // `<mode> <type> <object>\t<path>`
            let mut fields = record.splitn(4, |byte| matches!(byte, b' ' | b'\t')).skip(1);
            let (Some(kind), Some(object), Some(path)) =
                (fields.next(), fields.next(), fields.next())
            else {
                return Err(self.failure("its list of files cannot be read"));
            };
            if is_sparse && !cone.contains(path) {
                return Ok(());
            }
            if kind == b"blob" {
                let object = String::from_utf8_lossy(object).into_owned();
                files.push(Blob { object, path: path.to_owned(), size: 0 });
            } else {
                folders += 1;
            }
            name_bytes += path.len() as u64;
            if files.len().max(folders) > PACKAGE_FILES {
                Err(self.too_large(format!("{PACKAGE_FILES} files or folders")))
            } else if name_bytes > ARCHIVE_NAME_BYTES {
                Err(self.too_large(format!("{} MiB of names", ARCHIVE_NAME_BYTES >> 20)))
            } else if ancestors(path).count() > NESTING_LEVELS {
                Err(self.too_large(format!("{NESTING_LEVELS} levels of folders")))
            } else {
                Ok(())
            }
        })?;
        Ok(files)
    }

    /// Raises the size of each file that `.gitattributes` converts to the most that it can become.
    fn add_growth(&self, git: &Git<'_>, files: &mut [Blob]) -> Result<(), GitError> {
        let mut index = Vec::new();
        let mut paths = Vec::new();
        for file in &*files {
            if file.path.to_ascii_lowercase().ends_with(b".gitattributes") {
                index.extend(
                    [b"100644 ", file.object.as_bytes(), b"\t", &file.path, b"\0"].concat(),
                );
            }
            paths.extend(file.path.iter().chain(b"\0"));
        }
        if index.is_empty() {
            return Ok(());
        }
        // Before version 2.40, git reads attributes only from files or from the index.
        git.run_with(&["update-index", "-z", "--index-info"], &index, &mut |_| Ok(()))?;
        let arguments =
            ["check-attr", "--cached", "--stdin", "-z", "ident", "eol", "working-tree-encoding"];
        // Git prints path, attribute and value for each of three attributes: nine records a file.
        let mut position = 0;
        git.run_with(&arguments, &paths, &mut |record| {
            let growth = match (position % 9, record) {
                (2, b"set") => IDENT_GROWTH,
                (5, b"crlf") => CRLF_GROWTH,
                (8, value) if !matches!(value, b"unspecified" | b"unset") => ENCODING_GROWTH,
                _ => 1,
            };
            if let Some(file) = files.get_mut(position / 9) {
                file.size *= growth;
            }
            position += 1;
            Ok(())
        })?;
        fs::remove_file(git.folder.join(".git/index")).map_err(|error| self.failure(error))
    }
}

/// Fetches the content that a partial fetch left out, in one request. Measuring would otherwise
/// make git fetch each file by itself.
fn fetch_missing(git: &Git<'_>, commit: &str, files: &[Blob]) -> Result<(), GitError> {
    let wanted: HashSet<_> = files.iter().map(|file| file.object.as_bytes()).collect();
    let mut missing = Vec::new();
    let list = ["rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", commit];
    git.run_with(&list, &[], &mut |line| {
        if let Some(object) = line.strip_prefix(b"?").filter(|object| wanted.contains(object)) {
            missing.extend(object.iter().chain(b"\n"));
        }
        Ok(())
    })?;
    if missing.is_empty() {
        return Ok(());
    }
    let fetch = [
        "-c",
        "fetch.negotiationAlgorithm=noop",
        "fetch",
        "--progress",
        "--no-tags",
        "--no-recurse-submodules",
        "--no-write-fetch-head",
        "--filter=blob:none",
        "--stdin",
        "origin",
    ];
    git.run_with(&fetch, &missing, &mut |_| Ok(()))
}
