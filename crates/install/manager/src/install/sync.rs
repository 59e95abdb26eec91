//! Planning a project: what is locked comes as it is locked, and the rest is resolved around it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use plugwright_manifest::{Diagnostic, PluginId, Remedy};
use plugwright_marketplace::{InstalledVersion, Requirement};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::Staging;

use super::add::InstallOptions;
use super::candidate::{Candidate, stored_candidate};
use super::catalogs::CatalogCache;
use super::planner::InstallPlanner;
use super::solve::ResolveRequest;
use super::{Additions, InstallPlan, Installer};
use crate::home::MANIFEST;
use crate::load::Loader;
use crate::project::{
    LOCK, Project, ProjectPlan, effective_config, project_to_change, required_project,
};
use crate::{Attempt, ManagerError, PendingSource, codes};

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

pub(crate) fn synced_plugins(
    loader: Loader<'_>,
) -> Result<Option<Vec<LoadedPlugin>>, ManagerError> {
    let config = effective_config(loader.home)?;
    if !config.project.as_ref().is_some_and(|layer| layer.is_current) {
        return Ok(None);
    }
    let outcome = loader.plugins_for_config(&config);
    let pins = config.project.iter().flat_map(|layer| layer.pins.revisions.iter());
    let plugins = pins.map(|(id, identity)| {
        let plugin = outcome.plugin(id.as_str())?;
        let is_synced = plugin.error.is_none() && plugin.identity.as_ref() == Some(identity);
        if is_synced { Some(plugin.clone()) } else { None }
    });
    Ok(plugins.collect())
}

impl<'a> Installer<'a> {
    pub(crate) fn plan_sync(&self, options: SyncOptions) -> Result<InstallPlan<'a>, ManagerError> {
        let project = Project::read(self.home, &required_project(self.home)?)?;
        if options.locked
            && let Some(cause) = project.lock.mismatch(&project.manifest)
        {
            let message = format!("`{LOCK}` does not match `{MANIFEST}`: {cause}");
            let error = Diagnostic::new(codes::LOCK_OUTDATED, message);
            return Err(error
                .with_hint(
                    Remedy::Sync.worded_or(
                        "run {} without `--locked`",
                        "sync the project so that it may change the lock",
                    ) + ", and commit the lock",
                )
                .into());
        }
        let mut catalogs = CatalogCache::new(self.marketplaces, &project.config, options.offline);
        let unlocked = project.unlocked();
        catalogs.fetch_missing_for(&unlocked.iter().map(PluginId::as_str).collect::<Vec<_>>());
        let staging = self.home.store.staging()?;
        let planner = InstallPlanner::new(*self, catalogs, &staging)?;
        let mut attempts = project.plan(planner, Vec::new(), options.repair, false);
        for candidate in attempts.iter_mut().flat_map(|attempt| &mut attempt.result) {
            candidate.is_asked_for = true;
            candidate.is_offline = options.offline;
        }
        let project = Some(ProjectPlan::new(project, !options.locked));
        Ok(InstallPlan {
            installer: *self,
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
        source: Option<PendingSource>,
    ) -> Result<InstallPlan<'a>, ManagerError> {
        let mut project = Project::read(self.home, &project_to_change(self.home)?)?;
        let mut catalogs = self.catalogs_for(names, &mut project.config, source.as_ref())?;
        let wanted = catalogs.identify(names).into_iter().map(|attempt| {
            attempt.map(|id| options.requirement(id.clone(), project.range(&id).as_ref()))
        });
        let wanted: Vec<_> = wanted.collect();
        let staging = self.home.store.staging()?;
        let additions = options.additions(&wanted, source);
        let attempts =
            project.plan(InstallPlanner::new(*self, catalogs, &staging)?, wanted, false, false);
        let project = Some(ProjectPlan::new(project, true));
        Ok(InstallPlan { installer: *self, attempts, staging, additions, project })
    }

    /// Plans to update the project's plugins in `moving`, or all of them.
    pub(crate) fn plan_project_update(
        &self,
        root: &Path,
        moving: Option<&BTreeSet<PluginId>>,
        staging: &Staging,
    ) -> Result<(ProjectPlan, Vec<Attempt<Candidate>>), ManagerError> {
        let project = Project::read(self.home, root)?;
        let ids = moving.cloned().unwrap_or_else(|| project.needed());
        let mut catalogs = CatalogCache::new(self.marketplaces, &project.config, false);
        catalogs.refresh(ids.iter().map(PluginId::marketplace));
        let wanted = ids.iter().map(|id| project.asking_for(id)).collect();
        let attempts =
            project.plan(InstallPlanner::new(*self, catalogs, staging)?, wanted, false, true);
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
        mut planner: InstallPlanner<'_>,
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
        let mut restored = planner.restore(&locked, repair);

        let installed = locked.iter().zip(&restored).map(|((id, locked), attempt)| {
            let needs = attempt.result.as_ref().map(|item| item.requirements.clone());
            InstalledVersion::new((*id).clone(), locked.version.clone(), needs.unwrap_or_default())
        });
        let ranges =
            self.manifest.plugins.keys().filter_map(|id| Some((id.clone(), self.range(id)?)));
        let store = &planner.installer.home.store;
        let locked_revision = |id: &PluginId| {
            store.revision(id, &self.lock.valid(id, &self.manifest)?.identity).ok()?
        };
        let fallback = &|id: &PluginId| if may_stay { locked_revision(id) } else { None };
        // A plugin that fails to move stays as it is locked, and so do its needs.
        let moving = needed.iter().filter(|id| fresh.contains(id.as_str())).filter_map(|id| {
            let revision = locked_revision(id)?;
            let old = stored_candidate(id, revision, &planner.trust).ok()?;
            Some(InstalledVersion::new(id.clone(), old.version, old.requirements))
        });
        let installed = installed.chain(moving).collect();
        let ranges = ranges.collect();
        let mut attempts = planner.solve(ResolveRequest { wanted, installed, ranges, fallback });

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
        let dependents =
            self.lock.0.iter().flat_map(|(id, locked)| {
                locked.dependencies.iter().map(move |needed| (needed, id))
            });
        let dependents: BTreeMap<_, _> = dependents.collect();
        for candidate in restored.iter_mut().flat_map(|attempt| &mut attempt.result) {
            candidate.is_asked_for = false;
            if !self.manifest.plugins.contains_key(candidate.id()) {
                candidate.needed_by = dependents.get(candidate.id()).map(|id| (*id).clone());
            }
        }
        attempts.extend(restored);
        planner.compare(&mut attempts, Some(&self.pins));
        attempts
    }
}
