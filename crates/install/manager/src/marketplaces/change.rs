//! Adding, updating and removing marketplaces.

use std::path::Path;

use plugwright_manifest::{Diagnostic, Hint, PluginId, Remedy};
use plugwright_marketplace::codes::CATALOG_MISSING;
use plugwright_marketplace::{GitSource, MarketplaceSource};
use plugwright_store::{Change, FileLock, LockMode, Staging};

use super::copy::FetchedCatalog;
use super::request::{check_name, choose_name};
use super::{Marketplace, MarketplaceRequest, Marketplaces, ownership};
use crate::config::source;
use crate::home::{Sources, Transaction};
use crate::project::effective_config;
use crate::{ManagerError, NameKind, PluginsConfig, codes, names};

/// A marketplace after it was added or updated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MarketplaceChange {
    /// The marketplace as it is now.
    pub marketplace: Marketplace,
    /// Whether it is new, has moved to another commit, or is as it was.
    pub change: Change,
}

impl Marketplaces<'_> {
    pub(crate) fn add(
        &self,
        request: &MarketplaceRequest,
    ) -> Result<MarketplaceChange, ManagerError> {
        self.add_first(request.parse()?, request.name.as_deref())
    }

    pub(crate) fn add_source(
        &self,
        source: MarketplaceSource,
        wanted_name: Option<&str>,
    ) -> Result<MarketplaceChange, ManagerError> {
        self.add_first(vec![source], wanted_name)
    }

    fn add_first(
        &self,
        meanings: Vec<MarketplaceSource>,
        wanted_name: Option<&str>,
    ) -> Result<MarketplaceChange, ManagerError> {
        let sources = self.home.sources(&self.home.user_config()?);
        if let (Some(name), [source]) = (wanted_name, &meanings[..]) {
            check_name(&sources, name, source)?;
        }
        let staging = self.home.store.staging()?;
        let (source, files) = self.fetch_first(meanings, &sources, &staging)?;
        let fetched = files.read(&source)?;
        let name =
            wanted_name.map_or_else(|| choose_name(&sources, &source, &fetched), str::to_owned);
        self.require_catalog_as_before(&sources, &name, &source, &fetched)?;

        let _checkouts = self.lock_checkouts_for(&fetched)?;
        let transaction = self.home.begin(&staging)?;
        check_name(&self.home.sources(&transaction.config), &name, &source)?;
        let is_new = !transaction.config.marketplaces.contains_key(&name);
        let change = self.put_in_place(&transaction, &sources, &name, &fetched)?;
        transaction.edit_config(|editor| {
            source::write(editor, &name, &source);
            source::set_auto_removed(editor, &name, false);
        })?;
        let marketplace = self.open(&self.home.sources(&self.home.user_config()?), &name);
        Ok(MarketplaceChange {
            marketplace,
            change: if is_new { Change::Installed } else { change },
        })
    }

    pub(crate) fn update(&self, name: &str) -> Result<MarketplaceChange, ManagerError> {
        let sources = self.home.sources(&effective_config(self.home)?);
        let change = self.refresh(&sources, name)?;
        Ok(MarketplaceChange { marketplace: self.open(&sources, name), change })
    }

    pub(crate) fn refresh(&self, sources: &Sources, name: &str) -> Result<Change, ManagerError> {
        let _span = tracing::info_span!("refresh", marketplace = name).entered();
        let source = sources.admitted(name)?;
        // People delete a download once they have installed it.
        if let MarketplaceSource::Package(package) = source
            && package.file().is_some_and(|file| !file.exists())
            && self.existing_checkout(sources, name).is_some()
        {
            return Ok(Change::Unchanged);
        }
        let staging = self.home.store.staging()?;
        let fetched = self.fetch_catalog(source, &staging)?;
        self.require_catalog_as_before(sources, name, source, &fetched)?;
        let _checkouts = self.lock_checkouts_for(&fetched)?;
        let transaction = self.home.begin(&staging)?;
        if !sources.project_copies.contains_key(name) {
            let now = self.home.sources(&transaction.config);
            now.admitted(name)?;
            check_name(&now, name, source)?;
        }
        self.put_in_place(&transaction, sources, name, &fetched)
    }

    /// A marketplace that has lost its catalog is broken. Its plugins must not turn into whatever
    /// its folders look like.
    fn require_catalog_as_before(
        &self,
        sources: &Sources,
        name: &str,
        source: &MarketplaceSource,
        fetched: &FetchedCatalog,
    ) -> Result<(), Diagnostic> {
        let is_known = sources.admitted(name).is_ok_and(|known| known.is_same(source));
        let had_catalog = || self.catalog(sources, name).is_ok_and(|old| !old.is_inferred());
        if is_known && fetched.catalog.is_inferred() && had_catalog() {
            return Err(Diagnostic::new(
                CATALOG_MISSING,
                format!("`{source}` has no catalog any more"),
            )
            .with_hint(
                Hint::from("to use it without one, ")
                    + Remedy::RemoveMarketplace { name: name.to_string() }.run()
                    + " and add it again",
            ));
        }
        Ok(())
    }

    pub(crate) fn remove(&self, name: &str) -> Result<Vec<String>, ManagerError> {
        let staging = self.home.store.staging()?;
        let _checkouts = self.home.lock_checkouts(LockMode::Exclusive)?;
        self.remove_in(&self.home.begin(&staging)?, &staging, name)
    }

    pub(crate) fn remove_if_unused(&self, name: &str) -> Result<(), ManagerError> {
        let staging = self.home.store.staging()?;
        let _checkouts = self.home.lock_checkouts(LockMode::Exclusive)?;
        let transaction = self.home.begin(&staging)?;
        let config = &transaction.config;
        // A table with no `enabled` only holds settings for a project's plugin.
        let is_used = plugins_from(config, name).any(|id| config.plugins[id].enabled.is_some());
        if config.is_auto_removed(name) && !is_used {
            self.remove_in(&transaction, &staging, name)?;
        }
        Ok(())
    }

    fn remove_in(
        &self,
        transaction: &Transaction<'_>,
        staging: &Staging,
        name: &str,
    ) -> Result<Vec<String>, ManagerError> {
        let configured = &transaction.config.marketplaces;
        if !configured.contains_key(name) {
            if self.home.policy().managed().any(|(managed, _)| managed == name) {
                let message = format!("`{name}` is managed, so it cannot be removed");
                return Err(Diagnostic::new(codes::NOT_ADMITTED, message).into());
            }
            let known = configured.keys().map(String::as_str);
            return Err(names::unknown(NameKind::Marketplace, name, known));
        }
        transaction.edit_config(|editor| editor.remove("marketplaces", [name]))?;
        let sources = self.home.sources(&transaction.config);
        let copy = self.checkout(&sources, name);
        if PluginId::check_marketplace_name(name).is_ok()
            && !transaction.writer.is_protected(&copy)
            && is_disposable(transaction, &sources, name, &copy)
        {
            staging.discard(&copy)?;
        }
        Ok(plugins_from(&transaction.config, name).cloned().collect())
    }

    pub(super) fn put_in_place(
        &self,
        transaction: &Transaction<'_>,
        sources: &Sources,
        name: &str,
        fetched: &FetchedCatalog,
    ) -> Result<Change, ManagerError> {
        let Some(folder) = &fetched.checkout else { return Ok(Change::Unchanged) };
        let target = self.checkout(sources, name);
        if !ownership::is_vacant(&target) && !is_disposable(transaction, sources, name, &target) {
            return Err(ManagerError::ForeignFolder { path: target });
        }
        ownership::mark(folder)?;
        let file = fetched.catalog.file().strip_prefix(folder).unwrap_or(Path::new(""));
        let state = |root: &Path| {
            let commit = GitSource::checked_out_commit(root).map(String::into_bytes);
            let read = |file: &Path| std::fs::read(root.join(file)).ok();
            commit.or_else(|| read(Path::new(ownership::PACKAGE_MARK))).or_else(|| read(file))
        };
        let is_same =
            self.existing_checkout(sources, name).is_some_and(|old| state(&old) == state(folder));
        transaction.writer.replace_folder(folder, &target)?;
        Ok(if is_same { Change::Unchanged } else { Change::Updated })
    }

    pub(super) fn lock_checkouts_for(
        &self,
        fetched: &FetchedCatalog,
    ) -> Result<Option<FileLock>, ManagerError> {
        if fetched.checkout.is_none() {
            return Ok(None);
        }
        self.home.lock_checkouts(LockMode::Exclusive).map(Some)
    }
}

/// Whether `folder`, the place for the copy of the marketplace `name`, holds only what we fetched.
fn is_disposable(
    transaction: &Transaction<'_>,
    sources: &Sources,
    name: &str,
    folder: &Path,
) -> bool {
    let is_fetched = matches!(
        sources.by_name.get(name),
        Some(Ok(source)) if !matches!(source, MarketplaceSource::Folder(_))
    );
    if !is_fetched || transaction.writer.is_protected(folder) {
        // The user may have taken a copy over, to work in it.
        return ownership::is_untouched_copy(folder);
    }
    sources.project_copies.contains_key(name) || ownership::is_copy(folder)
}

fn plugins_from<'a>(config: &'a PluginsConfig, name: &str) -> impl Iterator<Item = &'a String> {
    let ids = config.plugins.keys();
    ids.filter(move |id| id.rsplit_once('@').is_some_and(|(_, marketplace)| marketplace == name))
}
