//! Replacing Git LFS pointers with their files.
//!
//! `git-lfs` only downloads, and does so in a scratch repository that holds nothing but the
//! pointers. It therefore sees no setting of the source, and no filter runs. The format is in
//! <https://github.com/git-lfs/git-lfs/blob/main/docs/spec.md>.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use super::checkout::slashed;
use super::command::Git;
use super::fetch::{allow_filter_attributes, disable_filters};
use super::measure::Budget;
use super::{GitError, GitRevision, GitSource};
use crate::Fetcher;
use crate::checksum::{Algorithm, Checksum};

const VERSION_LINE: &str = "version https://git-lfs.github.com/spec/v1";
/// The format's own limit.
const MAX_POINTER_BYTES: u64 = 1024;
const POINTERS_REF: &str = "refs/heads/pointers";
/// Below `.git/objects`, where the size and progress of every download are watched.
const STORAGE: &str = "objects/lfs";

pub(crate) struct Pointer {
    checksum: Checksum,
    size: u64,
    /// Whether a program of the author's choice must convert the download.
    has_extension: bool,
}

pub(crate) struct LfsFile {
    /// The pointer file, which is replaced.
    pub(crate) path: PathBuf,
    /// Its path for messages.
    pub(crate) shown: String,
    pub(crate) pointer: Pointer,
}

impl Pointer {
    /// `None` if the file is no pointer.
    pub(crate) fn read(file: &Path) -> Option<Self> {
        if file.metadata().ok()?.len() >= MAX_POINTER_BYTES {
            return None;
        }
        let text = fs::read_to_string(file).ok()?;
        if text.lines().next()? != VERSION_LINE {
            return None;
        }
        let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
        Some(Self {
            checksum: Checksum::from_hex(Algorithm::Sha256, value("oid ")?)?,
            size: value("size ")?.parse().ok()?,
            has_extension: value("ext-").is_some(),
        })
    }

    /// The file in a clone's LFS storage, if it is there and intact.
    pub(crate) fn find_in(&self, storage: &Path) -> Option<PathBuf> {
        let path = self.path_in(storage);
        let checksum = Checksum::of(Algorithm::Sha256, &File::open(&path).ok()?).ok()?;
        if checksum == self.checksum && !self.has_extension { Some(path) } else { None }
    }

    fn path_in(&self, storage: &Path) -> PathBuf {
        let oid = self.checksum.hex();
        storage.join(format!("objects/{}/{}/{oid}", &oid[..2], &oid[2..4]))
    }
}

impl LfsFile {
    fn failure(&self, cause: GitError) -> GitError {
        GitError::Lfs { path: self.shown.clone(), cause: Box::new(cause) }
    }

    fn download_in(&self, scratch: &Path) -> PathBuf {
        self.pointer.path_in(&scratch.join(".git").join(STORAGE))
    }

    /// Puts the download in place of the pointer, if it is the file that the pointer describes.
    fn replace_with(&self, download: &Path) -> io::Result<()> {
        let mut content = File::open(download)?;
        if content.metadata()?.len() != self.pointer.size
            || Checksum::of(Algorithm::Sha256, &content)? != self.pointer.checksum
        {
            return Err(io::Error::other("the download does not match the pointer"));
        }
        content.rewind()?;
        let mut file = tempfile::NamedTempFile::new_in(download.with_file_name(""))?;
        io::copy(&mut content, &mut file)?;
        file.as_file().set_permissions(self.path.metadata()?.permissions())?;
        file.persist(&self.path)?;
        Ok(())
    }
}

/// Fetches those of `files` that have the attribute `filter=lfs` in the checkout of `git`.
pub(super) fn fetch_tracked(
    git: &Git<'_>,
    fetcher: &Fetcher,
    mut files: Vec<LfsFile>,
    budget: &mut Budget,
) -> Result<(), GitError> {
    let tracked = tracked_names(git, &files)?;
    files.retain(|file| tracked.contains(&slashed(git.folder, &file.path)));
    for file in &files {
        budget.spend(git.source, 0, file.pointer.size).map_err(|error| file.failure(error))?;
    }
    git.source.fetch_lfs_files(fetcher, git.folder, &files, &git.folder.join(".git"), git.progress)
}

