//! Getting the files of a batch onto this machine, with one fetch for each repository and revision.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::PackagePath;
use plugwright_marketplace::{Catalog, GitError, GitRevision, GitSource, PluginSource};

use super::catalogs::offline_error;
use super::planner::InstallPlanner;
use super::select::SelectedEntry;
use crate::{ManagerError, Progress, parallel};

/// Where the files of one package lie.
pub(super) struct PackageLocation {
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

impl InstallPlanner<'_> {
    /// Returns the results in the order of `batch`.
    pub(super) fn fetch_all(
        &mut self,
        batch: &[SelectedEntry],
    ) -> Vec<Result<PackageLocation, ManagerError>> {
        let mut wanted = HashMap::new();
        for SelectedEntry { entry, marketplace, .. } in batch {
            let PluginSource::Git { repository, path, .. } = &entry.source else { continue };
            let is_fetched =
                self.checkouts.get(repository).is_some_and(|known| known.contains_key(path));
            if !is_fetched && !self.catalogs.is_offline {
                let (paths, _) = wanted.entry(repository).or_insert((BTreeSet::new(), marketplace));
                paths.insert(path.clone());
            }
        }
        let fetched = parallel::fetch_each(wanted, |(repository, (paths, marketplace))| {
            // Dependencies come to light one by one, and must not cost a fetch each.
            let mut together = paths.clone();
            if self.checkouts.contains_key(repository) {
                together.extend(folders_listed(&marketplace.catalog, repository));
            }
            (repository.clone(), self.fetch_together(repository, paths, together))
        });
        for (repository, checkouts) in fetched {
            self.checkouts.entry(repository).or_default().extend(checkouts);
        }
        let is_download = |selected: &SelectedEntry| {
            matches!(selected.entry.source, PluginSource::Npm(_) | PluginSource::Archive(_))
        };
        let downloads = batch.iter().filter(|selected| is_download(selected));
        let mut downloads =
            parallel::fetch_each(downloads, |selected| self.location(selected)).into_iter();
        let origins = batch.iter().filter_map(|selected| {
            if is_download(selected) { downloads.next() } else { Some(self.location(selected)) }
        });
        origins.collect()
    }

    /// Fetches the folders in `together` as one checkout. If that is too large, each of `needed`
    /// gets its own, so that a package past the limit fails alone.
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
        let (folder, commit) = self.installer.marketplaces.fetch_git(&sparse, self.staging)?;
        // A link may lead to a folder that was left out, and a package must not depend on which
        // others were fetched with it.
        let is_whole = paths.iter().any(PackagePath::is_root);
        if !is_whole && paths.iter().any(|path| meets_link(&folder, path)) {
            let (folder, commit) =
                self.installer.marketplaces.fetch_git(repository, self.staging)?;
            return Ok(Checkout { folder, commit });
        }
        Ok(Checkout { folder, commit })
    }

    fn location(
        &self,
        SelectedEntry { marketplace, entry, .. }: &SelectedEntry,
    ) -> Result<PackageLocation, ManagerError> {
        let source = &entry.source;
        let shown = entry.source.to_string();
        if self.catalogs.is_offline && !source.is_in_marketplace() {
            return Err(offline_error(source));
        }
        // Asked now, while the checkout cannot change.
        let marketplace_commit = marketplace.commit();
        if let PluginSource::Local(path) = source {
            return Ok(PackageLocation {
                boundary: marketplace.catalog.root().to_owned(),
                path: path.clone(),
                source: format!("{} ({path})", marketplace.source),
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
            return Ok(PackageLocation {
                boundary,
                path: path.clone(),
                source: shown,
                commit: Some(commit),
                pinned,
            });
        }
        let report = |detail: &str| {
            self.installer.home.report(Progress::Fetching { source: &shown, detail })
        };
        let fetcher =
            self.installer.marketplaces.fetcher.clone().with_credentials_of(&marketplace.source);
        let fetched = fetcher.fetch(
            source,
            marketplace.catalog.root(),
            &self.staging.fresh_path(),
            &report,
        )?;
        Ok(PackageLocation {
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
