//! Backtracking that jumps to the latest choice to blame, so that plugins which have nothing to
//! do with a fault are not tried in every combination.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use plugwright_manifest::{PluginId, Version};

use super::order::dependencies_first;
use super::{
    Chain, DependencyError, IndexError, InstalledVersion, PluginIndex, Requirement, Resolved,
};

const MOST_RETREATS: usize = 10_000;

struct Need {
    requirement: Requirement,
    /// The choice that brought it; `None` if it is wanted.
    by: Option<usize>,
}

struct Choice {
    /// The first need for this plugin.
    need: usize,
    version: Version,
    is_kept: bool,
    /// The versions left, best last. `None` while only the installed one has been thought of.
    untried: Option<Vec<Version>>,
    /// How many needs there were before this choice added its own.
    needs_before: usize,
    /// Why its earlier versions failed.
    failure: Option<Failure>,
}

struct Failure {
    error: DependencyError,
    /// The choices of which one must change.
    blamed: BTreeSet<usize>,
}

pub(super) struct Search<'a> {
    index: &'a mut dyn PluginIndex,
    installed: &'a [InstalledVersion],
    installed_by_id: HashMap<&'a PluginId, &'a InstalledVersion>,
    versions: HashMap<PluginId, Vec<Version>>,
    requirements: HashMap<(PluginId, Version), Vec<Requirement>>,
    needs: Vec<Need>,
    /// The first need that is not met yet.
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
            needs: wanted
                .iter()
                .map(|requirement| Need { requirement: requirement.clone(), by: None })
                .collect(),
            next: 0,
            choices: Vec::new(),
            chosen: HashMap::new(),
        }
    }

    pub(super) fn run(mut self) -> Result<Vec<Resolved>, DependencyError> {
        let mut retreats = 0;
        loop {
            let failure = if self.next < self.needs.len() {
                let Some(failure) = self.meet_next()? else { continue };
                failure
            } else {
                match self.check_installed().and_then(|()| self.ordered()) {
                    Ok(solution) => return Ok(solution),
                    Err(failure) => failure,
                }
            };
            retreats += 1;
            if retreats > MOST_RETREATS {
                return Err(DependencyError::TooComplex(Box::new(failure.error)));
            }
            self.retreat(failure)?;
        }
    }

    fn meet_next(&mut self) -> Result<Option<Failure>, DependencyError> {
        let need = self.next;
        let (requirement, by) = (self.needs[need].requirement.clone(), self.needs[need].by);
        let failure = |error, also: Option<usize>| {
            Ok(Some(Failure { error, blamed: by.into_iter().chain(also).collect() }))
        };
        if let Some(&choice) = self.chosen.get(&requirement.plugin) {
            if requirement.accepts(&self.choices[choice].version) {
                self.next += 1;
                return Ok(None);
            }
            let offered = self.offered(need)?;
            if !offered.is_empty() && !offered.iter().any(|version| requirement.accepts(version)) {
                // Still blames the choice, since the installed version may not be on offer.
                return failure(
                    DependencyError::NoVersion { chain: self.chain(need), offered },
                    Some(choice),
                );
            }
            let error = DependencyError::Conflict {
                first: self.chain(self.choices[choice].need),
                second: self.chain(need),
            };
            return failure(error, Some(choice));
        }
        let installed = self.installed_by_id.get(&requirement.plugin).copied();
        if let Some(root) = self.ancestors(by).last().filter(|_| installed.is_none()) {
            let (marketplace, other) =
                (self.plugin(root).marketplace().to_owned(), requirement.plugin.marketplace());
            if marketplace != other && !self.index.allows_dependencies_on(&marketplace, other) {
                let error =
                    DependencyError::OtherMarketplace { marketplace, chain: self.chain(need) };
                return Ok(Some(Failure { error, blamed: self.ancestors(by).collect() }));
            }
        }
        let (version, untried) = match installed
            .filter(|installed| by.is_some() && requirement.accepts(&installed.version))
        {
            Some(installed) => (installed.version.clone(), None),
            None => {
                let mut candidates = self.candidates(need)?;
                match (candidates.pop(), self.offered(need)?) {
                    (Some(best), _) => (best, Some(candidates)),
                    (None, offered) if offered.is_empty() => {
                        return failure(DependencyError::Missing { chain: self.chain(need) }, None);
                    }
                    (None, offered) => {
                        return failure(
                            DependencyError::NoVersion { chain: self.chain(need), offered },
                            None,
                        );
                    }
                }
            }
        };
        self.choose(Choice {
            need,
            version,
            is_kept: untried.is_none(),
            untried,
            needs_before: self.needs.len(),
            failure: None,
        })?;
        Ok(None)
    }

    fn choose(&mut self, choice: Choice) -> Result<(), DependencyError> {
        let plugin = self.needs[choice.need].requirement.plugin.clone();
        let kept = self.installed_by_id.get(&plugin).filter(|_| choice.is_kept);
        let requirements =
            match (kept, self.requirements.entry((plugin.clone(), choice.version.clone()))) {
                (Some(installed), _) => Ok(installed.requirements.clone()),
                (None, Entry::Occupied(known)) => Ok(known.get().clone()),
                (None, Entry::Vacant(slot)) => self
                    .index
                    .requirements(&plugin, &choice.version)
                    .map(|asked| slot.insert(asked).clone()),
            };
        let requirements = requirements.map_err(|cause| self.unanswered(choice.need, cause))?;
        let by = Some(self.choices.len());
        self.needs.truncate(choice.needs_before);
        self.needs.extend(requirements.into_iter().map(|requirement| Need { requirement, by }));
        self.next = choice.need + 1;
        self.chosen.insert(plugin, self.choices.len());
        self.choices.push(choice);
        Ok(())
    }

    /// Gives the latest blamed choice its next version. The error is that none has one left.
    fn retreat(&mut self, mut failure: Failure) -> Result<(), DependencyError> {
        while let Some(mut choice) = self.choices.pop() {
            let need = &self.needs[choice.need];
            self.chosen.remove(&need.requirement.plugin);
            if !failure.blamed.remove(&self.choices.len()) {
                continue;
            }
            failure.blamed.extend(need.by);
            if let Some(mut earlier) = choice.failure.take() {
                failure.blamed.append(&mut earlier.blamed);
                // The best version's fault is the one to tell, unless this version avoided it.
                if !matches!(earlier.error, DependencyError::Conflict { .. }) {
                    failure.error = earlier.error;
                }
            }
            let mut untried = match choice.untried.take() {
                Some(untried) => untried,
                None => self
                    .candidates(choice.need)?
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

    /// Highest first.
    fn offered(&mut self, need: usize) -> Result<Vec<Version>, DependencyError> {
        let plugin = &self.needs[need].requirement.plugin;
        if let Some(known) = self.versions.get(plugin) {
            return Ok(known.clone());
        }
        let mut versions =
            self.index.versions(plugin).map_err(|cause| self.unanswered(need, cause))?;
        versions.sort_by(|one, other| other.cmp(one));
        versions.dedup();
        self.versions.insert(plugin.clone(), versions.clone());
        Ok(versions)
    }

    /// Best last.
    fn candidates(&mut self, need: usize) -> Result<Vec<Version>, DependencyError> {
        let mut versions = self.offered(need)?;
        let requirement = &self.needs[need].requirement;
        versions.retain(|version| requirement.accepts(version));
        versions.reverse();
        if let Some(range) = &requirement.range {
            versions.sort_by(|one, other| range.compare(one, other));
        }
        Ok(versions)
    }

    /// A plugin that stays as it is must not lose a version that it needs and has.
    fn check_installed(&self) -> Result<(), Failure> {
        for owner in self.installed.iter().filter(|owner| !self.chosen.contains_key(&owner.plugin))
        {
            for needed in &owner.requirements {
                let Some(&choice) = self.chosen.get(&needed.plugin) else { continue };
                let Choice { version, need, .. } = &self.choices[choice];
                let stays = self
                    .installed_by_id
                    .get(&needed.plugin)
                    .is_some_and(|had| had.version == *version);
                if !stays && !needed.accepts(version) {
                    let second = Chain {
                        through: vec![(owner.plugin.clone(), owner.version.clone())],
                        needed: needed.clone(),
                    };
                    let error = DependencyError::Conflict {
                        first: self.chain(*need),
                        second: Box::new(second),
                    };
                    return Err(Failure { error, blamed: BTreeSet::from([choice]) });
                }
            }
        }
        Ok(())
    }

    fn ordered(&self) -> Result<Vec<Resolved>, Failure> {
        let mut edges = vec![Vec::new(); self.choices.len()];
        for (by, need) in self.needs.iter().filter_map(|need| Some((need.by?, need))) {
            edges[by].extend(self.chosen.get(&need.requirement.plugin));
        }
        let order = dependencies_first(&edges).map_err(|(path, again)| {
            let through = path.iter().map(|choice| self.link(*choice)).collect();
            let chain = Box::new(Chain {
                through,
                needed: Requirement::new(self.plugin(again).clone(), None),
            });
            Failure {
                error: DependencyError::Cycle { chain },
                blamed: path.into_iter().skip_while(|choice| *choice != again).collect(),
            }
        })?;
        let resolved = |choice: usize| {
            let ((plugin, version), Choice { need, is_kept, .. }) =
                (self.link(choice), &self.choices[choice]);
            Resolved {
                plugin,
                version,
                needed_by: self.needs[*need].by.map(|by| self.plugin(by).clone()),
                is_kept: *is_kept,
            }
        };
        Ok(order.into_iter().map(resolved).collect())
    }

    fn plugin(&self, choice: usize) -> &PluginId {
        &self.needs[self.choices[choice].need].requirement.plugin
    }

    fn link(&self, choice: usize) -> (PluginId, Version) {
        (self.plugin(choice).clone(), self.choices[choice].version.clone())
    }

    fn ancestors(&self, choice: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(choice, |choice| self.needs[self.choices[*choice].need].by)
    }

    fn chain(&self, need: usize) -> Box<Chain> {
        let mut through: Vec<_> =
            self.ancestors(self.needs[need].by).map(|choice| self.link(choice)).collect();
        through.reverse();
        Box::new(Chain { through, needed: self.needs[need].requirement.clone() })
    }

    fn unanswered(&self, need: usize, cause: IndexError) -> DependencyError {
        DependencyError::Index { chain: self.chain(need), cause }
    }
}
