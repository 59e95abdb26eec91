//! Turning located plugins into loaded ones, through the inventory where it has them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use plugwright_loaders::{Package, PluginLoader, SkillRules};
use plugwright_manifest::codes::MANIFEST_MISSING;
use plugwright_manifest::{Diagnostic, EntryManifest, LoadScope, ServerPolicy};
use plugwright_outcome::LoadedPlugin;

use super::key::{Key, Wanted};
use super::{Inventory, Located, MANY_FOLDERS, MANY_PLUGINS, Place, Record, spread};
use crate::{PluginsConfig, PluginsManager, codes, trust};

impl PluginsManager {
    /// Loads every wanted plugin. The flag says that the folder of one was not there.
    pub(super) fn read_all(&self, key: &Key, scope: LoadScope) -> (Vec<LoadedPlugin>, bool) {
        let to_load = || key.wanted.iter().filter_map(Wanted::to_load);
        let uses_inventory = scope == LoadScope::AllCapabilities && to_load().next().is_some();
        let mut inventory = if uses_inventory { self.inventory() } else { Inventory::default() };
        let many = if inventory.is_empty() { MANY_FOLDERS } else { MANY_PLUGINS };
        let missed_a_folder = AtomicBool::new(false);
        let read = spread::map(key.wanted.iter().collect(), many, |wanted| {
            let Some(located) = wanted.to_load() else { return (unread(wanted), None) };
            let mut record = None;
            let package = inventory.get(located).map(Ok).unwrap_or_else(|| {
                let package = self.read_package(located, scope);
                // A revision leaves by one rename, so if it is there afterwards it was read whole.
                if !located.root().is_dir() {
                    missed_a_folder.store(true, Ordering::Relaxed);
                } else if let (Ok(package), true) = (&package, uses_inventory) {
                    record = Record::of(located, package);
                }
                package
            });
            (self.assemble(located, package, &wanted.servers, &key.skill_rules), record)
        });
        let (plugins, records): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        inventory.extend(records.into_iter().flatten());
        inventory.save();
        (plugins, missed_a_folder.into_inner())
    }

    pub(crate) fn read_package(
        &self,
        located: &Located,
        scope: LoadScope,
    ) -> Result<Package, Diagnostic> {
        let loader = PluginLoader::new(located.id.clone(), located.root()).with_scope(scope);
        let entry = located.revision().and_then(|revision| revision.entry());
        match (loader.clone().with_entry(entry).read(), &located.place) {
            // An author's folder needs no manifest, so long as there is something in it to load.
            (Err(missing), Place::Linked(_)) if missing.code() == MANIFEST_MISSING.name() => {
                let package = loader.with_entry(Some(&EntryManifest::blank())).read()?;
                let found = &package.declarations;
                let is_empty = found.skills.is_empty()
                    && !found.skills_had_errors
                    && found.agents.is_empty()
                    && found.apps.is_empty()
                    && trust::running_parts(found).is_empty();
                if is_empty && scope == LoadScope::AllCapabilities {
                    Err(missing)
                } else {
                    Ok(package)
                }
            }
            (package, _) => package,
        }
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
        self.assemble(located, package, servers, &config.skill_rules)
    }

    pub(super) fn assemble(
        &self,
        located: &Located,
        package: Result<Package, Diagnostic>,
        servers: &BTreeMap<String, ServerPolicy>,
        skill_rules: &SkillRules,
    ) -> LoadedPlugin {
        let identity =
            package.as_ref().ok().map(|package| trust::identity(located, &package.declarations));
        let mut plugin = PluginLoader::new(located.id.clone(), located.root())
            .with_data_root(self.store.data_root(&located.id))
            .with_product(self.product.as_deref())
            .with_skill_rules(skill_rules)
            .with_server_policies(servers)
            .apply(package);
        plugin.identity = identity;
        let Some(revision) = located.revision() else { return plugin };
        plugin.version.get_or_insert_with(|| revision.version().to_owned());
        plugin.revision = Some(revision.name().to_owned());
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
            plugin.error = Some(
                error.with_hint(format!("`plugwright add {}` installs it afresh", located.id)),
            );
        }
        plugin
    }
}

/// A plugin that is disabled, or that has no folder to read.
fn unread(wanted: &Wanted) -> LoadedPlugin {
    let mut plugin = LoadedPlugin::new(&wanted.name, wanted.enabled);
    match &wanted.located {
        Ok(located) => {
            plugin.root = Some(located.root().to_owned());
            plugin.version = located.revision().map(|revision| revision.version().to_owned());
            plugin.revision = located.revision().map(|revision| revision.name().to_owned());
            plugin.identity = located.content_identity().map(str::to_owned);
        }
        Err(error) => plugin.error = wanted.enabled.then(|| error.clone()),
    }
    plugin
}
