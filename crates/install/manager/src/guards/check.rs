//! Finding the guards that the user relies on and that did not load.

use std::path::{Path, PathBuf};

use plugwright_manifest::{CodingAgent, Diagnostic, Dialect, Guard, Hint, HookAction, Remedy};
use plugwright_outcome::{LoadedPlugin, PluginLoadOutcome};

use super::{BrokenGuards, declared_guards, has_unreadable_hooks, hook_error, missing_from};
use crate::home::{Home, checkouts_of};
use crate::trust::{
    GuardEntries, GuardEntry, GuardRecord, TrustFault, TrustFile, guards_on_disk,
    is_declared_identity, read_guard_record, read_trust, trust_path,
};
use crate::{LINK_MARKETPLACE, ManagerError, PluginsConfig, codes};

/// What is read of a home, once, to check all its plugins' guards.
struct GuardCheck<'a> {
    home: &'a Home,
    config: &'a PluginsConfig,
    /// The format whose manifests the load has read first.
    format: Option<Dialect>,
    trust: Result<TrustFile, TrustFault>,
    record: Option<GuardRecord>,
}

/// The guards that `outcome`, loaded by the home's own `config`, should have and lacks.
pub(crate) fn find_broken_guards(
    home: &Home,
    config: &PluginsConfig,
    format: Option<Dialect>,
    outcome: &PluginLoadOutcome,
) -> Vec<BrokenGuards> {
    if !config.features().plugins || !config.features().hooks {
        return Vec::new();
    }
    let check = GuardCheck {
        home,
        config,
        format,
        trust: read_trust(home),
        record: read_guard_record(home),
    };
    let enabled = outcome.plugins().iter().filter(|plugin| plugin.enabled);
    let mut broken: Vec<_> = enabled.filter_map(|plugin| check.plugin(plugin)).collect();
    broken.extend(check.lost_from_config(outcome));
    broken.extend(check.lost_with_pins());
    broken.retain(|broken| !broken.guards.is_empty());
    broken
}

pub(crate) fn guards_broken_by(
    home: &Home,
    agent: Option<CodingAgent>,
    error: &ManagerError,
) -> Vec<BrokenGuards> {
    let fault = error.to_diagnostic();
    let broken = |plugin: &str, guards: Vec<Guard>| {
        BrokenGuards::new(plugin, guards, &fault.to_string(), repair_of(&fault))
    };
    let Some(record) = read_guard_record(home) else {
        // Which plugins guard what is not known, so any trusted one may guard anything.
        return match read_trust(home) {
            Ok(trust) => {
                trust.plugins().map(|name| broken(name, vec![Guard::every_tool()])).collect()
            }
            Err(_) => vec![broken("a trusted plugin", vec![Guard::every_tool()])],
        };
    };
    let pinned = entries_of_project(home, &record).into_iter().flatten();
    let entries = record.user.iter().chain(pinned);
    // The format that the config prefers cannot be read, so without an agent every format counts.
    let guards_of = |entry: &GuardEntry| match agent {
        Some(agent) => entry.guards_in(Some(agent.dialect())).to_vec(),
        None => entry.all_guards(),
    };
    let all = entries.map(|(name, entry)| broken(name, guards_of(entry)));
    all.filter(|broken| !broken.guards.is_empty()).collect()
}

/// The entries of the project of the working folder, whether or not its pins can be read.
fn entries_of_project<'a>(home: &Home, record: &'a GuardRecord) -> Option<&'a GuardEntries> {
    let root = home.project_root()?;
    if let Ok(Some(pins)) = home.pins_in_effect(&root) {
        return record.project(pins.project());
    }
    let mut checkouts = checkouts_of(&root).into_iter();
    record.project(&root).or_else(|| checkouts.find_map(|folder| record.project(&folder)))
}

/// One installed file of a plugin that is not as it was installed. This hashes them all.
pub(super) fn damaged_file(home: &Home, plugin: &LoadedPlugin) -> Option<PathBuf> {
    damaged_file_among(home, plugin, |_| true)
}

fn damaged_file_among(
    home: &Home,
    plugin: &LoadedPlugin,
    is_wanted: impl Fn(&str) -> bool,
) -> Option<PathBuf> {
    let revision = home.store.revision(plugin.id.as_ref()?, plugin.identity.as_ref()?).ok()??;
    let damaged = revision.damaged_files(is_wanted).ok()?;
    Some(revision.root().join(damaged.first()?))
}

