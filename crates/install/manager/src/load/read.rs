//! Turning located plugins into loaded ones, through the inventory where it has them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use plugwright_loaders::{Package, PluginLoader, SkillRules};
use plugwright_manifest::{Diagnostic, LoadScope, Remedy, ServerPolicy};
use plugwright_outcome::LoadedPlugin;

use super::inventory::{InventoryRecord, read_inventory};
use super::key::{LoadKey, WantedPlugin};
use super::preference::Preference;
use super::{Loader, PARALLEL_FOLDERS_THRESHOLD, PARALLEL_PLUGINS_THRESHOLD};
use crate::locate::{Located, read_package};
use crate::trust::{declared_permissions, readings_of, trust_identity};
use crate::{PluginsConfig, codes, parallel};

/// One pass over the wanted plugins.
pub(super) struct ReadPass {
    pub(super) plugins: Vec<LoadedPlugin>,
    /// Whether a writer may have swept a revision while it was read.
    pub(super) missed_a_folder: bool,
}

/// What is applied to one package.
pub(super) struct Settings<'a> {
    servers: &'a BTreeMap<String, ServerPolicy>,
    skill_rules: &'a SkillRules,
    preference: Option<&'a Preference>,
    scope: LoadScope,
}

impl LoadKey {
    pub(super) fn settings<'a>(
        &'a self,
        wanted: &'a WantedPlugin,
        scope: LoadScope,
    ) -> Settings<'a> {
        Settings {
            servers: &wanted.servers,
            skill_rules: &self.skill_rules,
            preference: self.preference.as_ref(),
            scope,
        }
    }
}

impl Loader<'_> {
    pub(super) fn read_all(&self, key: &LoadKey, scope: LoadScope) -> ReadPass {
        if key.wanted.is_empty() {
            return ReadPass { plugins: Vec::new(), missed_a_folder: false };
        }
        // Whether trust covers a host's own manifest can be told only from all that it declares.
        let read_scope = if key.preference.is_some() { LoadScope::AllCapabilities } else { scope };
        let reads_everything = read_scope == LoadScope::AllCapabilities;
        let mut inventory = read_inventory(self.home);
        let threshold = if inventory.is_empty() {
            PARALLEL_FOLDERS_THRESHOLD
        } else {
            PARALLEL_PLUGINS_THRESHOLD
        };
        let missed_a_folder = AtomicBool::new(false);
        let records = Mutex::new(Vec::new());
        let plugins = parallel::map(key.wanted.iter().collect(), threshold, |wanted| {
            let Some(located) = wanted.to_load() else { return unread(wanted) };
            let known = if wanted.is_in_place { inventory.get(located) } else { None };
            let package = known.map(Ok).unwrap_or_else(|| {
                let package = read_package(located, read_scope);
                // A revision leaves by one rename, so if it is there afterwards it was read whole.
                if !located.root().is_dir() {
                    missed_a_folder.store(true, Ordering::Relaxed);
                } else if reads_everything && let Ok(package) = &package {
                    let record = InventoryRecord::of(located, package);
                    records.lock().extend(record);
                }
                package
            });
            self.assemble(located, package, &key.settings(wanted, scope))
        });
        inventory.extend(records.into_inner());
        inventory.save();
        ReadPass { plugins, missed_a_folder: missed_a_folder.into_inner() }
    }

    /// One plugin with the settings that `config` has for it.
    pub(crate) fn assemble_configured(
        &self,
        config: &PluginsConfig,
        located: &Located,
        package: Result<Package, Diagnostic>,
    ) -> LoadedPlugin {
        let none = BTreeMap::new();
        let servers =
            config.plugins.get(located.id.as_str()).map_or(&none, |settings| &settings.servers);
        let preference = self.preference(config);
        let settings = Settings {
            servers,
            skill_rules: &config.skill_rules,
            preference: preference.as_ref(),
            scope: LoadScope::AllCapabilities,
        };
        self.assemble(located, package, &settings)
    }

    pub(super) fn assemble(
        &self,
        located: &Located,
        mut package: Result<Package, Diagnostic>,
        settings: &Settings<'_>,
    ) -> LoadedPlugin {
        let identity =
            package.as_ref().ok().map(|package| trust_identity(located, &package.declarations));
        let mut readings = Vec::new();
        let mut read_for = None;
        if let (Ok(package), Some(identity)) = (&mut package, &identity) {
            readings = readings_of(package, identity);
            let permissions = declared_permissions(package);
            if let Some(preference) = settings.preference {
                read_for = preference.apply(located, package, identity, &readings);
            }
            package.manifest.permissions = permissions;
            if settings.scope == LoadScope::HooksOnly {
                package.declarations = std::mem::take(&mut package.declarations).into_hooks_only();
            }
        }
        let mut plugin = PluginLoader::new(located.id.clone(), located.root())
            .with_data_root(self.home.store.data_root(&located.id))
            .with_product(self.home.product.as_deref())
            .with_skill_rules(settings.skill_rules)
            .with_server_policies(settings.servers)
            .apply(package);
        plugin.identity = identity;
        plugin.read_for = read_for;
        plugin.readings = readings.into();
        let Some(revision) = located.revision() else { return plugin };
        plugin.version.get_or_insert_with(|| revision.version().to_owned());
        plugin.revision = Some(revision.name().to_owned());
        plugin.node_folder = Some(revision.node_folder());
        plugin.diagnostics.extend_from_slice(revision.dropped());
        if let Some(hidden) = revision.hides() {
            let message = format!(
                "the folder `local`, placed by hand, hides the installed revision {hidden}"
            );
            let hint = format!("to use the installed one, delete `{}`", revision.root().display());
            plugin
                .diagnostics
                .push(Diagnostic::new(codes::REVISION_HIDDEN, message).with_hint(hint));
        }
        if let Some(error) = plugin.error.take_if(|error| error.hint().is_none()) {
            plugin.error = Some(error.with_hint(
                Remedy::Install { plugin: located.id.to_string() }.worded("{} installs it afresh"),
            ));
        }
        plugin
    }
}

/// A plugin that is disabled, or that has no folder to read.
fn unread(wanted: &WantedPlugin) -> LoadedPlugin {
    let mut plugin = LoadedPlugin::new(&wanted.name, wanted.enabled);
    match &wanted.located {
        Ok(located) => {
            plugin.root = Some(located.root().to_owned());
            plugin.version = located.revision().map(|revision| revision.version().to_owned());
            plugin.revision = located.revision().map(|revision| revision.name().to_owned());
            plugin.identity = located.content_identity().map(str::to_owned);
        }
        Err(error) if wanted.enabled => plugin.error = Some(error.clone()),
        Err(_) => {}
    }
    plugin
}
