//! Fetching a whole search from a distant root in two round trips.
//!
//! The first walks the folders. A walk leaves out links, so the second lists each folder that it
//! found, and asks for the sizes of the files. Whatever is missed here is fetched when needed.

use futures::future::try_join_all;
use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::{EntryKind, FolderListing, PackagePath};

use super::{RootReader, query_batch};
use crate::{EnvironmentError, EnvironmentPath};

pub(super) const MAX_LIKELY_FILES: usize = 64;
/// Each walk may return thousands of entries.
const MAX_WALKS: usize = 256;

pub(super) fn is_settings(name: &str, kind: EntryKind) -> bool {
    kind == EntryKind::File && has_extension(name, &["json"])
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

/// An entry as discovery will name it, and where it really lies.
struct WalkEntry {
    path: PackagePath,
    real: EnvironmentPath,
    kind: EntryKind,
}

impl RootReader<'_> {
    /// Checks files in case they are read next. A wrong guess wastes only the request.
    async fn precheck(&self, files: Vec<PackagePath>) -> Result<(), EnvironmentError> {
        let real_paths = self.root.check_files(&files, DECLARATION_BYTES).await?;
        let checked =
            files.into_iter().zip(real_paths).filter_map(|(path, real)| Some((path, real.ok()?)));
        self.state.lock().checked.extend(checked);
        Ok(())
    }

    /// Saves a trip where the manifest lies in the root or in one of the first folders listed.
    pub(super) async fn guess_manifest(
        &self,
        folders: &[PackagePath],
    ) -> Result<(), EnvironmentError> {
        let is_first = std::mem::take(&mut self.state.lock().seeks_manifest);
        if !(is_first && self.root.file_system().is_distant()) {
            return Ok(());
        }
        let root = PackagePath::ROOT;
        let guesses =
            folders.iter().chain([&root]).filter_map(|folder| folder.child("plugin.json"));
        self.precheck(guesses.collect()).await
    }

    pub(super) async fn prefetch(
        &self,
        folders: &[PackagePath],
        depth: usize,
    ) -> Result<(), EnvironmentError> {
        let likely = std::mem::take(&mut self.state.lock().likely);
        let walks = folders.iter().take(MAX_WALKS).map(|folder| self.walk(folder, depth));
        let (walked, ()) = futures::try_join!(try_join_all(walks), self.precheck(likely))?;

        let mut walked: Vec<_> = walked.into_iter().flatten().collect();
        walked.sort_by(|a, b| a.path.cmp(&b.path));
        walked.dedup_by(|a, b| a.path == b.path);
        let (folders, mut files): (Vec<_>, Vec<_>) =
            walked.into_iter().partition(|entry| entry.kind == EntryKind::Folder);
        files.retain(|file| has_extension(file.path.name(), &["md", "yaml"]));
        let real_paths = |entries: &[WalkEntry]| {
            Vec::from_iter(entries.iter().map(|entry| Ok(entry.real.clone())))
        };
        let system = self.root.file_system();
        let real_folders = real_paths(&folders);
        let real_files = real_paths(&files);
        let (listings, sizes) = futures::try_join!(
            query_batch(&real_folders, |paths| async move { system.list(&paths).await }),
            query_batch(&real_files, |paths| async move { system.metadata(&paths).await }),
        )?;

        let mut state = self.state.lock();
        for (folder, entries) in folders.into_iter().zip(listings) {
            if let (Ok(real), Ok(entries)) = (self.root.confine(&folder.real), entries) {
                state.listings.insert(folder.path, FolderListing::new(real, entries));
            }
        }
        for (file, metadata) in files.into_iter().zip(sizes) {
            if metadata.and_then(|metadata| metadata.check_readable(DECLARATION_BYTES)).is_ok() {
                state.checked.insert(file.path, file.real);
            }
        }
        Ok(())
    }

    /// The folder and what lies in it, less hidden entries, which discovery does not search.
    async fn walk(
        &self,
        folder: &PackagePath,
        depth: usize,
    ) -> Result<Vec<WalkEntry>, EnvironmentError> {
        let system = self.root.file_system();
        let Some(start) = self.root.real_path().join(folder) else { return Ok(Vec::new()) };
        let (mut real, entries) = futures::try_join!(
            system.canonicalize(std::slice::from_ref(&start)),
            system.walk(&start, depth),
        )?;
        let real = real.pop().and_then(Result::ok).filter(|real| self.root.confine(real).is_ok());
        let Some(real) = real else { return Ok(Vec::new()) };
        let entries = entries.into_iter().chain([(start.clone(), EntryKind::Folder)]);
        Ok(Vec::from_iter(entries.filter_map(|(path, kind)| {
            let rest = path
                .below(&start)
                .filter(|rest| !rest.parts().any(|part| part.starts_with('.')))?;
            Some(WalkEntry {
                path: path.below(self.root.real_path())?,
                real: real.join(&rest)?,
                kind,
            })
        })))
    }
}
