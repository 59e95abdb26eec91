//! The versions on offer, as the resolver asks for them. A package is fetched only if it matters.

use std::collections::{BTreeMap, HashMap};

use plugwright_manifest::{PluginId, Version, VersionRange};
use plugwright_marketplace::{
    GitRevision, IndexError, MarketplaceSource, PluginIndex, PluginSource, Requirement,
};
use plugwright_store::Revision;

use super::{Candidate, Selected, Workshop, version_of};
use crate::ManagerError;

/// Versions of one plugin that are fetched to learn what they need. A repository can have any
/// number of tags, and each costs a fetch.
const MAX_FETCHED_VERSIONS: usize = 100;

pub(super) enum Offer {
    Listed(Box<Selected>),
    /// The plugin as its git marketplace had it at this commit.
    Tagged(String),
    Ready(Result<Box<Candidate>, ManagerError>),
}

/// All that is known to be on offer of one plugin.
#[derive(Default)]
pub(super) struct Versions {
    pub(super) offers: BTreeMap<Version, Offer>,
    /// The highest version that the catalog itself lists, with that entry.
    pub(super) latest: Option<(Version, Selected)>,
    is_widened: bool,
    fetched: usize,
}

pub(super) struct Offers<'w, 'a> {
    pub(super) workshop: &'w mut Workshop<'a>,
    pub(super) known: HashMap<PluginId, Result<Versions, ManagerError>>,
    /// The pins of plugins that are not asked for, which bind them as dependencies too.
    pub(super) ranges: BTreeMap<PluginId, VersionRange>,
    pub(super) stay_on: &'w dyn Fn(&PluginId) -> Option<Revision>,
}

impl Offers<'_, '_> {
    /// Looks the plugins up. Outside a flat catalog, only a package itself knows its version.
    pub(super) fn list<'i>(&mut self, ids: impl Iterator<Item = &'i PluginId>) {
        let mut unversioned = Vec::new();
        for id in ids {
            if self.known.contains_key(id) {
                continue;
            }
            let shelves = &mut self.workshop.shelves;
            let entries =
                shelves.open(id.marketplace()).and_then(|shelf| shelves.select(id, shelf));
            let versions = entries.map(|entries| {
                let mut versions = Versions::default();
                for selected in
                    entries.into_iter().filter(|one| shelves.stage.admits(one.entry.stage))
                {
                    if selected.shelf.catalog.is_flat() {
                        let version = version_of(selected.entry.version.as_deref());
                        versions.latest.get_or_insert_with(|| (version.clone(), selected.clone()));
                        versions.offers.insert(version, Offer::Listed(Box::new(selected)));
                    } else {
                        unversioned.push(selected);
                    }
                }
                versions
            });
            self.known.insert(id.clone(), versions);
        }
        let staged = self.workshop.stage_all(unversioned.clone());
        for (selected, candidate) in unversioned.into_iter().zip(staged) {
            let id = selected.id.clone();
            let versions = candidate.map(|candidate| Versions {
                latest: Some((candidate.version.clone(), selected)),
                offers: [(candidate.version.clone(), Offer::Ready(Ok(Box::new(candidate))))].into(),
                ..Versions::default()
            });
            self.known.insert(id, versions);
        }
    }

    /// Looks beyond the catalog: at the revision in use, at version tags, and in the npm registry.
    /// That costs a request, so it waits until the catalog's version will not do. Says whether
    /// there was more to look at.
    pub(super) fn widen(&mut self, needed: &Requirement) -> Result<bool, ManagerError> {
        let id = &needed.plugin;
        let Some(Ok(versions)) = self.known.get_mut(id) else { return Ok(false) };
        if std::mem::replace(&mut versions.is_widened, true) {
            return Ok(false);
        }
        let (manager, mut more) = (self.workshop.manager, Vec::new());
        if let Some(revision) = (self.stay_on)(id) {
            let stay = manager.candidate_for(id, revision, &self.workshop.trust);
            more.extend(stay.map(|stay| (stay.version.clone(), Offer::Ready(Ok(Box::new(stay))))));
        }
        let latest = versions.latest.as_ref().map(|(_, selected)| selected);
        let latest = latest.filter(|latest| !latest.shelf.catalog.is_flat());
        if let Some(latest) = latest.filter(|_| !self.workshop.shelves.is_offline) {
            let with_source = |source| {
                let mut selected = latest.clone();
                selected.entry.source = source;
                selected
            };
            match (&latest.entry.source, &latest.shelf.source) {
                (PluginSource::Git { repository, path, .. }, _) => {
                    more.extend(repository.version_tags(id.plugin())?.into_iter().map(|tag| {
                        let at_tag = repository.clone().with_revision(tag.commit);
                        let selected = with_source(PluginSource::git(at_tag, path.clone()));
                        (tag.version, Offer::Listed(Box::new(selected)))
                    }));
                }
                (PluginSource::Npm(package), _) => {
                    let narrowed =
                        needed.range.as_ref().and_then(|range| package.narrowed_to(range));
                    let batch = narrowed.map(PluginSource::Npm).map(with_source);
                    let found =
                        self.workshop.stage_all(Vec::from_iter(batch)).into_iter().flatten();
                    more.extend(
                        found.map(|one| (one.version.clone(), Offer::Ready(Ok(Box::new(one))))),
                    );
                }
                (_, MarketplaceSource::Git(repository)) => {
                    for tag in repository.version_tags(id.plugin())? {
                        if let GitRevision::Commit(commit) = tag.commit {
                            more.push((tag.version, Offer::Tagged(commit)));
                        }
                    }
                }
                _ => {}
            }
        }
        for (version, offer) in more {
            versions.offers.entry(version).or_insert(offer);
        }
        Ok(true)
    }

    pub(super) fn offer(&mut self, id: &PluginId, version: &Version) -> Option<&mut Offer> {
        self.known.get_mut(id)?.as_mut().ok()?.offers.get_mut(version)
    }

    /// Fetches those of these versions that are not fetched yet.
    pub(super) fn make_ready<'i>(
        &mut self,
        wanted: impl Iterator<Item = (&'i PluginId, &'i Version)>,
    ) {
        let (mut keys, mut batch, mut answers) = (Vec::new(), Vec::new(), Vec::new());
        for (id, version) in wanted {
            let selected = match self.offer(id, version) {
                Some(Offer::Listed(selected)) => Ok(vec![(**selected).clone()]),
                Some(Offer::Tagged(commit)) => {
                    let (commit, shelves) = (commit.clone(), &mut self.workshop.shelves);
                    let shelf = shelves.at(id.marketplace(), Some(&commit));
                    shelf.and_then(|shelf| shelves.select(id, shelf))
                }
                _ => continue,
            };
            match selected {
                Ok(selected) => {
                    keys.push((id, version));
                    batch.extend(selected.into_iter().take(1));
                }
                Err(error) => answers.push(((id, version), Err(error))),
            }
        }
        answers.extend(keys.into_iter().zip(self.workshop.stage_all(batch)));
        for ((id, version), candidate) in answers {
            let candidate = candidate.and_then(|found| match found.version == *version {
                true => Ok(Box::new(found)),
                false => Err(ManagerError::NotInstallable {
                    id: id.to_string(),
                    cause: format!("what is tagged as {version} has the version {}", found.version),
                }),
            });
            self.offer(id, version).into_iter().zip([candidate]).for_each(|(offer, candidate)| {
                *offer = Offer::Ready(candidate);
            });
        }
    }
}

