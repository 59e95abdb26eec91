//! Planning to go back to the revision that was active before. Nothing is fetched.

use plugwright_manifest::{Diagnostic, PluginId};

use super::{Additions, Candidate, Content, InstallPlan};
use crate::trust::TrustFile;
use crate::{Attempt, ManagerError, PluginsConfig, PluginsManager, codes};

impl PluginsManager {
    /// Plans to swap a plugin's active revision with its previous one, so a second time undoes it.
    pub fn plan_rollback(&self, name: &str) -> Result<InstallPlan<'_>, ManagerError> {
        let (config, trust) = (self.config()?, self.trust_to_change()?);
        let id: PluginId = self.installed_name(&config, name.trim())?.parse()?;
        let result = self.previous_candidate(&config, &id, &trust);
        Ok(InstallPlan {
            manager: self,
            attempts: vec![Attempt { name: id.into(), result }],
            staging: self.store.staging()?,
            additions: Additions::default(),
            project: None,
        })
    }

    fn previous_candidate(
        &self,
        config: &PluginsConfig,
        id: &PluginId,
        trust: &TrustFile,
    ) -> Result<Candidate, ManagerError> {
        let refuse = |message: String, hint: String| {
            Diagnostic::new(codes::NO_ROLLBACK, message).with_hint(hint)
        };
        if config.is_pinned(id) {
            let hint = "bring back the earlier `plugwright.lock`, then run `plugwright sync`";
            return Err(refuse(format!("the project pins `{id}`"), hint.to_owned()).into());
        }
        let afresh = || format!("`plugwright add {id} --version VERSION` installs another version");
        let previous = self.store.previous(id)?;
        let previous =
            previous.ok_or_else(|| refuse(format!("`{id}` has no previous revision"), afresh()))?;
        let damage = previous.verify()?.unwrap_or_default();
        if let Some(file) = damage.changed.iter().chain(&damage.removed).next() {
            let message = format!("the previous revision of `{id}` is damaged at `{file}`");
            return Err(refuse(message, afresh()).into());
        }
        let mut candidate = self.candidate_for(id, previous.clone(), trust)?;
        candidate.content = Content::Previous(Box::new(previous));
        candidate.before =
            self.store.active(id)?.and_then(|active| self.before(&candidate, active, trust));
        Ok(candidate)
    }
}
