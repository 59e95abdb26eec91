//! Choosing versions for a batch, where a plugin whose dependencies cannot be met fails alone.

use std::collections::{BTreeMap, HashMap};

use plugwright_manifest::{PluginId, VersionRange};
use plugwright_marketplace::{self as marketplace, Chain, DependencyError, Requirement, Resolved};
use plugwright_store::Revision;

use super::candidate::Candidate;
use super::min_age::AgeLimit;
use super::planner::InstallPlanner;
use super::versions::{VersionCandidate, VersionIndex};
use crate::load::{Loader, version_of};
use crate::{Attempt, ManagerError, PluginsConfig};

pub(crate) struct ResolveRequest<'p> {
    pub(crate) wanted: Vec<Attempt<Requirement>>,
    pub(crate) installed: Vec<marketplace::InstalledVersion>,
    /// The versions that plugins are pinned to.
    pub(crate) ranges: BTreeMap<PluginId, VersionRange>,
    /// The revision that a plugin may keep when nothing on offer will do.
    pub(crate) fallback: &'p dyn Fn(&PluginId) -> Option<Revision>,
}

/// The user's plugins, with the needs of those that are enabled.
pub(crate) fn installed_versions(
    loader: Loader<'_>,
    config: &PluginsConfig,
) -> Vec<marketplace::InstalledVersion> {
    let plugins = loader.load_uncached(config).into_iter();
    let installed = plugins.filter(|plugin| plugin.root.is_some() && plugin.error.is_none());
    let installed = installed.filter_map(|plugin| {
        let id = plugin.id?;
        let needs = plugin.manifest.and_then(|own| Requirement::of_manifest(&id, &own).ok());
        let version = version_of(plugin.version.as_deref());
        Some(marketplace::InstalledVersion::new(id, version, needs.unwrap_or_default()))
    });
    installed.collect()
}

impl InstallPlanner<'_> {
    /// The wanted plugins in their order, and then the dependencies that must come or change.
    pub(crate) fn solve(&mut self, problem: ResolveRequest<'_>) -> Vec<Attempt<Candidate>> {
        let ResolveRequest { mut wanted, installed, mut ranges, fallback } = problem;
        let asked = |wanted: &[Attempt<Requirement>]| -> Vec<_> {
            wanted.iter().flat_map(|attempt| &attempt.result).cloned().collect()
        };
        for requirement in asked(&wanted) {
            ranges.remove(&requirement.plugin);
        }
        let mut age_limit = AgeLimit::new(self.installer.min_age);
        let mut index = VersionIndex { planner: self, known: HashMap::new(), ranges, fallback };
        index.list(asked(&wanted).iter().map(|requirement| &requirement.plugin));
        for attempt in &mut wanted {
            if let Ok(Err(error)) = attempt.result.as_ref().map(|asked| index.prepare(asked)) {
                attempt.result = Err(error);
            }
        }
        let solution = loop {
            let error = match marketplace::resolve(&asked(&wanted), &installed, &mut index) {
                Ok(solution)
                    if index.fetch_chosen(&solution)
                        && age_limit.admits(&solution, &asked(&wanted), &mut index) =>
                {
                    break solution;
                }
                Ok(_) => continue,
                Err(error) => error,
            };
            let chains = chains(&error);
            let mut widened = chains.iter().map(|chain| index.find_more_versions(&chain.needed));
            let failure = match widened.find(|more| !matches!(more, Ok(false))) {
                Some(Ok(_)) => continue,
                other => other.and_then(Result::err),
            };
            let is_asked = |id: &&PluginId| {
                wanted.iter().flat_map(|attempt| &attempt.result).any(|asked| asked.plugin == **id)
            };
            // An error that names no wanted plugin fails them all, so the loop always ends.
            let failing = chains.iter().map(|chain| root_plugin(chain)).find(is_asked).cloned();
            let failure = failure.unwrap_or_else(|| to_manager_error(error));
            for attempt in wanted.iter_mut().filter(|attempt| {
                let asked = attempt.result.as_ref();
                asked.is_ok_and(|asked| failing.as_ref().is_none_or(|id| *id == asked.plugin))
            }) {
                attempt.result = Err(failure.clone());
            }
        };
        let mut attempts = index.into_attempts(wanted, solution);
        age_limit.finish(self.installer.home, &mut attempts);
        attempts
    }
}

