//! Getting the files of a batch onto this machine, with one fetch for each repository and revision.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use plugwright_manifest::PackagePath;
use plugwright_marketplace::{Catalog, GitError, GitRevision, GitSource, PluginSource};

use super::{Selected, Workshop, shelves};
use crate::{ManagerError, Progress, lock};

/// Fetches wait on the network, so more run at once than there may be cores.
const FETCHES_AT_ONCE: usize = 6;

/// Where the files of one package lie.
pub(super) struct Origin {
    /// The marketplace or checkout. Links may lead anywhere inside it.
    pub(super) boundary: PathBuf,
    pub(super) path: PackagePath,
    /// The source as the receipt records it.
    pub(super) source: String,
    pub(super) commit: Option<String>,
    pub(super) pinned: PluginSource,
}

#[derive(Clone)]
pub(super) struct Checkout {
    folder: PathBuf,
    commit: String,
}

/// The checkout that holds each folder that was asked of a repository.
type CheckoutsByPath = HashMap<PackagePath, Result<Checkout, ManagerError>>;
pub(super) type Checkouts = HashMap<GitSource, CheckoutsByPath>;

impl Workshop<'_> {
    /// Answers in the order of `batch`.
    pub(super) fn fetch_all(&mut self, batch: &[Selected]) -> Vec<Result<Origin, ManagerError>> {
        let mut wanted = HashMap::new();
        for Selected { entry, shelf, .. } in batch.iter().filter(|_| !self.shelves.is_offline) {
            let PluginSource::Git { repository, path, .. } = &entry.source else { continue };
            if !self.checkouts.get(repository).is_some_and(|known| known.contains_key(path)) {
                let (paths, _) = wanted.entry(repository).or_insert((BTreeSet::new(), shelf));
                paths.insert(path.clone());
            }
        }
        let fetched = at_once(wanted, |(repository, (paths, shelf))| {
            // Dependencies come to light one by one, and must not cost a fetch each.
            let mut together = paths.clone();
            if self.checkouts.contains_key(repository) {
                together.extend(folders_listed(&shelf.catalog, repository));
            }
            (repository.clone(), self.fetch_together(repository, paths, together))
        });
        for (repository, checkouts) in fetched {
            self.checkouts.entry(repository).or_default().extend(checkouts);
        }
        let is_download = |selected: &Selected| {
            matches!(selected.entry.source, PluginSource::Npm(_) | PluginSource::Archive(_))
        };
        let downloads = batch.iter().filter(|selected| is_download(selected));
        let mut downloads = at_once(downloads, |selected| self.origin(selected)).into_iter();
        let origins = batch.iter().filter_map(|selected| match is_download(selected) {
            true => downloads.next(),
            false => Some(self.origin(selected)),
        });
        origins.collect()
    }

    /// Fetches the folders in `together` as one checkout. If that is too large, each of `needed`
    /// gets its own, so that a package past the limit costs only itself.
    fn fetch_together(
        &self,
        repository: &GitSource,
        needed: BTreeSet<PackagePath>,
        together: BTreeSet<PackagePath>,
    ) -> CheckoutsByPath {
        let checkout = self.fetch_folders(repository, together.iter().cloned().collect());
        if together.len() > 1
            && matches!(checkout, Err(ManagerError::Git(GitError::TooLarge { .. })))
        {
            let alone =
                |path: PackagePath| (path.clone(), self.fetch_folders(repository, vec![path]));
            return needed.into_iter().map(alone).collect();
        }
        together.into_iter().map(|path| (path, checkout.clone())).collect()
    }

    fn fetch_folders(
        &self,
        repository: &GitSource,
        paths: Vec<PackagePath>,
    ) -> Result<Checkout, ManagerError> {
        let sparse = repository.clone().with_sparse_paths(paths.clone());
        let (folder, commit) = self.manager.fetch_git(&sparse, self.staging)?;
        // A link may lead to a folder that was left out, and a package must not depend on which
        // others were fetched with it.
        let is_whole = paths.iter().any(PackagePath::is_root);
        if !is_whole && paths.iter().any(|path| meets_link(&folder, path)) {
            let (folder, commit) = self.manager.fetch_git(repository, self.staging)?;
            return Ok(Checkout { folder, commit });
        }
        Ok(Checkout { folder, commit })
    }

    fn origin(&self, Selected { shelf, entry, .. }: &Selected) -> Result<Origin, ManagerError> {
        let (source, shown) = (&entry.source, entry.source.to_string());
        if self.shelves.is_offline && !source.is_in_marketplace() {
            return Err(shelves::offline(source));
        }
        // Asked now, while the checkout cannot change.
        let marketplace_commit = shelf.commit();
        if let PluginSource::Local(path) = source {
            return Ok(Origin {
                boundary: shelf.catalog.root().to_owned(),
                path: path.clone(),
                source: format!("{} ({path})", shelf.source),
                commit: marketplace_commit.map(str::to_owned),
                pinned: source.clone(),
            });
        }
        if let PluginSource::Git { repository, path, .. } = source
            && let Some(checkout) = self.checkouts.get(repository).and_then(|known| known.get(path))
        {
            let Checkout { folder: boundary, commit } = checkout.clone()?;
            let at_commit = repository.clone().with_revision(GitRevision::Commit(commit.clone()));
            let pinned = PluginSource::git(at_commit, path.clone());
            return Ok(Origin {
                boundary,
                path: path.clone(),
                source: shown,
                commit: Some(commit),
                pinned,
            });
        }
        let report =
            |detail: &str| (self.manager.progress)(Progress::Fetching { source: &shown, detail });
        let fetcher = self.manager.fetcher.clone().with_credentials_of(&shelf.source);
        let fetched =
            fetcher.fetch(source, shelf.catalog.root(), &self.staging.fresh_path(), &report)?;
        Ok(Origin {
            boundary: fetched.root,
            path: fetched.path,
            source: fetched.pinned.to_string(),
            commit: None,
            pinned: fetched.pinned,
        })
    }
}

/// The folders of `repository` that are plugins in `catalog`.
fn folders_listed(catalog: &Catalog, repository: &GitSource) -> Vec<PackagePath> {
    let paths = catalog.entries().iter().filter_map(|entry| match &entry.source {
        PluginSource::Git { repository: listed, path, .. } if listed == repository => {
            Some(path.clone())
        }
        _ => None,
    });
    paths.collect()
}

/// Runs jobs that wait on the network side by side, and answers in their order.
pub(super) fn at_once<Job: Send, Answer: Send>(
    jobs: impl IntoIterator<Item = Job>,
    run: impl Fn(Job) -> Answer + Sync,
) -> Vec<Answer> {
    let jobs = Vec::from_iter(jobs);
    let workers = jobs.len().min(FETCHES_AT_ONCE);
    let (queue, answers) = (Mutex::new(jobs.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || lock(&queue).next();
    std::thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                while let Some((position, job)) = next() {
                    let answer = run(job);
                    lock(&answers).push((position, answer));
                }
            });
        }
    });
    let mut answers = std::mem::take(&mut *lock(&answers));
    answers.sort_by_key(|(position, _)| *position);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

/// Whether there is a link on the way to `path`, or anywhere below it.
fn meets_link(checkout: &Path, path: &PackagePath) -> bool {
    let mut folders = vec![path.under(checkout)];
    if folders[0].ancestors().take(path.parts().count()).any(Path::is_symlink) {
        return true;
    }
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => return true,
                Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                _ => {}
            }
        }
    }
    false
}
