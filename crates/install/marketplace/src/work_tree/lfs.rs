//! The content of LFS files in a clone that has only their pointers. The clone is not changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::WorkTreeSurvey;
use super::repository::Repository;
use crate::git::lfs::{LfsFile, Pointer};
use crate::{Fetcher, GitError, GitRevision, GitSource};

impl WorkTreeSurvey {
    /// Takes the content of [`lfs_pointers`](Self::lfs_pointers) from their clone's LFS storage or,
    /// with a `fetcher`, downloads it from the clone's `origin` into `scratch`.
    ///
    /// Each file that is found moves to [`contents`](Self::contents). The error is the first cause
    /// for which others stay pointers.
    pub fn fill_lfs_pointers(
        &mut self,
        fetcher: Option<&Fetcher>,
        scratch: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<(), GitError> {
        let mut by_repository = BTreeMap::<_, Vec<_>>::new();
        for path in &self.lfs_pointers {
            if let Some(repository) = Repository::around(path) {
                by_repository.entry(repository).or_default().push(path.clone());
            }
        }
        let mut result = Ok(());
        for (number, (repository, mut paths)) in by_repository.into_iter().enumerate() {
            if let Ok(common) = repository.common_folder() {
                let stored = paths.iter().filter_map(|path| {
                    Some((path.clone(), Pointer::read(path)?.find_in(&common.join("lfs"))?))
                });
                self.contents.extend(stored);
                paths.retain(|path| !self.contents.contains_key(path));
            }
            if let Some(fetcher) = fetcher
                && !paths.is_empty()
            {
                let into = scratch.join(number.to_string());
                let downloaded = download(&repository, &paths, fetcher, &into, progress);
                result = result.and(downloaded.map(|files| self.contents.extend(files)));
            }
        }
        self.lfs_pointers.retain(|path| !self.contents.contains_key(path));
        result
    }
}

/// Returns each path with its download; none if the clone has no `origin`.
fn download(
    repository: &Repository,
    paths: &[PathBuf],
    fetcher: &Fetcher,
    into: &Path,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Vec<(PathBuf, PathBuf)>, GitError> {
    let mut addresses = repository.config(r"^remote\.origin\.url$").into_iter().flatten();
    let Some((_, address)) = addresses.next() else { return Ok(Vec::new()) };
    let origin = GitSource::new(&address, GitRevision::Default)?;
    fs::create_dir_all(into).map_err(|error| origin.failure(error))?;
    let mut files = Vec::new();
    let mut downloads = Vec::new();
    for (number, path) in paths.iter().enumerate() {
        let Some(pointer) = Pointer::read(path) else { continue };
        let copy = into.join(number.to_string());
        fs::copy(path, &copy).map_err(|error| origin.failure(error))?;
        let shown = path.strip_prefix(&repository.top).unwrap_or(path).display().to_string();
        files.push(LfsFile { path: copy.clone(), shown, pointer });
        downloads.push((path.clone(), copy));
    }
    origin.fetch_lfs_files(fetcher, &repository.top, &files, into, progress)?;
    Ok(downloads)
}
