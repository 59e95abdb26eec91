//! Comparing installed files with the hashes that were taken when they were copied.

use plugwright_manifest::PluginId;
use plugwright_store::FileChanges;
use rayon::prelude::*;

use crate::home::Home;
use crate::locate::{locate_files, only_has_settings};
use crate::project::effective_config;
use crate::{Attempt, ManagerError, PluginsConfig};

/// The state of the revision that is in use of one plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// How its files differ from those installed. `None` for a folder that Plugwright did not
    /// write, of which there are no hashes.
    pub changes: Option<FileChanges>,
    /// Whether that revision is the project's, which a sync repairs.
    pub is_in_project: bool,
}

impl Verified {
    /// Whether an installed file has changed or is missing. An added file is no damage.
    pub fn is_damaged(&self) -> bool {
        self.changes.as_ref().is_some_and(|changes| changes.first_damaged().is_some())
    }
}

pub(crate) fn verify_plugins(
    home: &Home,
    names: &[impl AsRef<str>],
) -> Result<Vec<Attempt<Verified>>, ManagerError> {
    let config = effective_config(home)?;
    let mut names: Vec<_> = names.iter().map(|name| name.as_ref().trim()).collect();
    if names.is_empty() {
        let listed =
            config.plugins.iter().filter(|(name, own)| !only_has_settings(home, name, own));
        // A plugin that is off and absent is no fault.
        let listed = listed.filter(|(name, own)| {
            own.enabled != Some(false) || name.parse().is_ok_and(|id| home.store.contains(&id))
        });
        names.extend(listed.map(|(name, _)| name.as_str()));
    }
    let attempts = names.into_par_iter().map(|given| match home.installed_name(&config, given) {
        Ok(name) => Attempt { result: verify_one(home, &config, &name), name },
        Err(error) => Attempt { name: given.to_owned(), result: Err(error) },
    });
    Ok(attempts.collect())
}

fn verify_one(home: &Home, config: &PluginsConfig, name: &str) -> Result<Verified, ManagerError> {
    let id: PluginId = name.parse()?;
    let settings = config.plugins.get(name).cloned().unwrap_or_default();
    let mut located = locate_files(home, id.clone(), &settings)?;
    loop {
        let changes = located.revision().map_or(Ok(None), |revision| revision.verify());
        let is_in_project = settings.pin.is_some();
        let verified = changes.map(|changes| Verified { changes, is_in_project });
        if verified.as_ref().is_ok_and(|verified| !verified.is_damaged()) {
            return Ok(verified?);
        }
        // What looks like damage may be a writer that has swept the revision meanwhile.
        match locate_files(home, id.clone(), &settings)? {
            now if now == located => return Ok(verified?),
            now => located = now,
        }
    }
}
