//! The home: its store, its settings files, and how the host has set it up.

mod project;
mod sources;
mod transaction;
mod worktree;

use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;
use plugwright_marketplace::MarketplacePolicy;
use plugwright_store::PluginStore;

pub(crate) use self::project::MANIFEST;
pub(crate) use self::sources::Sources;
pub(crate) use self::transaction::Transaction;
pub(crate) use self::worktree::checkouts_of;
use crate::config::{TomlFile, narrow_policy, requires_sandbox};
use crate::names::NameIndex;
use crate::{ManagerError, NameKind, PluginsConfig, Progress};

/// What every part of the manager works on. It keeps nothing that it has read.
pub(crate) struct Home {
    pub(crate) store: PluginStore,
    /// The host's name, which entries and skills may be restricted to.
    pub(crate) product: Option<String>,
    pub(crate) working_folder: Option<PathBuf>,
    pub(crate) host_policy: MarketplacePolicy,
    pub(crate) system_requirements: Option<PathBuf>,
    pub(crate) progress: Box<dyn Fn(Progress<'_>) + Send + Sync>,
}

impl Home {
    pub(crate) fn path(&self) -> &Path {
        self.store.home()
    }

    pub(crate) fn state(&self, name: &str) -> PathBuf {
        self.path().join("state").join(name)
    }

    pub(crate) fn report(&self, progress: Progress<'_>) {
        (self.progress)(progress);
    }

    pub(crate) fn user_config(&self) -> Result<PluginsConfig, ManagerError> {
        Ok(PluginsConfig::from_file(&TomlFile::read(&self.config_path())?)?)
    }

    pub(crate) fn config_path(&self) -> PathBuf {
        self.path().join("config.toml")
    }

    pub(crate) fn policy(&self) -> MarketplacePolicy {
        self.requirements_files().fold(self.host_policy.clone(), |policy, file| {
            narrow_policy(policy.clone(), &file)
                .unwrap_or_else(|cause| policy.with_invalid_rule(cause))
        })
    }

    pub(crate) fn requires_sandbox(&self) -> bool {
        self.requirements_files().any(|file| requires_sandbox(&file))
    }

    /// The system's, and then the home's own.
    pub(crate) fn requirements_files(&self) -> impl Iterator<Item = PathBuf> {
        self.system_requirements.clone().into_iter().chain([self.path().join("requirements.toml")])
    }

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
        let known = config.plugins.keys().map(String::as_str);
        NameIndex::new(NameKind::InstalledPlugin, known).resolve(name).map(str::to_owned)
    }
}
