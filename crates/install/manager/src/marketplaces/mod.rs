//! The marketplaces of a home, and their catalogs.

mod change;
pub(crate) mod ownership;

use std::collections::BTreeMap;
use std::path::PathBuf;

use plugwright_manifest::{Diagnostic, ReleaseStage};
use plugwright_marketplace::{
    Catalog, CatalogEntry, GitSource, MarketplacePolicy, MarketplaceSource,
};
use plugwright_store::{FileLock, LockMode};
use sha2::{Digest, Sha256};

pub use self::change::{MarketplaceChange, MarketplaceRequest};
use crate::{ManagerError, NameKind, PluginsConfig, PluginsManager, Progress, codes, names};

/// A marketplace that the config names or that policy manages.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Marketplace {
    /// The name in its plugins' ids.
    pub name: String,
    /// Where it comes from; `None` if the config's value is bad.
    pub source: Option<MarketplaceSource>,
    /// Its catalog, or why that cannot be used.
    pub catalog: Result<Catalog, ManagerError>,
    product: Option<String>,
    stage: ReleaseStage,
}

impl Marketplace {
    /// The entries that are meant for this host: of a service, its highest admitted version.
    pub fn entries(&self) -> impl Iterator<Item = &CatalogEntry> + Clone {
        let offered = self.catalog.iter().flat_map(|catalog| catalog.offered(self.stage));
        let entries = Vec::from_iter(offered).into_iter();
        entries.filter(|entry| entry.is_for_product(self.product.as_deref()))
    }

    /// The id of each of those entries.
    pub fn ids(&self) -> impl Iterator<Item = String> {
        self.entries().map(|entry| format!("{}@{}", entry.name, self.name))
    }

    /// The commit that a git marketplace is at. This runs `git`.
    pub fn commit(&self) -> Option<String> {
        let is_git = matches!(self.source, Some(MarketplaceSource::Git(_)));
        GitSource::checked_out_commit(self.catalog.as_ref().ok().filter(|_| is_git)?.root())
    }
}

/// Every marketplace's source, with the policy that judges them.
pub(crate) struct Sources {
    pub(crate) by_name: BTreeMap<String, Result<MarketplaceSource, Diagnostic>>,
    policy: MarketplacePolicy,
    stage: ReleaseStage,
    /// Where the copies lie of the marketplaces that only a project has.
    project_copies: BTreeMap<String, PathBuf>,
}

impl Sources {
    pub(crate) fn admitted(&self, name: &str) -> Result<&MarketplaceSource, ManagerError> {
        let unknown =
            || names::unknown(NameKind::Marketplace, name, self.by_name.keys().map(String::as_str));
        let source = self.by_name.get(name).ok_or_else(unknown)?.as_ref().map_err(Clone::clone)?;
        self.policy.admit(name, Some(source))?;
        Ok(source)
    }
}

impl PluginsManager {
    /// Every marketplace, by name. Nothing is fetched, and one that fails costs only itself.
    pub fn marketplaces(&self) -> Result<Vec<Marketplace>, ManagerError> {
        let sources = self.sources(&self.config()?);
        Ok(sources.by_name.keys().map(|name| self.open_marketplace(&sources, name)).collect())
    }

    /// One marketplace with a usable catalog, which is fetched if this home has no copy.
    pub fn marketplace(&self, name: &str) -> Result<Marketplace, ManagerError> {
        let sources = self.sources(&self.config()?);
        self.fetch_if_missing(&sources, name)?;
        let marketplace = self.open_marketplace(&sources, name);
        marketplace.catalog.as_ref().map_err(Clone::clone)?;
        Ok(marketplace)
    }

    pub(crate) fn sources(&self, config: &PluginsConfig) -> Sources {
        let (policy, mut by_name) = (self.policy(), config.marketplaces.clone());
        for (name, source) in policy.managed() {
            by_name.entry(name.to_owned()).or_insert_with(|| Ok(source.clone()));
        }
        let own = config.project.iter().flat_map(|layer| {
            layer.own_marketplaces.iter().filter_map(|name| {
                // With its source in the name, a copy cannot outlast a change of address or ref.
                let source = by_name.get(name)?.as_ref().ok()?.to_string();
                let folder = format!("{name}-{}", hex::encode(&Sha256::digest(source)[..6]));
                Some((name.clone(), self.store.project_state(&layer.root).join(folder)))
            })
        });
        Sources { project_copies: own.collect(), by_name, policy, stage: config.stage }
    }

    pub(crate) fn open_marketplace(&self, sources: &Sources, name: &str) -> Marketplace {
        let source = sources.by_name.get(name).cloned().and_then(Result::ok);
        Marketplace {
            name: name.to_owned(),
            source,
            catalog: self.catalog(sources, name),
            product: self.product.clone(),
            stage: sources.stage,
        }
    }

    pub(crate) fn catalog(&self, sources: &Sources, name: &str) -> Result<Catalog, ManagerError> {
        if let MarketplaceSource::Folder(folder) = sources.admitted(name)? {
            return Ok(Catalog::read(folder)?);
        }
        let checkout = self.existing_checkout(sources, name).ok_or_else(|| {
            Diagnostic::new(
                codes::FETCH_FAILED,
                format!("the marketplace `{name}` has not been fetched"),
            )
            .with_hint(format!("run `plugwright marketplace update {name}`"))
        })?;
        sources.policy.admit_checkout(name, &checkout)?;
        Ok(Catalog::read_copy(&checkout, sources.admitted(name)?)?)
    }

    pub(crate) fn fetch_if_missing(
        &self,
        sources: &Sources,
        name: &str,
    ) -> Result<(), ManagerError> {
        let is_fetched = !matches!(sources.admitted(name)?, MarketplaceSource::Folder(_));
        if is_fetched && self.existing_checkout(sources, name).is_none() {
            self.refresh(sources, name)?;
        }
        Ok(())
    }

    fn checkout(&self, sources: &Sources, name: &str) -> PathBuf {
        let of_project = sources.project_copies.get(name).cloned();
        of_project.unwrap_or_else(|| self.home().join("marketplaces").join(name))
    }

    /// Ours, or else the one in a home that Codex made.
    pub(crate) fn existing_checkout(&self, sources: &Sources, name: &str) -> Option<PathBuf> {
        let from_codex = self.home().join(".tmp").join("marketplaces").join(name);
        let from_codex = (!sources.project_copies.contains_key(name)).then_some(from_codex);
        [self.checkout(sources, name)].into_iter().chain(from_codex).find(|folder| folder.is_dir())
    }

    /// Shared while packages are copied out of checkouts, exclusive to replace one.
    /// It is always taken before the writer lock.
    pub(crate) fn lock_checkouts(&self, mode: LockMode) -> Result<FileLock, ManagerError> {
        let lock = &self.state("marketplaces.lock");
        Ok(self.store.lock(lock, mode, || (self.progress)(Progress::Waiting { lock }))?)
    }
}
