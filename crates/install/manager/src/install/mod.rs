//! Installing, in two steps: a plan that changes nothing and can be reviewed, and its commit.

mod add;
mod candidate;
mod catalogs;
mod commit;
mod diff;
mod fetch;
mod in_git;
mod lines;
mod link;
mod min_age;
mod node_modules;
mod pin;
mod planner;
mod preconditions;
mod restore;
mod rollback;
mod select;
mod sightings;
mod solve;
mod sync;
mod update;
mod versions;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use plugwright_loaders::Package;
use plugwright_manifest::{Diagnostic, PluginId, VersionRange};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::{Change, Staging};

pub use self::add::InstallOptions;
pub use self::candidate::Candidate;
pub(crate) use self::candidate::Content;
pub use self::diff::{PartChange, PartDiff, PartKind, RevisionDiff};
pub use self::lines::{FileDiff, FileKind};
pub(crate) use self::node_modules::install_node_modules;
pub use self::sync::SyncOptions;
pub(crate) use self::sync::synced_plugins;
pub use self::update::UpdateOptions;
use crate::home::Home;
use crate::load::Loader;
use crate::marketplaces::{Marketplaces, PendingSource};
use crate::project::ProjectPlan;
use crate::{Attempt, TrustReview};

/// The host's own check of a package that is about to be installed or linked.
pub(crate) type PackageCheck = dyn Fn(&Package) -> Result<(), Diagnostic> + Send + Sync;

/// Makes plans that install, update, sync or roll back plugins, and links folders.
#[derive(Clone, Copy)]
pub(crate) struct Installer<'a> {
    pub(crate) home: &'a Home,
    pub(crate) loader: Loader<'a>,
    pub(crate) marketplaces: Marketplaces<'a>,
    pub(crate) package_check: &'a PackageCheck,
    /// How long a revision must have been on offer to replace another. Only an update has one.
    pub(crate) min_age: Duration,
}

impl Installer<'_> {
    /// Refuses a package that could be installed but never used.
    pub(crate) fn check_package(&self, package: &Package) -> Result<(), crate::ManagerError> {
        if let Some(contract) = &package.declarations.service
            && let Err(refusal) = contract.refuse_docker_hub()
            && !self.home.user_config()?.allows_docker_hub()
        {
            return Err(refusal.into());
        }
        Ok((self.package_check)(package)?)
    }
}

impl fmt::Debug for Installer<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Installer").field("home", &self.home.path()).finish_non_exhaustive()
    }
}

/// Packages that are fetched, copied and checked. Dropping the plan leaves every plugin as it was.
///
/// It holds no lock, so a user may take their time over it.
#[derive(Debug)]
pub struct InstallPlan<'a> {
    installer: Installer<'a>,
    pub(crate) attempts: Vec<Attempt<Candidate>>,
    pub(crate) staging: Staging,
    pub(crate) additions: Additions,
    pub(crate) project: Option<ProjectPlan>,
}

/// The plugins that are to be named in the config or the project, and the range to pin them to.
#[derive(Debug, Default)]
pub(crate) struct Additions {
    pub(crate) plugins: BTreeSet<PluginId>,
    pub(crate) range: Option<VersionRange>,
    /// Where they come from, if that was given in place of a marketplace.
    pub(crate) source: Option<PendingSource>,
}

/// A plugin that is now installed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Installed {
    /// All that it brings, apps included, with its diagnostics.
    pub plugin: LoadedPlugin,
    /// Whether it is new, replaces another revision, or was there already.
    pub change: Change,
    /// Its commands and addresses.
    pub review: TrustReview,
    /// The plugin that brought it in, if it was not asked for.
    pub needed_by: Option<PluginId>,
    /// Whether it is pinned for the project, rather than active for the user.
    pub is_in_project: bool,
}

impl InstallPlan<'_> {
    /// The packages that can be installed. The commit reports those that cannot.
    pub fn candidates(&mut self) -> impl Iterator<Item = &mut Candidate> {
        self.attempts.iter_mut().filter_map(|attempt| attempt.result.as_mut().ok())
    }

    /// Every name with its package, or with the reason why there is none.
    pub fn attempts(&self) -> &[Attempt<Candidate>] {
        &self.attempts
    }

    /// The folder of the project that the plan changes, if it changes one.
    pub fn project(&self) -> Option<&std::path::Path> {
        self.project.as_ref().map(ProjectPlan::root)
    }
}
