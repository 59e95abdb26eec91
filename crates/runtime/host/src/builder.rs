//! Choosing what a host is made of.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use plugwright_apps::ConnectorDirectory;
use plugwright_executor::{Environment, EnvironmentManager};
use plugwright_executor_contributors::{install_executor_plugins, process_launcher};
use plugwright_install_contributors::{
    install_env_file, install_local_plugins, install_skill_folders,
};
use plugwright_manager::{ManagerError, PluginsManager};
use plugwright_manifest::LOCAL_ENVIRONMENT;
use plugwright_outcome::AuthMode;
use plugwright_registry::{Approval, ApprovalRequest, ExtensionRegistryBuilder, ThreadSettings};
use plugwright_turn::ThreadManager;

use crate::capabilities::{CAPABILITIES, GOALS_FOLDER, Setup};
use crate::host::{Host, Shared};

pub(crate) type Extension = Box<dyn FnOnce(&mut ExtensionRegistryBuilder) + Send>;

/// The settings of a [`Host`] that is yet to be opened.
pub struct HostBuilder {
    manager: Arc<PluginsManager>,
    environments: EnvironmentManager,
    skill_folders: Vec<PathBuf>,
    defaults: ThreadSettings,
    /// Installs `apps` with the host's own directory.
    apps: Option<Extension>,
    extensions: Vec<Extension>,
    allows_unreadable_config: bool,
}

impl HostBuilder {
    /// A builder over a manager with settings of its own, such as a product or a policy.
    pub fn new(manager: Arc<PluginsManager>) -> Self {
        Self {
            skill_folders: vec![manager.home().join("skills")],
            manager,
            environments: EnvironmentManager::with_local(),
            defaults: ThreadSettings::new(""),
            apps: None,
            extensions: Vec::new(),
            allows_unreadable_config: false,
        }
    }

    /// Decides on the calls that need approval. Without this, or an
    /// [`ApprovalContributor`](plugwright_registry::ApprovalContributor) that can wait for a person, they are denied.
    #[must_use]
    pub fn with_approval(
        self,
        decide: impl Fn(&ApprovalRequest) -> Approval + Send + Sync + 'static,
    ) -> Self {
        self.extend(|builder| {
            builder.add_approval(decide);
        })
    }

    /// Puts every tool on the menu and offers no `tool_search`, for a framework whose menu is fixed.
    #[must_use]
    pub fn with_all_tools_direct(self) -> Self {
        self.with_thread_defaults(|settings| settings.model.searches_tools = false)
    }

    /// Changes the settings that threads start from, such as the model's context window.
    #[must_use]
    pub fn with_thread_defaults(mut self, change: impl FnOnce(&mut ThreadSettings)) -> Self {
        change(&mut self.defaults);
        self
    }

    /// Adds a folder of standalone skills, after the project's and `skills` in the home.
    #[must_use]
    pub fn with_skill_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.skill_folders.push(folder.into());
        self
    }

    /// Adds an environment that selected roots may lie in.
    #[must_use]
    pub fn with_environment(self, id: impl Into<String>, environment: Environment) -> Self {
        self.environments.insert(id, environment);
        self
    }

    /// Takes connectors from the host's backend instead of the config, which gives apps a route.
    #[must_use]
    pub fn with_connectors(mut self, directory: impl ConnectorDirectory + 'static) -> Self {
        self.apps = Some(Box::new(|builder| plugwright_apps::install(builder, directory)));
        self
    }

    /// Adds contributors, after the usual ones.
    #[must_use]
    pub fn extend(
        mut self,
        install: impl FnOnce(&mut ExtensionRegistryBuilder) + Send + 'static,
    ) -> Self {
        self.extensions.push(Box::new(install));
        self
    }

    /// Opens the host even if the config is unreadable. Until that is repaired no installed plugin
    /// loads, and the calls that their guards cover are denied.
    #[must_use]
    pub fn allow_unreadable_config(mut self) -> Self {
        self.allows_unreadable_config = true;
        self
    }

    /// Opens the host. It starts nothing, and fails only if the config is unreadable.
    pub fn build(self) -> Result<Host, ManagerError> {
        let Self { manager, environments, skill_folders, defaults, apps, extensions, .. } = self;
        manager.store().restrict_access();
        let has_route = match manager.config() {
            Ok(config) => plugwright_apps::has_route(config.json()),
            Err(_) if self.allows_unreadable_config => false,
            Err(error) => return Err(error),
        };
        if apps.is_some() || has_route {
            manager.set_auth(AuthMode::Apps);
        }
        let home = manager.home();
        let builder = &mut ExtensionRegistryBuilder::new();

        install_executor_plugins(builder, environments.clone());
        install_skill_folders(builder, skill_folders);
        install_local_plugins(
            builder,
            manager.clone(),
            Some(process_launcher(&environments, LOCAL_ENVIRONMENT)),
        );
        install_env_file(builder, home.join("env"));
        let policy = manager.clone();
        plugwright_sandbox::install(builder, home, move || policy.requires_sandbox());

        let mut setup =
            Setup { registry: builder, home, own_apps: apps, mcp: None, services: None };
        for capability in CAPABILITIES {
            (capability.install)(&mut setup);
        }
        let mcp = setup.mcp.expect("MCP is among the capabilities");
        let services = setup.services.expect("services are among the capabilities");
        let goals = plugwright_goals::Goals::new(home.join(GOALS_FOLDER));
        for install in extensions {
            install(builder);
        }

        let threads = ThreadManager::new(std::mem::take(builder).build());
        Ok(Host(Arc::new(Shared {
            manager,
            environments,
            threads,
            mcp,
            services,
            goals,
            defaults,
            own_thread: Default::default(),
        })))
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("HostBuilder")
            .field("manager", &self.manager)
            .finish_non_exhaustive()
    }
}
