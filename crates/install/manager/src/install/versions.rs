//! The versions on offer, as the resolver asks for them. A package is fetched only if it matters.

use std::collections::{BTreeMap, HashMap};

use plugwright_manifest::{PluginId, Version, VersionRange};
use plugwright_marketplace::{
    GitRevision, IndexError, MarketplaceSource, PluginIndex, PluginSource, Requirement,
};
use plugwright_store::Revision;

use super::candidate::{Candidate, stored_candidate};
use super::planner::InstallPlanner;
use super::select::SelectedEntry;
use crate::ManagerError;
use crate::load::version_of;

/// Versions of one plugin that are fetched to learn what they need. A repository can have any
/// number of tags, and each costs a fetch.
const MAX_FETCHED_VERSIONS: usize = 100;

/// One version that the resolver may choose.
pub(super) enum VersionCandidate {
    /// An entry of a catalog, not fetched yet.
    Listed(Box<SelectedEntry>),
    /// The plugin as its git marketplace had it at this commit.
    Tagged(String),
    /// The package, fetched and staged.
    Ready(Result<Box<Candidate>, ManagerError>),
}

/// All that is known to be on offer of one plugin.
#[derive(Default)]
pub(super) struct Versions {
    pub(super) candidates: BTreeMap<Version, VersionCandidate>,
    /// The highest version that the catalog itself lists, with that entry.
    pub(super) latest: Option<(Version, SelectedEntry)>,
    has_searched_further: bool,
    fetched: usize,
}

/// The resolver's view of the marketplaces.
pub(super) struct VersionIndex<'w, 'a> {
    pub(super) planner: &'w mut InstallPlanner<'a>,
    pub(super) known: HashMap<PluginId, Result<Versions, ManagerError>>,
    /// The pins of plugins that are not asked for, which bind them as dependencies too.
    pub(super) ranges: BTreeMap<PluginId, VersionRange>,
    pub(super) fallback: &'w dyn Fn(&PluginId) -> Option<Revision>,
}

impl VersionIndex<'_, '_> {
    /// Looks the plugins up. Outside a flat catalog, only a package itself knows its version.
    pub(super) fn list<'i>(&mut self, ids: impl Iterator<Item = &'i PluginId>) {
        let mut unversioned = Vec::new();
        for id in ids {
            if self.known.contains_key(id) {
                continue;
            }
            let catalogs = &mut self.planner.catalogs;
            let entries = catalogs
                .open(id.marketplace())
                .and_then(|marketplace| catalogs.select(id, marketplace));
            let versions = entries.map(|entries| {
                let mut versions = Versions::default();
                for selected in
                    entries.into_iter().filter(|item| catalogs.stage.admits(item.entry.stage))
                {
                    if selected.marketplace.catalog.is_flat() {
                        let version = version_of(selected.entry.version.as_deref());
                        versions.latest.get_or_insert_with(|| (version.clone(), selected.clone()));
                        versions
                            .candidates
                            .insert(version, VersionCandidate::Listed(Box::new(selected)));
                    } else {
                        unversioned.push(selected);
                    }
                }
                versions
            });
            self.known.insert(id.clone(), versions);
        }
        let staged = self.planner.stage_all(unversioned.clone());
        for (selected, candidate) in unversioned.into_iter().zip(staged) {
            let id = selected.id.clone();
            let versions = candidate.map(|candidate| Versions {
                latest: Some((candidate.version.clone(), selected)),
                candidates: [(
                    candidate.version.clone(),
                    VersionCandidate::Ready(Ok(Box::new(candidate))),
                )]
                .into(),
                ..Versions::default()
            });
            self.known.insert(id, versions);
        }
    }

    /// Looks beyond the catalog: at the revision in use, at version tags, and in the npm registry.
    /// That costs a request, so it waits until the catalog's version will not do. Says whether
    /// there was more to look at.
    pub(super) fn find_more_versions(
        &mut self,
        needed: &Requirement,
    ) -> Result<bool, ManagerError> {
        let id = &needed.plugin;
        let Some(Ok(versions)) = self.known.get_mut(id) else { return Ok(false) };
        if std::mem::replace(&mut versions.has_searched_further, true) {
            return Ok(false);
        }
        let fetcher = self.planner.installer.marketplaces.fetcher;
        let mut more = Vec::new();
        if let Some(revision) = (self.fallback)(id) {
            let stay = stored_candidate(id, revision, &self.planner.trust);
            more.extend(
                stay.map(|stay| {
                    (stay.version.clone(), VersionCandidate::Ready(Ok(Box::new(stay))))
                }),
            );
        }
        let latest = versions.latest.as_ref().map(|(_, selected)| selected);
        if let Some(latest) = latest
            && !latest.marketplace.catalog.is_flat()
            && !self.planner.catalogs.is_offline
        {
            let with_source = |source| {
                let mut selected = latest.clone();
                selected.entry.source = source;
                selected
            };
            match (&latest.entry.source, &latest.marketplace.source) {
                (PluginSource::Git { repository, path, .. }, _) => {
                    more.extend(
                        repository.version_tags_with(fetcher, id.plugin())?.into_iter().map(
                            |tag| {
                                let at_tag = repository.clone().with_revision(tag.commit);
                                let selected = with_source(PluginSource::git(at_tag, path.clone()));
                                (tag.version, VersionCandidate::Listed(Box::new(selected)))
                            },
                        ),
                    );
                }
                (PluginSource::Npm(package), _) => {
                    let narrowed =
                        needed.range.as_ref().and_then(|range| package.narrowed_to(range));
                    let batch = narrowed.map(PluginSource::Npm).map(with_source);
                    let found = self.planner.stage_all(Vec::from_iter(batch)).into_iter().flatten();
                    more.extend(found.map(|item| {
                        (item.version.clone(), VersionCandidate::Ready(Ok(Box::new(item))))
                    }));
                }
                (_, MarketplaceSource::Git(repository)) => {
                    for tag in repository.version_tags_with(fetcher, id.plugin())? {
                        if let GitRevision::Commit(commit) = tag.commit {
                            more.push((tag.version, VersionCandidate::Tagged(commit)));
                        }
                    }
                }
                _ => {}
            }
        }
        for (version, candidate) in more {
            versions.candidates.entry(version).or_insert(candidate);
        }
        Ok(true)
    }

    pub(super) fn candidate_mut(
        &mut self,
        id: &PluginId,
        version: &Version,
    ) -> Option<&mut VersionCandidate> {
        self.known.get_mut(id)?.as_mut().ok()?.candidates.get_mut(version)
    }

    /// Fetches those of these versions that are not fetched yet.
    pub(super) fn stage_versions<'i>(
        &mut self,
        wanted: impl Iterator<Item = (&'i PluginId, &'i Version)>,
    ) {
        let mut keys = Vec::new();
        let mut batch = Vec::new();
        let mut results = Vec::new();
        for (id, version) in wanted {
            let selected = match self.candidate_mut(id, version) {
                Some(VersionCandidate::Listed(selected)) => Ok(vec![(**selected).clone()]),
                Some(VersionCandidate::Tagged(commit)) => {
                    let commit = commit.clone();
                    let catalogs = &mut self.planner.catalogs;
                    let marketplace = catalogs.at(id.marketplace(), Some(&commit));
                    marketplace.and_then(|marketplace| catalogs.select(id, marketplace))
                }
                _ => continue,
            };
            match selected {
                Ok(selected) => {
                    keys.push((id, version));
                    batch.extend(selected.into_iter().take(1));
                }
                Err(error) => results.push(((id, version), Err(error))),
            }
        }
        results.extend(keys.into_iter().zip(self.planner.stage_all(batch)));
        for ((id, version), candidate) in results {
            let candidate = candidate.and_then(|found| {
                if found.version == *version {
                    Ok(Box::new(found))
                } else {
                    Err(ManagerError::NotInstallable {
                        id: id.to_string(),
                        cause: format!(
                            "what is tagged as {version} has the version {}",
                            found.version
                        ),
                    })
                }
            });
            if let Some(slot) = self.candidate_mut(id, version) {
                *slot = VersionCandidate::Ready(candidate);
            }
        }
    }
}

