//! From the names that a user gives to the catalog entries that may be installed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use plugwright_manifest::{Diagnostic, PluginId};
use plugwright_marketplace::{Catalog, CatalogEntry, InstallPolicy, MarketplaceSource};
use plugwright_store::FileLock;

use crate::marketplaces::Sources;
use crate::{Attempt, ManagerError, Marketplace, NameKind, PluginsManager, codes, names};

/// The catalogs that a batch draws on. Their files stay as they are while this lives.
pub(super) struct Shelves {
    marketplaces: BTreeMap<String, Marketplace>,
    product: Option<String>,
    _checkouts: Option<FileLock>,
}

pub(super) struct Selected<'a> {
    pub(super) id: PluginId,
    pub(super) marketplace: &'a Marketplace,
    pub(super) catalog: &'a Catalog,
    pub(super) entry: &'a CatalogEntry,
}

impl PluginsManager {
    /// Opens the marketplaces that `names` mention; all of them if one is a bare name.
    pub(super) fn shelves(
        &self,
        sources: &Sources,
        names: &[&str],
    ) -> Result<Shelves, ManagerError> {
        let mut needed: BTreeSet<_> =
            names.iter().filter_map(|name| Some(name.rsplit_once('@')?.1)).collect();
        if names.iter().any(|name| !name.contains('@')) {
            needed.extend(sources.by_name.keys().map(String::as_str));
        }
        let fetched: Vec<_> =
            needed.into_iter().map(|name| (name, self.fetch_if_missing(sources, name))).collect();
        let is_checkout = |name| {
            !matches!(sources.by_name.get(name), None | Some(Ok(MarketplaceSource::Folder(_))))
        };
        let needs_lock = fetched.iter().any(|(name, _)| is_checkout(*name));
        let checkouts = needs_lock.then(|| FileLock::shared(&self.checkouts_lock())).transpose()?;
        let marketplaces = fetched.into_iter().map(|(name, fetched)| {
            let mut marketplace = self.open_marketplace(sources, name);
            marketplace.catalog = fetched.and(marketplace.catalog);
            (name.to_owned(), marketplace)
        });
        Ok(Shelves {
            marketplaces: marketplaces.collect(),
            product: self.product.clone(),
            _checkouts: checkouts,
        })
    }
}

impl Shelves {
    /// Each plugin once, in the order asked.
    pub(super) fn select(&self, names: &[&str]) -> Vec<Attempt<Selected<'_>>> {
        let mut seen = HashSet::new();
        let attempts = names.iter().map(|name| match self.full_id(name) {
            Ok(id) => Attempt { name: id.to_string(), result: self.entry(id) },
            Err(error) => Attempt { name: (*name).to_owned(), result: Err(error) },
        });
        attempts.filter(|attempt| seen.insert(attempt.name.clone())).collect()
    }

    fn full_id(&self, name: &str) -> Result<PluginId, ManagerError> {
        if name.contains('@') {
            return Ok(name.parse()?);
        }
        if name.contains(['/', '\\']) || name.starts_with('.') {
            let hint =
                "use `--link` for a plugin's folder, and `marketplace add` for a marketplace";
            return Err(Diagnostic::new(codes::ID_INVALID, format!("`{name}` is not a plugin id"))
                .with_hint(hint)
                .into());
        }
        let having = |has: &dyn Fn(&Catalog) -> bool| -> Vec<_> {
            let having = self
                .marketplaces
                .values()
                .filter(|marketplace| marketplace.catalog.as_ref().is_ok_and(has));
            having.map(|marketplace| format!("{name}@{}", marketplace.name)).collect()
        };
        let mut ids = having(&|catalog| self.offered(catalog, name).is_some());
        if ids.is_empty() {
            ids = having(&|catalog| {
                catalog.skipped(name).is_some() || catalog.renamed(name).is_some()
            });
        }
        match &ids[..] {
            [only] => Ok(only.parse()?),
            [] => Err(self.not_offered(name)),
            several => Err(names::ambiguous(name, several)),
        }
    }

    fn offered<'a>(&self, catalog: &'a Catalog, name: &str) -> Option<&'a CatalogEntry> {
        catalog.entry(name).filter(|entry| entry.is_for_product(self.product.as_deref()))
    }

    fn not_offered(&self, name: &str) -> ManagerError {
        let ids: Vec<_> = self.marketplaces.values().flat_map(Marketplace::ids).collect();
        let error = names::unknown(NameKind::AvailablePlugin, name, ids.iter().map(String::as_str));
        let broken = self.marketplaces.values().find(|marketplace| {
            !matches!(marketplace.catalog, Ok(_) | Err(ManagerError::Unknown { .. }))
        });
        let hint = match (&error, broken) {
            (
                ManagerError::Unknown { closest: None, .. },
                Some(Marketplace { name, catalog: Err(cause), .. }),
            ) => {
                format!("it may be in `{name}`, which cannot be used: {cause}")
            }
            _ if self.marketplaces.is_empty() => {
                "add a marketplace first, with `plugwright marketplace add SOURCE`".to_owned()
            }
            _ => return error,
        };
        error.to_diagnostic().with_hint(hint).into()
    }

    fn entry(&self, id: PluginId) -> Result<Selected<'_>, ManagerError> {
        let marketplace =
            self.marketplaces.get(id.marketplace()).ok_or_else(|| self.not_offered(id.as_str()))?;
        let catalog = marketplace.catalog.as_ref().map_err(Clone::clone)?;
        let cause = match (
            self.offered(catalog, id.plugin()),
            catalog.skipped(id.plugin()),
            catalog.renamed(id.plugin()),
        ) {
            (Some(entry), ..) if entry.installation != InstallPolicy::NotAvailable => {
                return Ok(Selected { id, marketplace, catalog, entry });
            }
            (Some(_), ..) => "its marketplace lists it as not available".to_owned(),
            (None, Some(skipped), _) => {
                let error = Diagnostic::new(codes::NOT_INSTALLABLE, skipped.message())
                    .in_file(catalog.file().display())
                    .at_line(skipped.line().unwrap_or(0));
                return Err(error.with_optional_hint(skipped.hint().map(Into::into)).into());
            }
            (None, None, Some(Some(new))) => {
                format!("it is now called `{new}@{}`", id.marketplace())
            }
            (None, None, Some(None)) => "its marketplace has withdrawn it".to_owned(),
            (None, None, None) => return Err(self.not_offered(id.as_str())),
        };
        Err(ManagerError::NotInstallable { id: id.into(), cause })
    }
}
