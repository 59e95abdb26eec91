//! Planning to go back to the revision that was active before. Nothing is fetched.

use plugwright_manifest::{Diagnostic, Hint, PluginId, Remedy};

use super::candidate::{Candidate, Content, compare_with_current, stored_candidate};
use super::{Additions, InstallPlan, Installer};
use crate::home::Home;
use crate::project::effective_config;
use crate::trust::{TrustFile, trust_to_change};
use crate::{Attempt, ManagerError, PluginsConfig, codes};

impl<'a> Installer<'a> {
    pub(crate) fn plan_rollback(&self, name: &str) -> Result<InstallPlan<'a>, ManagerError> {
        let config = effective_config(self.home)?;
        let trust = trust_to_change(self.home)?;
        let id: PluginId = self.home.installed_name(&config, name.trim())?.parse()?;
        let result = previous_candidate(self.home, &config, &id, &trust);
        Ok(InstallPlan {
            installer: *self,
            attempts: vec![Attempt { name: id.into(), result }],
            staging: self.home.store.staging()?,
            additions: Additions::default(),
            project: None,
        })
    }
}

fn previous_candidate(
    home: &Home,
    config: &PluginsConfig,
    id: &PluginId,
    trust: &TrustFile,
) -> Result<Candidate, ManagerError> {
    let refuse =
        |message: String, hint: Hint| Diagnostic::new(codes::NO_ROLLBACK, message).with_hint(hint);
    if config.is_pinned(id) {
        let hint =
            Hint::from("bring back the earlier `plugwright.lock`, then ") + Remedy::Sync.run();
        return Err(refuse(format!("the project pins `{id}`"), hint).into());
    }
    let afresh = || {
        Remedy::InstallOtherVersion { plugin: id.to_string() }.worded("{} installs another version")
    };
    let previous = home.store.previous(id)?;
    let previous =
        previous.ok_or_else(|| refuse(format!("`{id}` has no previous revision"), afresh()))?;
    let damage = previous.verify()?.unwrap_or_default();
    if let Some(file) = damage.first_damaged() {
        let message = format!("the previous revision of `{id}` is damaged at `{file}`");
        return Err(refuse(message, afresh()).into());
    }
    let mut candidate = stored_candidate(id, previous.clone(), trust)?;
    candidate.content = Content::Previous(Box::new(previous));
    candidate.current =
        home.store.active(id)?.and_then(|active| compare_with_current(&candidate, active, trust));
    Ok(candidate)
}
