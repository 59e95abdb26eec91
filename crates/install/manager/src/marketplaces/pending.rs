//! A source that plugins are installed from directly. It becomes a marketplace only when the first
//! of them is installed, so a command that fails or is interrupted leaves nothing behind.

use std::path::PathBuf;
use std::sync::OnceLock;

use plugwright_manifest::Diagnostic;
use plugwright_marketplace::MarketplaceSource;
use plugwright_store::{FileLock, Staging};

use super::copy::{FetchedCatalog, layout_of};
use super::layout::{FoundSkill, skill_entry};
use super::request::{as_configured, check_name, choose_name, free_name, listed_above, name_where};
use super::servers::ServerFile;
use super::{Marketplace, MarketplaceRequest, Marketplaces};
use crate::config::{ConfigEditor, source};
use crate::home::{Sources, Transaction};
use crate::project::{Project, project_to_change, with_project};
use crate::{ManagerError, PluginsConfig};

/// A source that has been fetched and read. Dropping it leaves the home as it was.
#[derive(Debug)]
pub struct PendingSource {
    pub(super) marketplace: Marketplace,
    pub(crate) source: MarketplaceSource,
    pub(crate) fetched: FetchedCatalog,
    /// The project that it is for, if it is not for the user.
    pub(crate) project: Option<PathBuf>,
    /// What its name stood for when it was fetched.
    pub(super) previous: Option<MarketplaceSource>,
    pub(super) named_plugin: Option<String>,
    pub(super) server: Option<ServerFile>,
    skills: OnceLock<Result<Vec<FoundSkill>, Diagnostic>>,
    _staging: Staging,
}

/// Who gets a source, and the marketplaces that they have so far.
pub(super) struct Destination {
    pub(super) sources: Sources,
    pub(super) project: Option<PathBuf>,
    /// The marketplaces whose name may pass to another revision of their source.
    movable: Vec<String>,
}

impl Marketplaces<'_> {
    pub(crate) fn fetch_source(
        &self,
        request: &MarketplaceRequest,
        for_project: bool,
    ) -> Result<PendingSource, ManagerError> {
        let mut destination = self.destination(for_project)?;
        let staging = self.home.store.staging()?;
        let (mut source, files) =
            self.fetch_first(request.parse()?, &destination.sources, &staging)?;
        // The catalog's entry may declare parts and dependencies that the folder alone lacks.
        let named_plugin = listed_above(&source, &files);
        if named_plugin.is_some() {
            source = as_configured(&destination.sources, source.without_folder());
        }
        let fetched = files.read(&source)?;

        let Destination { sources, movable, .. } = &mut destination;
        let is_moving = |name: &str, known: &MarketplaceSource| {
            known.is_same_but_for_revision(&source) && movable.iter().any(|other| other == name)
        };
        let mut name = request
            .name
            .clone()
            .or_else(|| name_where(sources, |_, known| known.is_same(&source)))
            .or_else(|| name_where(sources, is_moving))
            .unwrap_or_else(|| choose_name(sources, &source, &fetched));
        if request.takes_any_name {
            name = free_name(sources, &source, &name);
        }
        let previous = sources.by_name.get(&name).cloned().and_then(Result::ok);
        if previous.as_ref().is_some_and(|known| is_moving(&name, known)) {
            sources.by_name.remove(&name);
        }
        let pending = self.pending(destination, name, source, fetched, staging)?;
        Ok(PendingSource { previous, named_plugin, ..pending })
    }

    pub(super) fn destination(&self, for_project: bool) -> Result<Destination, ManagerError> {
        if for_project {
            let project = Project::read(self.home, &project_to_change(self.home)?)?;
            // A project may have a marketplace of the user's at another ref.
            let names = project.config.marketplaces.iter().filter(|(name, source)| {
                matches!(source, Ok(MarketplaceSource::Git(_)))
                    && !project.manifest.marketplaces.contains_key(*name)
            });
            return Ok(Destination {
                movable: names.map(|(name, _)| name.clone()).collect(),
                sources: self.home.sources(&project.config),
                project: Some(project.root),
            });
        }
        let config = self.home.user_config()?;
        let names = config.marketplaces.keys().filter(|name| config.is_auto_removed(name));
        let movable = names.cloned().collect();
        let mut sources = self.home.sources(&config);
        // A name of the project's, given to another source, would stop the project's plugins.
        for (name, source) in with_project(self.home, config).marketplaces {
            sources.by_name.entry(name).or_insert(source);
        }
        Ok(Destination { sources, project: None, movable })
    }

    pub(super) fn pending(
        &self,
        Destination { sources, project, .. }: Destination,
        name: String,
        source: MarketplaceSource,
        fetched: FetchedCatalog,
        staging: Staging,
    ) -> Result<PendingSource, ManagerError> {
        check_name(&sources, &name, &source)?;
        Ok(PendingSource {
            marketplace: Marketplace {
                name,
                source: Some(source.clone()),
                catalog: Ok(fetched.catalog.clone()),
                product: self.home.product.clone(),
                stage: sources.stage,
            },
            source,
            fetched,
            project,
            previous: None,
            named_plugin: None,
            server: None,
            skills: OnceLock::new(),
            _staging: staging,
        })
    }
}

