//! Planning to install plugins by name.

use plugwright_manifest::{PluginId, VersionRange};
use plugwright_marketplace::Requirement;

use super::{Additions, InstallPlan, Problem, Workshop};
use crate::{Attempt, ManagerError, PluginsManager};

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

    pub(crate) fn additions(&self, wanted: &[Attempt<Requirement>]) -> Additions {
        let wanted = wanted.iter().flat_map(|attempt| &attempt.result);
        Additions {
            plugins: wanted.map(|requirement| requirement.plugin.clone()).collect(),
            range: self.version.clone(),
        }
    }
}

impl PluginsManager {
    /// Fetches, copies and checks the plugins with these ids or unambiguous bare names, and the
    /// plugins that they need.
    pub fn plan_install(&self, names: &[impl AsRef<str>]) -> Result<InstallPlan<'_>, ManagerError> {
        self.plan_install_with(names, &InstallOptions::default())
    }

    /// The same, with a choice of versions or for a project.
    pub fn plan_install_with(
        &self,
        names: &[impl AsRef<str>],
        options: &InstallOptions,
    ) -> Result<InstallPlan<'_>, ManagerError> {
        let names: Vec<_> = names.iter().map(|name| name.as_ref().trim()).collect();
        if options.project {
            return self.plan_project_install(&names, options);
        }
        let config = self.user_config()?;
        let mut shelves = self.shelves(&config, false);
        shelves.fetch_missing_for(&names);
        let staging = self.store.staging()?;
        let mut workshop = Workshop::new(self, shelves, &staging)?;
        let ranges = config.ranges();
        let wanted = workshop
            .shelves
            .identify(&names)
            .into_iter()
            .map(|attempt| attempt.map(|id| options.requirement(id.clone(), ranges.get(&id))));
        let wanted: Vec<_> = wanted.collect();
        let additions = options.additions(&wanted);
        let installed = self.installed_for_resolving(&config);
        let mut attempts =
            workshop.solve(Problem { wanted, installed, ranges, stay_on: &|_| None });
        workshop.compare(&mut attempts, None);
        Ok(InstallPlan { manager: self, attempts, staging, additions, project: None })
    }
}
