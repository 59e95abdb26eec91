//! Answers discovery's requests from a bound root, in as few round trips as it can.

mod ahead;

use std::collections::HashMap;

use parking_lot::Mutex;
use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::{EntryKind, FolderListing, PackagePath, PackageReader, ReadError};

use crate::{Answers, BoundRoot, EnvironmentError, EnvironmentPath, ResolveError};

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
    /// The environment's own failure. Discovery would otherwise report it once for each file.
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
        self.state.lock().listings.insert(PackagePath::ROOT, listing);
        self.state.lock().seeks_manifest = true;
        self
    }

    /// The files that the next pass is likely to read, unless the environment failed.
    pub(crate) fn finish(self) -> Result<Vec<PackagePath>, ResolveError> {
        let State { failure, likely, .. } = std::mem::take(&mut *self.state.lock());
        failure.map_or(Ok(likely), |cause| Err(self.root.unavailable(cause)))
    }

    fn listing(
        &self,
        folder: &PackagePath,
        real: PackagePath,
        entries: Vec<(String, EntryKind)>,
    ) -> FolderListing {
        let likely = &mut self.state.lock().likely;
        let room = ahead::MAX_LIKELY_FILES.saturating_sub(likely.len());
        let files = entries.iter().filter(|(name, kind)| ahead::is_settings(name, *kind));
        likely.extend(files.filter_map(|(name, _)| folder.child(name)).take(room));
        FolderListing::new(real, entries)
    }

    async fn fetch_listings(&self, folders: &[PackagePath]) -> Answers<FolderListing> {
        let files = self.root.file_system();
        let paths = self.root.locate(folders);
        let (real_paths, entries) = futures::try_join!(
            query_batch(&paths, |paths| async move { files.canonicalize(&paths).await }),
            query_batch(&paths, |paths| async move { files.list(&paths).await }),
        )?;
        let answers = folders.iter().zip(real_paths).zip(entries);
        Ok(Vec::from_iter(answers.map(|((folder, real), entries)| {
            Ok(self.listing(folder, self.root.confine(&real?)?, entries?))
        })))
    }

    async fn list_all(&self, folders: &[PackagePath]) -> Answers<FolderListing> {
        let known = take(&mut self.state.lock().listings, folders);
        let missing = missing(folders, &known);
        if missing.is_empty() {
            return Ok(merge(known, Vec::new()));
        }
        let (fetched, ()) =
            futures::try_join!(self.fetch_listings(&missing), self.guess_manifest(&missing))?;
        Ok(merge(known, fetched))
    }

    async fn read_all(&self, files: &[PackagePath]) -> Answers<Vec<u8>> {
        let known = take(&mut self.state.lock().checked, files);
        let checked = self.root.check_files(&missing(files, &known), DECLARATION_BYTES).await?;
        self.root.read_checked(&merge(known, checked), DECLARATION_BYTES).await
    }

    /// Makes no further request once the environment has failed, so a stall is waited for once.
    async fn unless_failed<T>(
        &self,
        request: impl Future<Output = Result<T, EnvironmentError>>,
    ) -> Option<T> {
        if self.state.lock().failure.is_some() {
            return None;
        }
        request.await.map_err(|error| self.state.lock().failure = Some(error)).ok()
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
            self.unless_failed(self.prefetch(folders, depth)).await;
        }
    }
}

/// Asks about the paths that have not failed already, and keeps the order.
pub(crate) async fn query_batch<T, Request: Future<Output = Answers<T>>>(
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
