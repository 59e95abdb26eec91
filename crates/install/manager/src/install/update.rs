//! Planning to move installed plugins to what their marketplaces have now.

use std::collections::BTreeSet;

use plugwright_manifest::PluginId;
use plugwright_marketplace::Requirement;
use plugwright_store::Staging;

use super::{Additions, Candidate, InstallPlan, Problem, Shelves, Workshop};
use crate::{Attempt, LINK_MARKETPLACE, ManagerError, PluginsConfig, PluginsManager};

impl PluginsManager {
    /// Refreshes the catalogs of these plugins, or of all if none is named, and fetches what they
    /// have now. A plugin of the project moves there, and in its lock, and not for the user.
    ///
    /// Plugins stay within their pins, and keep to what the others need of them.
    pub fn plan_update(&self, names: &[impl AsRef<str>]) -> Result<InstallPlan<'_>, ManagerError> {
        let config = self.config()?;
        let (mut attempts, mut ids) = (Vec::new(), BTreeSet::new());
        for name in names.iter().map(|name| name.as_ref().trim()) {
            match self.updatable(&config, name) {
                Ok(id) => drop(ids.insert(id)),
                Err(error) => attempts.push(Attempt { name: name.to_owned(), result: Err(error) }),
            }
        }
        if names.is_empty() {
            let all = config.plugins.keys().filter_map(|name| self.updatable(&config, name).ok());
            ids.extend(all);
        }
        let (pinned, own): (BTreeSet<_>, _) = ids.into_iter().partition(|id| config.is_pinned(id));
        let (user, staging) = (self.user_config()?, self.store.staging()?);
        let mut shelves = self.shelves(&user, false);
        let mut project = None;
        let mut refreshed = BTreeSet::new();
        if let Some(layer) =
            config.project.as_ref().filter(|_| names.is_empty() || !pinned.is_empty())
        {
            let moving = (!names.is_empty()).then_some(&pinned);
            let (plan, planned) = self.plan_project_update(&layer.root, moving, &staging)?;
            // The project shares the user's copy of a marketplace that both name alike.
            let fresh = planned.iter().flat_map(|attempt| &attempt.result);
            let fresh = fresh.filter(|one| one.is_asked_for).map(|one| one.id().marketplace());
            refreshed.extend(
                fresh.filter(|name| !layer.own_marketplaces.contains(*name)).map(str::to_owned),
            );
            attempts.extend(planned);
            project = Some(plan);
        }
        if !own.is_empty() {
            let stale =
                own.iter().map(PluginId::marketplace).filter(|name| !refreshed.contains(*name));
            shelves.refresh(stale);
            attempts.extend(self.update_own(own, names.is_empty(), &user, shelves, &staging)?);
        }
        Ok(InstallPlan {
            manager: self,
            attempts,
            staging,
            additions: Additions::default(),
            project,
        })
    }

    fn updatable(&self, config: &PluginsConfig, name: &str) -> Result<PluginId, ManagerError> {
        let id: PluginId = self.installed_name(config, name)?.parse()?;
        if id.marketplace() == LINK_MARKETPLACE {
            let cause = "it is linked, so it is always as its folder is".to_owned();
            return Err(ManagerError::NotInstallable { id: id.into(), cause });
        }
        if !config.is_pinned(&id) && matches!(self.store.active(&id), Ok(None)) {
            self.place(id.clone(), &Default::default())?;
        }
        Ok(id)
    }

    fn update_own(
        &self,
        ids: BTreeSet<PluginId>,
        is_sweeping: bool,
        config: &PluginsConfig,
        shelves: Shelves<'_>,
        staging: &Staging,
    ) -> Result<Vec<Attempt<Candidate>>, ManagerError> {
        // A plugin may outlive its marketplace, which must not fail every later update of all.
        let (orphans, ids): (Vec<_>, Vec<_>) = ids
            .into_iter()
            .partition(|id| is_sweeping && !shelves.sources.by_name.contains_key(id.marketplace()));
        let (mut workshop, ranges) = (Workshop::new(self, shelves, staging)?, config.ranges());
        let wanted = ids.into_iter().map(|id| Attempt {
            name: id.to_string(),
            result: Ok(Requirement::new(id.clone(), ranges.get(&id).cloned())),
        });
        let (wanted, installed) = (wanted.collect(), self.installed_for_resolving(config));
        let stay_on = &|id: &PluginId| self.store.active(id).ok()?;
        let mut attempts = workshop.solve(Problem { wanted, installed, ranges, stay_on });
        for (id, revision) in orphans.iter().filter_map(|id| Some((id, stay_on(id)?))) {
            let held_back =
                Some(format!("the marketplace `{}` is not configured", id.marketplace()));
            let stay = self.candidate_for(id, revision, &workshop.trust);
            let result = stay.map(|stay| Candidate { held_back, ..stay });
            attempts.push(Attempt { name: id.to_string(), result });
        }
        workshop.compare(&mut attempts, None);
        Ok(attempts)
    }
}
