//! Getting the files of a batch onto this machine, with one fetch for each repository and revision.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use plugwright_manifest::PackagePath;
use plugwright_marketplace::{GitSource, PluginSource};
use plugwright_store::Staging;

use super::select::Selected;
use crate::{ManagerError, PluginsManager, lock};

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
}

pub(super) struct Fetched {
    checkouts: HashMap<GitSource, Result<(PathBuf, String), ManagerError>>,
    marketplace_commits: HashMap<String, Option<String>>,
}

impl PluginsManager {
    pub(super) fn fetch_all<'a>(
        &self,
        batch: impl Iterator<Item = &'a Selected<'a>>,
        staging: &Staging,
    ) -> Fetched {
        let (mut wanted, mut marketplace_commits) =
            (HashMap::<_, BTreeSet<_>>::new(), HashMap::new());
        for Selected { entry, marketplace, .. } in batch {
            match &entry.source {
                PluginSource::Git { repository, path, .. } => {
                    wanted.entry(repository).or_default().extend([path.clone()])
                }
                _ => {
                    marketplace_commits
                        .entry(marketplace.name.clone())
                        .or_insert_with(|| marketplace.commit());
                }
            }
        }
        let workers = wanted.len().min(FETCHES_AT_ONCE);
        let (queue, checkouts) = (Mutex::new(wanted.into_iter()), Mutex::new(HashMap::new()));
        let next = || lock(&queue).next();
        std::thread::scope(|scope| {
            for _ in 0..workers {
                scope.spawn(|| {
                    while let Some((repository, paths)) = next() {
                        let checkout =
                            self.fetch_folders(repository, Vec::from_iter(paths), staging);
                        lock(&checkouts).insert(repository.clone(), checkout);
                    }
                });
            }
        });
        Fetched { checkouts: std::mem::take(&mut lock(&checkouts)), marketplace_commits }
    }

    fn fetch_folders(
        &self,
        repository: &GitSource,
        paths: Vec<PackagePath>,
        staging: &Staging,
    ) -> Result<(PathBuf, String), ManagerError> {
        let (folder, commit) =
            self.fetch_git(&repository.clone().with_sparse_paths(paths.clone()), staging)?;
        // A link may lead to a folder that was left out, and a package must not depend on which
        // others were fetched with it.
        let is_whole = paths.iter().any(PackagePath::is_root);
        if !is_whole && paths.iter().any(|path| meets_link(&folder, path)) {
            return self.fetch_git(repository, staging);
        }
        Ok((folder, commit))
    }
}

impl Fetched {
    pub(super) fn origin(&self, selected: &Selected<'_>) -> Result<Origin, ManagerError> {
        let Selected { id, marketplace, catalog, entry } = selected;
        let unsupported = |kind: &dyn std::fmt::Display| ManagerError::NotInstallable {
            id: id.to_string(),
            cause: format!("its source, `{kind}`, is of a kind that is not supported"),
        };
        match &entry.source {
            PluginSource::Local(path) => Ok(Origin {
                boundary: catalog.root().to_owned(),
                path: path.clone(),
                source: marketplace
                    .source
                    .iter()
                    .map(|source| format!("{source} ({path})"))
                    .collect(),
                commit: self.marketplace_commits.get(&marketplace.name).cloned().flatten(),
            }),
            PluginSource::Git { repository, path, .. } => {
                let (boundary, commit) = self
                    .checkouts
                    .get(repository)
                    .ok_or_else(|| unsupported(repository))?
                    .clone()?;
                Ok(Origin {
                    boundary,
                    path: path.clone(),
                    source: entry.source.to_string(),
                    commit: Some(commit),
                })
            }
            PluginSource::Unsupported(kind) => Err(unsupported(kind)),
            other => Err(unsupported(other)),
        }
    }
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
