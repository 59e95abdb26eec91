//! The usual set of crates, wired up over one home.

use std::path::PathBuf;
use std::sync::Arc;

use plugwright_executor::EnvironmentManager;
#[cfg(feature = "goals")]
use plugwright_goals::Goals;
use plugwright_install_contributors::env_file_lookup;
use plugwright_manager::{ManagerError, PluginsManager};
use plugwright_marketplace::Fetcher;
#[cfg(feature = "mcp")]
use plugwright_mcp::Mcp;
use plugwright_registry::{Diagnostic, HookEvent, HookOutcome, ThreadSettings};
#[cfg(feature = "services")]
use plugwright_services::Services;
use plugwright_turn::{CallResult, Thread, ThreadManager, ToolRouter};
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::{HostBuilder, check_package};

/// A plugin system over one home. Clones are the same host. Its futures need a Tokio runtime.
///
/// Every step sees the home as it is then, so installs and updates need no restart.
///
/// One host is one user: its threads share plugins, servers, logins and memories. A service with
/// many users gives each a host and a home, and calls [`HostBuilder::with_variables`].
#[derive(Clone, Debug)]
pub struct Host(pub(crate) Arc<Shared>);

#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) manager: Arc<PluginsManager>,
    pub(crate) environments: EnvironmentManager,
    pub(crate) threads: ThreadManager,
    #[cfg(feature = "mcp")]
    pub(crate) mcp: Mcp,
    #[cfg(feature = "services")]
    pub(crate) services: Services,
    #[cfg(feature = "goals")]
    pub(crate) goals: Goals,
    pub(crate) defaults: ThreadSettings,
    /// The thread of calls and events that belong to no conversation.
    pub(crate) own_thread: OnceCell<Thread>,
}

impl Host {
    /// Opens a home with the defaults. It starts nothing, and fails only if the config is unreadable.
    pub fn open(home: impl Into<PathBuf>) -> Result<Self, ManagerError> {
        Self::builder(home).build()
    }

    /// Begins a host with other than the defaults.
    pub fn builder(home: impl Into<PathBuf>) -> HostBuilder {
        HostBuilder::new(Arc::new(Self::default_manager(home)))
    }

    /// The manager that a host uses unless it is given another. It checks packages, and fetches
    /// with the proxies and certificates that the home's `env` names.
    pub fn default_manager(home: impl Into<PathBuf>) -> PluginsManager {
        let manager = PluginsManager::new(home).with_package_check(check_package);
        let variables = env_file_lookup(manager.home().join("env"));
        manager.with_fetcher(Fetcher::new().with_variables(variables))
    }

    /// Starts a thread with [`thread_settings`](Self::thread_settings).
    pub async fn start_thread(&self) -> Thread {
        self.threads().start(self.thread_settings()).await
    }

    /// Starts a thread with these settings, unless one of them [cannot hold](ThreadSettings::check).
    pub async fn start_thread_with(&self, settings: ThreadSettings) -> Result<Thread, Diagnostic> {
        settings.check()?;
        Ok(self.threads().start(settings).await)
    }

    /// Starts an [`Agent`](plugwright_agent::Agent) with this host's plugins and
    /// [`thread_settings`](Self::thread_settings).
    #[cfg(feature = "agent")]
    pub async fn start_agent(
        &self,
        model: impl plugwright_agent::Model + 'static,
    ) -> plugwright_agent::Agent {
        plugwright_agent::Agent::start(self.threads(), self.thread_settings(), model).await
    }

    /// This host's default settings under a new id, to change and give to [`threads`](Self::threads).
    pub fn thread_settings(&self) -> ThreadSettings {
        let mut settings = self.0.defaults.clone();
        settings.id = format!("{:032x}", fastrand::u128(..));
        settings
    }

    /// Starts and resumes threads with settings of their own.
    pub fn threads(&self) -> &ThreadManager {
        &self.0.threads
    }

    /// The tools as they are now, outside any conversation.
    pub async fn router(&self) -> ToolRouter {
        self.own_thread().await.router().await
    }

    /// Calls a tool by its qualified name, through hooks and approval, outside any conversation.
    pub async fn call_tool(&self, name: &str, input: Value) -> CallResult {
        self.router().await.call(name, input).await
    }

    /// Fires a hook event outside any conversation.
    pub async fn fire(&self, event: &HookEvent) -> HookOutcome {
        self.own_thread().await.fire(event).await
    }

    /// What was skipped outside any conversation since the last call. Each thread keeps its own.
    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        self.0.own_thread.get().map(Thread::take_diagnostics).unwrap_or_default()
    }

    /// Stops servers and services in good order, and lets background hooks finish.
    ///
    /// Without this their processes still end with the host's, but abruptly.
    pub async fn shut_down(&self) {
        if let Some(thread) = self.0.own_thread.get() {
            thread.end().await;
        }
        self.threads().registry().shut_down().await;
    }

    /// Installs, trusts and explains plugins.
    pub fn manager(&self) -> &Arc<PluginsManager> {
        &self.0.manager
    }

    /// Where selected roots may lie. This machine is among them, and more can be added at any time.
    pub fn environments(&self) -> &EnvironmentManager {
        &self.0.environments
    }

    /// Logins and checks of MCP servers.
    #[cfg(feature = "mcp")]
    pub fn mcp(&self) -> &Mcp {
        &self.0.mcp
    }

    /// Calls and states of service plugins.
    #[cfg(feature = "services")]
    pub fn services(&self) -> &Services {
        &self.0.services
    }

    /// Each thread's goal, for the host to show, pause or clear.
    #[cfg(feature = "goals")]
    pub fn goals(&self) -> &Goals {
        &self.0.goals
    }

    async fn own_thread(&self) -> &Thread {
        self.0.own_thread.get_or_init(|| self.start_thread()).await
    }
}
