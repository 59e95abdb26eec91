//! Committing a plan: steps 2 to 7 of "Installing" in `docs/store.md`.

use std::collections::{BTreeSet, HashMap};

use plugwright_loaders::Package;
use plugwright_manifest::{LoadScope, PluginId, VersionRange};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::{Change, Publication, Revision, StoreWriter};

use super::candidate::{Candidate, Content};
use super::node_modules::NodeDownloads;
use super::preconditions::{Preconditions, overtaken};
use super::{Additions, InstallPlan, Installed, Installer};
use crate::config::ConfigEditor;
use crate::guards::{GuardRefresh, refresh_guards};
use crate::home::Transaction;
use crate::load::{
    Inventory, InventoryRecord, Loader, disabled_dependencies, read_inventory, version_of,
};
use crate::locate::{Located, read_package};
use crate::marketplaces::Marketplaces;
use crate::project::{LockedPlugin, Project};
use crate::trust::{TrustFile, edit_trust};
use crate::{Attempt, ManagerError, TrustReview};

/// The state that a commit reads under the writer lock, and then changes.
struct Commit<'a> {
    loader: Loader<'a>,
    transaction: &'a Transaction<'a>,
    project: Option<Project>,
    trust: TrustFile,
    requires_sandbox: bool,
    inventory: Inventory,
}

/// A candidate whose content has been handed to the store.
struct Pending {
    package: Package,
    review: TrustReview,
    needed_by: Option<PluginId>,
    is_in_project: bool,
    is_asked_for: bool,
    lock_entry: Option<LockedPlugin>,
}

/// A revision that is in the store, and what it took to get it there.
#[derive(Clone)]
struct Placed {
    revision: Revision,
    change: Change,
    /// Whether a hand-placed `local` folder is loaded instead.
    is_hidden: bool,
}

/// What is put in place for the user, or for the project. A plugin may be in both batches.
#[derive(Default)]
struct Batch {
    staged: Vec<Publication>,
    placed: HashMap<PluginId, Result<Placed, ManagerError>>,
}

impl InstallPlan<'_> {
    /// Installs every candidate. It returns a result for each name in the order asked, and then
    /// for the other plugins that came or changed with them.
    pub fn commit(self) -> Result<Vec<Attempt<Installed>>, ManagerError> {
        // Step 1, choosing versions and staging the packages, has made this plan.
        let Self {
            installer: Installer { home, loader, marketplaces, .. },
            mut attempts,
            staging,
            additions,
            project,
        } = self;
        let _span = tracing::info_span!("commit", plugins = attempts.len()).entered();
        let node_modules = NodeDownloads::for_plan(marketplaces, &staging, &mut attempts);

        // Step 2: take the writer lock, and read the config and the project again.
        let source = additions.source.as_ref();
        let _checkouts = source.map(|source| source.lock(marketplaces)).transpose()?;
        let mut transaction = home.begin(&staging)?;
        let mut project = project.map(|plan| plan.open(home)).transpose()?;
        if let Some(source) = source {
            let of_project = project.as_mut().map(|project| &mut project.config);
            source.add_to(marketplaces, of_project.unwrap_or(&mut transaction.config))?;
        }
        let consents: Vec<_> = consented(&attempts).map(|one| one.review.clone()).collect();
        for review in &consents {
            if let Some(settings) = transaction.config.plugins.get_mut(review.id().as_str()) {
                settings.sandbox.choice = review.sandbox_choice();
            }
        }
        let transaction = &transaction;

        // Step 3: record consent first, so that a guard is on at every moment of an update.
        let trust = edit_trust(home, &transaction.writer, |trust| {
            for candidate in attempts.iter().flat_map(|attempt| &attempt.result) {
                if let Some(old) = candidate.before_promotion() {
                    trust.carry_over(old, &candidate.review);
                }
            }
            for review in &consents {
                trust.grant(review);
            }
        })?;
        let refresh = GuardRefresh {
            plugins: Some(attempts.iter().map(|attempt| attempt.name.clone()).collect()),
            consented: consents.iter().map(|review| review.id().to_string()).collect(),
        };
        let config = &transaction.config;
        Preconditions {
            home,
            config,
            project: project.as_ref(),
            additions: &additions,
            trust: &trust,
        }
        .enforce(&mut attempts);

        // Steps 4 to 6: the store flushes the copies, moves them into place and activates them.
        let mut commit = Commit {
            loader,
            transaction,
            project,
            trust,
            requires_sandbox: home.requires_sandbox(),
            inventory: read_inventory(home),
        };
        let mut results = commit.publish(attempts);
        node_modules.attach(home, &transaction.writer, &mut results);

        // Step 7: enable the plugins in the config, and in the project's files.
        commit.enable(&results, &additions, &refresh.consented, marketplaces)?;

        commit.inventory.save();
        loader.clear_cache();
        refresh_guards(loader, &transaction.writer, refresh)?;
        Ok(results)
    }
}

