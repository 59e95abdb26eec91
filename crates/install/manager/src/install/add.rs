//! Planning to install plugins by name.

use plugwright_manifest::{PluginId, VersionRange};
use plugwright_marketplace::Requirement;

use super::catalogs::CatalogCache;
use super::planner::InstallPlanner;
use super::solve::{ResolveRequest, installed_versions};
use super::{Additions, InstallPlan, Installer};
use crate::{Attempt, ManagerError, PendingSource, PluginsConfig};

/// Which versions to install, and for whom.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InstallOptions {
    /// The versions that will do. It is kept as a pin, which updates stay within; `*` lifts one.
    pub version: Option<VersionRange>,
    /// Whether a lower major will do when nothing is in that range.
    pub allow_downgrade: bool,
    /// Adds the plugins to the project of the working folder, which is begun if there is none.
    pub project: bool,
}

impl InstallOptions {
    /// What is asked of `id`, which is pinned to `pin` so far.
    pub(crate) fn requirement(&self, id: PluginId, pin: Option<&VersionRange>) -> Requirement {
        let mut requirement = Requirement::new(id, self.version.as_ref().or(pin).cloned());
        requirement.range.take_if(|range| range.as_str() == "*");
        requirement.allow_downgrade = self.allow_downgrade;
        requirement
    }

    pub(crate) fn additions(
        &self,
        wanted: &[Attempt<Requirement>],
        source: Option<PendingSource>,
    ) -> Additions {
        let wanted = wanted.iter().flat_map(|attempt| &attempt.result);
        Additions {
            plugins: wanted.map(|requirement| requirement.plugin.clone()).collect(),
            range: self.version.clone(),
            source,
        }
    }
}

impl<'a> Installer<'a> {
    pub(crate) fn plan_install_with(
        &self,
        names: &[impl AsRef<str>],
        options: &InstallOptions,
    ) -> Result<InstallPlan<'a>, ManagerError> {
        let names: Vec<_> = names.iter().map(|name| name.as_ref().trim()).collect();
        if options.project {
            return self.plan_project_install(&names, options, None);
        }
        self.plan_user_install(&names, options, None)
    }

    pub(crate) fn plan_install_from(
        &self,
        source: PendingSource,
        names: &[impl AsRef<str>],
        options: &InstallOptions,
    ) -> Result<InstallPlan<'a>, ManagerError> {
        let marketplace = &source.marketplace().name;
        let ids = names.iter().map(|name| format!("{}@{marketplace}", name.as_ref().trim()));
        let ids: Vec<_> = ids.collect();
        let ids: Vec<_> = ids.iter().map(String::as_str).collect();
        if source.project.is_some() {
            self.plan_project_install(&ids, options, Some(source))
        } else {
            self.plan_user_install(&ids, options, Some(source))
        }
    }

    /// The catalogs for installing `names`. A `source` is added to `config` in memory.
    pub(super) fn catalogs_for(
        &self,
        names: &[&str],
        config: &mut PluginsConfig,
        source: Option<&PendingSource>,
    ) -> Result<CatalogCache<'a>, ManagerError> {
        if let Some(source) = source {
            source.add_to(self.marketplaces, config)?;
        }
        let mut catalogs = CatalogCache::new(self.marketplaces, config, false);
        if let Some(source) = source {
            catalogs.adopt(source);
        }
        catalogs.fetch_missing_for(names);
        Ok(catalogs)
    }

    fn plan_user_install(
        &self,
        names: &[&str],
        options: &InstallOptions,
        source: Option<PendingSource>,
    ) -> Result<InstallPlan<'a>, ManagerError> {
        let mut config = self.home.user_config()?;
        let catalogs = self.catalogs_for(names, &mut config, source.as_ref())?;
        let staging = self.home.store.staging()?;
        let mut planner = InstallPlanner::new(*self, catalogs, &staging)?;
        let ranges = config.ranges();
        let wanted = planner
            .catalogs
            .identify(names)
            .into_iter()
            .map(|attempt| attempt.map(|id| options.requirement(id.clone(), ranges.get(&id))));
        let wanted: Vec<_> = wanted.collect();
        let additions = options.additions(&wanted, source);
        let installed = installed_versions(self.loader, &config);
        let mut attempts =
            planner.solve(ResolveRequest { wanted, installed, ranges, fallback: &|_| None });
        planner.compare(&mut attempts, None);
        Ok(InstallPlan { installer: *self, attempts, staging, additions, project: None })
    }
}
