//! A [`PackageReader`] over a folder of this machine, whose answers are ready at once.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::{
    Declarations, Discovery, EntryKind, FolderListing, PackagePath, PackageReader, ReadError,
};

/// A folder of this machine, read as a package: no path or link leads out of it.
#[derive(Debug)]
pub struct PackageFolder {
    root: PathBuf,
    /// The real path of each folder met so far, so that a path costs one `lstat`.
    real_folders: Mutex<HashMap<PackagePath, PathBuf>>,
}

/// Runs discovery over a [`PackageFolder`], which never has to wait.
pub(crate) fn run_ready<T>(discovery: impl Future<Output = T>) -> T {
    match pin!(discovery).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => {
            unreachable!("discovery waits only for its reader, and this one is always ready")
        }
    }
}

impl PackageFolder {
    /// Fails unless `root` is a folder.
    pub fn open(root: &Path) -> Result<Self, ReadError> {
        let root = dunce::canonicalize(root)?;
        let real_folders = Mutex::new(HashMap::from([(PackagePath::ROOT, root.clone())]));
        if root.is_dir() { Ok(Self { root, real_folders }) } else { Err(ReadError::NotAFolder) }
    }

    /// The skills of a folder that is no plugin. `name` serves a skill at its root that has none.
    pub fn standalone_skills(&self, name: &str) -> Declarations {
        run_ready(Discovery::new(name).standalone_skills(self))
    }

    fn real_folder(&self, folder: &PackagePath) -> Result<PathBuf, ReadError> {
        if let Some(real) = self.real_folders.lock().get(folder) {
            return Ok(real.clone());
        }
        let (real, _) = self.resolve(folder)?;
        self.real_folders.lock().insert(folder.clone(), real.clone());
        Ok(real)
    }

    /// Follows links, and refuses one that leaves the root.
    fn resolve(&self, path: &PackagePath) -> Result<(PathBuf, Metadata), ReadError> {
        if path.parts().count() > plugwright_manifest::limits::NESTING_LEVELS {
            return Err(ReadError::NotFound);
        }
        let direct = self.real_folder(&path.parent().unwrap_or_default())?.join(path.name());
        let metadata = fs::symlink_metadata(&direct)?;
        if !metadata.is_symlink() {
            return Ok((direct, metadata));
        }
        let real = dunce::canonicalize(direct)?;
        if real.starts_with(&self.root) {
            Ok((real.clone(), fs::metadata(real)?))
        } else {
            Err(ReadError::OutsideRoot)
        }
    }

    /// The entries of a folder.
    pub fn list_folder(&self, folder: &PackagePath) -> Result<FolderListing, ReadError> {
        let real = self.real_folder(folder)?;
        let mut entries = Vec::new();
        for entry in fs::read_dir(&real)? {
            let entry = entry?;
            let mut file_type = entry.file_type()?;
            if file_type.is_symlink()
                && let Ok(target) = fs::metadata(entry.path())
            {
                file_type = target.file_type();
            }
            let kind = if file_type.is_dir() {
                EntryKind::Folder
            } else if file_type.is_file() {
                EntryKind::File
            } else {
                EntryKind::Other
            };
            entries.push((entry.file_name().to_string_lossy().into_owned(), kind));
        }
        Ok(FolderListing::new(
            PackagePath::between(&self.root, &real).unwrap_or_else(|| folder.clone()),
            entries,
        ))
    }

    /// A regular file, up to the size limit of a declaration.
    pub fn read_file(&self, file: &PackagePath) -> Result<Vec<u8>, ReadError> {
        let (real, metadata) = self.resolve(file)?;
        if !metadata.is_file() {
            return Err(ReadError::NotAFile);
        }
        if metadata.len() > DECLARATION_BYTES {
            return Err(ReadError::TooLarge(DECLARATION_BYTES));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(real)?.take(metadata.len()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl PackageReader for PackageFolder {
    fn is_local(&self) -> bool {
        true
    }

    async fn list(&self, folders: &[PackagePath]) -> Vec<Result<FolderListing, ReadError>> {
        folders.iter().map(|folder| self.list_folder(folder)).collect()
    }

    async fn read(&self, files: &[PackagePath]) -> Vec<Result<Vec<u8>, ReadError>> {
        files.iter().map(|file| self.read_file(file)).collect()
    }
}
