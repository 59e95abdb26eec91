//! Removing plugins: the config first, so that a removal cut short leaves nothing enabled and broken.

mod leftovers;
mod project;

use std::collections::{BTreeSet, HashMap, HashSet};

use plugwright_manifest::{Diagnostic, PluginId, Remedy};
use plugwright_store::StoreError;
use serde::Serialize;

pub(crate) use self::leftovers::remove_unused_marketplaces;
pub(crate) use self::project::remove_from_project;
use crate::home::Home;
use crate::load::{Loader, requirements_of};
use crate::names::NameIndex;
use crate::project::with_project;
use crate::trust::{edit_guard_record, edit_trust};
use crate::{Attempt, ManagerError, NameKind, PluginsConfig, codes};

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
    /// What stays because it is not Plugwright's to delete, such as a folder placed by hand.
    pub kept_paths: Vec<String>,
}

pub(crate) fn remove_plugins(
    loader: Loader<'_>,
    names: &[impl AsRef<str>],
    purge: bool,
) -> Result<Vec<Attempt<Removed>>, ManagerError> {
    let staging = loader.home.store.staging()?;
    let transaction = loader.home.begin(&staging)?;
    let resolved = resolve_for_removal(loader.home, &transaction.config, names, purge);
    let leaving =
        || resolved.iter().filter(|attempt| attempt.result.is_ok()).map(|attempt| &attempt.name);
    let dependents = find_dependents(loader, &transaction.config, &leaving().collect());
    edit_guard_record(loader.home, &transaction.writer, |record| {
        for name in leaving() {
            if purge { record.forget(name) } else { record.forget_own(name) }
        }
    })?;
    transaction.edit_config(|editor| editor.remove("plugins", leaving().map(String::as_str)))?;
    if purge {
        edit_trust(loader.home, &transaction.writer, |trust| {
            for name in leaving() {
                trust.revoke(name);
            }
        })?;
    }
    let ids = resolved.iter().flat_map(|attempt| &attempt.result).flatten();
    let ids = Vec::from_iter(ids.cloned().collect::<BTreeSet<_>>());
    let remains: HashMap<_, _> = ids.iter().zip(transaction.writer.remove_all(&ids)?).collect();
    leftovers::remove_from_home(loader.home, &transaction, &ids)?;
    let finish = |id: Option<PluginId>| {
        let Some((id, remains)) = id.and_then(|id| remains.get_key_value(&id)) else {
            return Ok(Removed::default());
        };
        let remains = remains.clone()?;
        let mut kept_paths = remains.foreign_paths;
        if purge {
            transaction.writer.purge_data(id)?;
        }
        let data_root = loader.home.store.data_root(id);
        let kept_data = data_root.exists();
        if purge && kept_data {
            kept_paths.push(data_root);
        }
        Ok(Removed {
            revisions_in_use: remains.revisions_in_use,
            kept_data,
            needed_by: dependents.get(*id).cloned().unwrap_or_default(),
            kept_paths: kept_paths.iter().map(|path| path.display().to_string()).collect(),
        })
    };
    Ok(resolved
        .into_iter()
        .map(|Attempt { name, result }| Attempt { name, result: result.and_then(finish) })
        .collect())
}

/// The plugin that each name means. One that only the project has is refused.
fn resolve_for_removal(
    home: &Home,
    config: &PluginsConfig,
    names: &[impl AsRef<str>],
    purge: bool,
) -> Vec<Attempt<Option<PluginId>>> {
    let layered = with_project(home, config.clone());
    let project_only = layered.plugins.keys().filter(|id| !config.plugins.contains_key(*id));
    let mut project_only =
        NameIndex::new(NameKind::ProjectPlugin, project_only.map(String::as_str));
    let mut own =
        NameIndex::new(NameKind::InstalledPlugin, config.plugins.keys().map(String::as_str));
    let mut resolve = |given: &str| -> Result<String, ManagerError> {
        let id = given.parse::<PluginId>().ok();
        if purge && id.as_ref().is_some_and(|id| home.store.data_root(id).exists()) {
            return Ok(given.to_owned());
        }
        let error = match own.resolve(given) {
            Ok(name) => return Ok(name.to_owned()),
            Err(error @ ManagerError::Ambiguous { .. }) => return Err(error),
            Err(error) => error,
        };
        if let Ok(id) = project_only.resolve(given) {
            let error =
                Diagnostic::new(codes::NOT_INSTALLED, format!("only the project has `{id}`"));
            Err(error.with_hint(Remedy::RemoveFromProject { plugin: id.to_string() }.run()).into())
        } else if id.is_some_and(|id| home.store.contains(&id)) {
            Ok(given.to_owned())
        } else {
            Err(error)
        }
    };
    let attempts = names.iter().map(AsRef::as_ref).map(|given| match resolve(given) {
        Ok(name) => Attempt { result: removable(home, &name), name },
        Err(error) => Attempt { name: given.to_owned(), result: Err(error) },
    });
    attempts.collect()
}

/// For each plugin, those that depend on it and are not `leaving`.
fn find_dependents(
    loader: Loader<'_>,
    config: &PluginsConfig,
    leaving: &HashSet<&String>,
) -> HashMap<PluginId, Vec<String>> {
    let mut dependents = HashMap::<_, Vec<_>>::new();
    for plugin in loader.load_uncached(config) {
        if leaving.contains(&plugin.config_name) {
            continue;
        }
        for needed in requirements_of(&plugin) {
            dependents.entry(needed.plugin).or_default().push(plugin.config_name.clone());
        }
    }
    dependents
}

/// The id to delete from the store; none for a config key that is no id.
fn removable(home: &Home, name: &str) -> Result<Option<PluginId>, ManagerError> {
    let Ok(id) = name.parse() else { return Ok(None) };
    match home.store.active(&id) {
        Err(newer @ StoreError::NewerFormat { .. }) => Err(newer.into()),
        _ => Ok(Some(id)),
    }
}
