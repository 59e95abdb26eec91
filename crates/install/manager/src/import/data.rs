//! Copying the data that plugins have gathered under another host.

use plugwright_manifest::{Diagnostic, PluginId};

use super::{ForeignPlugin, left_out};
use crate::home::Home;
use crate::{ManagerError, codes};

/// Gives each plugin that has no data here a copy of its data there. Says what stays behind.
pub(super) fn import_data<'a>(
    home: &Home,
    plugins: impl Iterator<Item = &'a ForeignPlugin>,
) -> Result<Vec<Diagnostic>, ManagerError> {
    let plugins: Vec<_> = plugins.filter(|plugin| !plugin.data.is_empty()).collect();
    let mut diagnostics = Vec::new();
    if plugins.is_empty() {
        return Ok(diagnostics);
    }
    let staging = home.store.staging()?;
    let transaction = home.begin(&staging)?;
    for plugin in plugins {
        let Ok(id) = plugin.id.parse::<PluginId>() else { continue };
        match transaction.writer.import_data(&id, &plugin.data) {
            Ok(Some(files)) => diagnostics.extend(files.iter().map(|file| {
                let cause = "it is not a regular file, or its name is taken";
                left_out(&file.to_string_lossy(), cause)
            })),
            Ok(None) => diagnostics.extend(plugin.data.iter().map(|folder| {
                left_out(&folder.to_string_lossy(), format!("`{id}` has data here already"))
            })),
            Err(error) => {
                let message = format!("the data of `{id}` is not copied: {error}");
                let hint = "mend that, and import again before you use the plugin";
                diagnostics.push(Diagnostic::new(codes::IMPORT_FAILED, message).with_hint(hint));
            }
        }
    }
    Ok(diagnostics)
}
