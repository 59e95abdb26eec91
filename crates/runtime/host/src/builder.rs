//! Choosing what a host is made of.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

#[cfg(feature = "apps")]
use plugwright_apps::ConnectorDirectory;
use plugwright_executor::{Environment, EnvironmentManager};
use plugwright_executor_contributors::{install_executor_plugins, process_launcher};
use plugwright_install_contributors::{
    install_env_file, install_local_plugins, install_skill_folders,
};
use plugwright_manager::{ManagerError, PluginsManager};
use plugwright_manifest::{Diagnostic, HostVariables, LOCAL_ENVIRONMENT};
use plugwright_outcome::AuthMode;
use plugwright_registry::{Approval, ApprovalRequest, ExtensionRegistryBuilder, ThreadSettings};
use plugwright_search::Wait;
use plugwright_turn::{CallLayer, ThreadManager};

use crate::SearchModel;
use crate::capabilities::{CAPABILITIES, Setup};
use crate::host::{Host, Shared};

pub(crate) type Extension = Box<dyn FnOnce(&mut ExtensionRegistryBuilder) + Send>;

/// The settings of a [`Host`] that is yet to be opened.
pub struct HostBuilder {
    manager: Arc<PluginsManager>,
    environments: EnvironmentManager,
    skill_folders: Vec<PathBuf>,
    #[cfg(feature = "skills")]
    bundled_skills: plugwright_skills::BundledSkills,
    defaults: ThreadSettings,
    /// Installs `apps` with the host's own directory.
    apps: Option<Extension>,
    #[cfg(feature = "mcp")]
    mcp_options: plugwright_mcp::McpOptions,
    variables: HostVariables,
    extensions: Vec<Extension>,
    search_model: Option<SearchModel>,
    search_wait: Wait,
    allows_unreadable_config: bool,
}

impl HostBuilder {
    /// A builder over a manager with settings of its own, such as a product or a policy.
    pub fn new(manager: Arc<PluginsManager>) -> Self {
        Self {
            skill_folders: vec![manager.home().join("skills")],
            #[cfg(feature = "skills")]
            bundled_skills: Default::default(),
            variables: manager.host_variables().clone(),
            manager,
            environments: EnvironmentManager::with_local(),
            defaults: ThreadSettings::new(""),
            apps: None,
            #[cfg(feature = "mcp")]
            mcp_options: Default::default(),
            extensions: Vec::new(),
            search_model: None,
            search_wait: Wait::Never,
            allows_unreadable_config: false,
        }
    }

    /// Decides on the calls that need approval. If nobody does, they are denied.
    ///
    /// `decide` returns an [`Approval`], or a future of one. A future that gives `None` leaves the
    /// call to the next [`ApprovalContributor`](plugwright_registry::ApprovalContributor).
    #[must_use]
    pub fn with_approval<Answer>(
        self,
        decide: impl Fn(ApprovalRequest) -> Answer + Send + Sync + 'static,
    ) -> Self
    where
        Answer: IntoFuture<Output: Into<Option<Approval>>, IntoFuture: Send>,
    {
        self.extend(|builder| {
            builder.add_approval(decide);
        })
    }

    /// Has `model` answer the `prompt` and `agent` hooks of every thread. Without this, only the
    /// threads of an [`Agent`](plugwright_agent::Agent) run them, on the agent's own model.
    #[cfg(feature = "agent")]
    #[must_use]
    pub fn with_hook_model(self, model: impl plugwright_agent::Model + 'static) -> Self {
        self.extend(|builder| {
            builder.add_hook_model(plugwright_agent::ModelForHooks::new(model));
        })
    }

