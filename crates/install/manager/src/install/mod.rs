//! Installing, in two steps: a plan that changes nothing and can be reviewed, and its commit.

mod add;
mod candidate;
mod clear;
mod commit;
mod diff;
mod fetch;
mod link;
mod offers;
mod rollback;
mod select;
mod shelves;
mod solve;
mod stage;
mod unfetched;
mod update;

use std::collections::BTreeSet;

use plugwright_manifest::{PluginId, VersionRange};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::{Change, Staging};

pub use self::add::InstallOptions;
pub use self::candidate::Candidate;
pub(crate) use self::candidate::{Content, version_of};
pub use self::diff::{PartDiff, RevisionDiff};
pub(crate) use self::select::Selected;
pub(crate) use self::shelves::Shelves;
pub(crate) use self::solve::Problem;
pub(crate) use self::stage::Workshop;
use crate::project::ProjectPlan;
use crate::{Attempt, PluginsManager, TrustReview};

/// Packages that are fetched, copied and checked. Dropping the plan leaves every plugin as it was.
///
/// It holds no lock, so a user may take their time over it.
#[derive(Debug)]
pub struct InstallPlan<'a> {
    pub(crate) manager: &'a PluginsManager,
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
