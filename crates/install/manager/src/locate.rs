//! Finding the folder of a configured plugin, if policy admits the plugin, and reading its package.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use plugwright_loaders::{Package, PluginLoader};
use plugwright_manifest::codes::MANIFEST_MISSING;
use plugwright_manifest::{Diagnostic, EntryManifest, LoadScope, PluginId, ReleaseStage, Remedy};
use plugwright_marketplace::{MarketplacePolicy, MarketplaceSource};
use plugwright_store::{Revision, StoreError};

use crate::config::PluginSettings;
use crate::home::Home;
use crate::{LINK_MARKETPLACE, ManagerError, PluginsConfig, codes};

/// A plugin and the folder with its files.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Located {
    pub(crate) id: PluginId,
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Place {
    Stored(Box<Revision>),
    Linked(PathBuf),
}

impl Located {
    pub(crate) fn stored(id: PluginId, revision: Revision) -> Self {
        Self { id, place: Place::Stored(Box::new(revision)) }
    }

    pub(crate) fn root(&self) -> &Path {
        match &self.place {
            Place::Stored(revision) => revision.root(),
            Place::Linked(folder) => folder,
        }
    }

    pub(crate) fn revision(&self) -> Option<&Revision> {
        match &self.place {
            Place::Stored(revision) => Some(revision),
            Place::Linked(_) => None,
        }
    }

    /// The hash over the plugin's files, if the store wrote them.
    pub(crate) fn content_identity(&self) -> Option<&str> {
        self.revision()?.identity()
    }

    /// Whether the files are in a folder that their author works in.
    pub(crate) fn is_editable(&self) -> bool {
        self.revision().is_none_or(|revision| revision.name() == "local")
    }
}

/// The current policy, with its decision on each marketplace remembered.
pub(crate) struct Admission<'a> {
    policy: MarketplacePolicy,
    config: &'a PluginsConfig,
    decisions: HashMap<String, Result<(), ManagerError>>,
}

impl<'a> Admission<'a> {
    pub(crate) fn new(home: &Home, config: &'a PluginsConfig) -> Self {
        Self { policy: home.policy(), config, decisions: HashMap::new() }
    }

    pub(crate) fn admit(
        &mut self,
        name: &str,
        settings: &PluginSettings,
    ) -> Result<PluginId, ManagerError> {
        let id = name.parse()?;
        if let Some(fault) = &settings.fault {
            return Err(fault.clone().into());
        }
        self.check(&id, settings)?;
        Ok(id)
    }

    pub(crate) fn check(
        &mut self,
        id: &PluginId,
        settings: &PluginSettings,
    ) -> Result<(), ManagerError> {
        let name = id.marketplace();
        if name == LINK_MARKETPLACE
            && let Some(folder) = &settings.path
        {
            return Ok(self.policy.admit_source(&MarketplaceSource::Folder(folder.clone()))?);
        }
        if let Some(decision) = self.decisions.get(name) {
            return decision.clone();
        }
        let source = self.config.marketplaces.get(name).and_then(|source| source.as_ref().ok());
        let decision = self.policy.admit(name, source).map_err(ManagerError::from);
        self.decisions.insert(name.to_owned(), decision.clone());
        decision
    }
}

pub(crate) fn check_stage(
    id: &PluginId,
    stage: ReleaseStage,
    admitted: ReleaseStage,
) -> Result<(), Diagnostic> {
    if admitted.admits(stage) {
        return Ok(());
    }
    let message = format!("`{id}` is at the stage `{stage}`, which is not admitted");
    Err(Diagnostic::new(codes::STAGE_NOT_ADMITTED, message)
        .with_hint(format!("set `services.stage` to `{stage}`, or install a steadier version")))
}

/// Whether this table of the config only adjusts a plugin that some other project pins.
pub(crate) fn only_has_settings(home: &Home, name: &str, settings: &PluginSettings) -> bool {
    settings.enabled.is_none()
        && name
            .parse()
            .is_ok_and(|id| home.store.contains(&id) && matches!(home.store.active(&id), Ok(None)))
}

/// Finds one configured plugin, whether or not it is enabled.
pub(crate) fn locate_configured(
    home: &Home,
    config: &PluginsConfig,
    name: &str,
) -> Result<Located, ManagerError> {
    let settings = config.plugins.get(name).cloned().unwrap_or_default();
    let id = Admission::new(home, config).admit(name, &settings)?;
    admit_stage(locate_files(home, id, &settings)?, config)
}

pub(crate) fn admit_stage(
    located: Located,
    config: &PluginsConfig,
) -> Result<Located, ManagerError> {
    if let Some(entry) = located.revision().and_then(Revision::entry) {
        check_stage(&located.id, entry.stage(), config.stage)?;
    }
    Ok(located)
}

/// Finds the linked folder or the revision in use, without asking policy.
pub(crate) fn locate_files(
    home: &Home,
    id: PluginId,
    settings: &PluginSettings,
) -> Result<Located, ManagerError> {
    let is_link = id.marketplace() == LINK_MARKETPLACE;
    if is_link && let Some(folder) = &settings.path {
        return Ok(Located { id, place: Place::Linked(folder.clone()) });
    }
    let reinstall = || {
        if settings.is_pinned { Remedy::Sync } else { Remedy::Install { plugin: id.to_string() } }
    };
    let revision = stored_revision(home, &id, settings).map_err(|error| match error {
        StoreError::DamagedReceipt { .. } => {
            let hint = reinstall().run() + " to repair it";
            ManagerError::from(error).to_diagnostic().with_hint(hint).into()
        }
        error => ManagerError::from(error),
    })?;
    let Some(revision) = revision else {
        let remedy = if is_link { Remedy::LinkAgain } else { reinstall() };
        let error = Diagnostic::new(codes::NOT_INSTALLED, format!("`{id}` is not installed"));
        return Err(error.with_hint(remedy.run()).into());
    };
    Ok(Located::stored(id, revision))
}

fn stored_revision(
    home: &Home,
    id: &PluginId,
    settings: &PluginSettings,
) -> Result<Option<Revision>, StoreError> {
    // Until a project has its own revision, the user's guard hooks stay on in it.
    let Some(identity) = &settings.pin else { return home.store.active(id) };
    Ok(home.store.revision(id, identity)?.or_else(|| {
        // A sync may have moved the pin since the config was read.
        let pins = home.pins_in_effect(&home.project_root()?).ok()??;
        home.store.revision(id, pins.revisions.get(id)?).ok()?
    }))
}

pub(crate) fn read_package(located: &Located, scope: LoadScope) -> Result<Package, Diagnostic> {
    let loader = PluginLoader::new(located.id.clone(), located.root()).with_scope(scope);
    let entry = located.revision().and_then(|revision| revision.entry());
    match (loader.clone().with_entry(entry).read(), &located.place) {
        // An author's folder needs no manifest, so long as there is something in it to load.
        (Err(missing), Place::Linked(_)) if missing.code() == MANIFEST_MISSING.name() => {
            let package = loader.with_entry(Some(&EntryManifest::blank())).read()?;
            let found = &package.declarations;
            let is_empty = found.is_empty() && !found.skills_had_errors;
            if is_empty && scope == LoadScope::AllCapabilities { Err(missing) } else { Ok(package) }
        }
        (package, _) => package,
    }
}