    /// Wraps every run of a tool. The layer that is added first is the outermost.
    #[must_use]
    pub fn with_layer(self, layer: impl CallLayer + 'static) -> Self {
        self.extend(|builder| {
            builder.add::<dyn CallLayer>(Arc::new(layer));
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

    /// Replaces this process's environment altogether, as a service with many users must.
    ///
    /// Options, hooks, servers, services, downloads and git then see these variables and the user's
    /// own, which beat them. Most plugins need a `PATH`, and `HOME` says what `~` stands for.
    #[must_use]
    pub fn with_variables(
        self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        Self { variables: HostVariables::only(variables), ..self }
    }

    /// Asks `credentials` for each plugin's variables and tokens.
    #[must_use]
    pub fn with_credentials(
        self,
        credentials: impl plugwright_registry::Credentials + 'static,
    ) -> Self {
        self.extend(|builder| {
            builder.add_credentials(credentials);
        })
    }

    /// Keeps the logins to MCP servers in this store, and not in the home.
    #[cfg(feature = "mcp-http")]
    #[must_use]
    pub fn with_token_store(self, store: impl plugwright_mcp::TokenStore + 'static) -> Self {
        Self { mcp_options: self.mcp_options.with_token_store(store), ..self }
    }

    /// Searches with this model, and not the one that the config names. Hosts that are given clones
    /// of one model share its memory.
    #[must_use]
    pub fn with_search_model(self, model: SearchModel) -> Self {
        Self { search_model: Some(model), ..self }
    }

    /// Lets a search wait for the model that the config names, as a short-lived process must.
    #[must_use]
    pub fn with_search_wait(self, search_wait: Wait) -> Self {
        Self { search_wait, ..self }
    }

    /// Adds a folder of standalone skills, after the project's and `skills` in the home.
    #[must_use]
    pub fn with_skill_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.skill_folders.push(folder.into());
        self
    }

    /// Adds skills that the host ships in its binary, as paths and contents of files. They give way
    /// to a standalone skill of the same name.
    ///
    /// ```
    /// # let builder = plugwright_host::Host::builder("home");
    /// let review = b"---\ndescription: Reviews a change.\n---\nRead the diff first.";
    /// let builder = builder.with_bundled_skills([("review/SKILL.md", &review[..])]);
    /// ```
    #[cfg(feature = "skills")]
    #[must_use]
    pub fn with_bundled_skills(
        mut self,
        files: impl IntoIterator<Item = (impl Into<String>, &'static [u8])>,
    ) -> Self {
        for (path, content) in files {
            self.bundled_skills.add(path, content);
        }
        self
    }

    /// Adds an environment that selected roots may lie in.
    #[must_use]
    pub fn with_environment(self, id: impl Into<String>, environment: Environment) -> Self {
        self.environments.insert(id, environment);
        self
    }

    /// Takes connectors from the host's backend instead of the config, which gives apps a route.
    #[cfg(feature = "apps")]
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

    /// Opens the host. It starts nothing, and fails only if the config is unreadable or one of this
    /// builder's settings cannot hold.
    pub fn build(self) -> Result<Host, ManagerError> {
        let Self { manager, environments, skill_folders, defaults, apps, extensions, .. } = self;
        defaults.check()?;
        let manager = with_variables(manager, &self.variables)?;
        let environments = environments.with_host_variables(self.variables.clone());
        manager.store().restrict_access();
        let config = manager.config();
        let search_model = self.search_model.or_else(|| {
            Some(SearchModel::configured(&manager, config.as_ref().ok()?, self.search_wait))
        });
        let has_route = match config {
            #[cfg(feature = "apps")]
            Ok(config) => plugwright_apps::has_route(config.json()),
            Err(error) if !self.allows_unreadable_config => return Err(error),
            _ => false,
        };
        if apps.is_some() || has_route {
            manager.set_auth(AuthMode::Apps);
        }
        let home = manager.home();
        let builder = &mut ExtensionRegistryBuilder::new();

        builder.set_host_variables(self.variables);
        install_executor_plugins(builder, environments.clone());
        #[cfg(feature = "skills")]
        let skill_folders = {
            let cache = home.join("state").join("bundled-skills");
            skill_folders.into_iter().chain(self.bundled_skills.install(builder, &cache)).collect()
        };
        install_skill_folders(builder, skill_folders);
        install_local_plugins(
            builder,
            manager.clone(),
            Some(process_launcher(&environments, LOCAL_ENVIRONMENT)),
        );
        install_env_file(builder, home.join("env"));
        #[cfg(feature = "services")]
        builder.add::<dyn plugwright_services::CapabilityIndex>(Arc::new(
            crate::capability_index::Catalogs(manager.clone()),
        ));
        let policy = manager.clone();
        #[cfg(feature = "sandbox")]
        plugwright_sandbox::install(builder, home, move || policy.requires_sandbox());
        #[cfg(not(feature = "sandbox"))]
        builder
            .add::<dyn plugwright_registry::Confiner>(Arc::new(crate::absent::NoSandbox(policy)));
        builder.add_lifecycle(crate::absent::AbsentCapabilities);

        let mut setup = Setup {
            registry: builder,
            home,
            #[cfg(feature = "apps")]
            own_apps: apps,
            #[cfg(feature = "mcp")]
            mcp_options: self.mcp_options,
            #[cfg(feature = "mcp")]
            mcp: None,
            #[cfg(feature = "services")]
            services: None,
        };
        for capability in CAPABILITIES {
            (capability.install)(&mut setup);
        }
        #[cfg(feature = "mcp")]
        let mcp = setup.mcp.expect("MCP is among the capabilities");
        #[cfg(feature = "services")]
        let services = setup.services.expect("services are among the capabilities");
        #[cfg(feature = "goals")]
        let goals = plugwright_goals::Goals::new(home.join(crate::capabilities::GOALS_FOLDER));
        if let Some(model) = search_model {
            model.install(builder);
        }
        for install in extensions {
            install(builder);
        }

        let threads = ThreadManager::new(std::mem::take(builder).build());
        Ok(Host(Arc::new(Shared {
            manager,
            environments,
            threads,
            #[cfg(feature = "mcp")]
            mcp,
            #[cfg(feature = "services")]
            services,
            #[cfg(feature = "goals")]
            goals,
            defaults,
            own_thread: Default::default(),
        })))
    }
}

/// The manager downloads and runs git, so it needs the same variables as the rest of the host.
fn with_variables(
    manager: Arc<PluginsManager>,
    variables: &HostVariables,
) -> Result<Arc<PluginsManager>, Diagnostic> {
    if manager.host_variables() == variables {
        return Ok(manager);
    }
    let manager = Arc::try_unwrap(manager).map_err(|_| {
        let message = "the host's manager is shared, and has other variables than the host";
        Diagnostic::new(plugwright_manager::codes::SETTING_INVALID, message)
            .with_hint("give them to the manager, with `PluginsManager::with_host_variables`")
    })?;
    Ok(Arc::new(manager.with_host_variables(variables.clone())))
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("HostBuilder")
            .field("manager", &self.manager)
            .finish_non_exhaustive()
    }
}
