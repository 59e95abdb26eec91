//! Adding what another host has to this home, without changing what is here already.

use std::collections::HashMap;
use std::path::Path;

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, EntryManifest, PluginId};
use plugwright_store::{Publication, Staging};

use super::{ForeignPlugin, Import, settings};
use crate::install::Content;
use crate::{
    Attempt, Candidate, InstallPlan, Installed, ManagerError, MarketplaceChange, PluginsManager,
    TrustReview, codes,
};

/// What an import has done. A failure costs only its own marketplace or plugin.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// Each marketplace of the other host.
    pub marketplaces: Vec<Attempt<MarketplaceChange>>,
    /// Each of its enabled plugins that was not here yet, and their dependencies.
    pub plugins: Vec<Attempt<Installed>>,
    /// What was left out, or taken from the other host's own copy.
    pub diagnostics: Vec<Diagnostic>,
}

impl PluginsManager {
    /// Adds the marketplaces of `import`, and installs its plugins with their settings and data.
    ///
    /// A plugin that its marketplace cannot supply is copied from the other host's home. Trust is
    /// not carried over: `review` sees the plan before it is committed, and may consent.
    pub fn import(
        &self,
        import: &Import,
        review: impl FnOnce(&mut InstallPlan<'_>),
    ) -> Result<Imported, ManagerError> {
        let mut done = Imported { diagnostics: import.diagnostics.clone(), ..Imported::default() };
        for (name, source) in &import.marketplaces {
            let result = source
                .clone()
                .map_err(Into::into)
                .and_then(|source| self.add_source(source, Some(name)));
            done.marketplaces.push(Attempt { name: name.clone(), result });
        }
        let wanted = self.not_yet_here(import, &mut done)?;
        if wanted.is_empty() {
            return Ok(done);
        }
        let mut plan =
            self.plan_install(&wanted.iter().map(|plugin| &plugin.id).collect::<Vec<_>>())?;
        let wanted: HashMap<_, _> =
            wanted.into_iter().map(|plugin| (plugin.id.as_str(), plugin)).collect();
        for Attempt { name, result } in &mut plan.attempts {
            let copy = wanted.get(name.as_str()).and_then(|plugin| plugin.copy.as_deref());
            let (Some(copy), Some(cause)) =
                (copy, result.as_ref().err().filter(|error| is_out_of_reach(error)))
            else {
                continue;
            };
            let message = format!(
                "`{name}` is copied from the other host, and cannot be updated for now: {cause}"
            );
            *result = self.candidate_from_copy(name, copy, &plan.staging);
            if let Ok(candidate) = result {
                plan.additions.plugins.insert(candidate.id().clone());
                done.diagnostics.push(Diagnostic::new(codes::IMPORT_COPIED, message));
            }
        }
        review(&mut plan);
        // The data comes first, so that a running host cannot start a plugin without it.
        let arriving = plan.attempts.iter().filter(|attempt| attempt.result.is_ok());
        let arriving = arriving.filter_map(|attempt| wanted.get(attempt.name.as_str()).copied());
        done.diagnostics.extend(self.carry_data(arriving)?);
        done.plugins.extend(plan.commit()?);
        let arrived = done.plugins.iter().filter(|attempt| attempt.result.is_ok());
        self.carry_settings(
            arrived.filter_map(|attempt| wanted.get(attempt.name.as_str()).copied()),
        )?;
        Ok(done)
    }

    /// The plugins to install. Those that are here already get their data, if they have none.
    fn not_yet_here<'a>(
        &self,
        import: &'a Import,
        done: &mut Imported,
    ) -> Result<Vec<&'a ForeignPlugin>, ManagerError> {
        let config = self.user_config()?;
        // Under such a name lies another source, which would supply another plugin.
        let clashes = done.marketplaces.iter().filter_map(|attempt| match &attempt.result {
            Err(clash @ ManagerError::NameInUse { .. }) => Some((attempt.name.as_str(), clash)),
            _ => None,
        });
        let clashes: HashMap<_, _> = clashes.collect();
        let mut wanted = Vec::new();
        let mut present = Vec::new();
        for plugin in &import.plugins {
            let clash = plugin.id.rsplit_once('@').and_then(|(_, name)| clashes.get(name));
            let is_installed = plugin.id.parse().is_ok_and(|id| self.store.contains(&id));
            if is_installed && config.plugins.contains_key(&plugin.id) {
                done.diagnostics.push(super::left_out(&plugin.id, "it is installed here already"));
                if clash.is_none() {
                    present.push(plugin);
                }
            } else if let Some(&clash) = clash {
                done.plugins.push(Attempt { name: plugin.id.clone(), result: Err(clash.clone()) });
            } else {
                wanted.push(plugin);
            }
        }
        done.diagnostics.extend(self.carry_data(present.into_iter())?);
        Ok(wanted)
    }

    fn candidate_from_copy(
        &self,
        name: &str,
        copy: &Path,
        staging: &Staging,
    ) -> Result<Candidate, ManagerError> {
        let (id, entry): (PluginId, _) = (name.parse()?, EntryManifest::blank());
        let staged = staging.copy_package(copy, copy, entry.clone())?;
        let package =
            PluginLoader::new(id.clone(), staged.root()).with_entry(Some(&entry)).read()?;
        (self.package_check)(&package)?;
        let review = TrustReview::of_content(
            &id,
            staged.identity(),
            &package.declarations,
            &self.trust_to_change()?,
        );
        let version = package.manifest.version.as_deref().and_then(|version| version.parse().ok());
        let publication =
            Publication::new(id, staged, version).with_source(copy.display().to_string(), None);
        Candidate::new(Content::Staged(Box::new(publication)), package, review)
    }

    fn carry_settings<'a>(
        &self,
        plugins: impl Iterator<Item = &'a ForeignPlugin>,
    ) -> Result<(), ManagerError> {
        let staging = self.store.staging()?;
        let transaction = self.begin(&staging)?;
        transaction.edit_config(|editor| {
            for ForeignPlugin { id, settings, disabled_skills, .. } in plugins {
                settings::fill(
                    editor,
                    &["plugins", id],
                    settings,
                    &transaction.config.json()["plugins"][id],
                );
                disabled_skills.iter().for_each(|skill| editor.set_skill_rule(skill, false));
            }
        })
    }
}

/// As opposed to refused, which a copy must not get round.
fn is_out_of_reach(error: &ManagerError) -> bool {
    [codes::NAME_UNKNOWN.name(), codes::FETCH_FAILED.name()].contains(&error.to_diagnostic().code())
}
