//! Answers discovery's requests from a bound root, in as few round trips as it can.

mod ahead;

use std::collections::HashMap;
use std::sync::Mutex;

use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::{EntryKind, FolderListing, PackagePath, PackageReader, ReadError};

use crate::{Answers, BoundRoot, EnvironmentError, EnvironmentPath, ResolveError, lock};

/// One pass of discovery over a root. What it learns is not kept for a later pass.
pub(crate) struct RootReader<'a> {
    root: &'a BoundRoot,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Listings that came before they were asked for.
    listings: HashMap<PackagePath, FolderListing>,
    /// The real paths of files that are known to be regular, small enough and inside the root.
    checked: HashMap<PackagePath, EnvironmentPath>,
    /// Files seen in listings that may hold declarations.
    likely: Vec<PackagePath>,
    /// Whether the next folders to be listed may hold the manifest.
    seeks_manifest: bool,
    /// Discovery would blame each file in turn, where the whole root is lost.
    failure: Option<EnvironmentError>,
}

impl<'a> RootReader<'a> {
    /// `likely` is what an earlier pass returned.
    pub(crate) fn new(root: &'a BoundRoot, likely: Vec<PackagePath>) -> Self {
        Self { root, state: Mutex::new(State { likely, ..State::default() }) }
    }

    /// Begins the pass that finds the manifest, with the listing of the root itself.
    pub(crate) fn with_top(self, entries: Vec<(String, EntryKind)>) -> Self {
        let listing = self.listing(&PackagePath::ROOT, PackagePath::ROOT, entries);
        lock(&self.state).listings.insert(PackagePath::ROOT, listing);
        lock(&self.state).seeks_manifest = true;
        self
    }

    /// The files that the next pass is likely to read, unless the environment failed.
    pub(crate) fn finish(self) -> Result<Vec<PackagePath>, ResolveError> {
        let State { failure, likely, .. } = std::mem::take(&mut *lock(&self.state));
        failure.map_or(Ok(likely), |cause| Err(self.root.unavailable(cause)))
    }

    fn listing(
        &self,
        folder: &PackagePath,
        real: PackagePath,
        entries: Vec<(String, EntryKind)>,
    ) -> FolderListing {
        let likely = &mut lock(&self.state).likely;
        let room = ahead::MOST_LIKELY_FILES.saturating_sub(likely.len());
        let files = entries.iter().filter(|(name, kind)| ahead::is_settings(name, *kind));
        likely.extend(files.filter_map(|(name, _)| folder.child(name)).take(room));
        FolderListing::new(real, entries)
    }

    async fn fetch_listings(&self, folders: &[PackagePath]) -> Answers<FolderListing> {
        let (files, paths) = (self.root.file_system(), self.root.locate(folders));
        let (reals, entries) = futures::try_join!(
            ask(&paths, |paths| async move { files.canonicalize(&paths).await }),
            ask(&paths, |paths| async move { files.list(&paths).await }),
        )?;
        let answers = folders.iter().zip(reals).zip(entries);
        Ok(Vec::from_iter(answers.map(|((folder, real), entries)| {
            Ok(self.listing(folder, self.root.confine(&real?)?, entries?))
        })))
    }

    async fn list_all(&self, folders: &[PackagePath]) -> Answers<FolderListing> {
        let known = take(&mut lock(&self.state).listings, folders);
        let missing = missing(folders, &known);
        if missing.is_empty() {
            return Ok(merge(known, Vec::new()));
        }
        let (fetched, ()) =
            futures::try_join!(self.fetch_listings(&missing), self.guess_manifest(&missing))?;
        Ok(merge(known, fetched))
    }

    async fn read_all(&self, files: &[PackagePath]) -> Answers<Vec<u8>> {
        let known = take(&mut lock(&self.state).checked, files);
        let checked = self.root.check_files(&missing(files, &known), DECLARATION_BYTES).await?;
        self.root.read_checked(&merge(known, checked), DECLARATION_BYTES).await
    }

    /// Makes no further request once the environment has failed, so a stall is waited for once.
    async fn unless_failed<T>(
        &self,
        request: impl Future<Output = Result<T, EnvironmentError>>,
    ) -> Option<T> {
        if lock(&self.state).failure.is_some() {
            return None;
        }
        request.await.map_err(|error| lock(&self.state).failure = Some(error)).ok()
    }
}

impl PackageReader for RootReader<'_> {
    async fn list(&self, folders: &[PackagePath]) -> Vec<Result<FolderListing, ReadError>> {
        let answers = self.unless_failed(self.list_all(folders)).await;
        answers.unwrap_or_else(|| vec![Err(ReadError::NotFound); folders.len()])
    }

    async fn read(&self, files: &[PackagePath]) -> Vec<Result<Vec<u8>, ReadError>> {
        let answers = self.unless_failed(self.read_all(files)).await;
        answers.unwrap_or_else(|| vec![Err(ReadError::NotFound); files.len()])
    }

    async fn expect_search(&self, folders: &[PackagePath], depth: usize) {
        if self.root.file_system().is_distant() {
            self.unless_failed(self.fetch_ahead(folders, depth)).await;
        }
    }
}

/// Asks about the paths that have not failed already, and keeps the order.
pub(crate) async fn ask<T, Request: Future<Output = Answers<T>>>(
    paths: &[Result<EnvironmentPath, ReadError>],
    request: impl FnOnce(Vec<EnvironmentPath>) -> Request,
) -> Answers<T> {
    let asked: Vec<_> = paths.iter().flatten().cloned().collect();
    let mut answers = if asked.is_empty() { Vec::new() } else { request(asked).await? }.into_iter();
    Ok(Vec::from_iter(paths.iter().map(|path| match path {
        Ok(_) => answers.next().unwrap_or(Err(ReadError::NotFound)),
        Err(error) => Err(error.clone()),
    })))
}

fn take<T>(known: &mut HashMap<PackagePath, T>, paths: &[PackagePath]) -> Vec<Option<T>> {
    paths.iter().map(|path| known.remove(path)).collect()
}

fn missing<T>(paths: &[PackagePath], known: &[Option<T>]) -> Vec<PackagePath> {
    let unknown = paths.iter().zip(known).filter(|(_, known)| known.is_none());
    unknown.map(|(path, _)| path.clone()).collect()
}

fn merge<T>(
    known: Vec<Option<T>>,
    fetched: Vec<Result<T, ReadError>>,
) -> Vec<Result<T, ReadError>> {
    let mut fetched = fetched.into_iter();
    known.into_iter().filter_map(|known| known.map(Ok).or_else(|| fetched.next())).collect()
}
