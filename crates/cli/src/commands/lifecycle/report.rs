//! Telling what became of the plugins of a plan.

use std::collections::{BTreeMap, HashMap, HashSet};

use plugwright::authoring::audit;
use plugwright::manager::codes::FILES_IGNORED;
use plugwright::manager::{InstallPlan, Installed, ManagerError, RevisionDiff};
use plugwright::manifest::Diagnostic;
use plugwright::manifest::codes::FEATURE_UNSUPPORTED;
use plugwright::outcome::LoadedPlugin;
use plugwright::store::Change;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::context::{Batch, Context};
use crate::failure::CommandResult;
use crate::render::{self, text};

/// The most notes on unsupported features that are printed for one plugin.
const MAX_FEATURE_NOTES: usize = 6;

/// Prints each result, and gathers the notes and hints that come once at the end.
pub(crate) struct Report<'a> {
    context: &'a Context,
    batch: Batch<'a>,
    /// Whether a plugin's unsupported features are named, rather than counted.
    pub(crate) is_single: bool,
    /// Whether plugins that stay as they are get one line between them.
    pub(crate) counts_unchanged: bool,
    /// Whether the user has seen what changes already.
    pub(crate) has_shown_diffs: bool,
    /// The word for a move to another revision.
    pub(crate) verb: &'static str,
    /// What the audit has found in the plugins that are yet to be printed.
    findings: HashMap<String, Vec<Diagnostic>>,
    unchanged: usize,
    /// Plugins that stay as they are, although something newer is on offer.
    held_back: HashSet<String>,
    /// The hint for each plugin that waits for trust.
    untrusted: Vec<String>,
    /// Plugins with notes that were not shown, and how many each has.
    noted: Vec<(String, usize)>,
}

/// What a plan knew of a plugin.
#[derive(Default)]
struct Planned {
    diff: Option<RevisionDiff>,
    held_back: Option<String>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(context: &'a Context) -> Self {
        Self {
            context,
            batch: context.batch("plugins", "id"),
            is_single: false,
            counts_unchanged: false,
            has_shown_diffs: false,
            verb: "Updated",
            findings: HashMap::new(),
            unchanged: 0,
            held_back: HashSet::new(),
            untrusted: Vec::new(),
            noted: Vec::new(),
        }
    }

    pub(crate) fn commit(&mut self, plan: InstallPlan<'_>) -> CommandResult {
        let planned = plan.attempts().iter().flat_map(|attempt| &attempt.result).map(|one| {
            let diff = one.diff().cloned();
            let held_back = one.held_back().map(str::to_owned);
            (one.id().to_string(), Planned { diff, held_back })
        });
        let planned: HashMap<_, _> = planned.collect();
        let lock = plan.project().map(|root| root.join("plugwright.lock"));
        let read_lock = || std::fs::read(lock.as_ref()?).ok();
        let before = read_lock();
        let attempts = plan.commit()?;
        let installed: Vec<_> = attempts.iter().flat_map(|attempt| &attempt.result).collect();
        self.findings = if let [only] = installed[..] {
            HashMap::from([audited(only)])
        } else {
            installed.into_par_iter().map(audited).collect()
        };
        for attempt in attempts {
            let planned = planned.get(&attempt.name);
            self.planned(&attempt.name, attempt.result, planned.unwrap_or(&Planned::default()));
        }
        if let Some(lock) = &lock
            && read_lock() != before
        {
            let hint =
                format!("`{}` has changed; commit it with `plugwright.toml`", lock.display());
            self.context.terminal.hint(hint);
        }
        Ok(())
    }

    pub(crate) fn add(&mut self, name: &str, result: Result<Installed, ManagerError>) {
        self.findings.extend(result.iter().map(audited));
        self.planned(name, result, &Planned::default());
    }

    /// A plugin of the project for which there was nothing to plan.
    pub(crate) fn synced(&mut self, plugin: &LoadedPlugin) {
        self.plugin(plugin, Change::Unchanged, "", json!({ "project": true }));
    }

    fn planned(&mut self, name: &str, result: Result<Installed, ManagerError>, planned: &Planned) {
        let terminal = &self.context.terminal;
        match result {
            Ok(Installed { plugin, change, needed_by, is_in_project, .. }) => {
                let reason = needed_by.iter().map(|needer| format!(" (needed by {needer})"));
                let fields = json!({
                    "project": is_in_project,
                    "neededBy": needed_by,
                    "heldBack": planned.held_back,
                    "diff": planned.diff,
                });
                if change == Change::Unchanged && planned.held_back.is_some() {
                    self.held_back.insert(plugin.config_name.clone());
                }
                self.plugin(&plugin, change, &reason.collect::<String>(), fields);
                if let Some(cause) = &planned.held_back {
                    terminal.note(format!("{name}: {cause}"));
                }
            }
            Err(error) => {
                if let ManagerError::ConsentNeeded { changes, .. } = &error
                    && !self.has_shown_diffs
                {
                    terminal.say(format!("What would change in {name}:"));
                    let rest = planned.diff.iter().flat_map(render::diff::parts_and_files);
                    terminal.say_lines(text::part_changes(changes).into_iter().chain(rest));
                }
                self.batch.failed_with(name, &error, json!({ "diff": planned.diff }));
            }
        }
    }

