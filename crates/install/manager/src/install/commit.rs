//! Putting a plan's packages to use: trust first, then the store, then the config or the project.

use plugwright_loaders::Package;
use plugwright_manifest::{LoadScope, PluginId, Version, VersionRange};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::{Change, Pins, Revision, StoreWriter};

use super::{Additions, Candidate, Content, InstallPlan, Installed, clear, version_of};
use crate::config::ConfigEditor;
use crate::guards::Refresh;
use crate::load::Located;
use crate::project::LockedPlugin;
use crate::trust::TrustFile;
use crate::{Attempt, ManagerError, PluginsConfig, PluginsManager};

/// A revision that is in the store, and what it took to get it there.
struct Placed {
    revision: Revision,
    change: Change,
    is_hidden: bool,
}

impl InstallPlan<'_> {
    /// Installs every candidate. It answers for each name in the order asked, and then for the
    /// other plugins that came or changed with them.
    pub fn commit(self) -> Result<Vec<Attempt<Installed>>, ManagerError> {
        let Self { manager, mut attempts, staging, additions, project } = self;
        let transaction = manager.begin(&staging)?;
        let mut project = project.map(|plan| plan.open(manager)).transpose()?;
        // Trust comes first, so that a guard hook is on at every moment of an update.
        let trust = manager.edit_trust(&transaction.writer, |trust| {
            let candidates = attempts.iter().flat_map(|attempt| &attempt.result);
            candidates
                .filter(|candidate| candidate.has_consent)
                .for_each(|candidate| trust.grant(&candidate.review));
        })?;
        let candidates = attempts.iter().flat_map(|attempt| &attempt.result);
        let consented = candidates.filter(|candidate| candidate.has_consent);
        let refresh = Refresh {
            plugins: Some(attempts.iter().map(|attempt| attempt.name.clone()).collect()),
            consented: consented.map(|candidate| candidate.id().to_string()).collect(),
        };
        let in_project = project.as_ref().map(|project| (&project.config, &project.pins));
        manager.clear(&mut attempts, &additions, &transaction.config, in_project, &trust);

        let candidates = attempts.iter().flat_map(|attempt| &attempt.result);
        let locks: Vec<Option<LockedPlugin>> = candidates
            .map(|one| project.as_ref().filter(|_| one.is_in_project)?.lock_entry(one))
            .collect();
        let (mut contents, mut rests) = (Vec::new(), Vec::new());
        for Attempt { name, result } in attempts {
            let result = result.map(|candidate| {
                let Candidate { content, package, review, needed_by, is_in_project, .. } =
                    candidate;
                contents.push((review.id().clone(), content, is_in_project));
                (package, review, needed_by, is_in_project, candidate.is_asked_for)
            });
            rests.push(Attempt { name, result });
        }
        let mut placed = place_all(&transaction.writer, contents).into_iter().zip(locks);

        let (mut inventory, mut done) = (manager.inventory(), Vec::new());
        for Attempt { name, result } in rests {
            let mut is_news = true;
            let result =
                result.and_then(|(package, review, needed_by, is_in_project, is_asked_for)| {
                    let id = review.id();
                    let (placed, lock) = placed.next().ok_or_else(|| clear::overtaken(id))?;
                    let mut placed = placed?;
                    let located = Located::stored(id.clone(), placed.revision.clone());
                    if placed.change != Change::Unchanged {
                        inventory.extend(crate::load::Record::of(&located, &package));
                    }
                    let mut config = &transaction.config;
                    if let Some(project) = project.as_mut().filter(|_| is_in_project) {
                        let pinned = project.pin(id, review.identity(), lock);
                        placed.change = pinned.unwrap_or(placed.change);
                        config = &project.config;
                    }
                    is_news = is_asked_for || placed.change != Change::Unchanged;
                    let plugin = manager.in_use(config, &trust, located, package, placed.is_hidden);
                    Ok(Installed {
                        plugin,
                        change: placed.change,
                        review,
                        needed_by,
                        is_in_project,
                    })
                });
            done.extend((is_news || result.is_err()).then_some(Attempt { name, result }));
        }
        let installed = || done.iter().flat_map(|attempt| &attempt.result);
        transaction.edit_config(|editor| {
            for Installed { plugin, review, .. } in installed().filter(|one| !one.is_in_project) {
                if additions.plugins.contains(review.id()) {
                    additions.write(editor, plugin, None);
                } else if !transaction.config.plugins.contains_key(&plugin.config_name) {
                    editor.set(&["plugins", &plugin.config_name], "enabled", true);
                }
            }
        })?;
        if let Some(project) = project {
            let added = installed().filter(|one| additions.plugins.contains(one.review.id()));
            project.save(
                &transaction.writer,
                &additions,
                added.map(|one| &one.plugin).collect(),
            )?;
        }
        inventory.save();
        manager.clear_cache();
        manager.refresh_guards(&transaction.writer, refresh)?;
        Ok(done)
    }
}