impl PluginIndex for VersionIndex<'_, '_> {
    fn versions(&mut self, plugin: &PluginId) -> Result<Vec<Version>, IndexError> {
        self.list([plugin].into_iter());
        let pin = self.ranges.get(plugin);
        match self.known.get(plugin) {
            Some(Ok(versions)) => {
                let versions = versions.candidates.keys();
                Ok(versions
                    .filter(|item| pin.is_none_or(|pin| pin.matches(item)))
                    .cloned()
                    .collect())
            }
            Some(Err(ManagerError::Unknown { .. })) | None => Ok(Vec::new()),
            Some(Err(error)) => Err(error.clone().into()),
        }
    }

    fn requirements(
        &mut self,
        plugin: &PluginId,
        version: &Version,
    ) -> Result<Vec<Requirement>, IndexError> {
        if let Some(VersionCandidate::Listed(selected)) = self.candidate_mut(plugin, version)
            && let Some(listed) = selected.entry.requirements(plugin.marketplace())?
        {
            return Ok(listed);
        }
        if let Some(Ok(versions)) = self.known.get_mut(plugin)
            && matches!(
                versions.candidates.get(version),
                Some(VersionCandidate::Listed(_) | VersionCandidate::Tagged(_))
            )
        {
            versions.fetched += 1;
            if versions.fetched > MAX_FETCHED_VERSIONS {
                let cause = format!(
                    "{MAX_FETCHED_VERSIONS} of its tagged versions were tried and none will do; ask for a narrower range"
                );
                return Err(ManagerError::NotInstallable { id: plugin.to_string(), cause }.into());
            }
        }
        self.stage_versions([(plugin, version)].into_iter());
        match self.candidate_mut(plugin, version) {
            Some(VersionCandidate::Ready(Ok(candidate))) => Ok(candidate.requirements.clone()),
            Some(VersionCandidate::Ready(Err(error))) => Err(error.clone().into()),
            _ => Ok(Vec::new()),
        }
    }

    fn allows_dependencies_on(&mut self, marketplace: &str, other: &str) -> bool {
        let marketplace = self.planner.catalogs.open(marketplace);
        marketplace.is_ok_and(|marketplace| marketplace.catalog.allows_dependencies_on(other))
    }
}
