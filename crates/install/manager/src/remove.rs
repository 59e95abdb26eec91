//! Removing plugins: the config first, so that a removal cut short leaves nothing enabled and broken.

use plugwright_manifest::{Diagnostic, PluginId};
use plugwright_store::StoreError;
use serde::Serialize;

use crate::load::needs_of;
use crate::{Attempt, ManagerError, PluginsConfig, PluginsManager, codes};

/// A plugin that is gone from the config and the store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Removed {
    /// How many of its revisions stay on disk, because a project or a running host uses them.
    pub revisions_in_use: usize,
    /// Whether it has a data folder, which was kept.
    pub kept_data: bool,
    /// The plugins that stay, and depend on it.
    pub needed_by: Vec<String>,
}

impl PluginsManager {
    /// Removes plugins; with `purge` also their data and trust. A linked folder is never touched.
    pub fn remove(
        &self,
        names: &[impl AsRef<str>],
        purge: bool,
    ) -> Result<Vec<Attempt<Removed>>, ManagerError> {
        let staging = self.store.staging()?;
        let transaction = self.begin(&staging)?;
        let resolved = names.iter().map(AsRef::as_ref).map(|given| {
            let has_data = || given.parse().is_ok_and(|id| self.store.data_root(&id).exists());
            let name = if purge && has_data() {
                Ok(given.to_owned())
            } else {
                self.own_name(&transaction.config, given)
            };
            match name {
                Ok(name) => Attempt { result: self.removable(&name), name },
                Err(error) => Attempt { name: given.to_owned(), result: Err(error) },
            }
        });
        let resolved: Vec<_> = resolved.collect();
        let leaving = || {
            resolved.iter().filter(|attempt| attempt.result.is_ok()).map(|attempt| &attempt.name)
        };
        let gone: std::collections::HashSet<_> = leaving().collect();
        let mut staying = self.load_uncached(&transaction.config);
        staying.retain(|plugin| !gone.contains(&plugin.config_name));
        let needs = staying.iter().flat_map(|plugin| {
            needs_of(plugin).into_iter().map(|needed| (needed.plugin, &plugin.config_name))
        });
        let needs: Vec<_> = needs.collect();
        transaction
            .edit_config(|editor| leaving().for_each(|name| editor.remove("plugins", name)))?;
        if purge {
            self.edit_trust(&transaction.writer, |trust| {
                leaving().for_each(|name| trust.revoke(name))
            })?;
        }
        let delete = |id: Option<PluginId>| {
            let Some(id) = id else { return Ok(Removed::default()) };
            let revisions_in_use = transaction.writer.remove(&id)?;
            if purge {
                transaction.writer.purge_data(&id)?;
            }
            let needers = needs.iter().filter(|(needed, _)| *needed == id);
            Ok(Removed {
                revisions_in_use,
                kept_data: self.store.data_root(&id).exists(),
                needed_by: needers.map(|(_, needer)| (*needer).clone()).collect(),
            })
        };
        Ok(resolved
            .into_iter()
            .map(|Attempt { name, result }| Attempt { name, result: result.and_then(delete) })
            .collect())
    }

    /// The plugin that `name` means, unless only the project has it.
    fn own_name(&self, config: &PluginsConfig, name: &str) -> Result<String, ManagerError> {
        let own = self.installed_name(config, name);
        if own.as_ref().is_ok_and(|own| config.plugins.contains_key(own)) {
            return own;
        }
        let layered = self.with_project(config.clone());
        match self.installed_name(&layered, name) {
            Ok(id) if layered.plugins.contains_key(&id) && !config.plugins.contains_key(&id) => {
                let error =
                    Diagnostic::new(codes::NOT_INSTALLED, format!("only the project has `{id}`"));
                Err(error.with_hint(format!("run `plugwright remove --project {id}`")).into())
            }
            _ => own,
        }
    }

    /// The id to delete from the store; none for a config key that is no id.
    fn removable(&self, name: &str) -> Result<Option<PluginId>, ManagerError> {
        let Ok(id) = name.parse() else { return Ok(None) };
        match self.store.active(&id) {
            Err(newer @ StoreError::NewerFormat { .. }) => Err(newer.into()),
            _ => Ok(Some(id)),
        }
    }
}
