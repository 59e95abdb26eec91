//! Laying a synced project over the user's config.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::Path;

use plugwright_loaders::SkillRules;
use plugwright_manifest::{Diagnostic, Hint, PluginId, Remedy};
use plugwright_marketplace::MarketplaceSource;
use plugwright_store::{Pins, StoreWriter};

use super::manifest::ProjectManifest;
use super::{LOCK, SyncState, digest};
use crate::config::{ProjectLayer, TomlFile};
use crate::home::{Home, MANIFEST};
use crate::trust::{is_own_guard, read_guard_record};
use crate::{ManagerError, PluginsConfig, codes};

/// Adds the project of the working folder, as it was last synced. A fault in the project leaves the
/// user's own settings in effect.
pub(crate) fn with_project(home: &Home, mut config: PluginsConfig) -> PluginsConfig {
    let Some(root) = home.project_root() else { return config };
    let path = root.join(MANIFEST);
    let diagnostic = |code, message: &str| {
        Diagnostic::new(code, message).in_file(path.display()).with_hint(Remedy::Sync.run())
    };
    let pins = match home.pins_in_effect(&root) {
        Ok(Some(pins)) => pins,
        other => {
            let unsynced = diagnostic(
                codes::PROJECT_UNSYNCED,
                "this project has no effect until it is synced, so its guards are off",
            );
            let fault = other.err().map(|error| ManagerError::from(error).to_diagnostic());
            config.diagnostics.extend(fault.into_iter().chain([unsynced]));
            return config;
        }
    };
    let synced = SyncState::of(&pins);
    let text = |name| TomlFile::read(&root.join(name)).map(|file| file.text);
    let is_current = synced.is_complete
        && text(MANIFEST).is_ok_and(|text| text == synced.manifest)
        && text(LOCK).is_ok_and(|text| digest(&text) == synced.lock);
    if !is_current {
        let message = "the plugins in use are not yet what this project's files ask for";
        config.diagnostics.push(diagnostic(codes::PROJECT_OUTDATED, message));
    }
    match ProjectManifest::parse(&TomlFile::new(&path, &synced.manifest)) {
        Ok(manifest) => {
            let kept = guards_turned_off(home, &config, &manifest, &synced);
            let unlimited = guards_limited(home, &config, &manifest);
            let faults = config.apply_project(&root, &manifest, pins, is_current);
            config.diagnostics.extend(faults);
            for id in unlimited {
                config.plugins.entry(id.to_string()).or_default().sandbox.limits = None;
                config.diagnostics.push(limits_overruled(&path, id));
            }
            for id in kept {
                config.plugins.entry(id.to_string()).or_default().enabled = Some(true);
                config.diagnostics.push(overruled(&path, id));
            }
        }
        Err(fault) => config.diagnostics.push(fault),
    }
    config
}

/// The user's own guards that the project would turn off without the user's consent.
fn guards_turned_off<'a>(
    home: &Home,
    user_config: &PluginsConfig,
    manifest: &'a ProjectManifest,
    synced: &SyncState,
) -> Vec<&'a PluginId> {
    let mut ids = Vec::new();
    let record = LazyCell::new(|| read_guard_record(home));
    for (id, request) in &manifest.plugins {
        if !request.enabled
            && !synced.switches.contains_key(id)
            && is_own_guard(home, record.as_ref(), user_config, id.as_str())
        {
            ids.push(id);
        }
    }
    ids
}

/// The user's own guards that the project would put limits on. A guard that cannot reach what it
/// needs may let calls through, so a limit could do what turning it off may not.
fn guards_limited<'a>(
    home: &Home,
    user_config: &PluginsConfig,
    manifest: &'a ProjectManifest,
) -> Vec<&'a PluginId> {
    let record = LazyCell::new(|| read_guard_record(home));
    let limited = manifest.plugins.iter().filter(|(id, request)| {
        request.sandbox.is_some() && is_own_guard(home, record.as_ref(), user_config, id.as_str())
    });
    limited.map(|(id, _)| id).collect()
}

/// Turns one of the project's plugins on or off for this user, in this project alone.
pub(crate) fn switch_in_project(
    home: &Home,
    writer: &StoreWriter<'_>,
    user_config: &PluginsConfig,
    layer: &ProjectLayer,
    id: PluginId,
    enabled: bool,
) -> Result<(), ManagerError> {
    let mut pins = layer.pins.clone();
    let mut synced = SyncState::of(&layer.pins);
    // Switching back lets the project decide again, except that turning off a guard always
    // takes the user's own switch.
    let was_switched = synced.switches.remove(&id).is_some();
    let record = read_guard_record(home);
    if !was_switched || (!enabled && is_own_guard(home, record.as_ref(), user_config, id.as_str()))
    {
        synced.switches.insert(id, enabled);
    }
    synced.store_in(&mut pins);
    Ok(writer.set_pins(&pins)?)
}

impl PluginsConfig {
    /// Whether the project names this plugin, if only to turn it off.
    pub(crate) fn is_in_project(&self, name: &str) -> bool {
        self.plugins.get(name).is_some_and(|settings| settings.is_in_project)
    }

