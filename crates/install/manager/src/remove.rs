//! Removing plugins: the config first, so that a removal cut short leaves nothing enabled and broken.

use plugwright_manifest::PluginId;
use plugwright_store::StoreError;
use serde::Serialize;

use crate::{Attempt, ManagerError, PluginsManager};

/// A plugin that is gone from the config and the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Removed {
    /// How many of its revisions stay on disk, because a running host uses them.
    pub revisions_in_use: usize,
    /// Whether it has a data folder, which was kept.
    pub kept_data: bool,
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
                self.installed_name(&transaction.config, given)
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
        transaction
            .edit_config(|editor| leaving().for_each(|name| editor.remove("plugins", name)))?;
        if purge {
            self.edit_trust(&transaction.writer, |trust| {
                leaving().for_each(|name| trust.revoke(name))
            })?;
        }
        let delete = |id: Option<PluginId>| {
            let Some(id) = id else { return Ok(Removed { revisions_in_use: 0, kept_data: false }) };
            let revisions_in_use = transaction.writer.remove(&id)?;
            if purge {
                transaction.writer.purge_data(&id)?;
            }
            Ok(Removed { revisions_in_use, kept_data: self.store.data_root(&id).exists() })
        };
        Ok(resolved
            .into_iter()
            .map(|Attempt { name, result }| Attempt { name, result: result.and_then(delete) })
            .collect())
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