impl GitSource {
    /// Replaces each pointer with its file. `clone` is a clone of this source, and is only read.
    /// The downloads pass through the folder `scratch`, on the file system of `files`.
    pub(crate) fn fetch_lfs_files(
        &self,
        fetcher: &Fetcher,
        clone: &Path,
        files: &[LfsFile],
        scratch: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<(), GitError> {
        let Some(first) = files.first() else { return Ok(()) };
        if let Some(file) = files.iter().find(|file| file.pointer.has_extension) {
            return Err(file.failure(self.failure("it needs an LFS extension, which is not run")));
        }
        let scratch = tempfile::tempdir_in(scratch).map_err(|error| self.failure(error))?;
        let version = fetcher.variables.git_in(scratch.path()).args(["lfs", "version"]).output();
        if !version.is_ok_and(|output| output.status.success()) {
            return Err(GitError::LfsUnavailable { path: first.shown.clone() });
        }
        let git = Git::new(self, fetcher, clone, progress);
        let downloaded = download(&git, fetcher, files, scratch.path());
        for file in files {
            let download = file.download_in(scratch.path());
            if !download.exists()
                && let Err(error) = downloaded
            {
                return Err(file.failure(error));
            }
            file.replace_with(&download).map_err(|error| file.failure(self.failure(error)))?;
        }
        Ok(())
    }
}

/// A file that only looks like a pointer stays as it is, as in a clone.
fn tracked_names(git: &Git<'_>, files: &[LfsFile]) -> Result<HashSet<String>, GitError> {
    let names: String = files.iter().map(|file| slashed(git.folder, &file.path) + "\0").collect();
    let mut records = Vec::new();
    // Our own override would hide the answer, and `check-attr` runs no filter.
    allow_filter_attributes(git.folder).map_err(|error| git.source.failure(error))?;
    let listed =
        git.run_with(&["check-attr", "--stdin", "-z", "filter"], names.as_bytes(), &mut |record| {
            records.push(String::from_utf8_lossy(record).into_owned());
            Ok(())
        });
    disable_filters(git.folder).map_err(|error| git.source.failure(error))?;
    listed?;
    // Git prints the path, the attribute and its value.
    let tracked = records.chunks(3).filter_map(|answer| match answer {
        [name, _, value] if value == "lfs" => Some(name.clone()),
        _ => None,
    });
    Ok(tracked.collect())
}

fn download(
    git: &Git<'_>,
    fetcher: &Fetcher,
    files: &[LfsFile],
    scratch: &Path,
) -> Result<(), GitError> {
    // A repository may name a server for its LFS files. Nothing else of `.lfsconfig` is used.
    let settings = git.committed_settings(".lfsconfig")?;
    let address = settings.get("lfs.url").or(settings.get("remote.origin.lfsurl"));
    let server = address.map(|address| git.source.named_source(address, GitRevision::Default));
    let server = server.transpose()?;

    let git = Git::new(server.as_ref().unwrap_or(git.source), fetcher, scratch, git.progress);
    git.run(&["init", "--quiet", "--template="])?;
    git.run_with(&["fast-import", "--quiet"], commit_of(files).as_bytes(), &mut |_| Ok(()))?;
    // Given with `-c`, this would also move the storage in which a `file://` remote is searched.
    git.run(&["config", "lfs.storage", STORAGE])?;
    let mut overrides =
        vec!["lfs.fetchrecentalways=false".to_owned(), "lfs.forceprogress=true".to_owned()];
    overrides.extend(server.iter().map(|own| format!("lfs.url={}", own.url_without_credentials())));
    let mut arguments: Vec<_> = overrides.iter().flat_map(|setting| ["-c", setting]).collect();
    // The empty patterns lift the user's own `lfs.fetchinclude` and `lfs.fetchexclude`.
    arguments.extend(["lfs", "fetch", "--include=", "--exclude=", "origin", POINTERS_REF]);
    git.run(&arguments)
}

/// The input for `git fast-import` that commits the pointers, each under its own hash.
fn commit_of(files: &[LfsFile]) -> String {
    let entries = files.iter().map(|file| {
        let oid = file.pointer.checksum.hex();
        let pointer = format!("{VERSION_LINE}\noid sha256:{oid}\nsize {}\n", file.pointer.size);
        format!("M 100644 inline {oid}\ndata {}\n{pointer}", pointer.len())
    });
    let entries: String = entries.collect();
    format!("commit {POINTERS_REF}\ncommitter plugwright <> 0 +0000\ndata 0\n{entries}")
}
