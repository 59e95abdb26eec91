//! The catalogs that one plan draws on, each opened when it is first needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use plugwright_manifest::{Diagnostic, ReleaseStage};
use plugwright_marketplace::{Catalog, GitRevision, GitSource, MarketplaceSource};
use plugwright_store::{FileLock, LockMode, Staging};

use crate::home::Sources;
use crate::marketplaces::Marketplaces;
use crate::{ManagerError, PluginsConfig, codes, parallel};

/// One catalog, with the files beside it.
#[derive(Debug)]
pub(crate) struct OpenMarketplace {
    pub(crate) source: MarketplaceSource,
    pub(crate) catalog: Catalog,
    commit: OnceLock<Option<String>>,
}

type Opened = Result<Arc<OpenMarketplace>, ManagerError>;

pub(crate) struct CatalogCache<'a> {
    pub(super) marketplaces: Marketplaces<'a>,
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

impl OpenMarketplace {
    fn new(source: &MarketplaceSource, catalog: Catalog) -> Arc<Self> {
        Arc::new(Self { source: source.clone(), catalog, commit: OnceLock::new() })
    }

    /// The commit of a git marketplace.
    pub(crate) fn commit(&self) -> Option<&str> {
        let MarketplaceSource::Git(_) = self.source else { return None };
        self.commit.get_or_init(|| GitSource::checked_out_commit(self.catalog.root())).as_deref()
    }
}

impl<'a> CatalogCache<'a> {
    pub(crate) fn new(
        marketplaces: Marketplaces<'a>,
        config: &PluginsConfig,
        is_offline: bool,
    ) -> Self {
        Self {
            marketplaces,
            sources: marketplaces.home.sources(config),
            stage: config.stage,
            is_offline,
            opened: BTreeMap::new(),
            copies: BTreeMap::new(),
            lock: None,
            staging: None,
        }
    }

    /// Gives the home a copy of each marketplace that `names` mention; of all for a bare name.
    ///
    /// Like [`refresh`](Self::refresh), this must come before any catalog is opened.
    pub(crate) fn fetch_missing_for(&mut self, names: &[&str]) {
        if self.is_offline {
            return;
        }
        let mut needed: BTreeSet<_> =
            names.iter().filter_map(|name| Some(name.rsplit_once('@')?.1)).collect();
        if names.iter().any(|name| !name.contains('@')) {
            needed.extend(self.sources.by_name.keys().map(String::as_str));
        }
        for name in needed {
            if let Err(error) = self.marketplaces.fetch_if_missing(&self.sources, name) {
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
        let failures = parallel::fetch_each(names, |name| {
            let error = self.marketplaces.refresh(&self.sources, name).err()?;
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
            Ok(Some(marketplace)) => Ok(marketplace),
            Ok(None) => self.copy(name, None),
            Err(error) => Err(error),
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
        let is_usable = |marketplace: &Arc<OpenMarketplace>| match marketplace.source {
            MarketplaceSource::Git(_) => commit.is_none() || marketplace.commit() == commit,
            MarketplaceSource::Web(_) => is_offline,
            _ => true,
        };
        let opened = match self.in_home(name).ok().flatten().filter(is_usable) {
            Some(marketplace) => Ok(marketplace),
            None => self.copy(name, commit),
        };
        self.copies.insert(key, opened.clone());
        opened
    }

    fn in_home(&mut self, name: &str) -> Result<Option<Arc<OpenMarketplace>>, ManagerError> {
        if let Some(Ok(marketplace)) = self.opened.get(name) {
            return Ok(Some(Arc::clone(marketplace)));
        }
        let source = self.sources.admitted(name)?;
        if !matches!(source, MarketplaceSource::Folder(_)) {
            if self.lock.is_none() {
                self.lock = Some(self.marketplaces.home.lock_checkouts(LockMode::Shared)?);
            }
            if self.marketplaces.existing_checkout(&self.sources, name).is_none() {
                return Ok(None);
            }
        }
        let marketplace =
            OpenMarketplace::new(source, self.marketplaces.catalog(&self.sources, name)?);
        self.opened.insert(name.to_owned(), Ok(Arc::clone(&marketplace)));
        Ok(Some(marketplace))
    }

    fn copy(&mut self, name: &str, commit: Option<&str>) -> Opened {
        let source = self.sources.admitted(name)?;
        if self.is_offline && !matches!(source, MarketplaceSource::Folder(_)) {
            return Err(offline_error(source));
        }
        let wanted = match (source, commit) {
            (MarketplaceSource::Git(git), Some(commit)) => MarketplaceSource::Git(
                git.clone().with_revision(GitRevision::Commit(commit.to_owned())),
            ),
            _ => source.clone(),
        };
        let staging = match &mut self.staging {
            Some(staging) => staging,
            none => none.insert(self.marketplaces.home.store.staging()?),
        };
        Ok(OpenMarketplace::new(source, self.marketplaces.fetch_catalog(&wanted, staging)?.catalog))
    }
}

pub(super) fn offline_error(source: &(impl std::fmt::Display + ?Sized)) -> ManagerError {
    Diagnostic::new(codes::FETCH_FAILED, format!("`{source}` would have to be fetched"))
        .with_hint("run it once without `--offline`")
        .into()
}