fn consented(attempts: &[Attempt<Candidate>]) -> impl Iterator<Item = &Candidate> {
    attempts.iter().flat_map(|attempt| &attempt.result).filter(|candidate| candidate.has_consent)
}

impl Commit<'_> {
    /// Puts the candidates in the store. Those that nobody asked for and that stay as they were
    /// are left out of the results.
    fn publish(&mut self, attempts: Vec<Attempt<Candidate>>) -> Vec<Attempt<Installed>> {
        let writer = &self.transaction.writer;
        let mut for_user = Batch::default();
        let mut for_project = Batch::default();
        let mut hand_over = |candidate: Candidate| {
            let lock_entry = match &self.project {
                Some(project) if candidate.is_in_project => project.lock_entry(&candidate),
                _ => None,
            };
            let Candidate {
                content, package, review, needed_by, is_in_project, is_asked_for, ..
            } = candidate;
            match content {
                Content::Staged(new) if is_in_project => {
                    for_project.staged.push(new.without_activating())
                }
                content if is_in_project => for_project.add(writer, review.id(), content),
                content => for_user.add(writer, review.id(), content),
            }
            Pending { package, review, needed_by, is_in_project, is_asked_for, lock_entry }
        };
        let pending: Vec<_> =
            attempts.into_iter().map(|attempt| attempt.map(&mut hand_over)).collect();
        // Publishing for the user collects garbage, which would delete project revisions that are
        // not pinned yet. So it comes first.
        for_user.publish(writer);
        for_project.publish(writer);

        let mut results = Vec::new();
        for Attempt { name, result } in pending {
            let is_asked_for = result.as_ref().is_ok_and(|pending| pending.is_asked_for);
            let result = result.and_then(|pending| {
                let batch = if pending.is_in_project { &for_project } else { &for_user };
                let id = pending.review.id();
                let placed = batch.placed.get(id).cloned().ok_or_else(|| overtaken(id))??;
                Ok(self.put_to_use(pending, placed))
            });
            let is_unchanged =
                result.as_ref().is_ok_and(|installed| installed.change == Change::Unchanged);
            if is_asked_for || !is_unchanged {
                results.push(Attempt { name, result });
            }
        }
        results
    }

    /// Pins a project's revision, and loads the plugin as the user will get it.
    fn put_to_use(&mut self, pending: Pending, placed: Placed) -> Installed {
        let Pending { package, review, needed_by, is_in_project, lock_entry, .. } = pending;
        let Placed { revision, mut change, is_hidden } = placed;
        let id = review.id();
        tracing::info!(plugin = %id, revision = revision.name(), ?change, "stored a plugin");
        let mut located = Located::stored(id.clone(), revision);
        if change != Change::Unchanged {
            self.inventory.extend(InventoryRecord::of(&located, &package));
        }
        let mut config = &self.transaction.config;
        if is_in_project && let Some(project) = &mut self.project {
            change = project.pin(id, review.identity(), lock_entry).unwrap_or(change);
            config = &project.config;
        }
        let mut package = Ok(package);
        if is_hidden && let Ok(Some(local)) = self.loader.home.store.active(id) {
            located = Located::stored(id.clone(), local);
            package = read_package(&located, LoadScope::AllCapabilities);
        }
        let mut plugin = self.loader.assemble_configured(config, &located, package);
        self.trust.apply_and_confine(&mut plugin, config, self.requires_sandbox);
        plugin.diagnostics.extend(disabled_dependencies(&plugin, config));
        Installed { plugin, change, review, needed_by, is_in_project }
    }

    fn enable(
        &mut self,
        results: &[Attempt<Installed>],
        additions: &Additions,
        consented: &BTreeSet<String>,
        marketplaces: Marketplaces<'_>,
    ) -> Result<(), ManagerError> {
        let installed = || results.iter().flat_map(|attempt| &attempt.result);
        let is_added = |installed: &Installed| additions.plugins.contains(installed.review.id());
        let mut new_source = None;
        if let Some(source) = &additions.source
            && installed().any(is_added)
        {
            let saved = marketplaces.home.sources(&marketplaces.home.user_config()?);
            source.keep_files(marketplaces, self.transaction, &saved)?;
            new_source = Some((source, saved));
        }
        self.transaction.edit_config(|editor| {
            if let Some((source, saved)) = &new_source {
                source.write_config(editor, saved);
            }
            for installed in installed().filter(|installed| !installed.is_in_project) {
                let name = &installed.plugin.config_name;
                if is_added(installed) {
                    additions.write(editor, &installed.plugin, None);
                } else if !self.transaction.config.plugins.contains_key(name) {
                    editor.set(&["plugins", name], "enabled", true);
                }
            }
            for installed in installed() {
                let name = &installed.plugin.config_name;
                let is_configured =
                    !installed.is_in_project || self.transaction.config.plugins.contains_key(name);
                if is_configured && consented.contains(name) {
                    installed.review.write_sandbox_choice(editor);
                }
            }
        })?;
        let Some(project) = self.project.take() else { return Ok(()) };
        let added = installed().filter(|installed| is_added(installed)).map(|added| &added.plugin);
        project.save(&self.transaction.writer, additions, added.collect())
    }
}

