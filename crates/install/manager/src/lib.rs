//! Installs plugins into a home, and hands out snapshots of what is loaded.
//!
//! Invariant: every change is made under the store's writer lock, on state read again under that
//! lock, and a reader never waits for a writer. Nothing here runs plugin code.
//!
//! [`PluginsManager`] only delegates. The parts stand in layers, and a module imports only from
//! the layers above its own in this list, which a test checks:
//!
//! 1. `codes`, `delivered`, `keyword`, `parallel`: plumbing.
//! 2. `error`: what can go wrong.
//! 3. `config`, `names`: the settings files as values, and names as people type them.
//! 4. `home`: one home's files, policy and writer lock.
//! 5. `locate`, `options`: where a plugin's files are, and the values that the user gives it.
//! 6. `trust`: what the user has consented to, and which guards that covers.
//! 7. `project`: a project's files, laid over the user's config.
//! 8. `load`, `marketplaces`: the loaded plugins, and the catalogs.
//! 9. `guards`: the trusted guards that failed to load.
//! 10. `install`: plans and their commit.
//! 11. `consent`, `explain`, `gc`, `import`, `remove`, `settings`, `snapshot`, `switches`, `verify`: operations.
//! 12. `hook_index`: what a snapshot says of hooks, kept for later processes.
//! 13. `manager`: the public methods.
//!
#![doc = include_str!("../README.md")]

pub mod codes;
mod config;
mod consent;
pub mod delivered;
mod error;
mod explain;
mod gc;
mod guards;
mod home;
mod hook_index;
mod import;
mod install;
mod keyword;
mod load;
mod locate;
mod manager;
mod marketplaces;
mod names;
mod options;
mod parallel;
mod project;
mod remove;
mod settings;
mod snapshot;
mod switches;
mod trust;
mod verify;

use std::path::Path;

use plugwright_manifest::Diagnostic;
pub use plugwright_manifest::{PartChanges, RunningPart};

pub use crate::config::{Features, PluginsConfig};
pub use crate::error::{ManagerError, NameKind};
pub use crate::explain::{Explanation, Stage, StageName, SubjectKind};
pub use crate::gc::{Freed, FreedKind};
pub use crate::guards::BrokenGuards;
pub use crate::hook_index::HookListener;
pub use crate::import::{Import, Imported};
pub use crate::install::{
    Candidate, FileDiff, FileKind, InstallOptions, InstallPlan, Installed, PartChange, PartDiff,
    PartKind, RevisionDiff, SyncOptions, UpdateOptions,
};
pub use crate::load::RemotePlugin;
pub use crate::manager::PluginsManager;
pub use crate::marketplaces::{Marketplace, MarketplaceChange, MarketplaceRequest, PendingSource};
pub use crate::options::OptionChange;
pub use crate::remove::Removed;
pub use crate::settings::{Setting, SettingChange, SettingKey};
pub use crate::snapshot::{Fingerprint, LeasedSnapshot, Snapshot};
pub use crate::switches::Switched;
pub use crate::trust::TrustReview;
pub use crate::verify::Verified;

/// The marketplace in the id of a plugin that is read from its author's folder.
pub const LINK_MARKETPLACE: &str = "link";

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

/// The result for one name in a batch. A failure of one name does not stop the others.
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
