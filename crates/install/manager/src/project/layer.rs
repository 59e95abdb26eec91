//! Laying a synced project over the user's config.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use plugwright_loaders::SkillRules;
use plugwright_manifest::{Diagnostic, PluginId};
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
        let pins = match self.pins_in_effect(&root) {
            Ok(Some(pins)) => pins,
            other => {
                let unsynced = said(
                    codes::PROJECT_UNSYNCED,
                    "this project has no effect until it is synced, so its guards are off",
                );
                let fault = other.err().map(|error| ManagerError::from(error).to_diagnostic());
                config.diagnostics.extend(fault.into_iter().chain([unsynced]));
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
                let kept = self.guards_turned_off(&config, &manifest, &synced);
                let faults = config.lay(&root, &manifest, pins, is_current);
                config.diagnostics.extend(faults);
                for id in kept {
                    config.plugins.entry(id.to_string()).or_default().enabled = Some(true);
                    config.diagnostics.push(overruled(&path, id));
                }
            }
            Err(fault) => config.diagnostics.push(fault),
        }
        config
    }

    /// The user's own guards that the project would turn off without the user's word.
    fn guards_turned_off<'a>(
        &self,
        user_config: &PluginsConfig,
        manifest: &'a Manifest,
        synced: &Synced,
    ) -> Vec<&'a PluginId> {
        let mut ids = Vec::new();
        let record = LazyCell::new(|| self.guard_record());
        for (id, wish) in &manifest.plugins {
            if !wish.enabled
                && !synced.switches.contains_key(id)
                && self.is_own_guard(record.as_ref(), user_config, id.as_str())
            {
                ids.push(id);
            }
        }
        ids
    }

    /// Turns one of the project's plugins on or off for this user, in this project alone.
    pub(crate) fn switch_in_project(
        &self,
        writer: &StoreWriter<'_>,
        user_config: &PluginsConfig,
        layer: &Layer,
        id: PluginId,
        enabled: bool,
    ) -> Result<(), ManagerError> {
        let (mut pins, mut synced) = (layer.pins.clone(), Synced::of(&layer.pins));
        // Switching back leaves the last word with the project again, except that turning off a
        // guard always takes the user's own word.
        let was_switched = synced.switches.remove(&id).is_some();
        let record = self.guard_record();
        if !was_switched
            || (!enabled && self.is_own_guard(record.as_ref(), user_config, id.as_str()))
        {
            synced.switches.insert(id, enabled);
        }
        synced.keep_in(&mut pins);
        Ok(writer.set_pins(&pins)?)
    }
}

impl Layer {
    /// The folder whose sync made the pins. For a git work tree, that may be another one.
    pub(crate) fn synced_in(&self) -> &Path {
        self.pins.project()
    }
}

impl PluginsConfig {
    /// Whether the project has a word on this plugin, if only to turn it off.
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
                settings.servers.entry(name.clone()).or_default().narrow(theirs);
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

fn overruled(manifest: &Path, id: &PluginId) -> Diagnostic {
    let message =
        format!("this project turns off `{id}`, which stays on as a guard that you trust");
    Diagnostic::new(codes::PROJECT_OVERRULED, message)
        .in_file(manifest.display())
        .with_hint(format!("to agree, run `plugwright disable {id}` in the project"))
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
