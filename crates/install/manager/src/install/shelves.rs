//! The catalogs that one plan draws on, each opened when it is first needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use plugwright_manifest::{Diagnostic, ReleaseStage};
use plugwright_marketplace::{Catalog, GitRevision, GitSource, MarketplaceSource};
use plugwright_store::{FileLock, LockMode, Staging};

use crate::marketplaces::Sources;
use crate::{ManagerError, PluginsConfig, PluginsManager, codes};

/// One catalog, with the files beside it.
#[derive(Debug)]
pub(crate) struct Shelf {
    pub(crate) source: MarketplaceSource,
    pub(crate) catalog: Catalog,
    commit: OnceLock<Option<String>>,
}

type Opened = Result<Arc<Shelf>, ManagerError>;

pub(crate) struct Shelves<'a> {
    pub(super) manager: &'a PluginsManager,
    pub(crate) sources: Sources,
    pub(crate) stage: ReleaseStage,
    pub(super) is_offline: bool,
    opened: BTreeMap<String, Opened>,
    /// Copies made for this plan alone, by name and commit.
    copies: BTreeMap<(String, Option<String>), Opened>,
    /// Keeps the home's checkouts as they are from the first look at one.
    lock: Option<FileLock>,
    staging: Option<Staging>,
}

impl Shelf {
    fn new(source: &MarketplaceSource, catalog: Catalog) -> Arc<Self> {
        Arc::new(Self { source: source.clone(), catalog, commit: OnceLock::new() })
    }

    /// The commit of a git marketplace.
    pub(crate) fn commit(&self) -> Option<&str> {
        let is_git = matches!(self.source, MarketplaceSource::Git(_));
        let find = || is_git.then(|| GitSource::checked_out_commit(self.catalog.root()))?;
        self.commit.get_or_init(find).as_deref()
    }
}

impl PluginsManager {
    pub(crate) fn shelves(&self, config: &PluginsConfig, is_offline: bool) -> Shelves<'_> {
        Shelves {
            manager: self,
            sources: self.sources(config),
            stage: config.stage,
            is_offline,
            opened: BTreeMap::new(),
            copies: BTreeMap::new(),
            lock: None,
            staging: None,
        }
    }
}

impl Shelves<'_> {
    /// Gives the home a copy of each marketplace that `names` mention; of all for a bare name.
    ///
    /// Like [`refresh`](Self::refresh), this must come before any shelf is opened.
    pub(crate) fn fetch_missing_for(&mut self, names: &[&str]) {
        let mut needed: BTreeSet<_> =
            names.iter().filter_map(|name| Some(name.rsplit_once('@')?.1)).collect();
        if names.iter().any(|name| !name.contains('@')) {
            needed.extend(self.sources.by_name.keys().map(String::as_str));
        }
        for name in needed.into_iter().filter(|_| !self.is_offline) {
            if let Err(error) = self.manager.fetch_if_missing(&self.sources, name) {
                self.opened.insert(name.to_owned(), Err(error));
            }
        }
    }

    /// Fetches these marketplaces again. One that fails offers nothing to this plan.
    pub(crate) fn refresh<'n>(&mut self, names: impl Iterator<Item = &'n str>) {
        let is_copy = |name: &&str| {
            !matches!(self.sources.by_name.get(*name), Some(Ok(MarketplaceSource::Folder(_))))
        };
        let names: BTreeSet<_> = names.filter(is_copy).collect();
        let failures = super::fetch::at_once(names, |name| {
            let error = self.manager.refresh(&self.sources, name).err()?;
            Some((name.to_owned(), Err(error)))
        });
        self.opened.extend(failures.into_iter().flatten());
    }

    /// The marketplace as the home has it.
    pub(crate) fn open(&mut self, name: &str) -> Opened {
        if let Some(known) = self.opened.get(name) {
            return known.clone();
        }
        let opened = match self.in_home(name) {
            Ok(None) => self.copy(name, None),
            found => found.transpose().unwrap_or_else(|| Err(offline(name))),
        };
        self.opened.insert(name.to_owned(), opened.clone());
        opened
    }

    /// A git marketplace as it was at `commit`, and any other as it is at its source now.
    pub(crate) fn at(&mut self, name: &str, commit: Option<&str>) -> Opened {
        let key = (name.to_owned(), commit.map(str::to_owned));
        if let Some(known) = self.copies.get(&key) {
            return known.clone();
        }
        let is_offline = self.is_offline;
        let suits = |shelf: &Arc<Shelf>| match shelf.source {
            MarketplaceSource::Git(_) => commit.is_none() || shelf.commit() == commit,
            MarketplaceSource::Web(_) => is_offline,
            _ => true,
        };
        let opened = match self.in_home(name).ok().flatten().filter(suits) {
            Some(shelf) => Ok(shelf),
            None => self.copy(name, commit),
        };
        self.copies.insert(key, opened.clone());
        opened
    }

    fn in_home(&mut self, name: &str) -> Result<Option<Arc<Shelf>>, ManagerError> {
        if let Some(Ok(shelf)) = self.opened.get(name) {
            return Ok(Some(Arc::clone(shelf)));
        }
        let source = self.sources.admitted(name)?;
        if !matches!(source, MarketplaceSource::Folder(_)) {
            if self.lock.is_none() {
                self.lock = Some(self.manager.lock_checkouts(LockMode::Shared)?);
            }
            if self.manager.existing_checkout(&self.sources, name).is_none() {
                return Ok(None);
            }
        }
        let shelf = Shelf::new(source, self.manager.catalog(&self.sources, name)?);
        self.opened.insert(name.to_owned(), Ok(Arc::clone(&shelf)));
        Ok(Some(shelf))
    }

    fn copy(&mut self, name: &str, commit: Option<&str>) -> Opened {
        let source = self.sources.admitted(name)?;
        if self.is_offline && !matches!(source, MarketplaceSource::Folder(_)) {
            return Err(offline(source));
        }
        let wanted = match (source, commit) {
            (MarketplaceSource::Git(git), Some(commit)) => MarketplaceSource::Git(
                git.clone().with_revision(GitRevision::Commit(commit.to_owned())),
            ),
            _ => source.clone(),
        };
        let staging = match &mut self.staging {
            Some(staging) => staging,
            none => none.insert(self.manager.store.staging()?),
        };
        Ok(Shelf::new(source, self.manager.obtain(&wanted, staging)?.catalog))
    }
}

pub(super) fn offline(source: &(impl std::fmt::Display + ?Sized)) -> ManagerError {
    Diagnostic::new(codes::FETCH_FAILED, format!("`{source}` would have to be fetched"))
        .with_hint("run it once without `--offline`")
        .into()
}
