//! Laying a synced project over the user's config.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use plugwright_loaders::SkillRules;
use plugwright_manifest::{Diagnostic, PluginId, ServerPolicy};
use plugwright_marketplace::MarketplaceSource;
use plugwright_store::{Pins, StoreWriter};

use super::manifest::Manifest;
use super::{LOCK, MANIFEST, Synced, digest};
use crate::config::TomlFile;
use crate::{ManagerError, PluginsConfig, PluginsManager, codes};

/// The project that is part of a config.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layer {
    pub(crate) root: PathBuf,
    /// The marketplaces that the user's config does not have as the project has them.
    pub(crate) own_marketplaces: BTreeSet<String>,
    pub(super) pins: Pins,
    /// Whether a sync would find nothing to do in the project's files.
    pub(super) is_current: bool,
}

impl PluginsManager {
    /// Adds the project of the working folder, as it was last synced. Its faults cost only itself.
    pub(crate) fn with_project(&self, mut config: PluginsConfig) -> PluginsConfig {
        let Some(root) = self.project_root() else { return config };
        let path = root.join(MANIFEST);
        let said = |code, message: &str| {
            Diagnostic::new(code, message)
                .in_file(path.display())
                .with_hint("run `plugwright sync`")
        };
        let pins = match self.store.pins(&root) {
            Ok(Some(pins)) => pins,
            other => {
                let unsynced =
                    said(codes::PROJECT_UNSYNCED, "this project has no effect until it is synced");
                let fault = other.err().map(|error| ManagerError::from(error).to_diagnostic());
                config.diagnostics.push(fault.unwrap_or(unsynced));
                return config;
            }
        };
        let synced = Synced::of(&pins);
        let text = |name| TomlFile::read(&root.join(name)).map(|file| file.text);
        let is_current = synced.is_complete
            && text(MANIFEST).is_ok_and(|text| text == synced.manifest)
            && text(LOCK).is_ok_and(|text| digest(&text) == synced.lock);
        if !is_current {
            let message = "the plugins in use are not yet what this project's files ask for";
            config.diagnostics.push(said(codes::PROJECT_OUTDATED, message));
        }
        match Manifest::parse(&TomlFile::new(&path, &synced.manifest)) {
            Ok(manifest) => {
                let faults = config.lay(&root, &manifest, pins, is_current);
                config.diagnostics.extend(faults);
            }
            Err(fault) => config.diagnostics.push(fault),
        }
        config
    }

    /// Turns one of the project's plugins on or off for this user, in this project alone.
    pub(crate) fn switch_in_project(
        &self,
        writer: &StoreWriter<'_>,
        layer: &Layer,
        id: PluginId,
        enabled: bool,
    ) -> Result<(), ManagerError> {
        let (mut pins, mut synced) = (layer.pins.clone(), Synced::of(&layer.pins));
        // Switching back leaves the last word with the project again.
        if synced.switches.remove(&id).is_none() {
            synced.switches.insert(id, enabled);
        }
        synced.keep_in(&mut pins);
        Ok(writer.set_pins(&pins)?)
    }
}

impl PluginsConfig {
    /// Returns the faults of the project's marketplaces. Their plugins are left as the user has them.
    pub(super) fn lay(
        &mut self,
        root: &Path,
        manifest: &Manifest,
        pins: Pins,
        is_current: bool,
    ) -> Vec<Diagnostic> {
        let (mut own_marketplaces, mut faults, mut rebound) =
            (BTreeSet::new(), Vec::new(), BTreeSet::new());
        for (name, source) in &manifest.marketplaces {
            let users = self.marketplaces.get(name).and_then(|users| users.as_ref().ok());
            let source =
                match (users, source) {
                    (Some(users), Ok(source)) if users.is_same(source) => continue,
                    // Another ref of one repository is no other marketplace. The user's address may hold credentials.
                    (Some(MarketplaceSource::Git(users)), Ok(MarketplaceSource::Git(git)))
                        if users.is_same_repository(git) =>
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
        let switches = Synced::of(&pins).switches;
        let ids: BTreeSet<_> = manifest.plugins.keys().chain(pins.revisions.keys()).collect();
        for id in ids.into_iter().filter(|id| !rebound.contains(id.marketplace())) {
            let (settings, wish) =
                (self.plugins.entry(id.to_string()).or_default(), manifest.plugins.get(id));
            let enabled = wish.is_none_or(|wish| wish.enabled);
            settings.enabled = Some(switches.get(id).copied().unwrap_or(enabled));
            settings.pin = pins.revisions.get(id).cloned();
            (settings.is_in_project, settings.is_pinned) =
                (true, enabled || settings.pin.is_some());
            for (name, theirs) in wish.iter().flat_map(|wish| &wish.servers) {
                narrow(settings.servers.entry(name.clone()).or_default(), theirs);
            }
        }
        if !manifest.skills.is_empty() {
            let mut rules = SkillRules::default();
            manifest.skills.iter().for_each(|(name, enabled)| rules.set_name(name, *enabled));
            self.put_skill_rules_over(rules);
        }
        self.project = Some(Layer { root: root.to_owned(), own_marketplaces, pins, is_current });
        faults
    }
}

/// The user's own switch has the last word, and a project can only take tools away.
fn narrow(users: &mut ServerPolicy, theirs: &ServerPolicy) {
    users.enabled = users.enabled.or(theirs.enabled);
    match (&mut users.enabled_tools, &theirs.enabled_tools) {
        (Some(own), Some(theirs)) => own.retain(|tool| theirs.contains(tool)),
        (own @ None, theirs) => own.clone_from(theirs),
        (Some(_), None) => {}
    }
    if let Some(denied) = &theirs.disabled_tools {
        users.disabled_tools.get_or_insert_default().extend_from_slice(denied);
    }
}

fn rebinding(
    root: &Path,
    name: &str,
    users: &MarketplaceSource,
    theirs: &MarketplaceSource,
) -> Diagnostic {
    let message =
        format!("the project's marketplace `{name}` is `{theirs}`, but yours is `{users}`");
    Diagnostic::new(codes::NAME_IN_USE, message)
        .in_file(root.join(MANIFEST).display())
        .with_hint(format!("rename one of them, or run `plugwright marketplace remove {name}`"))
}
