//! What discovery needs from whoever owns a package's files.

use std::io;

use crate::{Diagnostic, PackagePath, codes};

/// Lists and reads inside one package.
///
/// Requests come in batches, and each method answers in the order asked. A reader on this
/// machine can return futures that are ready at once, and so needs no async runtime.
pub trait PackageReader: Sync {
    /// Lists folders, following links that stay inside the package.
    fn list(
        &self,
        folders: &[PackagePath],
    ) -> impl Future<Output = Vec<Result<FolderListing, ReadError>>> + Send;

    /// Reads regular files of at most [`DECLARATION_BYTES`](crate::limits::DECLARATION_BYTES).
    fn read(
        &self,
        files: &[PackagePath],
    ) -> impl Future<Output = Vec<Result<Vec<u8>, ReadError>>> + Send;

    /// Whether a request costs no round trip. Such a reader is asked for one thing at a time, so
    /// that little is held in memory and nothing is read past a limit.
    fn is_local(&self) -> bool {
        false
    }

    /// Says that these folders are about to be searched `depth` levels down, so that a distant
    /// reader can fetch the listings ahead.
    fn expect_search(
        &self,
        folders: &[PackagePath],
        depth: usize,
    ) -> impl Future<Output = ()> + Send {
        let _ = (folders, depth);
        async {}
    }
}

/// What an entry of a folder is, once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// Anything else, such as a pipe or a dangling link.
    Other,
}

/// The entries of one folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FolderListing {
    pub(super) real_path: PackagePath,
    pub(super) entries: Vec<(String, EntryKind)>,
    /// Indices into `entries`, sorted without regard to letter case.
    folded_order: Vec<usize>,
}

impl FolderListing {
    /// `real_path` is where the folder lies once links are followed, which tells loops apart.
    pub fn new(real_path: PackagePath, mut entries: Vec<(String, EntryKind)>) -> Self {
        entries.sort();
        let mut folded_order = Vec::from_iter(0..entries.len());
        folded_order.sort_by(|a, b| folded(&entries[*a].0).cmp(folded(&entries[*b].0)));
        Self { real_path, entries, folded_order }
    }

    /// Each name with what it is, sorted by name.
    pub fn entries(&self) -> &[(String, EntryKind)] {
        &self.entries
    }

    /// The entry `name`, or failing that the first that differs from it in letter case.
    pub(super) fn entry(&self, name: &str) -> Option<&(String, EntryKind)> {
        let exact = self.entries.binary_search_by(|(entry, _)| entry.as_str().cmp(name));
        let index = exact.ok().or_else(|| {
            let is_before = |index: &usize| folded(&self.entries[*index].0).lt(folded(name));
            self.folded_order.get(self.folded_order.partition_point(is_before)).copied()
        })?;
        self.entries.get(index).filter(|(entry, _)| entry.eq_ignore_ascii_case(name))
    }
}

fn folded(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().map(|byte| byte.to_ascii_lowercase())
}

/// Why a file or folder of a package cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It is not there.
    #[error("it does not exist")]
    NotFound,
    /// It is a folder, pipe or device where a file is wanted.
    #[error("it is not a regular file")]
    NotAFile,
    /// It is a file where a folder is wanted.
    #[error("it is not a folder")]
    NotAFolder,
    /// It is larger than this many bytes.
    #[error("it is over the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// A link on the way leads out of the package.
    #[error("a link leads out of the package")]
    OutsideRoot,
    /// The system, or the connection to it, gave this reason.
    #[error("{0}")]
    Other(String),
}

impl ReadError {
    /// The diagnostic for failing to read `path`.
    pub fn at(&self, path: impl std::fmt::Display) -> Diagnostic {
        let message = format!("cannot read `{path}`: {self}");
        match self {
            Self::OutsideRoot => Diagnostic::new(codes::LINK_OUTSIDE_ROOT, message)
                .with_hint("move or copy the link's target into the package"),
            _ => Diagnostic::new(codes::FILE_UNREADABLE, message),
        }
        .in_file(path)
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NotFound,
            io::ErrorKind::NotADirectory => Self::NotAFolder,
            io::ErrorKind::IsADirectory => Self::NotAFile,
            _ => Self::Other(error.to_string()),
        }
    }
}
