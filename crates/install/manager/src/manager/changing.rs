//! The methods that change a home.

use std::path::Path;

use plugwright_manifest::{Permission, Permissions, PluginId};

use super::PluginsManager;
use crate::consent::{change_allowed, grant_trust, revoke_trust};
use crate::gc::collect_garbage;
use crate::import::apply_import;
use crate::install::install_node_modules;
use crate::options::change_options;
use crate::remove::{remove_from_project, remove_plugins, remove_unused_marketplaces};
use crate::switches::{set_enabled, set_server_enabled, set_skill_enabled};
use crate::{
    Attempt, Freed, Import, Imported, InstallOptions, InstallPlan, Installed, ManagerError,
    Marketplace, MarketplaceChange, MarketplaceRequest, OptionChange, PendingSource, Removed,
    Switched, SyncOptions, TrustReview, UpdateOptions,
};

impl PluginsManager {
    /// Adds a marketplace to the config. Adding the same source again refreshes it.
    pub fn add_marketplace(
        &self,
        request: &MarketplaceRequest,
    ) -> Result<MarketplaceChange, ManagerError> {
        self.marketplace_set().add(request)
    }

    /// Fetches a marketplace again. If that fails, or the new catalog is broken, the old stays.
    pub fn update_marketplace(&self, name: &str) -> Result<MarketplaceChange, ManagerError> {
        self.marketplace_set().update(name)
    }

    /// Forgets a marketplace, and deletes the copy that was fetched of it. A folder of the user's
    /// is never deleted. Returns its plugins, which stay installed.
    pub fn remove_marketplace(&self, name: &str) -> Result<Vec<String>, ManagerError> {
        self.marketplace_set().remove(name)
    }

    /// One marketplace with a usable catalog, which is fetched if this home has no copy.
    pub fn marketplace(&self, name: &str) -> Result<Marketplace, ManagerError> {
        self.marketplace_set().get(name)
    }

