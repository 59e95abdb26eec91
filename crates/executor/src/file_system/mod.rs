//! The files of an environment.

mod local;
mod memory;

use async_trait::async_trait;
use plugwright_manifest::{EntryKind, ReadError};

pub use self::local::LocalFileSystem;
pub use self::memory::MemoryFileSystem;
use crate::{EnvironmentError, EnvironmentPath};

/// The largest file that is read from a root.
pub const MAX_FILE_BYTES: u64 = 32 << 20;

/// One answer for each path, in the order asked, unless the environment as a whole has failed.
pub type Answers<T> = Result<Vec<Result<T, ReadError>>, EnvironmentError>;

/// Read access to the files of one environment.
///
/// Requests come in batches, so that a distant file system can answer each in one round trip.
/// Links are followed everywhere: it is [`BoundRoot`](crate::BoundRoot) that keeps to a root.
#[async_trait]
pub trait ExecutorFileSystem: Send + Sync {
    /// The folder that relative paths start from. Its style is that of every path here.
    async fn working_folder(&self) -> Result<EnvironmentPath, EnvironmentError>;

    /// What lies at each path.
    async fn metadata(&self, paths: &[EnvironmentPath]) -> Answers<FileMetadata>;

    /// Each path with all links resolved.
    async fn canonicalize(&self, paths: &[EnvironmentPath]) -> Answers<EnvironmentPath>;

    /// The entries of each folder, in any order.
    async fn list(&self, folders: &[EnvironmentPath]) -> Answers<Vec<(String, EntryKind)>>;

    /// The bytes of files that [`metadata`](Self::metadata) showed to be regular and at most
    /// `limit` bytes long. One that has since grown past it is refused.
    async fn read(&self, files: &[EnvironmentPath], limit: u64) -> Answers<Vec<u8>>;

    /// Whether a request costs a round trip, so that fetching ahead pays.
    fn is_distant(&self) -> bool {
        false
    }

    /// Some or all of what lies up to `depth` folders below `folder`, leaving out every link.
    /// It serves only to fetch ahead from a distant file system.
    async fn walk(
        &self,
        folder: &EnvironmentPath,
        depth: usize,
    ) -> Result<Vec<(EnvironmentPath, EntryKind)>, EnvironmentError> {
        let _ = (folder, depth);
        Ok(Vec::new())
    }
}

/// What lies at a path, once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileMetadata {
    /// A file, a folder or something else.
    pub kind: EntryKind,
    /// A file's length in bytes.
    pub size: u64,
}

impl FileMetadata {
    /// Describes an entry.
    pub fn new(kind: EntryKind, size: u64) -> Self {
        Self { kind, size }
    }

    pub(crate) fn check_readable(self, limit: u64) -> Result<(), ReadError> {
        match self.kind {
            EntryKind::File if self.size > limit => Err(ReadError::TooLarge(limit)),
            EntryKind::File => Ok(()),
            _ => Err(ReadError::NotAFile),
        }
    }
}

pub(crate) fn entry_kind(is_folder: bool, is_file: bool) -> EntryKind {
    match (is_folder, is_file) {
        (true, _) => EntryKind::Folder,
        (_, true) => EntryKind::File,
        _ => EntryKind::Other,
    }
}

pub(crate) fn within_limit(bytes: Vec<u8>, limit: u64) -> Result<Vec<u8>, ReadError> {
    if bytes.len() as u64 > limit { Err(ReadError::TooLarge(limit)) } else { Ok(bytes) }
}
