//! Planning a project: what is locked comes as it is locked, and the rest is resolved around it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use plugwright_manifest::{Diagnostic, PluginId};
use plugwright_marketplace::{InstalledVersion, Requirement};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::Staging;

use super::save::Project;
use super::{LOCK, MANIFEST, ProjectPlan};
use crate::install::{Additions, Problem, Shelves, Workshop};
use crate::{Attempt, Candidate, InstallOptions, InstallPlan, ManagerError, PluginsManager, codes};

/// How to bring the home in line with a project.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Fails, rather than change `plugwright.lock`.
    pub locked: bool,
    /// Fetches nothing.
    pub offline: bool,
    /// Hashes the revisions that are here already, and installs damaged ones afresh.
    pub repair: bool,
}

impl PluginsManager {
    /// The project's plugins, if a sync would have nothing to do. This costs about one load.
    pub fn synced_plugins(&self) -> Result<Option<Vec<LoadedPlugin>>, ManagerError> {
        let config = self.config()?;
        if !config.project.as_ref().is_some_and(|layer| layer.is_current) {
            return Ok(None);
        }
        let outcome = self.plugins_for_config(&config);
        let pins = config.project.iter().flat_map(|layer| layer.pins.revisions.iter());
        let plugins = pins.map(|(id, identity)| {
            let plugin = outcome.plugin(id.as_str())?;
            (plugin.error.is_none() && plugin.identity.as_ref() == Some(identity))
                .then(|| plugin.clone())
        });
        Ok(plugins.collect())
    }

    /// Plans to install and pin what the project's lock names, and to lock what it lacks.
    pub fn plan_sync(&self, options: SyncOptions) -> Result<InstallPlan<'_>, ManagerError> {
        let project = Project::read(self, &self.required_project()?)?;
        if let Some(cause) = project.lock.mismatch(&project.manifest).filter(|_| options.locked) {
            let message = format!("`{LOCK}` does not match `{MANIFEST}`: {cause}");
            let error = Diagnostic::new(codes::LOCK_OUTDATED, message);
            return Err(error
                .with_hint("run `plugwright sync` without `--locked`, and commit the lock")
                .into());
        }
        let mut shelves = self.shelves(&project.config, options.offline);
        let unlocked = project.unlocked();
        shelves.fetch_missing_for(&unlocked.iter().map(PluginId::as_str).collect::<Vec<_>>());
        let staging = self.store.staging()?;
        let workshop = Workshop::new(self, shelves, &staging)?;
        let mut attempts = project.plan(workshop, Vec::new(), options.repair, false);
        let candidates = attempts.iter_mut().flat_map(|attempt| &mut attempt.result);
        candidates.for_each(|candidate| candidate.is_asked_for = true);
        let project = Some(ProjectPlan::new(project, !options.locked));
        Ok(InstallPlan {
            manager: self,
            attempts,
            staging,
            additions: Additions::default(),
            project,
        })
    }

    pub(crate) fn plan_project_install(
        &self,
        names: &[&str],
        options: &InstallOptions,
    ) -> Result<InstallPlan<'_>, ManagerError> {
        let begun = || Some(self.working_folder()?.to_owned());
        let root = self.required_project().or_else(|error| begun().ok_or(error))?;
        let project = Project::read(self, &root)?;
        let mut shelves = self.shelves(&project.config, false);
        shelves.fetch_missing_for(names);
        let wanted = shelves.identify(names).into_iter().map(|attempt| {
            attempt.map(|id| options.requirement(id.clone(), project.range(&id).as_ref()))
        });
        let (wanted, staging): (Vec<_>, _) = (wanted.collect(), self.store.staging()?);
        let additions = options.additions(&wanted);
        let attempts = project.plan(Workshop::new(self, shelves, &staging)?, wanted, false, false);
        let project = Some(ProjectPlan::new(project, true));
        Ok(InstallPlan { manager: self, attempts, staging, additions, project })
    }

    /// Moves these plugins, or all.
    pub(crate) fn plan_project_update(
        &self,
        root: &Path,
        moving: Option<&BTreeSet<PluginId>>,
        staging: &Staging,
    ) -> Result<(ProjectPlan, Vec<Attempt<Candidate>>), ManagerError> {
        let project = Project::read(self, root)?;
        let ids = moving.cloned().unwrap_or_else(|| project.needed());
        let mut shelves: Shelves<'_> = self.shelves(&project.config, false);
        shelves.refresh(ids.iter().map(PluginId::marketplace));
        let wanted = ids.iter().map(|id| project.asking_for(id)).collect();
        let attempts = project.plan(Workshop::new(self, shelves, staging)?, wanted, false, true);
        Ok((ProjectPlan::new(project, true), attempts))
    }
}

