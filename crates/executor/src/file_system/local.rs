//! The files of this machine.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use plugwright_manifest::{EntryKind, ReadError};

use super::{Answers, ExecutorFileSystem, FileMetadata, entry_kind, within_limit};
use crate::{EnvironmentError, EnvironmentPath, PathStyle};

/// The files of the machine that the host runs on.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct LocalFileSystem;

#[async_trait]
impl ExecutorFileSystem for LocalFileSystem {
    async fn working_folder(&self) -> Result<EnvironmentPath, EnvironmentError> {
        let folder = std::env::current_dir().map_err(ReadError::from);
        folder.and_then(|folder| environment_path(&folder)).map_err(|error| {
            EnvironmentError::Other(format!("cannot use the working folder: {error}"))
        })
    }

    async fn metadata(&self, paths: &[EnvironmentPath]) -> Answers<FileMetadata> {
        each(paths, |path| Ok(describe(&fs::metadata(path)?))).await
    }

    async fn canonicalize(&self, paths: &[EnvironmentPath]) -> Answers<EnvironmentPath> {
        each(paths, |path| environment_path(&dunce::canonicalize(path)?)).await
    }

    async fn list(&self, folders: &[EnvironmentPath]) -> Answers<Vec<(String, EntryKind)>> {
        each(folders, |folder| fs::read_dir(folder)?.map(|entry| listed(&entry?)).collect()).await
    }

    async fn read(&self, files: &[EnvironmentPath], limit: u64) -> Answers<Vec<u8>> {
        each(files, move |file| {
            // Opening a pipe would wait for a writer.
            let metadata = describe(&fs::metadata(file)?);
            metadata.check_readable(limit)?;
            let mut bytes = Vec::with_capacity(metadata.size as usize);
            File::open(file)?.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
            within_limit(bytes, limit)
        })
        .await
    }
}

/// Answers a whole batch on one blocking thread.
async fn each<T: Send + 'static>(
    paths: &[EnvironmentPath],
    answer: impl Fn(&Path) -> Result<T, ReadError> + Send + 'static,
) -> Answers<T> {
    let paths: Vec<_> = paths.iter().map(|path| PathBuf::from(path.as_str())).collect();
    tokio::task::spawn_blocking(move || paths.iter().map(|path| answer(path)).collect())
        .await
        .map_err(|error| EnvironmentError::Other(error.to_string()))
}

fn describe(metadata: &fs::Metadata) -> FileMetadata {
    FileMetadata::new(entry_kind(metadata.is_dir(), metadata.is_file()), metadata.len())
}

fn listed(entry: &fs::DirEntry) -> Result<(String, EntryKind), ReadError> {
    let mut kind = entry.file_type()?;
    if kind.is_symlink() {
        kind = fs::metadata(entry.path()).map_or(kind, |target| target.file_type());
    }
    let name = entry.file_name().to_string_lossy().into_owned();
    Ok((name, entry_kind(kind.is_dir(), kind.is_file())))
}

fn environment_path(path: &Path) -> Result<EnvironmentPath, ReadError> {
    let text = path.to_str().ok_or_else(|| ReadError::Other("its path is not Unicode".into()))?;
    EnvironmentPath::parse(PathStyle::HOST, text)
        .map_err(|error| ReadError::Other(error.to_string()))
}
