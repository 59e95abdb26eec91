//! The marketplaces of a home, and their catalogs.

mod change;
mod copy;
mod layout;
pub(crate) mod ownership;
mod pending;
mod request;
mod servers;

use std::path::PathBuf;

use plugwright_manifest::{Diagnostic, ReleaseStage, Remedy};
use plugwright_marketplace::{Catalog, CatalogEntry, Fetcher, GitSource, MarketplaceSource};

pub use self::change::MarketplaceChange;
use self::copy::read_catalog;
pub(crate) use self::copy::{layout_of, package_pin, package_warnings};
pub(crate) use self::layout::{FoundSkill, skill_entry};
pub use self::pending::PendingSource;
pub use self::request::MarketplaceRequest;
pub(crate) use self::servers::delete_server;
use crate::home::{Home, Sources};
use crate::project::effective_config;
use crate::{ManagerError, codes};

/// Reads, fetches and changes the marketplaces of a home.
#[derive(Clone, Copy)]
pub(crate) struct Marketplaces<'a> {
    pub(crate) home: &'a Home,
    pub(crate) fetcher: &'a Fetcher,
}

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
        let Some(MarketplaceSource::Git(_)) = self.source else { return None };
        GitSource::checked_out_commit(self.catalog.as_ref().ok()?.root())
    }
}

impl Marketplaces<'_> {
    pub(crate) fn list(&self) -> Result<Vec<Marketplace>, ManagerError> {
        let sources = self.home.sources(&effective_config(self.home)?);
        Ok(sources.by_name.keys().map(|name| self.open(&sources, name)).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Result<Marketplace, ManagerError> {
        let sources = self.home.sources(&effective_config(self.home)?);
        self.fetch_if_missing(&sources, name)?;
        let marketplace = self.open(&sources, name);
        marketplace.catalog.as_ref().map_err(Clone::clone)?;
        Ok(marketplace)
    }

    pub(crate) fn open(&self, sources: &Sources, name: &str) -> Marketplace {
        let source = sources.by_name.get(name).cloned().and_then(Result::ok);
        Marketplace {
            name: name.to_owned(),
            source,
            catalog: self.catalog(sources, name),
            product: self.home.product.clone(),
            stage: sources.stage,
        }
    }

    pub(crate) fn catalog(&self, sources: &Sources, name: &str) -> Result<Catalog, ManagerError> {
        let source = sources.admitted(name)?;
        if let MarketplaceSource::Folder(folder) = source {
            return Ok(read_catalog(folder, source)?);
        }
        let checkout = self.existing_checkout(sources, name).ok_or_else(|| {
            Diagnostic::new(
                codes::FETCH_FAILED,
                format!("the marketplace `{name}` has not been fetched"),
            )
            .with_hint(Remedy::UpdateMarketplace { name: name.to_string() }.run())
        })?;
        sources.policy.admit_checkout(name, &checkout)?;
        Ok(read_catalog(&checkout, source)?)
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
        of_project.unwrap_or_else(|| self.home.path().join("marketplaces").join(name))
    }

    /// The fetched copy of a marketplace: Plugwright's own, or else the one that Codex made.
    pub(crate) fn existing_checkout(&self, sources: &Sources, name: &str) -> Option<PathBuf> {
        let mut folders = vec![self.checkout(sources, name)];
        if !sources.project_copies.contains_key(name) {
            folders.push(self.home.path().join(".tmp").join("marketplaces").join(name));
        }
        folders.into_iter().find(|folder| folder.is_dir())
    }
}
