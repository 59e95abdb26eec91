//! The catalogs that one plan draws on, each opened when it is first needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use plugwright_manifest::{Diagnostic, ReleaseStage};
use plugwright_marketplace::{Catalog, GitRevision, GitSource, MarketplaceSource, PluginSource};
use plugwright_store::{FileLock, LockMode, Staging};

use crate::home::Sources;
use crate::marketplaces::{FoundSkill, Marketplaces, PendingSource, layout_of, package_pin};
use crate::project::LockedPlugin;
use crate::{ManagerError, PluginsConfig, codes, parallel};

/// The key in a locked `source` for the npm package or archive that the plugin is a folder of.
pub(super) const PACKAGE_KEY: &str = "within";

/// One catalog, with the files beside it.
#[derive(Debug)]
pub(crate) struct OpenMarketplace {
    pub(crate) source: MarketplaceSource,
    pub(crate) catalog: Catalog,
    commit: OnceLock<Option<String>>,
    skills: OnceLock<Result<Vec<FoundSkill>, Diagnostic>>,
}

type Opened = Result<Arc<OpenMarketplace>, ManagerError>;

pub(crate) struct CatalogCache<'a> {
    pub(super) marketplaces: Marketplaces<'a>,
    pub(crate) sources: Sources,
    pub(crate) stage: ReleaseStage,
    pub(super) is_offline: bool,
    opened: BTreeMap<String, Opened>,
    /// Copies made for this plan alone, by name and by commit, version or digest.
    copies: BTreeMap<(String, Option<String>), Opened>,
    /// Keeps the home's checkouts as they are from the first look at one.
    lock: Option<FileLock>,
    staging: Option<Staging>,
}

impl OpenMarketplace {
    /// Without a `commit`, git is asked for it when it is needed.
    fn new(source: &MarketplaceSource, catalog: Catalog, commit: Option<String>) -> Arc<Self> {
        let commit = commit.map_or_else(OnceLock::new, |commit| OnceLock::from(Some(commit)));
        Arc::new(Self { source: source.clone(), catalog, commit, skills: OnceLock::new() })
    }

    /// Every skill among its files, whether or not the catalog lists it.
    pub(super) fn skills(&self) -> Result<&[FoundSkill], Diagnostic> {
        let search = || layout_of(&self.catalog, &self.source).skills(&self.catalog);
        self.skills.get_or_init(search).as_deref().map_err(Clone::clone)
    }

    /// The exact version or digest of a marketplace that is an npm package or an archive.
    pub(super) fn package_pin(&self) -> Option<PluginSource> {
        let MarketplaceSource::Package(_) = self.source else { return None };
        package_pin(&self.catalog)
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

    /// Lets a source that has just been fetched stand for the marketplace of its name.
    pub(crate) fn adopt(&mut self, pending: &PendingSource) {
        let fetched = &pending.fetched;
        let opened =
            OpenMarketplace::new(&pending.source, fetched.catalog.clone(), fetched.commit.clone());
        self.opened.insert(pending.marketplace().name.clone(), Ok(opened));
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
        needed.retain(|name| !self.opened.contains_key(*name));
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

    /// The marketplace as it was when one of its plugins was locked.
    pub(crate) fn as_locked(&mut self, name: &str, locked: &LockedPlugin) -> Opened {
        let MarketplaceSource::Package(package) = self.sources.admitted(name)? else {
            return self.at(name, locked.commit.as_deref());
        };
        let pin = serde_json::from_value::<PluginSource>(locked.source[PACKAGE_KEY].clone()).ok();
        let Some(pinned) = pin.as_ref().and_then(|pin| package.pinned_as(pin)) else {
            return self.at(name, None);
        };
        let key = (name.to_owned(), Some(locked.source[PACKAGE_KEY].to_string()));
        if let Some(known) = self.copies.get(&key) {
            return known.clone();
        }
        let opened = match self.in_home(name) {
            Ok(Some(marketplace)) if marketplace.package_pin() == pin => Ok(marketplace),
            _ => self.fetch(name, &MarketplaceSource::Package(pinned)),
        };
        self.copies.insert(key, opened.clone());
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
            OpenMarketplace::new(source, self.marketplaces.catalog(&self.sources, name)?, None);
        self.opened.insert(name.to_owned(), Ok(Arc::clone(&marketplace)));
        Ok(Some(marketplace))
    }

    fn copy(&mut self, name: &str, commit: Option<&str>) -> Opened {
        let source = self.sources.admitted(name)?;
        let wanted = match (source, commit) {
            (MarketplaceSource::Git(git), Some(commit)) => MarketplaceSource::Git(
                git.clone().with_revision(GitRevision::Commit(commit.to_owned())),
            ),
            _ => source.clone(),
        };
        self.fetch(name, &wanted)
    }

    /// Fetches `wanted`, which is the marketplace `name` at some revision, for this plan alone.
    fn fetch(&mut self, name: &str, wanted: &MarketplaceSource) -> Opened {
        let source = self.sources.admitted(name)?;
        if self.is_offline && source.path().is_none() {
            return Err(offline_error(source));
        }
        let staging = match &mut self.staging {
            Some(staging) => staging,
            none => none.insert(self.marketplaces.home.store.staging()?),
        };
        let fetched = self.marketplaces.fetch_catalog(wanted, staging)?;
        Ok(OpenMarketplace::new(source, fetched.catalog, fetched.commit))
    }
}

pub(super) fn offline_error(source: &(impl std::fmt::Display + ?Sized)) -> ManagerError {
    Diagnostic::new(codes::FETCH_FAILED, format!("`{source}` would have to be fetched"))
        .with_hint("run it once without `--offline`")
        .into()
}
