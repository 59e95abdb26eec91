//! Removing what came with a plugin: its secrets, a server's manifest, and a marketplace that was
//! added only to install it.

use std::collections::BTreeSet;

use plugwright_manifest::PluginId;

use super::Removed;
use crate::config::{ConfigEditor, source};
use crate::home::{Home, Transaction};
use crate::marketplaces::{Marketplaces, delete_server};
use crate::options::forget_secrets;
use crate::project::Project;
use crate::{Attempt, ManagerError};

/// Runs after the removal has released the writer lock, which must be taken after that of checkouts.
pub(crate) fn remove_unused_marketplaces(
    marketplaces: Marketplaces<'_>,
    removed: &[Attempt<Removed>],
) -> Result<(), ManagerError> {
    let config = marketplaces.home.user_config()?;
    let removed = removed.iter().filter(|attempt| attempt.result.is_ok());
    let names: BTreeSet<_> =
        removed.filter_map(|attempt| Some(attempt.name.rsplit_once('@')?.1)).collect();
    for name in names.into_iter().filter(|name| config.is_auto_removed(name)) {
        marketplaces.remove_if_unused(name)?;
    }
    Ok(())
}

pub(super) fn remove_from_home(
    home: &Home,
    transaction: &Transaction<'_>,
    ids: &[PluginId],
) -> Result<(), ManagerError> {
    let mut with_options = Vec::new();
    for id in ids {
        if let Some(Ok(source)) = transaction.config.marketplaces.get(id.marketplace()) {
            delete_server(home, None, source, id)?;
        }
        if transaction.config.plugin_options(id.as_str()).is_some() {
            with_options.push(id.clone());
        }
    }
    if with_options.is_empty() {
        return Ok(());
    }
    forget_secrets(home, &transaction.writer, &with_options)
}

/// `ids` have left the project's manifest, and are about to leave its lock.
pub(super) fn remove_from_project(
    home: &Home,
    transaction: &Transaction<'_>,
    project: &mut Project,
    ids: &[PluginId],
) -> Result<(), ManagerError> {
    let needed = project.lock.closure(project.manifest.plugins.keys());
    let mut servers = Vec::new();
    for id in ids.iter().filter(|id| !needed.contains(id)) {
        if let Some(Ok(source)) = project.manifest.marketplaces.get(id.marketplace())
            && delete_server(home, Some(&project.root), source, id)?
        {
            servers.push(id.clone());
        }
    }
    if !servers.is_empty() {
        // The user's settings for a server of the project serve nothing else.
        forget_secrets(home, &transaction.writer, &servers)?;
        servers.retain(|id| {
            transaction.config.plugins.get(id.as_str()).is_some_and(|own| own.enabled.is_none())
        });
        transaction
            .edit_config(|editor| editor.remove("plugins", servers.iter().map(PluginId::as_str)))?;
    }
    let tree = project.manifest_file.parse()?;
    let in_use: BTreeSet<_> = needed.iter().map(PluginId::marketplace).collect();
    let names = project.manifest.marketplaces.keys().map(String::as_str);
    let unused =
        names.filter(|name| !in_use.contains(name) && source::is_auto_removed(&tree, name));
    let mut editor = ConfigEditor::default();
    editor.remove("marketplaces", unused);
    project.edit_manifest(&transaction.writer, editor)
}
