//! Plugins in words.

use plugwright::manager::{PartChanges, RunningPart, TrustReview};
use plugwright::manifest::text::shorten;
use plugwright::manifest::{Permissions, Runnable, Severity, SkillKind};
use plugwright::marketplace::{CatalogEntry, InstallPolicy, PluginSource};
use plugwright::outcome::LoadedPlugin;
use plugwright::store::{PluginStore, Revision};

use crate::terminal::Terminal;

const DESCRIPTION_CHARACTERS: usize = 72;
const SHORT_COMMIT: usize = 7;
const MIN_KIND_COLUMN: usize = 7;
const NAME_COLUMN: usize = 40;

/// `1 skill`, `2 skills`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The id, and the version if there is one.
pub(crate) fn title(plugin: &LoadedPlugin) -> String {
    with_version(&plugin.config_name, plugin.version.as_deref())
}

pub(crate) fn with_version(name: &str, version: Option<&str>) -> String {
    version.map_or_else(|| name.to_owned(), |version| format!("{name} {version}"))
}

/// The version that a plugin states. Its `version` may be only the name of its folder.
pub(crate) fn declared_version(plugin: &LoadedPlugin) -> Option<&str> {
    plugin.version.as_deref().filter(|version| !is_folder_name(version))
}

/// Whether this is how the store names the folder of a plugin with no version.
pub(crate) fn is_folder_name(version: &str) -> bool {
    version.starts_with("local+")
}

/// `1.2.0 (3fa9c1d)`, or whichever of the two there is.
pub(crate) fn version_at(version: Option<&str>, commit: Option<&str>) -> Option<String> {
    let Some(commit) = commit else { return version.map(str::to_owned) };
    let commit = commit.get(..SHORT_COMMIT).unwrap_or(commit);
    Some(match version {
        Some(version) if !is_folder_name(version) => format!("{version} ({commit})"),
        _ => commit.to_owned(),
    })
}

/// The stored revision that a plugin is loaded from, or would be if it were enabled.
pub(crate) fn revision(plugin: &LoadedPlugin, store: &PluginStore) -> Option<Revision> {
    let id = plugin.id.as_ref()?;
    match &plugin.identity {
        Some(identity) => store.revision(id, identity).ok()?,
        None => store.active(id).ok()?,
    }
}

/// A plugin's version, with its commit if it came from git.
pub(crate) fn installed_version(plugin: &LoadedPlugin, store: &PluginStore) -> Option<String> {
    let revision = revision(plugin, store);
    version_at(plugin.version.as_deref(), revision.as_ref().and_then(Revision::commit))
}

pub(crate) fn status(plugin: &LoadedPlugin) -> &'static str {
    if !plugin.enabled {
        "disabled"
    } else if plugin.error.is_some() {
        "error"
    } else if plugin.has_parts_that_run() && !plugin.trusted {
        "untrusted"
    } else {
        "active"
    }
}

/// Whether a catalog's entry is installed, or could be.
pub(crate) fn entry_status(entry: &CatalogEntry, is_installed: bool) -> &'static str {
    if is_installed {
        "installed"
    } else if entry.installation == InstallPolicy::NotAvailable {
        "unavailable"
    } else if matches!(entry.source, PluginSource::Unsupported(_)) {
        "unsupported"
    } else {
        "available"
    }
}

/// What a plugin brings, such as `2 skills, 1 server`.
pub(crate) fn contents(plugin: &LoadedPlugin) -> String {
    let commands =
        plugin.skills.iter().filter(|skill| skill.declaration.kind == SkillKind::Command).count();
    let counts = [
        (plugin.skills.len() - commands, "skill"),
        (commands, "command"),
        (plugin.agents.len(), "agent"),
        (plugin.rules.len(), "rule"),
        (plugin.declared_servers().count(), "server"),
        (plugin.hook_handlers().count(), "hook"),
        (plugin.apps.len(), "app"),
        (plugin.service.iter().len(), "service"),
    ];
    let present: Vec<_> = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(*number, noun))
        .collect();
    if present.is_empty() {
        "nothing that Plugwright can use".to_owned()
    } else {
        present.join(", ")
    }
}