    /// Whether the project has synced a revision of this plugin.
    pub(crate) fn has_pin(&self, name: &str) -> bool {
        self.plugins.get(name).is_some_and(|settings| settings.pin.is_some())
    }

    /// What the user should hear of the project wherever its plugins are used.
    pub fn project_warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        let codes = [codes::PROJECT_UNSYNCED, codes::PROJECT_OUTDATED, codes::PROJECT_OVERRULED];
        let is_wanted = move |code: &str| codes.iter().any(|wanted| wanted.name() == code);
        self.diagnostics.iter().filter(move |diagnostic| is_wanted(diagnostic.code()))
    }

    /// Returns the faults of the project's marketplaces. Their plugins are left as the user has them.
    pub(crate) fn apply_project(
        &mut self,
        root: &Path,
        manifest: &ProjectManifest,
        pins: Pins,
        is_current: bool,
    ) -> Vec<Diagnostic> {
        let mut own_marketplaces = BTreeSet::new();
        let mut faults = Vec::new();
        let mut rebound = BTreeSet::new();
        for (name, source) in &manifest.marketplaces {
            let users = self.marketplaces.get(name).and_then(|users| users.as_ref().ok());
            let source =
                match (users, source) {
                    (Some(users), Ok(source)) if users.is_same(source) => continue,
                    // Another ref of one repository is no other marketplace. The user's address may hold credentials.
                    (Some(MarketplaceSource::Git(users)), Ok(MarketplaceSource::Git(git)))
                        if users.is_same_repository(git) && users.folder() == git.folder() =>
                    {
                        let git = users
                            .clone()
                            .with_revision(git.revision().clone())
                            .with_sparse_paths(git.sparse_paths().to_vec());
                        Ok(MarketplaceSource::Git(git))
                    }
                    (Some(users), _) => {
                        faults.push(source.as_ref().map_or_else(Clone::clone, |source| {
                            rebinding(root, name, users, source)
                        }));
                        rebound.insert(name.as_str());
                        continue;
                    }
                    (None, source) => source.clone(),
                };
            self.marketplaces.insert(name.clone(), source);
            own_marketplaces.insert(name.clone());
        }
        let switches = SyncState::of(&pins).switches;
        let ids: BTreeSet<_> = manifest.plugins.keys().chain(pins.revisions.keys()).collect();
        for id in ids.into_iter().filter(|id| !rebound.contains(id.marketplace())) {
            let settings = self.plugins.entry(id.to_string()).or_default();
            let request = manifest.plugins.get(id);
            let enabled = request.is_none_or(|request| request.enabled);
            settings.enabled = Some(switches.get(id).copied().unwrap_or(enabled));
            settings.pin = pins.revisions.get(id).cloned();
            settings.is_in_project = true;
            settings.sandbox.limits = request.and_then(|request| request.sandbox.clone());
            settings.is_pinned = enabled || settings.pin.is_some();
            for (name, theirs) in request.iter().flat_map(|request| &request.servers) {
                settings.servers.entry(name.clone()).or_default().narrow(theirs);
            }
        }
        if !manifest.skills.is_empty() {
            let mut rules = SkillRules::default();
            for (name, enabled) in &manifest.skills {
                rules.set_name(name, *enabled);
            }
            self.put_skill_rules_over(rules);
        }
        self.project =
            Some(ProjectLayer { root: root.to_owned(), own_marketplaces, pins, is_current });
        faults
    }
}

fn overruled(manifest: &Path, id: &PluginId) -> Diagnostic {
    let message =
        format!("this project turns off `{id}`, which stays on as a guard that you trust");
    Diagnostic::new(codes::PROJECT_OVERRULED, message).in_file(manifest.display()).with_hint(
        Hint::from("to agree, ")
            + Remedy::Disable { plugin: id.to_string() }.run()
            + " in the project",
    )
}

fn limits_overruled(manifest: &Path, id: &PluginId) -> Diagnostic {
    let message = format!(
        "this project's sandbox for `{id}` does not apply, since that is a guard that you trust"
    );
    Diagnostic::new(codes::PROJECT_OVERRULED, message).in_file(manifest.display()).with_hint(
        Hint::from("to agree, ")
            + Remedy::Remove { plugin: id.to_string() }.worded("remove your own copy with {}")
            + " outside the project",
    )
}

fn rebinding(
    root: &Path,
    name: &str,
    users: &MarketplaceSource,
    theirs: &MarketplaceSource,
) -> Diagnostic {
    let message =
        format!("the project's marketplace `{name}` is `{theirs}`, but yours is `{users}`");
    Diagnostic::new(codes::NAME_IN_USE, message).in_file(root.join(MANIFEST).display()).with_hint(
        Hint::from("rename one of them, or ")
            + Remedy::RemoveMarketplace { name: name.to_string() }.run(),
    )
}

pub(crate) fn effective_config(home: &Home) -> Result<PluginsConfig, ManagerError> {
    Ok(with_project(home, home.user_config()?))
}