impl Additions {
    /// Enables a plugin, which is pinned to `pin` so far, in a config or a project's file.
    pub(crate) fn write(
        &self,
        editor: &mut ConfigEditor,
        plugin: &LoadedPlugin,
        pin: Option<&VersionRange>,
    ) {
        let (table, version): (_, Version) =
            (["plugins", &plugin.config_name], version_of(plugin.version.as_deref()));
        editor.set(&table, "enabled", true);
        match self.range.as_ref().or(pin) {
            Some(range) if range.as_str() != "*" && range.matches(&version) => {
                editor.set(&table, "version", range.as_str());
            }
            // A downgrade lies outside the range that was asked for.
            Some(_) => editor.unset(&table, "version"),
            None => {}
        }
    }
}

/// Answers in the order given. A plugin may be here twice: for the project and for the user.
fn place_all(
    writer: &StoreWriter<'_>,
    contents: Vec<(PluginId, Content, bool)>,
) -> Vec<Result<Placed, ManagerError>> {
    let placed = |published: plugwright_store::Published| Placed {
        is_hidden: published.hidden_by.is_some(),
        revision: published.revision,
        change: published.change,
    };
    let (mut answers, mut own, mut pinned) = (Vec::new(), Vec::new(), Vec::new());
    for (position, (id, content, is_in_project)) in contents.into_iter().enumerate() {
        match content {
            Content::Staged(new) if is_in_project => {
                pinned.push((position, new.without_activating()))
            }
            Content::Staged(new) => own.push((position, *new)),
            Content::Stored(revision) => {
                let kept =
                    Placed { revision: *revision, change: Change::Unchanged, is_hidden: false };
                answers.push((position, Ok(kept)));
            }
            Content::Previous(revision) => {
                let swapped = writer.roll_back(&id, *revision).map_err(ManagerError::from);
                let swapped = swapped.and_then(|done| done.ok_or_else(|| clear::overtaken(&id)));
                answers.push((position, swapped.map(placed)));
            }
        }
    }
    // The user's come first, since their sweep would take what is not pinned yet.
    for batch in [own, pinned].into_iter().filter(|batch| !batch.is_empty()) {
        let (positions, batch): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let published = writer.publish(batch).into_iter().map(|one| Ok(placed(one?)));
        answers.extend(positions.into_iter().zip(published));
    }
    answers.sort_by_key(|(position, _)| *position);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

impl PluginsManager {
    /// Turns the candidates that may not be installed after all into failures.
    fn clear(
        &self,
        attempts: &mut [Attempt<Candidate>],
        additions: &Additions,
        config: &PluginsConfig,
        project: Option<(&PluginsConfig, &Pins)>,
        trust: &TrustFile,
    ) {
        let mut for_user = self.admission(config);
        let mut for_project = project.map(|(config, _)| self.admission(config));
        let mut check = |candidate: &Candidate| {
            let id = candidate.id();
            let admission = for_project.as_mut().filter(|_| candidate.is_in_project);
            admission.unwrap_or(&mut for_user).check(id, &Default::default())?;
            let is_arriving = candidate.needed_by.is_some() || additions.plugins.contains(id);
            // An update must not bring back what has been removed since it was planned.
            if !candidate.is_in_project && !is_arriving && !config.plugins.contains_key(id.as_str())
            {
                return Err(clear::overtaken(id));
            }
            clear::check_presence(candidate)?;
            let pins = project.filter(|_| candidate.is_in_project).map(|(_, pins)| pins);
            self.check_consent(candidate, pins, trust)
        };
        let candidates = attempts.iter().flat_map(|attempt| &attempt.result);
        let mut batch: Vec<_> = candidates.map(|one| (one, check(one).err())).collect();
        clear::spread_refusals(&mut batch);
        let verdicts: Vec<_> = batch.into_iter().map(|(_, verdict)| verdict).collect();
        let candidates = attempts.iter_mut().filter(|attempt| attempt.result.is_ok());
        for (attempt, verdict) in candidates.zip(verdicts) {
            if let Some(refusal) = verdict {
                attempt.result = Err(refusal);
            }
        }
    }

    /// Where a hand-placed folder hides the new revision, that folder is what the user gets.
    fn in_use(
        &self,
        config: &PluginsConfig,
        trust: &TrustFile,
        located: Located,
        package: Package,
        is_hidden: bool,
    ) -> LoadedPlugin {
        let hiding = is_hidden.then(|| self.store.active(&located.id).ok()?).flatten();
        let mut plugin = match hiding.map(|local| Located::stored(located.id.clone(), local)) {
            Some(local) => {
                let package = self.read_package(&local, LoadScope::AllCapabilities);
                self.assemble_configured(config, &local, package)
            }
            None => self.assemble_configured(config, &located, Ok(package)),
        };
        plugin.trusted = trust.covers(&plugin);
        plugin.diagnostics.extend(crate::load::switched_off_needs(&plugin, config));
        plugin
    }
}