impl PluginIndex for Offers<'_, '_> {
    fn versions(&mut self, plugin: &PluginId) -> Result<Vec<Version>, IndexError> {
        self.list([plugin].into_iter());
        let pin = self.ranges.get(plugin);
        match self.known.get(plugin) {
            Some(Ok(versions)) => {
                let versions = versions.offers.keys();
                Ok(versions.filter(|one| pin.is_none_or(|pin| pin.matches(one))).cloned().collect())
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
        if let Some(Offer::Listed(selected)) = self.offer(plugin, version)
            && let Some(listed) = selected.entry.requirements(plugin.marketplace())?
        {
            return Ok(listed);
        }
        if let Some(Ok(versions)) = self.known.get_mut(plugin)
            && matches!(versions.offers.get(version), Some(Offer::Listed(_) | Offer::Tagged(_)))
        {
            versions.fetched += 1;
            if versions.fetched > MAX_FETCHED_VERSIONS {
                let cause = format!(
                    "{MAX_FETCHED_VERSIONS} of its tagged versions were tried and none will do; ask for a narrower range"
                );
                return Err(ManagerError::NotInstallable { id: plugin.to_string(), cause }.into());
            }
        }
        self.make_ready([(plugin, version)].into_iter());
        match self.offer(plugin, version) {
            Some(Offer::Ready(Ok(candidate))) => Ok(candidate.requirements.clone()),
            Some(Offer::Ready(Err(error))) => Err(error.clone().into()),
            _ => Ok(Vec::new()),
        }
    }

    fn allows_dependencies_on(&mut self, marketplace: &str, other: &str) -> bool {
        let shelf = self.workshop.shelves.open(marketplace);
        shelf.is_ok_and(|shelf| shelf.catalog.allows_dependencies_on(other))
    }
}
