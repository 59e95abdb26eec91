//! Using a plugin from its author's folder, with no copy.

use std::path::Path;

use plugwright_manifest::{LoadScope, PluginId, ReadError};
use plugwright_marketplace::MarketplaceSource;
use plugwright_store::{Change, require_utf8};

use super::Installed;
use crate::guards::Refresh;
use crate::load::{Located, Place};
use crate::{LINK_MARKETPLACE, ManagerError, NameKind, PluginsManager, TrustReview};

impl PluginsManager {
    /// Enables the plugin in `folder` as `<name>@link`. It is read from there at every load.
    pub fn link(&self, folder: &Path) -> Result<Installed, ManagerError> {
        let folder = dunce::canonicalize(folder)
            .map_err(|error| ReadError::from(error).at(folder.display()))?;
        require_utf8(&folder)?;
        self.policy().admit_source(&MarketplaceSource::Folder(folder.clone()))?;
        let locate = |name: &str| {
            let id = PluginId::new(name, LINK_MARKETPLACE)
                .or_else(|_| PluginId::new(&slug(name), LINK_MARKETPLACE))?;
            Ok::<_, ManagerError>(Located { id, place: Place::Linked(folder.clone()) })
        };
        let by_folder = locate(&folder.file_name().unwrap_or_default().to_string_lossy())?;
        let package = self.read_package(&by_folder, LoadScope::AllCapabilities)?;
        (self.package_check)(&package)?;
        let located = locate(&package.manifest.name)?;
        let name = located.id.as_str();

        let staging = self.store.staging()?;
        let transaction = self.begin(&staging)?;
        let rival =
            transaction.config.plugins.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        let change =
            match rival.and_then(|(other, settings)| Some((other, settings.path.as_ref()?))) {
                None => Change::Installed,
                Some((other, old))
                    if other == name && dunce::canonicalize(old).is_ok_and(|old| old == folder) =>
                {
                    Change::Unchanged
                }
                Some((other, old)) if other == name && !old.exists() => Change::Updated,
                Some((other, old)) => {
                    let holder = format!("`{}`", old.display());
                    return Err(ManagerError::NameInUse {
                        kind: NameKind::InstalledPlugin,
                        name: other.clone(),
                        holder,
                    });
                }
            };
        let review =
            TrustReview::of_folder(&located, &package.declarations, &self.trust_to_change()?);
        transaction.edit_config(|editor| {
            editor.set(&["plugins", name], "enabled", true);
            editor.set(&["plugins", name], "path", &*folder.to_string_lossy());
        })?;
        self.refresh_guards(&transaction.writer, Refresh::of(name))?;
        let mut plugin = self.assemble_configured(&transaction.config, &located, Ok(package));
        plugin.trusted = review.is_trusted();
        Ok(Installed { plugin, change, review, needed_by: None, is_in_project: false })
    }
}

/// A plugin name made from any text, such as `My Plugin`.
fn slug(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "plugin".to_owned() } else { words.join("-") }
}