    /// Fetches, copies and checks the plugins with these ids or unambiguous bare names, and the
    /// plugins that they need.
    pub fn plan_install(&self, names: &[impl AsRef<str>]) -> Result<InstallPlan<'_>, ManagerError> {
        self.plan_install_with(names, &InstallOptions::default())
    }

    /// Like [`plan_install`](Self::plan_install), with a choice of versions or for a project.
    pub fn plan_install_with(
        &self,
        names: &[impl AsRef<str>],
        options: &InstallOptions,
    ) -> Result<InstallPlan<'_>, ManagerError> {
        self.installer().plan_install_with(names, options)
    }

    /// Fetches a marketplace, a plugin or skills, to install from for the user or for the project.
    /// Nothing is saved until a plan from it is committed.
    pub fn fetch_source(
        &self,
        request: &MarketplaceRequest,
        for_project: bool,
    ) -> Result<PendingSource, ManagerError> {
        self.marketplace_set().fetch_source(request, for_project)
    }

    /// A source of the one plugin `name`, which consists of this Claude Code manifest. The manifest
    /// is saved in the home or the project when a plan from it is committed.
    pub fn server_source(
        &self,
        name: &str,
        manifest: &serde_json::Value,
        for_project: bool,
    ) -> Result<PendingSource, ManagerError> {
        self.marketplace_set().server_source(name, manifest, for_project)
    }

    /// Like [`plan_install_with`](Self::plan_install_with), for plugins of `source`, which decides
    /// whether they are for the project. The commit adds it as a marketplace.
    pub fn plan_install_from(
        &self,
        source: PendingSource,
        names: &[impl AsRef<str>],
        options: &InstallOptions,
    ) -> Result<InstallPlan<'_>, ManagerError> {
        self.installer().plan_install_from(source, names, options)
    }

    /// Saves values for a plugin's options. Secrets go to the home's `env` file, and leave it again
    /// when the plugin is removed.
    pub fn change_options(
        &self,
        id: &PluginId,
        changes: &[OptionChange],
    ) -> Result<(), ManagerError> {
        change_options(&self.home, id, changes)
    }

    /// Refreshes the catalogs of these plugins, or of all if none is named, and fetches what they
    /// have now. A plugin of the project moves there, and in its lock, and not for the user.
    ///
    /// Plugins stay within their pins, and keep to what the others need of them.
    pub fn plan_update(&self, names: &[impl AsRef<str>]) -> Result<InstallPlan<'_>, ManagerError> {
        self.plan_update_with(names, UpdateOptions::default())
    }

    /// Like [`plan_update`](Self::plan_update), which keeps to `updates.min_age`, with a choice.
    pub fn plan_update_with(
        &self,
        names: &[impl AsRef<str>],
        options: UpdateOptions,
    ) -> Result<InstallPlan<'_>, ManagerError> {
        let mut installer = self.installer();
        if !options.ignore_min_age {
            installer.min_age = self.home.user_config()?.min_age()?;
        }
        installer.plan_update(names)
    }

    /// Plans to swap a plugin's active revision with its previous one, so a second time undoes it.
    pub fn plan_rollback(&self, name: &str) -> Result<InstallPlan<'_>, ManagerError> {
        self.installer().plan_rollback(name)
    }

    /// Plans to install and pin what the project's lock names, and to lock what it lacks.
    pub fn plan_sync(&self, options: SyncOptions) -> Result<InstallPlan<'_>, ManagerError> {
        self.installer().plan_sync(options)
    }

    /// Enables the plugin in `folder` as `<name>@link`. It is read from there at every load.
    pub fn link(&self, folder: &Path) -> Result<Installed, ManagerError> {
        self.installer().link(folder)
    }

    /// Adds the marketplaces of `import`, and installs its plugins with their settings and data.
    ///
    /// A plugin that its marketplace cannot supply is copied from the other host's home. Trust is
    /// not carried over: `review` sees the plan before it is committed, and may consent.
    pub fn import(
        &self,
        import: &Import,
        review: impl FnOnce(&mut InstallPlan<'_>),
    ) -> Result<Imported, ManagerError> {
        apply_import(self.installer(), import, review)
    }

    /// Records the user's consent to exactly what was reviewed, after it has downloaded the Node
    /// dependencies that the plugin lacks.
    pub fn trust(&self, review: &TrustReview) -> Result<(), ManagerError> {
        install_node_modules(self.marketplace_set(), review)?;
        grant_trust(self.loader(), review)
    }

    /// Withdraws trust from every revision of a plugin, and returns its full name.
    pub fn revoke_trust(&self, name: &str) -> Result<String, ManagerError> {
        revoke_trust(&self.home, name)
    }

    /// Lets a plugin use these in the sandbox, besides what it declares. Returns its full name, and
    /// all that is allowed in this way.
    pub fn allow(
        &self,
        name: &str,
        permissions: &[Permission],
    ) -> Result<(String, Permissions), ManagerError> {
        change_allowed(&self.home, name, permissions, &[])
    }

    /// Takes back what [`allow`](Self::allow) gave, and returns the same.
    pub fn disallow(
        &self,
        name: &str,
        permissions: &[Permission],
    ) -> Result<(String, Permissions), ManagerError> {
        change_allowed(&self.home, name, &[], permissions)
    }

    /// Enables or disables a plugin. Its files and other settings stay.
    ///
    /// A plugin of the project is switched in that project alone, and for this user alone.
    pub fn set_enabled(&self, name: &str, enabled: bool) -> Result<Switched, ManagerError> {
        set_enabled(self.loader(), name, enabled)
    }

    /// Enables or disables one skill, of the plugin named or else of any enabled one.
    pub fn set_skill_enabled(
        &self,
        plugin: Option<&str>,
        skill: &str,
        enabled: bool,
    ) -> Result<Switched, ManagerError> {
        set_skill_enabled(self.loader(), plugin, skill, enabled)
    }

    /// Enables or disables one MCP server, of the plugin named or else of any enabled one.
    pub fn set_server_enabled(
        &self,
        plugin: Option<&str>,
        server: &str,
        enabled: bool,
    ) -> Result<Switched, ManagerError> {
        set_server_enabled(self.loader(), plugin, server, enabled)
    }

    /// Removes plugins; with `purge` also their data and trust. A linked folder is never touched.
    ///
    /// A source that was added by [`plan_install_from`](Self::plan_install_from) goes with its last plugin.
    pub fn remove(
        &self,
        names: &[impl AsRef<str>],
        purge: bool,
    ) -> Result<Vec<Attempt<Removed>>, ManagerError> {
        let removed = remove_plugins(self.loader(), names, purge)?;
        remove_unused_marketplaces(self.marketplace_set(), &removed)?;
        Ok(removed)
    }

    /// Removes plugins from `plugwright.toml`, and from the lock along with what only they needed.
    ///
    /// The user's own copies, and the plugins' data and trust, stay.
    pub fn remove_from_project(
        &self,
        names: &[impl AsRef<str>],
    ) -> Result<Vec<Attempt<Removed>>, ManagerError> {
        remove_from_project(&self.home, names)
    }

    /// Drops the pins of projects that are gone. Then deletes the revisions that are not active,
    /// previous, pinned or leased, and copies of marketplaces that are no longer configured.
    ///
    /// What is in doubt stays; [`doubtful_pins`](Self::doubtful_pins) says why.
    pub fn collect_garbage(&self) -> Result<Vec<Freed>, ManagerError> {
        collect_garbage(&self.home)
    }
}