impl Batch {
    /// Queues a staged package. A stored revision stays as it is, and a rollback happens at once.
    fn add(&mut self, writer: &StoreWriter<'_>, id: &PluginId, content: Content) {
        let placed = match content {
            Content::Staged(new) => return self.staged.push(*new),
            Content::Stored(revision) => {
                Ok(Placed { revision: *revision, change: Change::Unchanged, is_hidden: false })
            }
            Content::Previous(revision) => match writer.roll_back(id, *revision) {
                Ok(published) => published.map(Placed::from).ok_or_else(|| overtaken(id)),
                Err(error) => Err(error.into()),
            },
        };
        self.placed.insert(id.clone(), placed);
    }

    fn publish(&mut self, writer: &StoreWriter<'_>) {
        if self.staged.is_empty() {
            return;
        }
        let ids: Vec<_> = self.staged.iter().map(|new| new.id().clone()).collect();
        for (id, result) in ids.into_iter().zip(writer.publish(std::mem::take(&mut self.staged))) {
            self.placed.insert(id, result.map(Placed::from).map_err(ManagerError::from));
        }
    }
}

impl From<plugwright_store::Published> for Placed {
    fn from(published: plugwright_store::Published) -> Self {
        let is_hidden = published.hidden_by.is_some();
        Self { revision: published.revision, change: published.change, is_hidden }
    }
}

impl Additions {
    /// Enables a plugin in a config or a project's file. `pin` is the range that it has so far.
    pub(super) fn write(
        &self,
        editor: &mut ConfigEditor,
        plugin: &LoadedPlugin,
        pin: Option<&VersionRange>,
    ) {
        let table = ["plugins", &plugin.config_name];
        let version = version_of(plugin.version.as_deref());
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
