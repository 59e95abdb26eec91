//! [`PluginsManager`]: how a host sets it up, and the parts that its methods delegate to.

mod changing;
mod reading;
mod settings;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_loaders::Package;
use plugwright_manifest::{CodingAgent, Diagnostic, HostVariables};
use plugwright_marketplace::{Fetcher, MarketplacePolicy};
use plugwright_store::PluginStore;

use crate::Progress;
use crate::home::Home;
use crate::install::{Installer, PackageCheck};
use crate::load::{LoadCache, Loader};
use crate::marketplaces::Marketplaces;
use crate::snapshot::{SnapshotCache, Snapshots};

/// The plugins of one home. It is synchronous, and made to be shared through an `Arc`.
pub struct PluginsManager {
    home: Home,
    fetcher: Fetcher,
    host_variables: HostVariables,
    package_check: Box<PackageCheck>,
    load_cache: LoadCache,
    snapshot_cache: Mutex<SnapshotCache>,
    agent_snapshot_caches: HashMap<CodingAgent, Mutex<SnapshotCache>>,
}

impl PluginsManager {
    /// The manager of `home`, which need not exist yet.
    pub fn new(home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        let system_requirements =
            if cfg!(unix) { Some("/etc/plugwright/requirements.toml".into()) } else { None };
        Self {
            home: Home {
                store: PluginStore::new(std::path::absolute(&home).unwrap_or(home)),
                product: None,
                working_folder: None,
                host_policy: MarketplacePolicy::default(),
                system_requirements,
                progress: Box::new(|_| {}),
            },
            fetcher: Fetcher::new(),
            host_variables: HostVariables::default(),
            package_check: Box::new(|_| Ok(())),
            load_cache: LoadCache::default(),
            snapshot_cache: Mutex::default(),
            agent_snapshot_caches: CodingAgent::ALL
                .iter()
                .map(|&agent| (agent, Mutex::default()))
                .collect(),
        }
    }

    /// `PLUGWRIGHT_HOME`, else `.plugwright` in the user's home folder.
    pub fn default_home() -> Option<PathBuf> {
        let chosen = std::env::var_os("PLUGWRIGHT_HOME").filter(|path| !path.is_empty());
        chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".plugwright")))
    }

    /// Names the host, so that entries and skills meant for other products are left out.
    #[must_use]
    pub fn with_product(mut self, product: impl Into<String>) -> Self {
        self.home.product = Some(product.into());
        self
    }

    /// Sets the folder from which a project is looked for. Without one, no project is seen.
    #[must_use]
    pub fn with_working_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.home.working_folder = Some(dunce::canonicalize(&folder).unwrap_or(folder));
        self
    }

    /// The folder from which a project is looked for.
    pub fn working_folder(&self) -> Option<&Path> {
        self.home.working_folder.as_deref()
    }

    /// Sets the host's own rules of admission, which the requirements files then narrow.
    #[must_use]
    pub fn with_policy(mut self, host_policy: MarketplacePolicy) -> Self {
        self.home.host_policy = host_policy;
        self
    }

    /// Reads the administrator's rules from this file instead of the system's.
    #[must_use]
    pub fn with_system_requirements(mut self, system_requirements: Option<PathBuf>) -> Self {
        self.home.system_requirements = system_requirements;
        self
    }

    /// Reports long work. The callback may be called from several threads at once.
    #[must_use]
    pub fn with_progress(
        mut self,
        progress: impl Fn(Progress<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.home.progress = Box::new(progress);
        self
    }

    /// Downloads with these timeouts, retries and npm settings.
    #[must_use]
    pub fn with_fetcher(self, fetcher: Fetcher) -> Self {
        if self.host_variables.replaces_process() {
            return Self {
                fetcher: fetcher.with_host_variables(self.host_variables.clone()),
                ..self
            };
        }
        Self { fetcher, ..self }
    }

    /// Downloads and runs git with these variables in place of this process's. A host over this
    /// manager uses them for everything else.
    #[must_use]
    pub fn with_host_variables(self, host_variables: HostVariables) -> Self {
        let fetcher = self.fetcher.with_host_variables(host_variables.clone());
        Self { fetcher, host_variables, ..self }
    }

    /// This process's environment, or what has been put in its place.
    pub fn host_variables(&self) -> &HostVariables {
        &self.host_variables
    }

    /// Refuses to install or link a package that fails this check of the host's.
    #[must_use]
    pub fn with_package_check(
        self,
        check: impl Fn(&Package) -> Result<(), Diagnostic> + Send + Sync + 'static,
    ) -> Self {
        Self { package_check: Box::new(check), ..self }
    }

    /// The home, as an absolute path.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The store in that home.
    pub fn store(&self) -> &PluginStore {
        &self.home.store
    }

    fn loader(&self) -> Loader<'_> {
        Loader { home: &self.home, cache: &self.load_cache, agent: self.load_cache.agent() }
    }

    fn marketplace_set(&self) -> Marketplaces<'_> {
        Marketplaces { home: &self.home, fetcher: &self.fetcher }
    }

    fn installer(&self) -> Installer<'_> {
        Installer {
            home: &self.home,
            loader: self.loader(),
            marketplaces: self.marketplace_set(),
            package_check: &*self.package_check,
            min_age: Duration::ZERO,
        }
    }

    fn snapshots(&self) -> Snapshots<'_> {
        Snapshots { home: &self.home, loader: self.loader(), cache: &self.snapshot_cache }
    }

    fn snapshots_for(&self, agent: CodingAgent) -> Snapshots<'_> {
        let loader = Loader { agent: Some(agent), ..self.loader() };
        Snapshots { home: &self.home, loader, cache: &self.agent_snapshot_caches[&agent] }
    }
}

impl fmt::Debug for PluginsManager {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("PluginsManager").field("home", &self.home()).finish_non_exhaustive()
    }
}