impl GuardCheck<'_> {
    fn plugin(&self, plugin: &LoadedPlugin) -> Option<BrokenGuards> {
        let name = &plugin.config_name;
        let entry = self.entry(name);
        if let Some(error) = &plugin.error {
            let guards = match (entry, &self.trust) {
                (Some(entry), _) => entry.guards_in(self.format).to_vec(),
                // A project's plugin that was never synced was never in use either.
                _ if self.awaits_first_sync(name) => return None,
                (None, Ok(trust)) if trust.knows(name) => {
                    guards_on_disk(self.home, self.config, name, trust)
                }
                (None, _) => return None,
            };
            let fix = or_disable(repair_of(error), name);
            return Some(BrokenGuards::new(name, guards, &error.to_string(), fix));
        }
        if plugin.trusted { self.trusted(plugin, entry) } else { self.untrusted(plugin, entry) }
    }

    /// In a project that pins it, the project's entry; failing that, the user's own.
    fn entry(&self, name: &str) -> Option<&GuardEntry> {
        self.pinned_entry(name).or_else(|| self.record.as_ref()?.user.get(name))
    }

    fn pinned_entry(&self, name: &str) -> Option<&GuardEntry> {
        let layer = self.config.project.as_ref()?;
        let entry = self.record.as_ref()?.project(layer.synced_in())?.get(name)?;
        if self.config.has_pin(name) { Some(entry) } else { None }
    }

    fn awaits_first_sync(&self, name: &str) -> bool {
        self.config.is_in_project(name) && !self.config.has_pin(name)
    }

    /// A plugin that loads and is trusted can still have lost a guard, or a guard's script.
    fn trusted(&self, plugin: &LoadedPlugin, entry: Option<&GuardEntry>) -> Option<BrokenGuards> {
        let name = &plugin.config_name;
        let declared = declared_guards(plugin);
        let is_recorded = |entry: &&GuardEntry| plugin.identity.as_ref() == Some(&entry.identity);
        let lost = match entry.filter(is_recorded) {
            Some(entry) => missing_from(&declared, entry.guards_in(self.format)),
            None if has_unreadable_hooks(plugin) => vec![Guard::every_tool()],
            None => Vec::new(),
        };
        if !lost.is_empty()
            && let Some(file) = damaged_file(self.home, plugin)
        {
            return Some(self.damaged(name, lost, &file));
        }
        if let Some(broken) = self.changed_format(plugin, entry.filter(is_recorded), lost) {
            return Some(broken);
        }
        if let Some(file) = self.damaged_script(plugin) {
            return Some(self.damaged(name, declared, &file));
        }
        if !self.config.has_pin(name) || self.pinned_entry(name).filter(is_recorded).is_some() {
            return None;
        }
        let own = self.record.as_ref()?.user.get(name)?;
        Some(BrokenGuards::new(
            name,
            missing_from(&declared, own.guards_in(self.format)),
            "this project pins a revision that lacks a guard of your own",
            Hint::from("to accept that revision, ") + trust_hint(name) + " in the project",
        ))
    }

    /// The host's own manifest has changed under a plugin whose identity is the same.
    fn changed_format(
        &self,
        plugin: &LoadedPlugin,
        entry: Option<&GuardEntry>,
        lost: Vec<Guard>,
    ) -> Option<BrokenGuards> {
        let format = self.format?;
        let recorded = entry?.formats.get(&format)?;
        let lost = if plugin.read_for == Some(format) { lost } else { recorded.clone() };
        if lost.is_empty() {
            return None;
        }
        let name = &plugin.config_name;
        let cause = format!("what it declares for {format} has changed since it was trusted");
        let fix = or_disable(trust_hint(name), name);
        Some(BrokenGuards::new(name, lost, &cause, fix))
    }

    /// An emptied script exits with 0, so the files that a guard's command names are hashed.
    fn damaged_script(&self, plugin: &LoadedPlugin) -> Option<PathBuf> {
        let mut words = Vec::new();
        for handler in plugin.hook_handlers().filter(|handler| handler.guard().is_some()) {
            if let HookAction::Command { command, args, command_windows, .. } = &handler.action {
                words.push(command);
                words.extend(args.iter().flatten().chain(command_windows));
            }
        }
        if words.is_empty() {
            return None;
        }
        let is_separator = |c: char| c.is_whitespace() || "\"';&|()<>=".contains(c);
        let words: Vec<_> = words.iter().flat_map(|text| text.split(is_separator)).collect();
        let is_named = |path: &str| words.iter().any(|word| Path::new(word).ends_with(path));
        damaged_file_among(self.home, plugin, is_named)
    }

    fn damaged(&self, name: &str, guards: Vec<Guard>, file: &Path) -> BrokenGuards {
        let cause = format!("`{}` is not as it was installed", file.display());
        let repair = if self.config.has_pin(name) {
            Remedy::RepairProject
        } else {
            Remedy::Install { plugin: name.to_owned() }
        };
        BrokenGuards::new(name, guards, &cause, repair.run() + " to repair it")
    }

    fn untrusted(&self, plugin: &LoadedPlugin, entry: Option<&GuardEntry>) -> Option<BrokenGuards> {
        let name = &plugin.config_name;
        let is_link = plugin.id.as_ref().is_some_and(|id| id.marketplace() == LINK_MARKETPLACE);
        let may_have_been_trusted = match &self.trust {
            Ok(trust) => trust.knows(name) && (is_link || self.has_no_receipt(plugin)),
            Err(_) => self.record.is_none(),
        };
        let guards = match entry {
            Some(entry) => entry.guards_in(self.format).to_vec(),
            None if !may_have_been_trusted => return None,
            None if has_unreadable_hooks(plugin) => vec![Guard::every_tool()],
            None => declared_guards(plugin),
        };
        let review = trust_hint(name);
        let (cause, repair) = match (&self.trust, hook_error(plugin)) {
            (Err(fault), _) => (fault.cause(), fault.hint().map_or(review, Hint::from)),
            (Ok(trust), _) if !trust.knows(name) => {
                let file = trust_path(self.home);
                (format!("its trust is gone from `{}`", file.display()), review)
            }
            (Ok(_), Some(error)) => {
                let root = plugin.root.clone().unwrap_or_default();
                (format!("in `{}`, {error}", root.display()), "correct that file".into())
            }
            (Ok(_), None) if !is_link && self.has_no_receipt(plugin) => {
                let root = plugin.root.clone().unwrap_or_default();
                let cause =
                    format!("no receipt says that `{}` is what you trusted", root.display());
                (cause, Remedy::Install { plugin: name.clone() }.run() + ", or " + review)
            }
            (Ok(_), None) => ("it has changed since it was trusted".to_owned(), review),
        };
        let fix = or_disable(repair, name);
        Some(BrokenGuards::new(name, guards, &cause, fix))
    }

    fn has_no_receipt(&self, plugin: &LoadedPlugin) -> bool {
        plugin.identity.as_deref().is_some_and(is_declared_identity)
    }

    /// An emptied or deleted config would otherwise pass for one that wants no plugins.
    fn lost_from_config(&self, outcome: &PluginLoadOutcome) -> Vec<BrokenGuards> {
        let mut broken = Vec::new();
        for (name, entry) in self.record.iter().flat_map(|record| &record.user) {
            let has_switch =
                self.config.plugins.get(name).is_some_and(|settings| settings.enabled.is_some());
            if outcome.plugin(name).is_some() || has_switch {
                continue;
            }
            let cause = format!("it is gone from `{}`", self.home.config_path().display());
            let fix = Hint::from("restore that file or add the plugin again; or ")
                + Remedy::RevokeTrust { plugin: name.clone() }.worded("do without it by {}");
            broken.push(BrokenGuards::new(
                name,
                entry.guards_in(self.format).to_vec(),
                &cause,
                fix,
            ));
        }
        broken
    }

    /// The guards of a project that was synced, and whose pins no longer say so.
    fn lost_with_pins(&self) -> Vec<BrokenGuards> {
        let (None, Some(record)) = (&self.config.project, &self.record) else { return Vec::new() };
        let (Some(root), Some(entries)) =
            (self.home.project_root(), entries_of_project(self.home, record))
        else {
            return Vec::new();
        };
        let folder = self.home.store.project_state(&root);
        let cause = format!("the project's pins in `{}` are missing or damaged", folder.display());
        let broken = |(name, entry): (&String, &GuardEntry)| {
            BrokenGuards::new(
                name,
                entry.guards_in(self.format).to_vec(),
                &cause,
                Remedy::Sync.run(),
            )
        };
        entries.iter().map(broken).collect()
    }
}

fn repair_of(fault: &Diagnostic) -> Hint {
    fault.to_hint().unwrap_or_else(|| "correct that file".into())
}

fn trust_hint(plugin: &str) -> Hint {
    Remedy::Trust { plugin: plugin.to_owned() }.run()
}

fn or_disable(repair: Hint, plugin: &str) -> Hint {
    repair + "; or " + Remedy::Disable { plugin: plugin.to_owned() }.worded("do without it by {}")
}

impl BrokenGuards {
    fn new(plugin: &str, guards: Vec<Guard>, cause: &str, fix: Hint) -> Self {
        let message = format!("the guards of `{plugin}` cannot run: {cause}");
        let cause = Diagnostic::new(codes::GUARD_BROKEN, message).with_hint(fix);
        Self { plugin: plugin.to_owned(), guards, cause }
    }
}