/// A heading, and a line for each part.
pub(crate) fn plugin(plugin: &LoadedPlugin) -> Vec<String> {
    let named =
        |name: &str, is_on: bool| if is_on { name.to_owned() } else { format!("{name} (off)") };
    let brief = |description: &str| shorten(description, DESCRIPTION_CHARACTERS).into_owned();
    let skills = plugin.skills.iter().map(|skill| {
        let kind = if skill.declaration.kind == SkillKind::Command { "command" } else { "skill" };
        (
            kind,
            named(&skill.declaration.name, skill.is_enabled()),
            brief(&skill.declaration.description),
        )
    });
    let agents =
        plugin.agents.iter().map(|agent| ("agent", agent.name.clone(), brief(&agent.description)));
    let rules = plugin.rules.iter().map(|rule| ("rule", rule.name.clone(), rule.path.to_string()));
    let running = plugin.runnables().map(|runnable| {
        let is_off = matches!(runnable, Runnable::Server(server) if !server.policy.is_enabled());
        let part = RunningPart::from(runnable);
        (part.kind, named(&part.name, !is_off), part.runs)
    });
    let apps = plugin.apps.iter().map(|app| ("app", app.name.clone(), app.connector_id.clone()));
    let heading = format!("{} ({})", title(plugin), status(plugin));
    [heading]
        .into_iter()
        .chain(aligned(
            "  ",
            skills.chain(agents).chain(rules).chain(running).chain(apps).collect(),
        ))
        .collect()
}

/// A line for each command or address, in full.
pub(crate) fn running_parts(indent: &str, parts: &[RunningPart]) -> Vec<String> {
    let row = |part: &RunningPart| match part.format {
        Some(format) => (part.kind, format!("{} (for {format})", part.name), part.runs.clone()),
        None => (part.kind, part.name.clone(), part.runs.clone()),
    };
    aligned(indent, parts.iter().map(row).collect())
}

/// All that consent to a plugin covers.
pub(crate) fn review(review: &TrustReview) -> Vec<String> {
    if let Some(permissions) = review.sandbox() {
        return sandboxed_review(review.parts(), permissions);
    }
    let mut lines = running_parts("  ", review.parts());
    if review.has_stdio_server() {
        let line = "  Its server commands get your proxy, certificate, registry, display and folder variables.";
        lines.push(line.to_owned());
    }
    if review.sees_all_variables() {
        lines.push("  Its hook commands see every variable of your environment.".to_owned());
    }
    if review.parts().iter().any(|part| part.is_run_by_host) {
        let line = "  A connected agent itself runs its language servers, its programs and what its Markdown files hold.";
        lines.push(line.to_owned());
    }
    if review.parts().iter().any(|part| matches!(part.kind, "shell" | "permission")) {
        let line = "  An agent built on Plugwright runs its skills' commands once you approve each, and their `allowed-tools` unasked.";
        lines.push(line.to_owned());
    }
    lines
}

fn sandboxed_review(parts: &[RunningPart], permissions: &Permissions) -> Vec<String> {
    let asked = permissions.iter().map(RunningPart::of_permission);
    let mut lines = running_parts("  ", &asked.chain(parts.iter().cloned()).collect::<Vec<_>>());
    let line = "  In the sandbox, its commands read the project and write their own data. All else needs a permission.";
    lines.push(line.to_owned());
    if parts.iter().any(|part| part.is_run_by_host) {
        let line = "  Its language servers, its programs and what its Markdown files hold stay off, since an agent would run them outside.";
        lines.push(line.to_owned());
    }
    lines
}

pub(crate) fn part_changes(changes: &PartChanges) -> Vec<String> {
    match [running_parts("  + ", &changes.added), running_parts("  - ", &changes.removed)].concat()
    {
        lines if lines.is_empty() => {
            vec!["  its commands and addresses are the same, but its files have changed".to_owned()]
        }
        lines => lines,
    }
}

/// Prints a plugin's errors and warnings, and returns how many notes it has besides.
pub(crate) fn report_problems(terminal: &Terminal, plugin: &LoadedPlugin) -> usize {
    let all = plugin.error.iter().chain(&plugin.diagnostics);
    let (notes, problems): (Vec<_>, Vec<_>) =
        all.partition(|diagnostic| diagnostic.severity() == Severity::Note);
    for problem in problems {
        terminal.diagnostic(Some(&plugin.config_name), problem);
    }
    notes.len()
}

fn aligned(indent: &str, rows: Vec<(&str, String, String)>) -> Vec<String> {
    let width =
        rows.iter().map(|(_, name, _)| name.chars().count()).max().unwrap_or(0).min(NAME_COLUMN);
    let kind_width = rows.iter().map(|(kind, ..)| kind.len()).fold(MIN_KIND_COLUMN, usize::max);
    rows.iter()
        .map(|(kind, name, rest)| {
            format!("{indent}{kind:kind_width$}  {name:width$}  {rest}").trim_end().to_owned()
        })
        .collect()
}
