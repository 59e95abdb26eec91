//! Planning to move installed plugins to what their marketplaces have now.

use std::collections::BTreeSet;

use plugwright_manifest::PluginId;
use plugwright_marketplace::Requirement;
use plugwright_store::Staging;

use super::candidate::{Candidate, stored_candidate};
use super::catalogs::CatalogCache;
use super::planner::InstallPlanner;
use super::solve::{ResolveRequest, installed_versions};
use super::{Additions, InstallPlan, Installer};
use crate::home::Home;
use crate::locate::locate_files;
use crate::project::effective_config;
use crate::{Attempt, LINK_MARKETPLACE, ManagerError, PluginsConfig};

/// How to choose the revisions of an update.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct UpdateOptions {
    /// Takes revisions that are newer than `updates.min_age` allows.
    pub ignore_min_age: bool,
}

impl<'a> Installer<'a> {
    pub(crate) fn plan_update(
        &self,
        names: &[impl AsRef<str>],
    ) -> Result<InstallPlan<'a>, ManagerError> {
        let config = effective_config(self.home)?;
        let mut attempts = Vec::new();
        let mut ids = BTreeSet::new();
        for name in names.iter().map(|name| name.as_ref().trim()) {
            match updatable(self.home, &config, name) {
                Ok(id) => drop(ids.insert(id)),
                Err(error) => attempts.push(Attempt { name: name.to_owned(), result: Err(error) }),
            }
        }
        if names.is_empty() {
            let all =
                config.plugins.keys().filter_map(|name| updatable(self.home, &config, name).ok());
            ids.extend(all);
        }
        let (pinned, own): (BTreeSet<_>, _) = ids.into_iter().partition(|id| config.is_pinned(id));
        let user = self.home.user_config()?;
        let staging = self.home.store.staging()?;
        let mut catalogs = CatalogCache::new(self.marketplaces, &user, false);
        let mut project = None;
        let mut refreshed = BTreeSet::new();
        if let Some(layer) = &config.project
            && (names.is_empty() || !pinned.is_empty())
        {
            let moving = if names.is_empty() { None } else { Some(&pinned) };
            let (plan, planned) = self.plan_project_update(&layer.root, moving, &staging)?;
            // The project shares the user's copy of a marketplace that both name alike.
            let fresh = planned.iter().flat_map(|attempt| &attempt.result);
            let fresh = fresh.filter(|item| item.is_asked_for).map(|item| item.id().marketplace());
            refreshed.extend(
                fresh.filter(|name| !layer.own_marketplaces.contains(*name)).map(str::to_owned),
            );
            attempts.extend(planned);
            project = Some(plan);
        }
        if !own.is_empty() {
            let stale =
                own.iter().map(PluginId::marketplace).filter(|name| !refreshed.contains(*name));
            catalogs.refresh(stale);
            attempts.extend(self.update_own(own, names.is_empty(), &user, catalogs, &staging)?);
        }
        Ok(InstallPlan {
            installer: *self,
            attempts,
            staging,
            additions: Additions::default(),
            project,
        })
    }

    fn update_own(
        &self,
        ids: BTreeSet<PluginId>,
        is_updating_all: bool,
        config: &PluginsConfig,
        catalogs: CatalogCache<'_>,
        staging: &Staging,
    ) -> Result<Vec<Attempt<Candidate>>, ManagerError> {
        // A plugin may outlive its marketplace, which must not fail every later update of all.
        let (orphans, ids): (Vec<_>, Vec<_>) = ids.into_iter().partition(|id| {
            is_updating_all && !catalogs.sources.by_name.contains_key(id.marketplace())
        });
        let mut planner = InstallPlanner::new(*self, catalogs, staging)?;
        let ranges = config.ranges();
        let wanted = ids.into_iter().map(|id| Attempt {
            name: id.to_string(),
            result: Ok(Requirement::new(id.clone(), ranges.get(&id).cloned())),
        });
        let wanted = wanted.collect();
        let installed = installed_versions(self.loader, config);
        let fallback = &|id: &PluginId| self.home.store.active(id).ok()?;
        let mut attempts = planner.solve(ResolveRequest { wanted, installed, ranges, fallback });
        for (id, revision) in orphans.iter().filter_map(|id| Some((id, fallback(id)?))) {
            let held_back =
                Some(format!("the marketplace `{}` is not configured", id.marketplace()));
            let stay = stored_candidate(id, revision, &planner.trust);
            let result = stay.map(|stay| Candidate { held_back, ..stay });
            attempts.push(Attempt { name: id.to_string(), result });
        }
        planner.compare(&mut attempts, None);
        Ok(attempts)
    }
}

fn updatable(home: &Home, config: &PluginsConfig, name: &str) -> Result<PluginId, ManagerError> {
    let id: PluginId = home.installed_name(config, name)?.parse()?;
    if id.marketplace() == LINK_MARKETPLACE {
        let cause = "it is linked, so it is always as its folder is".to_owned();
        return Err(ManagerError::NotInstallable { id: id.into(), cause });
    }
    if !config.is_pinned(&id) && matches!(home.store.active(&id), Ok(None)) {
        locate_files(home, id.clone(), &Default::default())?;
    }
    Ok(id)
}
