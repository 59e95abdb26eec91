//! Names as people type them: short, or slightly wrong.

use plugwright_manifest::{PluginId, text};

use crate::{ManagerError, NameKind, PluginsConfig, PluginsManager};

/// `notes` of the id `notes@team`, and `file` of the skill `notes:file`.
pub(crate) fn short(name: &str) -> &str {
    match name.rsplit_once('@') {
        Some((plugin, _)) => plugin,
        None => name.split_once(':').map_or(name, |(_, skill)| skill),
    }
}

/// The one of `known` that `name` is the full or the short name of.
pub(crate) fn resolve<'a>(
    kind: NameKind,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<&'a str, ManagerError> {
    if let Some(exact) = known.clone().find(|known| *known == name) {
        return Ok(exact);
    }
    match known.clone().filter(|known| short(known) == name).collect::<Vec<_>>()[..] {
        [] => Err(unknown(kind, name, known)),
        [only] => Ok(only),
        ref several => Err(ambiguous(name, several)),
    }
}

pub(crate) fn ambiguous(name: &str, candidates: &[impl ToString]) -> ManagerError {
    let candidates = candidates.iter().map(ToString::to_string).collect();
    ManagerError::Ambiguous { name: name.to_owned(), candidates }
}

/// The error for a name that is none of `known`, with the likeliest of them.
pub(crate) fn unknown<'a>(
    kind: NameKind,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> ManagerError {
    let near = text::closest(short(name), known.clone().map(short));
    let namesakes = known.filter(|known| Some(short(known)) == near);
    let closest = text::closest(name, namesakes.clone()).or(namesakes.clone().next());
    ManagerError::Unknown { kind, name: name.to_owned(), closest: closest.map(str::to_owned) }
}

impl PluginsManager {
    /// The config key that `name` means. A full id also finds a plugin that only the store has.
    pub(crate) fn installed_name(
        &self,
        config: &PluginsConfig,
        name: &str,
    ) -> Result<String, ManagerError> {
        let is_stored = || name.parse::<PluginId>().is_ok_and(|id| self.store.contains(&id));
        if config.plugins.contains_key(name) || is_stored() {
            return Ok(name.to_owned());
        }
        resolve(NameKind::InstalledPlugin, name, config.plugins.keys().map(String::as_str))
            .map(str::to_owned)
    }
}