    fn plugin(&mut self, plugin: &LoadedPlugin, change: Change, reason: &str, more: Value) {
        let terminal = &self.context.terminal;
        let id = &plugin.config_name;
        let waits = plugin.has_parts_that_run() && !plugin.trusted;
        if waits {
            self.untrusted.push(trust_hint(plugin));
        }
        let is_held_back = self.held_back.contains(id);
        if self.counts_unchanged && change == Change::Unchanged && !self.context.json {
            self.unchanged += usize::from(!is_held_back);
            return;
        }
        let verb = match change {
            Change::Unchanged if is_held_back => "Held back",
            Change::Unchanged => "Up to date",
            _ if plugin.revision.is_none() => "Linked",
            Change::Updated => self.verb,
            Change::Repaired => "Repaired",
            _ => "Installed",
        };
        let findings = self.findings.remove(id).unwrap_or_default();
        let mut fields = Value::Null;
        if self.context.json
            && let Value::Object(more) = more
        {
            fields = json!(render::json::plugin(plugin));
            fields["change"] = json!(change);
            if let Some(diagnostics) = fields["diagnostics"].as_array_mut() {
                diagnostics.extend(findings.iter().map(|finding| json!(finding)));
            }
            for (key, value) in more {
                fields[key] = value;
            }
        }
        let version = text::installed_version(plugin, self.context.manager.store());
        let title = text::with_version(id, version.as_deref());
        let place = if plugin.trusted && plugin.sandbox.is_some() { " in the sandbox" } else { "" };
        let line = format!("{verb} {}{place}{reason}: {}", title, text::contents(plugin));
        self.batch.done(id, line, fields);
        if change == Change::Installed
            && let Some(skill) = plugin.onboarding_skill()
        {
            terminal
                .hint(format!("to get started with {id}, ask your agent for the skill `{skill}`"));
        }
        let mut notes = text::report_problems(terminal, plugin);
        for finding in &findings {
            terminal.diagnostic(Some(id), finding);
        }
        for note in plugin.diagnostics.iter().filter(|note| note.code() == FILES_IGNORED.name()) {
            terminal.diagnostic(Some(id), note);
            notes -= 1;
        }
        if self.is_single {
            // Many skills of one plugin often have the same key.
            let mut shown = HashSet::new();
            for note in &plugin.diagnostics {
                if note.code() == FEATURE_UNSUPPORTED.name()
                    && shown.len() < MAX_FEATURE_NOTES
                    && shown.insert(note.message())
                {
                    terminal.diagnostic(Some(id), note);
                }
            }
            notes -= shown.len();
        }
        if notes > 0 {
            self.noted.push((id.clone(), notes));
        }
    }

    pub(crate) fn finish(self) -> CommandResult {
        let terminal = &self.context.terminal;
        if self.unchanged > 0 {
            terminal.line(format!("Up to date: {}", text::count(self.unchanged, "plugin")));
        }
        if self.counts_unchanged && !self.held_back.is_empty() && !self.context.json {
            terminal.line(format!("Held back: {}", text::count(self.held_back.len(), "plugin")));
        }
        let notes = text::count(self.noted.iter().map(|(_, notes)| notes).sum(), "note");
        match &self.noted[..] {
            [] => {}
            [(id, _)] => terminal
                .note(format!("`plugwright explain {id}` shows {notes} on what it does not use")),
            many => terminal.note(format!(
                "`plugwright explain ID` shows {notes} on what {} plugins do not use",
                many.len()
            )),
        }
        match &self.untrusted[..] {
            [] => {}
            [hint] => terminal.hint(hint),
            many => terminal.hint(format!(
                "{} plugins have parts that wait for `plugwright trust ID`; `plugwright list` shows which",
                many.len()
            )),
        }
        self.batch.finish()
    }
}

/// Says what waits for trust, such as `its server and hooks`.
fn trust_hint(plugin: &LoadedPlugin) -> String {
    let parts = plugin.running_parts();
    let mut counts = BTreeMap::<_, usize>::new();
    for part in &parts {
        let noun = match part.kind {
            "shell" => "shell command",
            "permission" => "tool permission",
            "lsp" => "language server",
            "process" => "program",
            kind => kind,
        };
        *counts.entry(noun).or_default() += 1;
    }
    let named = |(noun, number): (&str, usize)| {
        if number == 1 { noun.to_owned() } else { format!("{noun}s") }
    };
    let mut nouns: Vec<_> = counts.into_iter().map(named).collect();
    let mut listed = nouns.pop().unwrap_or_default();
    if !nouns.is_empty() {
        listed = format!("{} and {listed}", nouns.join(", "));
    }
    let verb = if parts.len() == 1 { "waits" } else { "wait" };
    let skills = if plugin.skills.is_empty() { "" } else { "; skills work already" };
    format!("its {listed} {verb} for `plugwright trust {}`{skills}", plugin.config_name)
}

/// A plugin's id, and what the audit finds in it if its files are new.
fn audited(Installed { plugin, change, .. }: &Installed) -> (String, Vec<Diagnostic>) {
    let findings = match &plugin.root {
        Some(root) if *change != Change::Unchanged => audit(root, &plugin.running_parts()),
        _ => Vec::new(),
    };
    (plugin.config_name.clone(), findings)
}