impl VersionIndex<'_, '_> {
    /// Checks that a wanted plugin has a suitable version, whatever the other plugins need.
    fn prepare(&mut self, asked: &Requirement) -> Result<(), ManagerError> {
        let id = &asked.plugin;
        if let Some(Err(error)) = self.known.get(id) {
            return Err(error.clone());
        }
        let may_stay = asked.range.is_some() && (self.fallback)(id).is_some();
        let marketplace = self.planner.catalogs.open(id.marketplace())?;
        if !may_stay && marketplace.catalog.is_flat() {
            let stage = self.planner.catalogs.stage;
            marketplace.catalog.choose(
                id.plugin(),
                asked.range.as_ref(),
                stage,
                asked.allow_downgrade,
            )?;
        }
        // A bare version also accepts its later patches, but the version itself comes first.
        let exact = asked.range.as_ref().and_then(|range| range.as_str().parse().ok());
        if may_stay || exact.is_some_and(|exact| self.candidate_mut(id, &exact).is_none()) {
            self.find_more_versions(asked)?;
        }
        Ok(())
    }

    /// Fetches the chosen versions, and returns whether the solution stands. If not, the next search
    /// avoids those that failed, and knows what a service's contract needs beyond its entry.
    fn fetch_chosen(&mut self, solution: &[Resolved]) -> bool {
        let chosen = || {
            let moving = solution.iter().filter(|chosen| !chosen.is_kept);
            moving.map(|chosen| (&chosen.plugin, &chosen.version))
        };
        let knew_requirements = !chosen().any(|(id, version)| {
            matches!(self.candidate_mut(id, version), Some(VersionCandidate::Listed(_)))
        });
        self.stage_versions(chosen());
        chosen().all(|(id, version)| match self.candidate_mut(id, version) {
            Some(VersionCandidate::Ready(Ok(candidate))) => {
                knew_requirements || candidate.requirements.is_empty()
            }
            Some(VersionCandidate::Ready(Err(_))) => false,
            _ => true,
        })
    }

    fn into_attempts(
        mut self,
        wanted: Vec<Attempt<Requirement>>,
        solution: Vec<Resolved>,
    ) -> Vec<Attempt<Candidate>> {
        let mut chosen = BTreeMap::new();
        for Resolved { plugin, version, needed_by, is_kept, .. } in solution {
            if is_kept {
                continue;
            }
            let Some(Ok(mut versions)) = self.known.remove(&plugin) else { continue };
            if let Some(VersionCandidate::Ready(Ok(mut candidate))) =
                versions.candidates.remove(&version)
            {
                candidate.needed_by = needed_by;
                let latest = versions.latest.map(|(latest, _)| latest);
                chosen.insert(plugin, (*candidate, latest.filter(|latest| *latest != version)));
            }
        }
        let asked = wanted.into_iter().filter_map(|Attempt { name, result }| {
            let result = match result {
                Ok(asked) => {
                    let (mut candidate, latest) = chosen.remove(&asked.plugin)?;
                    candidate.held_back = latest.map(|latest| match &asked.range {
                        Some(range) if range.compare(&candidate.version, &latest).is_gt() => {
                            format!("{latest} is on offer, but it is pinned to `{range}`")
                        }
                        _ => format!("{latest} is on offer, but the dependencies rule it out"),
                    });
                    Ok(candidate)
                }
                Err(error) => Err(error),
            };
            Some(Attempt { name, result })
        });
        let mut attempts: Vec<_> = asked.collect();
        let needed = chosen.into_iter();
        attempts
            .extend(needed.map(|(id, (item, _))| Attempt { name: id.into(), result: Ok(item) }));
        attempts
    }
}

/// The chains that an error names, the likeliest to blame first.
fn chains(error: &DependencyError) -> Vec<&Chain> {
    match error {
        DependencyError::Missing { chain, .. }
        | DependencyError::NoVersion { chain, .. }
        | DependencyError::Cycle { chain, .. }
        | DependencyError::OtherMarketplace { chain, .. }
        | DependencyError::Index { chain, .. } => vec![chain],
        DependencyError::Conflict { first, second, .. } => vec![second, first],
        DependencyError::TooComplex(last) => chains(last),
        _ => Vec::new(),
    }
}

fn root_plugin(chain: &Chain) -> &PluginId {
    chain.through.first().map_or(&chain.needed.plugin, |(plugin, _)| plugin)
}

/// A fault of the wanted plugin itself needs no chain.
fn to_manager_error(error: DependencyError) -> ManagerError {
    match &error {
        DependencyError::Index { chain, cause, .. } => match cause.downcast_ref::<ManagerError>() {
            Some(own) if chain.through.is_empty() => own.clone(),
            _ => error.into(),
        },
        DependencyError::NoVersion { chain, offered, .. } if chain.through.is_empty() => {
            let name = chain.needed.plugin.to_string();
            let choice = chain
                .needed
                .range
                .clone()
                .map(|range| marketplace::ChoiceError::version(name, range, offered.clone()));
            choice.map_or_else(|| error.into(), Into::into)
        }
        _ => error.into(),
    }
}
