//! What a load depends on: which plugins are wanted, and where the files of each are.

use std::collections::{BTreeMap, HashSet};

use plugwright_loaders::SkillRules;
use plugwright_manifest::{Diagnostic, ServerPolicy};
use plugwright_outcome::AuthMode;

use super::preference::Preference;
use super::{Loader, PARALLEL_PLUGINS_THRESHOLD};
use crate::locate::{Admission, Located, locate_admitted, only_has_settings};
use crate::trust::read_trust;
use crate::{PluginsConfig, parallel};

/// The marketplace that the host's remote catalog supersedes.
const CURATED: &str = "openai-curated";

#[derive(PartialEq)]
pub(super) struct LoadKey {
    pub(super) wanted: Vec<WantedPlugin>,
    pub(super) skill_rules: SkillRules,
    pub(super) preference: Option<Preference>,
    remote_global_catalog_active: bool,
}

#[derive(PartialEq)]
pub(super) struct WantedPlugin {
    pub(super) name: String,
    pub(super) enabled: bool,
    pub(super) servers: BTreeMap<String, ServerPolicy>,
    pub(super) located: Result<Located, Diagnostic>,
}

impl WantedPlugin {
    pub(super) fn to_load(&self) -> Option<&Located> {
        if self.enabled { self.located.as_ref().ok() } else { None }
    }
}

impl Loader<'_> {
    pub(super) fn key(&self, config: &PluginsConfig) -> LoadKey {
        let auth = self.host_state().auth;
        let remote = self.cache.state.lock().remote.clone();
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
        plugins.retain(|name, settings| !only_has_settings(self.home, name, settings));
        let mut admission = Admission::new(self.home, config);
        let admitted = plugins
            .into_iter()
            .map(|(name, settings)| (admission.admit(&name, &settings), name, settings));
        let wanted = parallel::map(
            admitted.collect(),
            PARALLEL_PLUGINS_THRESHOLD,
            |(id, name, settings)| WantedPlugin {
                located: id
                    .and_then(|id| locate_admitted(self.home, id, &settings, config))
                    .map_err(|error| error.to_diagnostic()),
                enabled: settings.enabled != Some(false),
                servers: settings.servers,
                name,
            },
        );
        LoadKey {
            wanted,
            skill_rules: config.skill_rules.clone(),
            preference: self.preference(config),
            remote_global_catalog_active,
        }
    }

    pub(super) fn preference(&self, config: &PluginsConfig) -> Option<Preference> {
        Some(Preference {
            dialect: self.preferred_format(config)?,
            trust: read_trust(self.home).ok(),
        })
    }
}
