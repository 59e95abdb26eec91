//! What a load depends on: which plugins are wanted, and where the files of each are.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use plugwright_loaders::SkillRules;
use plugwright_manifest::{Diagnostic, PluginId, ReleaseStage, ServerPolicy};
use plugwright_marketplace::{MarketplacePolicy, MarketplaceSource};
use plugwright_outcome::AuthMode;
use plugwright_store::{Revision, StoreError};

use super::{MANY_PLUGINS, spread};
use crate::config::PluginSettings;
use crate::{LINK_MARKETPLACE, ManagerError, PluginsConfig, PluginsManager, codes, lock};

/// The marketplace that the host's remote catalog supersedes.
const CURATED: &str = "openai-curated";

#[derive(PartialEq)]
pub(super) struct Key {
    pub(super) wanted: Vec<Wanted>,
    pub(super) skill_rules: SkillRules,
    remote_global_catalog_active: bool,
}

#[derive(PartialEq)]
pub(super) struct Wanted {
    pub(super) name: String,
    pub(super) enabled: bool,
    pub(super) servers: BTreeMap<String, ServerPolicy>,
    pub(super) located: Result<Located, Diagnostic>,
}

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

impl Wanted {
    pub(super) fn to_load(&self) -> Option<&Located> {
        self.located.as_ref().ok().filter(|_| self.enabled)
    }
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

    /// The hash over its files, if the store wrote them.
    pub(crate) fn content_identity(&self) -> Option<&str> {
        self.revision()?.identity()
    }

    /// Whether it is a folder that its author works in.
    pub(super) fn is_editable(&self) -> bool {
        self.revision().is_none_or(|revision| revision.name() == "local")
    }
}

/// Today's policy, asked once for each marketplace.
pub(crate) struct Admission<'a> {
    policy: MarketplacePolicy,
    config: &'a PluginsConfig,
    verdicts: HashMap<String, Result<(), ManagerError>>,
}

impl Admission<'_> {
    fn admit(&mut self, name: &str, settings: &PluginSettings) -> Result<PluginId, ManagerError> {
        let id = name.parse()?;
        if let Some(fault) = &settings.fault {
            return Err(fault.clone().into());
        }
        self.check(&id, settings).map(|()| id)
    }

    pub(crate) fn check(
        &mut self,
        id: &PluginId,
        settings: &PluginSettings,
    ) -> Result<(), ManagerError> {
        let name = id.marketplace();
        if let Some(folder) = settings.path.as_ref().filter(|_| name == LINK_MARKETPLACE) {
            return Ok(self.policy.admit_source(&MarketplaceSource::Folder(folder.clone()))?);
        }
        if let Some(verdict) = self.verdicts.get(name) {
            return verdict.clone();
        }
        let source = self.config.marketplaces.get(name).and_then(|source| source.as_ref().ok());
        let verdict = self.policy.admit(name, source).map_err(ManagerError::from);
        self.verdicts.insert(name.to_owned(), verdict.clone());
        verdict
    }
}

impl PluginsManager {
    pub(super) fn key(&self, config: &PluginsConfig) -> Key {
        let (auth, remote) = {
            let state = lock(&self.loads.state);
            (state.auth, state.remote.clone())
        };
        let remote_global_catalog_active =
            config.features().remote_plugin && auth == AuthMode::Apps;
        let mut plugins = config.plugins.clone();
        if remote_global_catalog_active {
            let superseded: HashSet<_> =
                remote.iter().map(|plugin| format!("{}@{CURATED}", plugin.id.plugin())).collect();
            plugins.retain(|name, _| !superseded.contains(name));
        }
        for plugin in remote {
            plugins.entry(plugin.id.into()).or_default().enabled.get_or_insert(plugin.enabled);
        }
        plugins.retain(|name, settings| !self.only_has_settings(name, settings));
        let mut admission = self.admission(config);
        let admitted = plugins
            .into_iter()
            .map(|(name, settings)| (admission.admit(&name, &settings), name, settings));
        let wanted = spread::map(admitted.collect(), MANY_PLUGINS, |(id, name, settings)| Wanted {
            located: id
                .and_then(|id| self.locate(id, &settings, config))
                .map_err(|error| error.to_diagnostic()),
            enabled: settings.enabled != Some(false),
            servers: settings.servers,
            name,
        });
        Key { wanted, skill_rules: config.skill_rules.clone(), remote_global_catalog_active }
    }

    /// Whether this table of the config only adjusts a plugin that some other project pins.
    pub(crate) fn only_has_settings(&self, name: &str, settings: &PluginSettings) -> bool {
        settings.enabled.is_none()
            && name.parse().is_ok_and(|id| {
                self.store.contains(&id) && matches!(self.store.active(&id), Ok(None))
            })
    }

    pub(crate) fn admission<'a>(&self, config: &'a PluginsConfig) -> Admission<'a> {
        Admission { policy: self.policy(), config, verdicts: HashMap::new() }
    }

    /// Finds one configured plugin, whether or not it is enabled.
    pub(crate) fn locate_configured(
        &self,
        config: &PluginsConfig,
        name: &str,
    ) -> Result<Located, ManagerError> {
        let settings = config.plugins.get(name).cloned().unwrap_or_default();
        self.locate(self.admission(config).admit(name, &settings)?, &settings, config)
    }

    fn locate(
        &self,
        id: PluginId,
        settings: &PluginSettings,
        config: &PluginsConfig,
    ) -> Result<Located, ManagerError> {
        let located = self.place(id, settings)?;
        if let Some(entry) = located.revision().and_then(Revision::entry) {
            check_stage(&located.id, entry.stage(), config.stage)?;
        }
        Ok(located)
    }

    pub(crate) fn place(
        &self,
        id: PluginId,
        settings: &PluginSettings,
    ) -> Result<Located, ManagerError> {
        let is_link = id.marketplace() == LINK_MARKETPLACE;
        if let Some(folder) = settings.path.as_ref().filter(|_| is_link) {
            return Ok(Located { id, place: Place::Linked(folder.clone()) });
        }
        let revision = self.stored_revision(&id, settings).map_err(|error| match error {
            StoreError::DamagedReceipt { .. } => {
                let command =
                    if settings.is_pinned { "sync".to_owned() } else { format!("add {id}") };
                let hint = format!("run `plugwright {command}` to repair it");
                ManagerError::from(error).to_diagnostic().with_hint(hint).into()
            }
            error => ManagerError::from(error),
        })?;
        let Some(revision) = revision else {
            let command = match (is_link, settings.is_pinned) {
                (true, _) => "add --link FOLDER".to_owned(),
                (_, true) => "sync".to_owned(),
                _ => format!("add {id}"),
            };
            let error = Diagnostic::new(codes::NOT_INSTALLED, format!("`{id}` is not installed"));
            return Err(error.with_hint(format!("run `plugwright {command}`")).into());
        };
        Ok(Located::stored(id, revision))
    }

    fn stored_revision(
        &self,
        id: &PluginId,
        settings: &PluginSettings,
    ) -> Result<Option<Revision>, StoreError> {
        // Until a project has its own revision, the user's guard hooks stay on in it.
        let Some(identity) = &settings.pin else { return self.store.active(id) };
        Ok(self.store.revision(id, identity)?.or_else(|| {
            // A sync may have moved the pin since the config was read.
            let pins = self.pins_in_effect(&self.project_root()?).ok()??;
            self.store.revision(id, pins.revisions.get(id)?).ok()?
        }))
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
