//! Using a plugin from its author's folder, with no copy.

use std::path::Path;

use plugwright_manifest::{LoadScope, PluginId, ReadError};
use plugwright_marketplace::MarketplaceSource;
use plugwright_store::{Change, require_utf8};

use super::{Installed, Installer};
use crate::guards::{GuardRefresh, refresh_guards};
use crate::locate::{Located, Place, read_package};
use crate::names::slug;
use crate::trust::trust_to_change;
use crate::{LINK_MARKETPLACE, ManagerError, NameKind, TrustReview};

impl<'a> Installer<'a> {
    pub(crate) fn link(&self, folder: &Path) -> Result<Installed, ManagerError> {
        let folder = dunce::canonicalize(folder)
            .map_err(|error| ReadError::from(error).at(folder.display()))?;
        require_utf8(&folder)?;
        self.home.policy().admit_source(&MarketplaceSource::Folder(folder.clone()))?;
        let locate = |name: &str| {
            let id = PluginId::new(name, LINK_MARKETPLACE)
                .or_else(|_| PluginId::new(&slug(name), LINK_MARKETPLACE))?;
            Ok::<_, ManagerError>(Located { id, place: Place::Linked(folder.clone()) })
        };
        let by_folder = locate(&folder.file_name().unwrap_or_default().to_string_lossy())?;
        let package = read_package(&by_folder, LoadScope::AllCapabilities)?;
        self.check_package(&package)?;
        let located = locate(&package.manifest.name)?;
        let name = located.id.as_str();

        let staging = self.home.store.staging()?;
        let transaction = self.home.begin(&staging)?;
        let existing =
            transaction.config.plugins.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        let change =
            match existing.and_then(|(other, settings)| Some((other, settings.path.as_ref()?))) {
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
        let trust = trust_to_change(self.home)?;
        let review = TrustReview::of_folder(&located, &package, &trust);
        transaction.edit_config(|editor| {
            editor.set(&["plugins", name], "enabled", true);
            editor.set(&["plugins", name], "path", &*folder.to_string_lossy());
        })?;
        refresh_guards(self.loader, &transaction.writer, GuardRefresh::of(name))?;
        let mut plugin =
            self.loader.assemble_configured(&transaction.config, &located, Ok(package));
        trust.apply_and_confine(&mut plugin, &transaction.config, self.home.requires_sandbox());
        Ok(Installed { plugin, change, review, needed_by: None, is_in_project: false })
    }
}
