//! Fetching a copy of a marketplace, and reading the catalog in one.

use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, Dialect, PackagePath};
use plugwright_marketplace::codes::{CATALOG_INVALID, CATALOG_MISSING};
use plugwright_marketplace::{
    Catalog, GitCheckout, GitError, GitSource, MarketplaceSource, PluginSource,
};
use plugwright_store::{Staging, StoreError};

use super::Marketplaces;
use super::layout::{Layout, real_path};
use super::ownership::PACKAGE_MARK;
use crate::{ManagerError, Progress, codes};

/// Where the files of an npm package or archive lie in its copy, apart from our mark.
const PACKAGE_FOLDER: &str = "package";
/// Beside that folder: what the registry has said against the package.
const PACKAGE_WARNINGS: &str = ".plugwright-warnings";
/// Where a source with no catalog keeps its plugins and skills.
const USUAL_PLACES: &[&str] = &["skills", "plugins", ".agents/skills", ".claude/skills"];

/// A catalog that has been read, and its copy if it had to be fetched.
#[derive(Debug)]
pub(crate) struct FetchedCatalog {
    pub(crate) catalog: Catalog,
    pub(crate) commit: Option<String>,
    pub(super) checkout: Option<PathBuf>,
}

/// The files of a marketplace on this machine.
pub(super) struct Files {
    pub(super) folder: PathBuf,
    commit: Option<String>,
}

impl Files {
    pub(super) fn read(self, source: &MarketplaceSource) -> Result<FetchedCatalog, ManagerError> {
        let Self { folder, commit } = self;
        if let MarketplaceSource::Folder(_) = source {
            return Ok(FetchedCatalog {
                catalog: read_catalog(&folder, source)?,
                commit,
                checkout: None,
            });
        }
        let catalog = read_catalog(&folder, source)
            .map_err(|error| named_by_source(error, &content_root(&folder, source), source))?;
        Ok(FetchedCatalog { catalog, commit, checkout: Some(folder) })
    }
}

