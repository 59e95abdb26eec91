//! Installs plugins into a home, and hands out snapshots of what is loaded.
//!
//! Invariant: every change is made under the store's writer lock, on state read again under that
//! lock, and a reader takes no lock at all. Nothing here runs plugin code.
//!
#![doc = include_str!("../README.md")]

pub mod codes;
mod config;
mod error;
mod explain;
mod gc;
mod guards;
mod import;
mod install;
mod load;
mod marketplaces;
mod names;
mod project;
mod remove;
mod snapshot;
mod switches;
mod transaction;
mod trust;
mod verify;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use plugwright_loaders::Package;
use plugwright_manifest::Diagnostic;
use plugwright_marketplace::{Fetcher, MarketplacePolicy};
use plugwright_store::PluginStore;

pub use crate::config::{Features, PluginsConfig};
pub use crate::error::{ManagerError, NameKind};
pub use crate::explain::{Explanation, Stage};
pub use crate::gc::Freed;
pub use crate::guards::BrokenGuards;
pub use crate::import::{Import, Imported, OtherHost};
pub use crate::install::{
    Candidate, InstallOptions, InstallPlan, Installed, PartDiff, RevisionDiff,
};
pub use crate::load::RemotePlugin;
pub use crate::marketplaces::{Marketplace, MarketplaceChange, MarketplaceRequest};
pub use crate::project::SyncOptions;
pub use crate::remove::Removed;
pub use crate::snapshot::{LeasedSnapshot, Snapshot};
pub use crate::switches::Switched;
pub use crate::trust::{PartChanges, RunningPart, TrustReview};
pub use crate::verify::Verified;

/// The marketplace in the id of a plugin that is read from its author's folder.
pub const LINK_MARKETPLACE: &str = "link";

type PackageCheck = dyn Fn(&Package) -> Result<(), Diagnostic> + Send + Sync;

/// The plugins of one home. It is synchronous, and made to be shared through an `Arc`.
pub struct PluginsManager {
    store: PluginStore,
    product: Option<String>,
    working_folder: Option<PathBuf>,
    host_policy: MarketplacePolicy,
    system_requirements: Option<PathBuf>,
    progress: Box<dyn Fn(Progress<'_>) + Send + Sync>,
    fetcher: Fetcher,
    package_check: Box<PackageCheck>,
    loads: load::Loads,
    watch: Mutex<snapshot::Watch>,
}

/// What the manager is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Progress<'a> {
    /// Another process is changing this home, and holds the file `lock`.
    #[non_exhaustive]
    Waiting { lock: &'a Path },
    /// `source` is being fetched, and `detail` is the latest word on that.
    #[non_exhaustive]
    Fetching { source: &'a str, detail: &'a str },
    /// `done` of `total` packages have been copied.
    #[non_exhaustive]
    Copying { done: usize, total: usize },
    /// The record of trust was damaged or missing, and has been begun anew.
    #[non_exhaustive]
    TrustLost { warning: &'a Diagnostic },
    /// The plugins are about to be loaded, since no earlier result fits.
    Loading,
}

/// What became of one name in a batch, where a failure costs only that name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt<T> {
    /// The full name where it could be worked out, else the name as given.
    pub name: String,
    /// What was done, or why not.
    pub result: Result<T, ManagerError>,
}

impl<T> Attempt<T> {
    fn map<U>(self, change: impl FnOnce(T) -> U) -> Attempt<U> {
        Attempt { name: self.name, result: self.result.map(change) }
    }
}

impl PluginsManager {
    /// The manager of `home`, which need not exist yet.
    pub fn new(home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        let home = std::path::absolute(&home).unwrap_or(home);
        Self {
            store: PluginStore::new(home),
            product: None,
            working_folder: None,
            host_policy: MarketplacePolicy::default(),
            system_requirements: cfg!(unix).then(|| "/etc/plugwright/requirements.toml".into()),
            progress: Box::new(|_| {}),
            fetcher: Fetcher::new(),
            package_check: Box::new(|_| Ok(())),
            loads: load::Loads::default(),
            watch: Mutex::default(),
        }
    }

    /// `PLUGWRIGHT_HOME`, else `.plugwright` in the user's home folder.
    pub fn default_home() -> Option<PathBuf> {
        let chosen = std::env::var_os("PLUGWRIGHT_HOME").filter(|path| !path.is_empty());
        chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".plugwright")))
    }

    /// Names the host, so that entries and skills meant for other products are left out.
    #[must_use]
    pub fn with_product(self, product: impl Into<String>) -> Self {
        Self { product: Some(product.into()), ..self }
    }

    /// Sets the folder from which a project is looked for. Without one, no project is seen.
    #[must_use]
    pub fn with_working_folder(self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self { working_folder: Some(dunce::canonicalize(&folder).unwrap_or(folder)), ..self }
    }

    /// The folder from which a project is looked for.
    pub fn working_folder(&self) -> Option<&Path> {
        self.working_folder.as_deref()
    }

    /// Sets the host's own rules of admission, which the requirements files then narrow.
    #[must_use]
    pub fn with_policy(self, host_policy: MarketplacePolicy) -> Self {
        Self { host_policy, ..self }
    }

    /// Reads the administrator's rules from this file instead of the system's.
    #[must_use]
    pub fn with_system_requirements(self, system_requirements: Option<PathBuf>) -> Self {
        Self { system_requirements, ..self }
    }

    /// Reports long work. The callback may be called from several threads at once.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Downloads with these timeouts, retries and npm settings.
    #[must_use]
    pub fn with_fetcher(self, fetcher: Fetcher) -> Self {
        Self { fetcher, ..self }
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
        self.store.home()
    }

    /// The store in that home.
    pub fn store(&self) -> &PluginStore {
        &self.store
    }

    fn state(&self, name: &str) -> PathBuf {
        self.home().join("state").join(name)
    }
}

impl fmt::Debug for PluginsManager {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("PluginsManager").field("home", &self.home()).finish_non_exhaustive()
    }
}

/// Every guarded value here is replaced whole, so a panic elsewhere cannot leave one half made.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
