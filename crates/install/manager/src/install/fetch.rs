//! Getting the files of a batch onto this machine, with one fetch for each repository and revision.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::{Diagnostic, Hint, PackagePath, Remedy};
use plugwright_marketplace::{
    Catalog, GitCheckout, GitError, GitRevision, GitSource, MarketplaceSource, PluginSource,
};
use rayon::prelude::*;

use super::catalogs::offline_error;
use super::planner::{GitContent, InstallPlanner};
use super::select::SelectedEntry;
use crate::marketplaces::{Marketplaces, package_warnings};
use crate::{ManagerError, Progress, codes, parallel};

/// Where the files of one package lie.
pub(super) struct PackageLocation {
    /// The marketplace or checkout. Links may lead anywhere inside it.
    pub(super) boundary: PathBuf,
    pub(super) path: PackagePath,
    /// The source as the receipt records it.
    pub(super) source: String,
    pub(super) commit: Option<String>,
    pub(super) pinned: PluginSource,
    /// What the package lacks, or what its source says against it.
    pub(super) warnings: Vec<Diagnostic>,
}

#[derive(Clone)]
pub(super) struct Checkout {
    folder: PathBuf,
    commit: String,
    /// Shared by the packages in the folder, since two of them may need one submodule.
    files: Arc<Mutex<GitCheckout>>,
}

/// A package that comes from a checkout made for this plan.
struct GitPackage {
    repository: GitSource,
    path: PackagePath,
}

/// The checkout that holds each folder that was asked of a repository.
type CheckoutsByPath = HashMap<PackagePath, Result<Checkout, ManagerError>>;
pub(super) type Checkouts = HashMap<GitSource, CheckoutsByPath>;

