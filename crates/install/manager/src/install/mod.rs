//! Installing, in two steps: a plan that changes nothing and can be reviewed, and its commit.

mod commit;
mod fetch;
mod link;
mod select;
mod stage;

use std::sync::atomic::{AtomicUsize, Ordering};

use plugwright_loaders::Package;
use plugwright_manifest::{LoadScope, PluginId};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::{Change, Publication, Staging};
use rayon::prelude::*;

use crate::load::Located;
use crate::trust::TrustFile;
use crate::{Attempt, ManagerError, PartChanges, PluginsManager, Progress, TrustReview};

/// Packages that are fetched, copied and checked. Dropping the plan leaves the home as it was.
///
/// It holds no lock, so a user may take their time over it.
#[derive(Debug)]
pub struct InstallPlan<'a> {
    manager: &'a PluginsManager,
    attempts: Vec<Attempt<Candidate>>,
    staging: Staging,
}

/// One package of a plan.
#[derive(Debug)]
pub struct Candidate {
    publication: Publication,
    package: Package,
    review: TrustReview,
    held: Option<Held>,
    has_consent: bool,
}

/// A trusted revision with running parts, which gives way only to another trusted one.
#[derive(Debug)]
struct Held {
    revision: String,
    changes: PartChanges,
}

/// A plugin that is now installed and enabled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Installed {
    /// All that it brings, apps included, with its diagnostics.
    pub plugin: LoadedPlugin,
    /// Whether it is new, replaces another revision, or was there already.
    pub change: Change,
    /// Its commands and addresses.
    pub review: TrustReview,
}

impl Candidate {
    /// The plugin.
    pub fn id(&self) -> &PluginId {
        self.review.id()
    }

    /// What it declares.
    pub fn package(&self) -> &Package {
        &self.package
    }

    /// What trusting it would let run.
    pub fn review(&self) -> &TrustReview {
        &self.review
    }

    /// If it would replace a trusted revision that has running parts, how those differ.
    /// It is then installed only with [`consent`](Self::consent).
    pub fn changes_needing_consent(&self) -> Option<&PartChanges> {
        self.held.as_ref().map(|held| &held.changes)
    }

    /// Trusts it, as part of the commit.
    pub fn consent(&mut self) {
        self.has_consent = true;
    }
}

impl InstallPlan<'_> {
    /// The packages that can be installed. The commit reports those that cannot.
    pub fn candidates(&mut self) -> impl Iterator<Item = &mut Candidate> {
        self.attempts.iter_mut().filter_map(|attempt| attempt.result.as_mut().ok())
    }
}

impl PluginsManager {
    /// Fetches, copies and checks the plugins with these ids or unambiguous bare names.
    pub fn plan_install(&self, names: &[impl AsRef<str>]) -> Result<InstallPlan<'_>, ManagerError> {
        let names: Vec<_> = names.iter().map(|name| name.as_ref().trim()).collect();
        let (sources, trust) = (self.sources(&self.config()?), self.trust_to_change()?);
        let shelves = self.shelves(&sources, &names)?;
        let batch = shelves.select(&names);
        let staging = self.store.staging()?;
        let fetched = self
            .fetch_all(batch.iter().filter_map(|attempt| attempt.result.as_ref().ok()), &staging);
        let (done, total) = (AtomicUsize::new(0), batch.len());
        let attempts = batch.into_par_iter().map(|Attempt { name, result }| {
            let result = result.and_then(|selected| {
                let (publication, package, review) =
                    stage::stage(&selected, fetched.origin(&selected)?, &staging, &trust)?;
                Ok(Candidate {
                    held: self.held(&review, &trust),
                    publication,
                    package,
                    review,
                    has_consent: false,
                })
            });
            (self.progress)(Progress::Copying {
                done: done.fetch_add(1, Ordering::Relaxed) + 1,
                total,
            });
            Attempt { name, result }
        });
        Ok(InstallPlan { manager: self, attempts: attempts.collect(), staging })
    }

    /// The active revision, if `new` may not replace it without consent.
    fn held(&self, new: &TrustReview, trust: &TrustFile) -> Option<Held> {
        let id = new.id();
        if !trust.knows(id.as_str()) || trust.contains(id.as_str(), new.identity()) {
            return None;
        }
        let active = Located::stored(id.clone(), self.store.active(id).ok()??);
        let package = self.read_package(&active, LoadScope::AllCapabilities).ok()?;
        let old = TrustReview::of_folder(&active, &package.declarations, trust);
        let revision = active.revision()?.name().to_owned();
        (old.is_trusted() && !old.parts().is_empty())
            .then(|| Held { revision, changes: PartChanges::between(old.parts(), new.parts()) })
    }
}