impl Project {
    fn needed(&self) -> BTreeSet<PluginId> {
        self.lock.closure(self.manifest.wanted().map(|(id, _)| id))
    }

    fn unlocked(&self) -> Vec<PluginId> {
        self.needed()
            .into_iter()
            .filter(|id| self.lock.valid(id, &self.manifest).is_none())
            .collect()
    }

    fn range(&self, id: &PluginId) -> Option<plugwright_manifest::VersionRange> {
        self.manifest.plugins.get(id)?.range.clone()
    }

    fn asking_for(&self, id: &PluginId) -> Attempt<Requirement> {
        Attempt { name: id.to_string(), result: Ok(Requirement::new(id.clone(), self.range(id))) }
    }

    /// Resolves `wanted` afresh, along with all that is not locked yet, and restores the rest.
    fn plan(
        &self,
        mut workshop: Workshop<'_>,
        mut wanted: Vec<Attempt<Requirement>>,
        repair: bool,
        may_stay: bool,
    ) -> Vec<Attempt<Candidate>> {
        let mut fresh: BTreeSet<_> = wanted.iter().map(|attempt| attempt.name.clone()).collect();
        let mut unasked = self.unlocked();
        unasked.retain(|id| fresh.insert(id.to_string()));
        wanted.extend(unasked.iter().map(|id| self.asking_for(id)));
        let needed = self.needed();
        let locked =
            needed.iter().filter_map(|id| Some((id, self.lock.valid(id, &self.manifest)?)));
        let locked: Vec<_> = locked.filter(|(id, _)| !fresh.contains(id.as_str())).collect();
        let mut restored = workshop.restore(&locked, repair);

        let installed = locked.iter().zip(&restored).map(|((id, locked), attempt)| {
            let needs = attempt.result.as_ref().map(|one| one.requirements.clone());
            InstalledVersion::new((*id).clone(), locked.version.clone(), needs.unwrap_or_default())
        });
        let ranges =
            self.manifest.plugins.keys().filter_map(|id| Some((id.clone(), self.range(id)?)));
        let store = &workshop.manager.store;
        let stay_on = &|id: &PluginId| {
            let locked = self.lock.valid(id, &self.manifest).filter(|_| may_stay)?;
            store.revision(id, &locked.identity).ok()?
        };
        // A plugin that fails to move stays as it is locked, and so do its needs.
        let moving = needed.iter().filter(|id| fresh.contains(id.as_str())).filter_map(|id| {
            let revision =
                store.revision(id, &self.lock.valid(id, &self.manifest)?.identity).ok()??;
            let old = workshop.manager.candidate_for(id, revision, &workshop.trust).ok()?;
            Some(InstalledVersion::new(id.clone(), old.version, old.requirements))
        });
        let (installed, ranges) = (installed.chain(moving).collect(), ranges.collect());
        let mut attempts = workshop.solve(Problem { wanted, installed, ranges, stay_on });

        while let Some(id) = unasked.pop() {
            for candidate in attempts.iter_mut().flat_map(|attempt| &mut attempt.result) {
                candidate.is_asked_for &= *candidate.id() != id;
                if candidate.needed_by() == Some(&id) {
                    unasked.push(candidate.id().clone());
                }
            }
        }

        let moved: BTreeSet<_> = attempts.iter().map(|attempt| attempt.name.clone()).collect();
        restored.retain(|attempt| !moved.contains(&attempt.name));
        let needers =
            self.lock.0.iter().flat_map(|(id, locked)| {
                locked.dependencies.iter().map(move |needed| (needed, id))
            });
        let needers: BTreeMap<_, _> = needers.collect();
        for candidate in restored.iter_mut().flat_map(|attempt| &mut attempt.result) {
            let needer = needers
                .get(candidate.id())
                .filter(|_| !self.manifest.plugins.contains_key(candidate.id()));
            (candidate.is_asked_for, candidate.needed_by) = (false, needer.map(|id| (*id).clone()));
        }
        attempts.extend(restored);
        workshop.compare(&mut attempts, Some(&self.pins));
        attempts
    }
}