impl InstallPlanner<'_> {
    /// The checkout from which this folder of a repository was taken.
    pub(super) fn checkout_of(&self, repository: &GitSource, path: &PackagePath) -> Option<&Path> {
        Some(&self.checkouts.get(repository)?.get(path)?.as_ref().ok()?.folder)
    }

    /// Returns the results in the order of `batch`.
    pub(super) fn fetch_all(
        &mut self,
        batch: &[SelectedEntry],
    ) -> Vec<Result<PackageLocation, ManagerError>> {
        let packages: Vec<_> =
            batch.par_iter().map(|selected| self.git_package(selected)).collect();
        let mut wanted = HashMap::new();
        for (SelectedEntry { marketplace, .. }, package) in batch.iter().zip(&packages) {
            let Some(GitPackage { repository, path }) = package else { continue };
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
        let jobs = || batch.iter().zip(packages.iter().map(Option::as_ref));
        let may_wait = |(selected, package): &(&SelectedEntry, Option<&GitPackage>)| {
            package.is_some() || !matches!(selected.entry.source, PluginSource::Local(_))
        };
        let locate = |(selected, package)| self.location(selected, package);
        let mut waited = parallel::fetch_each(jobs().filter(may_wait), locate).into_iter();
        let locations =
            jobs().filter_map(|job| if may_wait(&job) { waited.next() } else { Some(locate(job)) });
        locations.collect()
    }

    /// `None` if the package is not in git, or if the marketplace's own copy has all of it.
    fn git_package(&self, selected: &SelectedEntry) -> Option<GitPackage> {
        let marketplace = &selected.marketplace;
        let root = marketplace.catalog.root();
        // The copy cannot serve as a repository, since it has one commit and may be sparse.
        let own_repository = |own: &GitSource, revision: &GitRevision| {
            let revision = match (revision, marketplace.commit()) {
                (GitRevision::Default, Some(commit)) => GitRevision::Commit(commit.to_owned()),
                _ => revision.clone(),
            };
            own.clone().with_revision(revision).with_sparse_paths(Vec::new())
        };
        let needs_checkout = |own: &GitSource, path: &PackagePath| match self.git_content {
            // Other processes read the copy, so submodules and LFS files go to a checkout of ours.
            GitContent::Stored => !GitCheckout::new(own.clone(), root).is_complete(path),
            GitContent::OnDisk => false,
            GitContent::AsUsersClone => true,
        };
        let (repository, path) = match (&selected.entry.source, &marketplace.source) {
            (PluginSource::Git { repository, path, .. }, MarketplaceSource::Git(own))
                if Path::new(repository.url()) == root =>
            {
                (own_repository(own, repository.revision()), path)
            }
            (PluginSource::Git { repository, path, .. }, _) => (repository.clone(), path),
            (PluginSource::Local(path), MarketplaceSource::Git(own))
                if needs_checkout(own, path) =>
            {
                (own_repository(own, &GitRevision::Default), path)
            }
            _ => return None,
        };
        Some(GitPackage { repository, path: path.clone() })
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
        let mut fetcher = self.installer.marketplaces.fetcher.clone();
        if self.git_content != GitContent::Stored {
            fetcher = fetcher.obeying_core_symlinks();
        }
        let marketplaces = Marketplaces { fetcher: &fetcher, ..self.installer.marketplaces };
        let fetch = |source: &GitSource| {
            let (folder, commit) = marketplaces.fetch_git(source, self.staging)?;
            let files = Arc::new(Mutex::new(GitCheckout::new(source.clone(), &folder)));
            Ok::<_, ManagerError>(Checkout { folder, commit, files })
        };
        let checkout = fetch(&repository.clone().with_sparse_paths(paths.clone()))?;
        // A link may lead to a folder that was left out, and a package must not depend on which
        // others were fetched with it.
        let is_whole = paths.iter().any(PackagePath::is_root);
        if !is_whole && checkout.files.lock().has_link_in(&paths)? {
            return fetch(repository);
        }
        Ok(checkout)
    }

    fn location(
        &self,
        selected: &SelectedEntry,
        package: Option<&GitPackage>,
    ) -> Result<PackageLocation, ManagerError> {
        if let Some(package) = package {
            return self.location_in_checkout(selected, package);
        }
        let SelectedEntry { marketplace, entry, .. } = selected;
        let source = &entry.source;
        let shown = entry.source.to_string();
        if self.catalogs.is_offline && !source.is_in_marketplace() {
            return Err(offline_error(source));
        }
        // Asked now, while the checkout cannot change.
        let marketplace_commit = marketplace.commit();
        if let PluginSource::Local(path) = source {
            let mut warnings = Vec::from_iter(sparse_warning(&marketplace.source, path));
            if let MarketplaceSource::Package(_) = marketplace.source {
                warnings.extend(package_warnings(&marketplace.catalog));
            }
            if self.git_content == GitContent::OnDisk
                && let MarketplaceSource::Git(own) = &marketplace.source
            {
                let files = GitCheckout::new(own.clone(), marketplace.catalog.root());
                warnings.extend(incomplete_warning(&files, path));
            }
            return Ok(PackageLocation {
                boundary: marketplace.catalog.root().to_owned(),
                path: path.clone(),
                source: format!("{} ({path})", marketplace.source),
                commit: marketplace_commit.map(str::to_owned),
                pinned: source.clone(),
                warnings,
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
            warnings: fetched.warnings,
        })
    }

    fn location_in_checkout(
        &self,
        SelectedEntry { marketplace, entry, .. }: &SelectedEntry,
        GitPackage { repository, path }: &GitPackage,
    ) -> Result<PackageLocation, ManagerError> {
        let fetched_from = PluginSource::git(repository.clone(), path.clone());
        let checkout = self.checkouts.get(repository).and_then(|known| known.get(path));
        // Only an offline plan has no checkout.
        let Checkout { folder, commit, files } =
            checkout.ok_or_else(|| offline_error(&fetched_from))?.clone()?;
        let shown = repository.to_string();
        let report = |detail: &str| {
            self.installer.home.report(Progress::Fetching { source: &shown, detail });
        };
        let fetcher = self.installer.marketplaces.fetcher;
        let mut files = files.lock();
        if self.git_content == GitContent::AsUsersClone {
            files.fetch_lfs_files(fetcher, path, &report)?;
        }
        let warnings = if self.git_content == GitContent::Stored {
            files.complete(fetcher, path, &report)?
        } else {
            Vec::from_iter(incomplete_warning(&files, path))
        };
        let (source, pinned) = match &entry.source {
            PluginSource::Git { repository: listed, .. } => {
                let at_commit = listed.clone().with_revision(GitRevision::Commit(commit.clone()));
                (fetched_from.to_string(), PluginSource::git(at_commit, path.clone()))
            }
            local => (format!("{} ({path})", marketplace.source), local.clone()),
        };
        let commit = Some(commit);
        Ok(PackageLocation {
            boundary: folder,
            path: path.clone(),
            source,
            commit,
            pinned,
            warnings,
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

/// A warning if the package at `path` lacks what an earlier release did not fetch.
fn incomplete_warning(checkout: &GitCheckout, path: &PackagePath) -> Option<Diagnostic> {
    if checkout.is_complete(path) {
        return None;
    }
    let message = "the lock file pins it without its submodules or its Git LFS files";
    let hint = Remedy::UpdateAll.worded("{} fetches them, and locks the plugin again");
    Some(Diagnostic::new(codes::PACKAGE_INCOMPLETE, message).with_hint(hint))
}

/// A warning if the marketplace's sparse paths take only a part of the folder `path`.
fn sparse_warning(marketplace: &MarketplaceSource, path: &PackagePath) -> Option<Diagnostic> {
    let MarketplaceSource::Git(git) = marketplace else { return None };
    let contains_package =
        |sparse: &PackagePath| Path::new(path.as_str()).starts_with(sparse.as_str());
    if git.sparse_paths().is_empty() || git.sparse_paths().iter().any(contains_package) {
        return None;
    }
    let message =
        "only the marketplace's sparse paths are installed, and the plugin's folder has more";
    let path = if path.is_root() { "." } else { path.as_str() };
    let widen = Remedy::WidenMarketplace { source: git.to_string(), path: path.to_owned() };
    let hint = Hint::from("for all of it, ") + widen.run() + ", and add the plugin again";
    Some(Diagnostic::new(codes::PACKAGE_INCOMPLETE, message).with_hint(hint))
}
