//! Keeping an update from revisions that have been on offer for less than `min_age`.
//!
//! Only what is still on offer is taken in their place: a tagged or listed version, or an npm
//! release. An older commit of a branch never is, since it may be the one that was reverted.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use plugwright_manifest::{PluginId, Version, VersionRange};
use plugwright_marketplace::{
    GitSource, NpmRelease, NpmSource, PluginSource, Requirement, Resolved,
};
use plugwright_store::Revision;

use super::candidate::{Candidate, stored_candidate};
use super::planner::InstallPlanner;
use super::select::SelectedEntry;
use super::sightings::{Basis, Dated, Sightings};
use super::versions::{VersionCandidate, VersionIndex};
use crate::home::Home;
use crate::{Attempt, ManagerError};

/// The ages that one resolution has looked into.
pub(super) struct AgeLimit {
    min_age: Duration,
    now: SystemTime,
    sightings: HashMap<PluginId, Sightings>,
    npm_releases: HashMap<PluginId, Vec<NpmRelease>>,
    /// Why the first choice of each plugin was passed over, by its id.
    held_back: HashMap<String, String>,
}

impl AgeLimit {
    pub(super) fn new(min_age: Duration) -> Self {
        Self {
            min_age,
            now: SystemTime::now(),
            sightings: HashMap::new(),
            npm_releases: HashMap::new(),
            held_back: HashMap::new(),
        }
    }

    /// Withdraws the chosen versions that are too new, and offers older ones and the revision in
    /// use instead. Returns whether the solution stands as it is.
    pub(super) fn admits(
        &mut self,
        solution: &[Resolved],
        asked: &[Requirement],
        index: &mut VersionIndex<'_, '_>,
    ) -> bool {
        if self.min_age.is_zero() {
            return true;
        }
        let mut stands = true;
        for Resolved { plugin, version, .. } in solution.iter().filter(|chosen| !chosen.is_kept) {
            // A plugin that is installed for the first time has nothing to stay at.
            let Some(current) = (index.fallback)(plugin) else { continue };
            let Some(dated) = self.date(plugin, version, &current, index) else { continue };
            if self.is_old_enough(dated.since) {
                continue;
            }
            stands = false;
            let is_first_choice = !self.held_back.contains_key(plugin.as_str());
            let passed_over = withdraw(plugin, version, index);
            if is_first_choice {
                self.held_back.insert(plugin.to_string(), self.reason(version, &current, dated));
                let asked = asked.iter().find(|asked| asked.plugin == *plugin);
                let range = asked.and_then(|asked| asked.range.as_ref());
                if let Some(passed_over) = passed_over {
                    self.offer_older_npm_release(passed_over, range, index);
                }
            }
            offer_current(plugin, current, index);
        }
        if !stands {
            // A plugin that needs a withdrawn version must be free to stay where it is.
            for Resolved { plugin, version, .. } in solution {
                if let Some(current) = (index.fallback)(plugin)
                    && current.version().parse().is_ok_and(|old: Version| old < *version)
                {
                    offer_current(plugin, current, index);
                }
            }
        }
        stands
    }

    /// Saves what was seen, and says of each plugin that was held back why.
    pub(super) fn finish(mut self, home: &Home, attempts: &mut [Attempt<Candidate>]) {
        for (id, sightings) in self.sightings {
            sightings.save(home, &id, self.now);
        }
        for Attempt { name, result } in attempts {
            let Some(cause) = self.held_back.remove(name) else { continue };
            match result {
                Ok(candidate) => candidate.held_back = Some(cause),
                // The plugin's range rules out the revision in use, and all else is too new.
                Err(error @ ManagerError::Choice(_)) => {
                    *error = ManagerError::NotInstallable { id: name.clone(), cause };
                }
                Err(_) => {}
            }
        }
    }

    fn is_old_enough(&self, since: SystemTime) -> bool {
        self.now.duration_since(since).is_ok_and(|age| age >= self.min_age)
    }

    fn reason(&self, version: &Version, current: &Revision, dated: Dated) -> String {
        let what = if current.version() == version.as_str() || version.semantic().is_none() {
            "a new revision".to_owned()
        } else {
            version.to_string()
        };
        let age = self.now.duration_since(dated.since).unwrap_or_default();
        let wait = in_words(self.min_age.saturating_sub(age));
        let when = if age.as_secs() == 0 { "just now".to_owned() } else { in_words(age) + " ago" };
        format!("{what} was {} {when}, so `min_age` holds it back for {wait}", dated.basis)
    }

    /// From when the age of a chosen version counts; `None` if it is the content in use.
    fn date(
        &mut self,
        id: &PluginId,
        version: &Version,
        current: &Revision,
        index: &VersionIndex<'_, '_>,
    ) -> Option<Dated> {
        let home = index.planner.installer.home;
        let versions = index.known.get(id)?.as_ref().ok()?;
        let VersionCandidate::Ready(Ok(candidate)) = versions.candidates.get(version)? else {
            return None;
        };
        self.sightings.entry(id.clone()).or_insert_with(|| {
            // A project's revision comes from its lock, which says nothing of what was on offer.
            let active = home.store.active(id).ok().flatten();
            let installed =
                active.and_then(|active| active.root().metadata().ok()?.modified().ok());
            Sightings::read(home, id, installed)
        });
        let identity = candidate.review.identity();
        if candidate.provenance.is_none() || current.identity() == Some(identity) {
            return None;
        }
        let stated = self.stated_date(candidate, current, index.planner);
        Some(self.sightings.get_mut(id)?.date(identity, stated, self.now))
    }

