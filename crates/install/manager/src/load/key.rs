//! What a load depends on: which plugins are wanted, and where the files of each are.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use plugwright_loaders::SkillRules;
use plugwright_manifest::{Diagnostic, PluginId, ServerPolicy};
use plugwright_outcome::AuthMode;

use super::preference::Preference;
use super::receipts::Receipts;
use super::{Loader, PARALLEL_PLUGINS_THRESHOLD};
use crate::config::PluginSettings;
use crate::locate::{Admission, Located, admit_stage, locate_files, only_has_settings};
use crate::trust::read_trust;
use crate::{ManagerError, PluginsConfig, parallel};

/// The marketplace that the host's remote catalog supersedes.
const CURATED: &str = "openai-curated";
/// Fewer receipts than this are read as quickly as a file with their copies.
const RECEIPT_COPIES_THRESHOLD: usize = 32;

#[derive(PartialEq)]
pub(super) struct LoadKey {
    pub(super) wanted: Vec<WantedPlugin>,
    pub(super) skill_rules: SkillRules,
    pub(super) preference: Option<Preference>,
    /// The plugins that the load was narrowed to.
    pub(super) among: Option<BTreeSet<String>>,
    remote_global_catalog_active: bool,
}

#[derive(PartialEq)]
pub(super) struct WantedPlugin {
    pub(super) name: String,
    pub(super) enabled: bool,
    pub(super) servers: BTreeMap<String, ServerPolicy>,
    pub(super) located: Result<Located, Diagnostic>,
    /// Whether the folder that was located exists.
    pub(super) is_in_place: bool,
}

struct Found {
    located: Located,
    is_in_place: bool,
}

impl WantedPlugin {
    pub(super) fn to_load(&self) -> Option<&Located> {
        if self.enabled { self.located.as_ref().ok() } else { None }
    }
}

impl Loader<'_> {
    pub(super) fn key(&self, config: &PluginsConfig) -> LoadKey {
        self.key_among(config, None)
    }

    pub(super) fn key_among(
        &self,
        config: &PluginsConfig,
        among: Option<BTreeSet<String>>,
    ) -> LoadKey {
        let auth = self.host_state().auth;
        let remote = self.cache.state.lock().remote.clone();
        let remote_global_catalog_active =
            config.features().remote_plugin && auth == AuthMode::Apps;
        // A guard without a switch counts as lost from the config unless it is loaded.
        let is_wanted = |(name, settings): &(&String, &PluginSettings)| {
            among.as_ref().is_none_or(|among| among.contains(*name) || settings.enabled.is_none())
        };
        let plugins = config.plugins.iter().filter(is_wanted);
        let mut plugins: BTreeMap<_, _> =
            plugins.map(|(name, settings)| (name.clone(), settings.clone())).collect();
        if remote_global_catalog_active {
            let superseded: HashSet<_> =
                remote.iter().map(|plugin| format!("{}@{CURATED}", plugin.id.plugin())).collect();
            plugins.retain(|name, _| !superseded.contains(name));
        }
        for plugin in remote {
            plugins.entry(plugin.id.into()).or_default().enabled.get_or_insert(plugin.enabled);
        }
        plugins.retain(|name, settings| !only_has_settings(self.home, name, settings));
        let has_many = plugins.len() >= RECEIPT_COPIES_THRESHOLD;
        let receipts = if has_many { Some(Receipts::read(self.home)) } else { None };
        let mut admission = Admission::new(self.home, config);
        let admitted = plugins
            .into_iter()
            .map(|(name, settings)| (admission.admit(&name, &settings), name, settings));
        let wanted = parallel::map(
            admitted.collect(),
            PARALLEL_PLUGINS_THRESHOLD,
            |(id, name, settings)| {
                let found = id.and_then(|id| self.find(id, &settings, receipts.as_ref()));
                let is_in_place = found.as_ref().is_ok_and(|found| found.is_in_place);
                let located = found.and_then(|found| admit_stage(found.located, config));
                WantedPlugin {
                    located: located.map_err(|error| error.to_diagnostic()),
                    is_in_place,
                    enabled: settings.enabled != Some(false),
                    servers: settings.servers,
                    name,
                }
            },
        );
        if let Some(receipts) = receipts {
            receipts.save();
        }
        LoadKey {
            wanted,
            skill_rules: config.skill_rules.clone(),
            preference: self.preference(config),
            among,
            remote_global_catalog_active,
        }
    }

    fn find(
        &self,
        id: PluginId,
        settings: &PluginSettings,
        receipts: Option<&Receipts<'_>>,
    ) -> Result<Found, ManagerError> {
        let uses_active_revision = settings.path.is_none() && settings.pin.is_none();
        if uses_active_revision && let Some(revision) = receipts.and_then(|all| all.active(&id)) {
            return Ok(Found { located: Located::stored(id, revision), is_in_place: true });
        }
        let located = locate_files(self.home, id, settings)?;
        Ok(Found { is_in_place: located.root().is_dir(), located })
    }

    pub(super) fn preference(&self, config: &PluginsConfig) -> Option<Preference> {
        Some(Preference {
            dialect: self.preferred_format(config)?,
            trust: read_trust(self.home).ok(),
        })
    }
}