impl Marketplaces<'_> {
    /// Checks a repository out into staging, and returns the folder and the commit.
    pub(crate) fn fetch_git(
        &self,
        git: &GitSource,
        staging: &Staging,
    ) -> Result<(PathBuf, String), ManagerError> {
        let folder = staging.fresh_path();
        let source = git.to_string();
        let report =
            |detail: &str| self.home.report(Progress::Fetching { source: &source, detail });
        report("");
        let commit = git.fetch_with(self.fetcher, &folder, &report)?;
        Ok((folder, commit))
    }

    pub(crate) fn fetch_catalog(
        &self,
        source: &MarketplaceSource,
        staging: &Staging,
    ) -> Result<FetchedCatalog, ManagerError> {
        self.fetch_files(source, staging)?.read(source)
    }

    pub(super) fn fetch_files(
        &self,
        source: &MarketplaceSource,
        staging: &Staging,
    ) -> Result<Files, ManagerError> {
        let shown = source.to_string();
        let report = |detail: &str| self.home.report(Progress::Fetching { source: &shown, detail });
        match source {
            MarketplaceSource::Folder(folder) => Ok(Files { folder: folder.clone(), commit: None }),
            MarketplaceSource::Web(address) => {
                let folder = staging.fresh_path();
                self.fetcher.fetch_catalog(address, &folder, &report)?;
                Ok(Files { folder, commit: None })
            }
            MarketplaceSource::Package(package) => {
                let folder = staging.fresh_path();
                let fetched = package.fetch(self.fetcher, &folder.join(PACKAGE_FOLDER), &report)?;
                let write = |name: &str, value: serde_json::Value| {
                    let file = folder.join(name);
                    fs::write(&file, value.to_string())
                        .map_err(|error| StoreError::io("write", file, error))
                };
                if !fetched.warnings.is_empty() {
                    write(PACKAGE_WARNINGS, serde_json::json!(fetched.warnings))?;
                }
                // The mark comes last, since a newer file counts as the user's.
                write(PACKAGE_MARK, serde_json::json!(fetched.pinned))?;
                Ok(Files { folder, commit: None })
            }
            MarketplaceSource::Git(git) => {
                let fetch = |paths| self.fetch_git(&with_catalog_folders(git, paths), staging);
                let (folder, commit) = match fetch(git.sparse_paths().to_vec()) {
                    // The whole is tried first, since a link in the folder may lead anywhere in it.
                    Err(ManagerError::Git(GitError::TooLarge { .. }))
                        if !git.folder().is_root() =>
                    {
                        fetch(vec![git.folder().clone()])?
                    }
                    fetched => fetched?,
                };
                if folder.join(".gitmodules").is_file() {
                    self.fetch_submodules_to_search(source, git, &folder, &report)?;
                }
                Ok(Files { folder, commit: Some(commit) })
            }
            _ => {
                let message = format!("`{source}` is a kind of source that is not supported");
                Err(Diagnostic::new(codes::FETCH_FAILED, message).into())
            }
        }
    }

    /// Without a catalog file, plugins and skills are found by looking, so the submodules that
    /// may hold them are fetched now. Other submodules are often large, and wait for an install.
    fn fetch_submodules_to_search(
        &self,
        source: &MarketplaceSource,
        git: &GitSource,
        folder: &Path,
        report: &(dyn Fn(&str) + Sync),
    ) -> Result<(), ManagerError> {
        let places = match read_catalog(folder, source) {
            Ok(catalog) if !catalog.is_inferred() => return Ok(()),
            Ok(_) => {
                let below =
                    |place| PackagePath::parse(&format!("./{}/{place}", git.folder().as_str()));
                USUAL_PLACES.iter().flat_map(below).collect()
            }
            Err(error) if error.code() == CATALOG_INVALID.name() => return Ok(()),
            Err(_) => vec![git.folder().clone()],
        };
        let mut checkout = GitCheckout::new(git.clone(), folder);
        let mut failures = Vec::new();
        for place in &places {
            failures.extend(checkout.fetch_submodules(self.fetcher, place, report));
        }
        for error in &failures {
            tracing::warn!(%error, "a submodule is not searched");
        }
        match failures.into_iter().next() {
            Some(error) if read_catalog(folder, source).is_err() => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Limits a checkout to `paths` and the folders that catalogs lie in. No paths mean no limit.
fn with_catalog_folders(git: &GitSource, mut paths: Vec<PackagePath>) -> GitSource {
    if !paths.is_empty() {
        let folders = Dialect::catalog_files().filter_map(|(_, file)| file.split_once('/'));
        for folder in folders.filter_map(|(folder, _)| git.folder().child(folder)) {
            if !paths.contains(&folder) {
                paths.push(folder);
            }
        }
    }
    git.clone().with_sparse_paths(paths)
}

/// Reads the catalog of a folder or a copy. Without a catalog file, it lists what is there.
pub(super) fn read_catalog(copy: &Path, source: &MarketplaceSource) -> Result<Catalog, Diagnostic> {
    let root = content_root(copy, source);
    let mut top = PackagePath::ROOT;
    if let MarketplaceSource::Git(git) = source
        && !git.folder().is_root()
    {
        let inside = real_path(&root, &git.folder().under(&root));
        top = inside.filter(|path| path.under(&root).is_dir()).ok_or_else(|| {
            let message = format!("`{git}` has no folder `{}`", git.folder());
            Diagnostic::new(codes::FETCH_FAILED, message)
                .with_hint("check its spelling, or leave it out to pick from the whole repository")
        })?;
    }
    let listed = match source {
        MarketplaceSource::Folder(_) => Catalog::read(&root),
        _ => Catalog::read_copy_in(&root, &top, source),
    };
    match listed {
        Err(error) if error.code() == CATALOG_MISSING.name() && root.is_dir() => {
            Layout { root: &root, top, name: source.default_name().unwrap_or_default() }.catalog()
        }
        listed => listed,
    }
}

/// The part of a marketplace that `catalog` describes.
pub(crate) fn layout_of<'a>(catalog: &'a Catalog, source: &MarketplaceSource) -> Layout<'a> {
    let root = catalog.root();
    let top = match source {
        MarketplaceSource::Git(git) => {
            real_path(root, &git.folder().under(root)).unwrap_or_default()
        }
        _ => PackagePath::ROOT,
    };
    Layout { root, top, name: source.default_name().unwrap_or_default() }
}

/// The exact version or digest of the npm package or archive that `catalog` lies in.
pub(crate) fn package_pin(catalog: &Catalog) -> Option<PluginSource> {
    serde_json::from_slice(&fs::read(catalog.root().with_file_name(PACKAGE_MARK)).ok()?).ok()
}

/// The warnings of the fetch of the npm package or archive that `catalog` lies in.
pub(crate) fn package_warnings(catalog: &Catalog) -> Vec<Diagnostic> {
    let bytes = fs::read(catalog.root().with_file_name(PACKAGE_WARNINGS)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

fn content_root(copy: &Path, source: &MarketplaceSource) -> PathBuf {
    match source {
        MarketplaceSource::Package(_) => copy.join(PACKAGE_FOLDER),
        _ => copy.to_owned(),
    }
}

/// The copy is about to be deleted, so its path would tell the user nothing.
fn named_by_source(error: Diagnostic, root: &Path, source: &MarketplaceSource) -> Diagnostic {
    let source = source.without_folder();
    match error.path().and_then(|path| PackagePath::between(root, Path::new(path))) {
        Some(file) if file.is_root() => error.in_file(source),
        Some(file) => error.in_file(format!("{source}: {file}")),
        None => error,
    }
}