    /// The date that the candidate's source gives. A folder and an archive give none.
    fn stated_date(
        &mut self,
        candidate: &Candidate,
        current: &Revision,
        planner: &InstallPlanner<'_>,
    ) -> Option<Dated> {
        let (selected, pinned) = candidate.provenance.as_ref()?;
        let committed = |folder| {
            Some(Dated { since: GitSource::checked_out_date(folder)?, basis: Basis::Committed })
        };
        let of_catalog = || {
            selected.marketplace.commit()?;
            committed(selected.marketplace.catalog.root())
        };
        let of_files = match (&selected.entry.source, pinned) {
            (PluginSource::Git { repository, path, .. }, _) => {
                committed(planner.checkout_of(repository, path)?)?
            }
            (PluginSource::Npm(listed), PluginSource::Npm(exact)) => {
                let releases = self.npm_releases(candidate.id(), listed, planner);
                let release =
                    releases.iter().find(|one| one.source.version() == exact.version())?;
                Dated { since: release.published, basis: Basis::Published }
            }
            (PluginSource::Local(_), _) => return of_catalog(),
            _ => return None,
        };
        // An entry can declare servers and hooks, so old files under a new entry are new.
        let entry = selected.entry.manifest.fingerprint();
        if current.entry().is_some_and(|old| old.fingerprint() == entry) {
            return Some(of_files);
        }
        let of_entry = of_catalog()?;
        Some(if of_entry.since > of_files.since { of_entry } else { of_files })
    }

    /// A registry that will not give dates leaves only the date on which a release was first seen.
    fn npm_releases(
        &mut self,
        id: &PluginId,
        package: &NpmSource,
        planner: &InstallPlanner<'_>,
    ) -> &[NpmRelease] {
        self.npm_releases.entry(id.clone()).or_insert_with(|| {
            let fetcher = planner.installer.marketplaces.fetcher;
            package.releases(fetcher, planner.installer.home.path()).unwrap_or_else(|error| {
                tracing::info!(plugin = %id, %error, "the dates of its releases are unknown");
                Vec::new()
            })
        })
    }

    fn offer_older_npm_release(
        &self,
        mut selected: SelectedEntry,
        range: Option<&VersionRange>,
        index: &mut VersionIndex<'_, '_>,
    ) {
        let id = selected.id.clone();
        let older = self.npm_releases.get(&id).into_iter().flatten().find(|release| {
            release.is_eligible
                && self.is_old_enough(release.published)
                && range.is_none_or(|range| range.matches(&release.version))
        });
        let Some(older) = older else { return };
        selected.entry.source = PluginSource::Npm(older.source.clone());
        for candidate in index.planner.stage_all(vec![selected]).into_iter().flatten() {
            if let Some(Ok(versions)) = index.known.get_mut(&id) {
                let slot = versions.candidates.entry(candidate.version.clone());
                slot.or_insert(VersionCandidate::Ready(Ok(Box::new(candidate))));
            }
        }
    }
}

/// Takes a version off the offer and looks for lower ones. Returns the entry that it came from.
fn withdraw(
    id: &PluginId,
    version: &Version,
    index: &mut VersionIndex<'_, '_>,
) -> Option<SelectedEntry> {
    let withdrawn = index.known.get_mut(id)?.as_mut().ok()?.candidates.remove(version)?;
    // If the tags cannot be listed, the plugin stays where it is, which is no failure.
    if let Err(error) = index.find_more_versions(&Requirement::new(id.clone(), None)) {
        tracing::info!(plugin = %id, %error, "older versions are unknown");
    }
    index.known.get_mut(id)?.as_mut().ok()?.candidates.retain(|other, _| other <= version);
    let VersionCandidate::Ready(Ok(candidate)) = withdrawn else { return None };
    Some(candidate.provenance?.0)
}

/// Makes the revision in use the one on offer under its version.
fn offer_current(id: &PluginId, current: Revision, index: &mut VersionIndex<'_, '_>) {
    if let Ok(stay) = stored_candidate(id, current, &index.planner.trust)
        && let Some(Ok(versions)) = index.known.get_mut(id)
    {
        versions.candidates.insert(stay.version.clone(), VersionCandidate::Ready(Ok(stay.into())));
    }
}

/// A duration in its largest fitting unit, such as `3 days`.
fn in_words(duration: Duration) -> String {
    let seconds = duration.as_secs().max(1);
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let unit = units.into_iter().find(|(length, _)| seconds >= 2 * length);
    let (length, name) = unit.unwrap_or((1, "second"));
    match (seconds + length / 2) / length {
        1 => format!("1 {name}"),
        number => format!("{number} {name}s"),
    }
}
