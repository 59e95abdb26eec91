//! From the names that a user gives to the catalog entries that may be installed.

use std::collections::HashSet;
use std::sync::Arc;

use plugwright_manifest::{Diagnostic, Hint, PluginId, Remedy};
use plugwright_marketplace::{Catalog, CatalogEntry, InstallPolicy};

use super::catalogs::{CatalogCache, OpenMarketplace};
use crate::marketplaces::skill_entry;
use crate::{Attempt, ManagerError, NameKind, codes, names};

/// One entry that may be installed.
#[derive(Clone, Debug)]
pub(crate) struct SelectedEntry {
    pub(crate) id: PluginId,
    pub(crate) marketplace: Arc<OpenMarketplace>,
    pub(crate) entry: CatalogEntry,
}

impl CatalogCache<'_> {
    /// Each plugin once, in the order asked.
    pub(crate) fn identify(&mut self, names: &[&str]) -> Vec<Attempt<PluginId>> {
        let mut seen = HashSet::new();
        let attempts = names.iter().map(|name| match self.full_id(name) {
            Ok(id) => Attempt { name: id.to_string(), result: Ok(id) },
            Err(error) => Attempt { name: (*name).to_owned(), result: Err(error) },
        });
        attempts.filter(|attempt| seen.insert(attempt.name.clone())).collect()
    }

    fn all(&mut self) -> Vec<(String, Result<Arc<OpenMarketplace>, ManagerError>)> {
        let names: Vec<_> = self.sources.by_name.keys().cloned().collect();
        names.into_iter().map(|name| (name.clone(), self.open(&name))).collect()
    }

    fn full_id(&mut self, name: &str) -> Result<PluginId, ManagerError> {
        if name.contains('@') {
            return Ok(name.parse()?);
        }
        if name.contains(['/', '\\']) || name.starts_with('.') {
            return Err(Diagnostic::new(codes::ID_INVALID, format!("`{name}` is not a plugin id"))
                .with_hint("an id is `<plugin>@<marketplace>`")
                .into());
        }
        let all = self.all();
        let having = |has: &dyn Fn(&Catalog) -> bool| -> Vec<_> {
            let having = all.iter().filter(|(_, marketplace)| {
                marketplace.as_ref().is_ok_and(|marketplace| has(&marketplace.catalog))
            });
            having.map(|(marketplace_name, _)| format!("{name}@{marketplace_name}")).collect()
        };
        let mut ids = having(&|catalog| self.listed(catalog, name).next().is_some());
        if ids.is_empty() {
            ids = having(&|catalog| {
                catalog.skipped(name).is_some() || catalog.renamed(name).is_some()
            });
        }
        match &ids[..] {
            [only] => Ok(only.parse()?),
            [] => Err(self.not_offered(name, &all)),
            several => Err(names::ambiguous(name, several)),
        }
    }

    fn listed<'c>(
        &self,
        catalog: &'c Catalog,
        name: &str,
    ) -> impl Iterator<Item = &'c CatalogEntry> {
        let product = self.marketplaces.home.product.as_deref();
        catalog.versions(name).iter().filter(move |entry| entry.is_for_product(product))
    }

    fn not_offered(
        &self,
        name: &str,
        searched: &[(String, Result<Arc<OpenMarketplace>, ManagerError>)],
    ) -> ManagerError {
        let ids = searched.iter().flat_map(|(marketplace_name, marketplace)| {
            let entries =
                marketplace.iter().flat_map(|marketplace| marketplace.catalog.offered(self.stage));
            entries
                .filter(|entry| entry.is_for_product(self.marketplaces.home.product.as_deref()))
                .map(move |entry| format!("{}@{marketplace_name}", entry.name))
        });
        let ids: Vec<_> = ids.collect();
        let error = names::unknown(NameKind::AvailablePlugin, name, ids.iter().map(String::as_str));
        let broken = searched
            .iter()
            .find_map(|(name, marketplace)| Some((name, marketplace.as_ref().err()?)));
        let working_folder = self.marketplaces.home.working_folder.as_ref();
        let hint = match (&error, broken) {
            _ if working_folder.is_some_and(|folder| folder.join(name).is_dir()) => {
                Hint::from("to install the folder of that name, ")
                    + Remedy::Install { plugin: format!("./{name}") }.run()
            }
            (ManagerError::Unknown { closest: None, .. }, Some((name, cause))) => {
                format!("it may be in `{name}`, which cannot be used: {cause}").into()
            }
            _ if searched.is_empty() => {
                Hint::from("give a source such as `owner/repo`, or first ")
                    + Remedy::AddMarketplace.run()
            }
            _ => return error,
        };
        error.to_diagnostic().with_hint(hint).into()
    }

    /// The entries that `marketplace` has for a plugin, of every stage, highest version first.
    pub(crate) fn select(
        &self,
        id: &PluginId,
        marketplace: Arc<OpenMarketplace>,
    ) -> Result<Vec<SelectedEntry>, ManagerError> {
        let catalog = &marketplace.catalog;
        let cause = match (
            self.listed(catalog, id.plugin()).next(),
            catalog.skipped(id.plugin()),
            catalog.renamed(id.plugin()),
        ) {
            (Some(entry), ..) if entry.installation != InstallPolicy::NotAvailable => {
                let selected = |entry: &CatalogEntry| SelectedEntry {
                    id: id.clone(),
                    marketplace: Arc::clone(&marketplace),
                    entry: entry.clone(),
                };
                return Ok(self.listed(catalog, id.plugin()).map(selected).collect());
            }
            (Some(_), ..) => "its marketplace lists it as not available".to_owned(),
            (None, Some(skipped), _) => {
                let error = Diagnostic::new(codes::NOT_INSTALLABLE, skipped.message())
                    .in_file(skipped.path().unwrap_or_default())
                    .at_line(skipped.line().unwrap_or(0));
                return Err(error.with_optional_hint(skipped.to_hint()).into());
            }
            (None, None, Some(Some(new))) => {
                format!("it is now called `{new}@{}`", id.marketplace())
            }
            (None, None, Some(None)) => "its marketplace has withdrawn it".to_owned(),
            (None, None, None) => {
                if let Some(mut entry) = self.unlisted_skill(id, &marketplace)? {
                    id.plugin().clone_into(&mut entry.name);
                    let marketplace = Arc::clone(&marketplace);
                    return Ok(vec![SelectedEntry { id: id.clone(), marketplace, entry }]);
                }
                let searched = [(id.marketplace().to_owned(), Ok(Arc::clone(&marketplace)))];
                return Err(self.not_offered(id.as_str(), &searched));
            }
        };
        Err(ManagerError::NotInstallable { id: id.to_string(), cause })
    }

    /// The skill that an id such as `pdf.skill@team` means. A skill that was installed before its
    /// source had a catalog keeps its plain name.
    fn unlisted_skill(
        &self,
        id: &PluginId,
        marketplace: &OpenMarketplace,
    ) -> Result<Option<CatalogEntry>, ManagerError> {
        let installed_as = || {
            let active = self.marketplaces.home.store.active(id).ok()??;
            Some(active.entry()?.skill()?.to_owned())
        };
        let asked = id.plugin().strip_suffix(names::SKILL_SUFFIX).map(str::to_owned);
        let Some(skill) = asked.or_else(installed_as) else { return Ok(None) };
        skill_entry(marketplace.skills()?, &marketplace.catalog, &skill).map(Some)
    }
}
