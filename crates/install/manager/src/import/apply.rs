//! Adding what another host has to this home, without changing what is here already.

use std::collections::HashMap;
use std::path::Path;

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, EntryManifest, PluginId};
use plugwright_store::{Publication, Staging};

use super::data::import_data;
use super::{ForeignPlugin, Import, left_out, settings};
use crate::home::Home;
use crate::install::{Content, Installer};
use crate::trust::trust_to_change;
use crate::{
    Attempt, Candidate, InstallOptions, InstallPlan, Installed, ManagerError, MarketplaceChange,
    TrustReview, codes,
};

/// What an import has done. A marketplace or plugin that fails does not stop the others.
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

pub(crate) fn apply_import(
    installer: Installer<'_>,
    import: &Import,
    review: impl FnOnce(&mut InstallPlan<'_>),
) -> Result<Imported, ManagerError> {
    let mut done = Imported { diagnostics: import.diagnostics.clone(), ..Imported::default() };
    for (name, source) in &import.marketplaces {
        let result = source
            .clone()
            .map_err(Into::into)
            .and_then(|source| installer.marketplaces.add_source(source, Some(name)));
        done.marketplaces.push(Attempt { name: name.clone(), result });
    }
    let wanted = plugins_to_install(installer.home, import, &mut done)?;
    if wanted.is_empty() {
        return Ok(done);
    }
    let ids: Vec<_> = wanted.iter().map(|plugin| &plugin.id).collect();
    let mut plan = installer.plan_install_with(&ids, &InstallOptions::default())?;
    let wanted: HashMap<_, _> =
        wanted.into_iter().map(|plugin| (plugin.id.as_str(), plugin)).collect();
    for Attempt { name, result } in &mut plan.attempts {
        let (Some(plugin), Err(cause)) = (wanted.get(name.as_str()), &*result) else { continue };
        let Some(copy) = &plugin.copy else { continue };
        if !is_unavailable(cause) {
            continue;
        }
        let message = if plugin.is_unlisted {
            format!(
                "`{name}` is copied from `{}`, and has no marketplace to update it",
                copy.display()
            )
        } else {
            format!(
                "`{name}` is copied from the other host, and cannot be updated for now: {cause}"
            )
        };
        *result = candidate_from_copy(installer, name, copy, &plan.staging);
        if let Ok(candidate) = result {
            plan.additions.plugins.insert(candidate.id().clone());
            done.diagnostics.push(Diagnostic::new(codes::IMPORT_COPIED, message));
        }
    }
    review(&mut plan);
    // The data comes first, so that a running host cannot start a plugin without it.
    let arriving = plan.attempts.iter().filter(|attempt| attempt.result.is_ok());
    let arriving = arriving.filter_map(|attempt| wanted.get(attempt.name.as_str()).copied());
    done.diagnostics.extend(import_data(installer.home, arriving)?);
    done.plugins.extend(plan.commit()?);
    let arrived = done.plugins.iter().filter(|attempt| attempt.result.is_ok());
    import_settings(
        installer.home,
        arrived.filter_map(|attempt| wanted.get(attempt.name.as_str()).copied()),
    )?;
    Ok(done)
}

/// The plugins to install. Those that are here already get their data, if they have none.
fn plugins_to_install<'a>(
    home: &Home,
    import: &'a Import,
    done: &mut Imported,
) -> Result<Vec<&'a ForeignPlugin>, ManagerError> {
    let config = home.user_config()?;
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
        let is_installed = plugin.id.parse().is_ok_and(|id| home.store.contains(&id));
        if is_installed && config.plugins.contains_key(&plugin.id) {
            done.diagnostics.push(left_out(&plugin.id, "it is installed here already"));
            if clash.is_none() {
                present.push(plugin);
            }
        } else if let Some(&clash) = clash {
            done.plugins.push(Attempt { name: plugin.id.clone(), result: Err(clash.clone()) });
        } else {
            wanted.push(plugin);
        }
    }
    done.diagnostics.extend(import_data(home, present.into_iter())?);
    Ok(wanted)
}

fn candidate_from_copy(
    installer: Installer<'_>,
    name: &str,
    copy: &Path,
    staging: &Staging,
) -> Result<Candidate, ManagerError> {
    let id: PluginId = name.parse()?;
    let entry = EntryManifest::blank();
    let staged = staging.copy_package(copy, copy, entry.clone())?;
    let package = PluginLoader::new(id.clone(), staged.root()).with_entry(Some(&entry)).read()?;
    installer.check_package(&package)?;
    let review = TrustReview::of_content(
        &id,
        staged.identity(),
        &package,
        &trust_to_change(installer.home)?,
    );
    let version = package.manifest.version.as_deref().and_then(|version| version.parse().ok());
    let publication =
        Publication::new(id, staged, version).with_source(copy.display().to_string(), None);
    Candidate::new(Content::Staged(Box::new(publication)), package, review)
}

fn import_settings<'a>(
    home: &Home,
    plugins: impl Iterator<Item = &'a ForeignPlugin>,
) -> Result<(), ManagerError> {
    let staging = home.store.staging()?;
    let transaction = home.begin(&staging)?;
    transaction.edit_config(|editor| {
        for ForeignPlugin { id, settings, disabled_skills, .. } in plugins {
            settings::fill(
                editor,
                &["plugins", id],
                settings,
                &transaction.config.json()["plugins"][id],
            );
            for skill in disabled_skills {
                editor.set_skill_rule(skill, false);
            }
        }
    })
}

/// Whether the marketplace cannot supply a plugin. A copy must not get round any other refusal.
fn is_unavailable(error: &ManagerError) -> bool {
    [codes::NAME_UNKNOWN.name(), codes::FETCH_FAILED.name()].contains(&error.to_diagnostic().code())
}