impl PendingSource {
    /// What it offers, under the name that it will have.
    pub fn marketplace(&self) -> &Marketplace {
        &self.marketplace
    }

    /// The plugin that the request points at, if it names the folder of a catalog's entry.
    pub fn named_plugin(&self) -> Option<&str> {
        self.named_plugin.as_deref()
    }

    /// The name of the plugin that consists of this one skill. The skill may lie inside another plugin.
    pub fn plugin_for_skill(&self, skill: &str) -> Result<String, ManagerError> {
        let catalog = &self.fetched.catalog;
        let skills = self.skills.get_or_init(|| layout_of(catalog, &self.source).skills(catalog));
        Ok(skill_entry(skills.as_ref().map_err(Clone::clone)?, catalog, skill)?.name)
    }

    /// Adds it to a config in memory, unless another process has given its name away meanwhile.
    pub(crate) fn add_to(
        &self,
        marketplaces: Marketplaces<'_>,
        config: &mut PluginsConfig,
    ) -> Result<(), ManagerError> {
        let name = &self.marketplace.name;
        let mut sources = marketplaces.home.sources(config);
        if sources.by_name.get(name).and_then(|now| now.as_ref().ok()) == self.previous.as_ref() {
            sources.by_name.remove(name);
        }
        check_name(&sources, name, &self.source)?;
        config.marketplaces.insert(name.clone(), Ok(self.source.clone()));
        Ok(())
    }

    /// The lock that [`keep_files`](Self::keep_files) needs. It is taken before the writer lock.
    pub(crate) fn lock(
        &self,
        marketplaces: Marketplaces<'_>,
    ) -> Result<Option<FileLock>, ManagerError> {
        if self.project.is_some() {
            return Ok(None);
        }
        marketplaces.lock_checkouts_for(&self.fetched)
    }

    /// Moves what was fetched to its lasting place. A project fetches a copy when it needs one.
    pub(crate) fn keep_files(
        &self,
        marketplaces: Marketplaces<'_>,
        transaction: &Transaction<'_>,
        saved: &Sources,
    ) -> Result<(), ManagerError> {
        if let Some(server) = &self.server {
            return server.save(&transaction.writer);
        }
        if self.project.is_none() {
            marketplaces.put_in_place(transaction, saved, &self.marketplace.name, &self.fetched)?;
        }
        Ok(())
    }

    /// Names it in the user's config. `saved` has the marketplaces that are in it so far.
    pub(crate) fn write_config(&self, editor: &mut ConfigEditor, saved: &Sources) {
        let name = &self.marketplace.name;
        let known = saved.by_name.get(name).and_then(|known| known.as_ref().ok());
        if self.project.is_some() || known == Some(&self.source) {
            return;
        }
        source::write(editor, name, &self.source);
        if known.is_none() {
            source::set_auto_removed(editor, name, true);
        }
    }
}
