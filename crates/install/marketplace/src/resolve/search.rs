//! Backtracking with conflict-directed backjumping: after a failure the search returns to the latest
//! choice that caused it, so unrelated plugins are not tried in every combination.

use std::collections::{BTreeSet, HashMap};

use plugwright_manifest::{PluginId, Version};

use super::order::{Cycle, dependencies_first};
use super::{
    Chain, DependencyError, IndexError, InstalledVersion, PluginIndex, Requirement, Resolved,
};

const MAX_BACKJUMPS: usize = 10_000;

#[derive(Clone)]
struct Constraint {
    requirement: Requirement,
    /// The choice that added this constraint; `None` if the caller requested it.
    added_by: Option<usize>,
}

struct Choice {
    /// The first constraint on this plugin.
    constraint: usize,
    version: Version,
    is_kept: bool,
    /// The remaining versions, best last. `None` while only the installed one has been tried.
    untried: Option<Vec<Version>>,
    /// How many constraints there were before this choice added its own.
    constraints_before: usize,
    /// Why the versions tried earlier failed.
    failure: Option<DeadEnd>,
}

struct DeadEnd {
    error: DependencyError,
    /// The choices of which one must change.
    conflict_set: BTreeSet<usize>,
}

pub(super) struct Search<'a> {
    index: &'a mut dyn PluginIndex,
    installed: &'a [InstalledVersion],
    installed_by_id: HashMap<&'a PluginId, &'a InstalledVersion>,
    versions: HashMap<PluginId, Vec<Version>>,
    requirements: HashMap<(PluginId, Version), Vec<Requirement>>,
    constraints: Vec<Constraint>,
    /// The first constraint that is not satisfied yet.
    next: usize,
    choices: Vec<Choice>,
    chosen: HashMap<PluginId, usize>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        wanted: &[Requirement],
        installed: &'a [InstalledVersion],
        index: &'a mut dyn PluginIndex,
    ) -> Self {
        Self {
            index,
            installed,
            installed_by_id: installed.iter().map(|each| (&each.plugin, each)).collect(),
            versions: HashMap::new(),
            requirements: HashMap::new(),
            constraints: wanted
                .iter()
                .map(|requirement| Constraint { requirement: requirement.clone(), added_by: None })
                .collect(),
            next: 0,
            choices: Vec::new(),
            chosen: HashMap::new(),
        }
    }

    pub(super) fn run(mut self) -> Result<Vec<Resolved>, DependencyError> {
        let mut backjumps = 0;
        loop {
            let failure = if self.next < self.constraints.len() {
                let Some(failure) = self.satisfy_next()? else { continue };
                failure
            } else {
                match self.check_installed().and_then(|()| self.ordered()) {
                    Ok(solution) => return Ok(solution),
                    Err(failure) => failure,
                }
            };
            backjumps += 1;
            if backjumps > MAX_BACKJUMPS {
                return Err(DependencyError::TooComplex(Box::new(failure.error)));
            }
            self.backjump(failure)?;
        }
    }

    fn satisfy_next(&mut self) -> Result<Option<DeadEnd>, DependencyError> {
        let constraint = self.next;
        let Constraint { requirement, added_by } = self.constraints[constraint].clone();
        let failure = |error, also: Option<usize>| {
            Ok(Some(DeadEnd { error, conflict_set: added_by.into_iter().chain(also).collect() }))
        };
        if let Some(&choice) = self.chosen.get(&requirement.plugin) {
            if requirement.accepts(&self.choices[choice].version) {
                self.next += 1;
                return Ok(None);
            }
            let offered = self.offered(constraint)?;
            if !offered.is_empty() && !offered.iter().any(|version| requirement.accepts(version)) {
                // The choice is still in conflict, since the installed version may not be on offer.
                let error = DependencyError::NoVersion { chain: self.chain(constraint), offered };
                return failure(error, Some(choice));
            }
            let error = DependencyError::Conflict {
                first: self.chain(self.choices[choice].constraint),
                second: self.chain(constraint),
            };
            return failure(error, Some(choice));
        }
        let installed = self.installed_by_id.get(&requirement.plugin).copied();
        if installed.is_none()
            && let Some(root) = self.ancestors(added_by).last()
        {
            let marketplace = self.plugin(root).marketplace().to_owned();
            let other = requirement.plugin.marketplace();
            if marketplace != other && !self.index.allows_dependencies_on(&marketplace, other) {
                let error = DependencyError::OtherMarketplace {
                    marketplace,
                    chain: self.chain(constraint),
                };
                return Ok(Some(DeadEnd {
                    error,
                    conflict_set: self.ancestors(added_by).collect(),
                }));
            }
        }
        let (version, untried) = match installed {
            Some(installed) if added_by.is_some() && requirement.accepts(&installed.version) => {
                (installed.version.clone(), None)
            }
            _ => {
                let mut candidates = self.candidates(constraint)?;
                let Some(best) = candidates.pop() else {
                    let offered = self.offered(constraint)?;
                    let chain = self.chain(constraint);
                    if offered.is_empty() {
                        return failure(DependencyError::Missing { chain }, None);
                    }
                    return failure(DependencyError::NoVersion { chain, offered }, None);
                };
                (best, Some(candidates))
            }
        };
        self.choose(Choice {
            constraint,
            version,
            is_kept: untried.is_none(),
            untried,
            constraints_before: self.constraints.len(),
            failure: None,
        })?;
        Ok(None)
    }

    fn choose(&mut self, choice: Choice) -> Result<(), DependencyError> {
        let plugin = self.constraints[choice.constraint].requirement.plugin.clone();
        let key = (plugin.clone(), choice.version.clone());
        let requirements = if choice.is_kept
            && let Some(installed) = self.installed_by_id.get(&plugin)
        {
            installed.requirements.clone()
        } else if let Some(cached) = self.requirements.get(&key) {
            cached.clone()
        } else {
            let fetched = self.index.requirements(&plugin, &choice.version);
            let fetched = fetched.map_err(|cause| self.index_error(choice.constraint, cause))?;
            self.requirements.entry(key).or_insert(fetched).clone()
        };
        let added_by = Some(self.choices.len());
        self.constraints.truncate(choice.constraints_before);
        self.constraints.extend(
            requirements.into_iter().map(|requirement| Constraint { requirement, added_by }),
        );
        self.next = choice.constraint + 1;
        self.chosen.insert(plugin, self.choices.len());
        self.choices.push(choice);
        Ok(())
    }

    /// Moves the latest choice in the conflict set to its next version. Fails if none has one left.
    fn backjump(&mut self, mut failure: DeadEnd) -> Result<(), DependencyError> {
        while let Some(mut choice) = self.choices.pop() {
            let constraint = &self.constraints[choice.constraint];
            self.chosen.remove(&constraint.requirement.plugin);
            if !failure.conflict_set.remove(&self.choices.len()) {
                continue;
            }
            failure.conflict_set.extend(constraint.added_by);
            if let Some(mut earlier) = choice.failure.take() {
                failure.conflict_set.append(&mut earlier.conflict_set);
                // Report the best version's failure, unless that was a conflict, which this one avoided.
                if !matches!(earlier.error, DependencyError::Conflict { .. }) {
                    failure.error = earlier.error;
                }
            }
            let mut untried = match choice.untried.take() {
                Some(untried) => untried,
                None => self
                    .candidates(choice.constraint)?
                    .into_iter()
                    .filter(|version| *version != choice.version)
                    .collect(),
            };
            if let Some(version) = untried.pop() {
                return self.choose(Choice {
                    version,
                    is_kept: false,
                    untried: Some(untried),
                    failure: Some(failure),
                    ..choice
                });
            }
        }
        Err(failure.error)
    }

    /// The versions on offer for a constraint's plugin, highest first.
    fn offered(&mut self, constraint: usize) -> Result<Vec<Version>, DependencyError> {
        let plugin = &self.constraints[constraint].requirement.plugin;
        if let Some(known) = self.versions.get(plugin) {
            return Ok(known.clone());
        }
        let mut versions =
            self.index.versions(plugin).map_err(|cause| self.index_error(constraint, cause))?;
        versions.sort_by(|one, other| other.cmp(one));
        versions.dedup();
        self.versions.insert(plugin.clone(), versions.clone());
        Ok(versions)
    }

    /// The versions that satisfy a constraint, best last.
    fn candidates(&mut self, constraint: usize) -> Result<Vec<Version>, DependencyError> {
        let mut versions = self.offered(constraint)?;
        let requirement = &self.constraints[constraint].requirement;
        versions.retain(|version| requirement.accepts(version));
        versions.reverse();
        if let Some(range) = &requirement.range {
            versions.sort_by(|one, other| range.compare(one, other));
        }
        Ok(versions)
    }

    /// Checks that no choice breaks a dependency of an installed plugin that stays unchanged.
    fn check_installed(&self) -> Result<(), DeadEnd> {
        for owner in self.installed.iter().filter(|owner| !self.chosen.contains_key(&owner.plugin))
        {
            for needed in &owner.requirements {
                let Some(&choice) = self.chosen.get(&needed.plugin) else { continue };
                let Choice { version, constraint, .. } = &self.choices[choice];
                let installed = self.installed_by_id.get(&needed.plugin);
                let stays = installed.is_some_and(|installed| installed.version == *version);
                if !stays && !needed.accepts(version) {
                    let second = Chain {
                        through: vec![(owner.plugin.clone(), owner.version.clone())],
                        needed: needed.clone(),
                    };
                    let error = DependencyError::Conflict {
                        first: self.chain(*constraint),
                        second: Box::new(second),
                    };
                    return Err(DeadEnd { error, conflict_set: BTreeSet::from([choice]) });
                }
            }
        }
        Ok(())
    }

    fn ordered(&self) -> Result<Vec<Resolved>, DeadEnd> {
        let mut edges = vec![Vec::new(); self.choices.len()];
        for (added_by, constraint) in self
            .constraints
            .iter()
            .filter_map(|constraint| Some((constraint.added_by?, constraint)))
        {
            if let Some(&choice) = self.chosen.get(&constraint.requirement.plugin) {
                edges[added_by].push(choice);
            }
        }
        let order = dependencies_first(&edges).map_err(|Cycle { path, repeated }| {
            let through = path.iter().map(|choice| self.plugin_and_version(*choice)).collect();
            let needed = Requirement::new(self.plugin(repeated).clone(), None);
            DeadEnd {
                error: DependencyError::Cycle { chain: Box::new(Chain { through, needed }) },
                conflict_set: path.into_iter().skip_while(|choice| *choice != repeated).collect(),
            }
        })?;
        let resolved = |choice: usize| {
            let (plugin, version) = self.plugin_and_version(choice);
            let Choice { constraint, is_kept, .. } = self.choices[choice];
            let needed_by =
                self.constraints[constraint].added_by.map(|added_by| self.plugin(added_by).clone());
            Resolved { plugin, version, needed_by, is_kept }
        };
        Ok(order.into_iter().map(resolved).collect())
    }

    fn plugin(&self, choice: usize) -> &PluginId {
        &self.constraints[self.choices[choice].constraint].requirement.plugin
    }

    fn plugin_and_version(&self, choice: usize) -> (PluginId, Version) {
        (self.plugin(choice).clone(), self.choices[choice].version.clone())
    }

    fn ancestors(&self, choice: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(choice, |choice| {
            self.constraints[self.choices[*choice].constraint].added_by
        })
    }

    fn chain(&self, constraint: usize) -> Box<Chain> {
        let mut through: Vec<_> = self
            .ancestors(self.constraints[constraint].added_by)
            .map(|choice| self.plugin_and_version(choice))
            .collect();
        through.reverse();
        Box::new(Chain { through, needed: self.constraints[constraint].requirement.clone() })
    }

    fn index_error(&self, constraint: usize, cause: IndexError) -> DependencyError {
        DependencyError::Index { chain: self.chain(constraint), cause }
    }
}
