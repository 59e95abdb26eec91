//! Plugins in words.

use plugwright::manager::{PartChanges, RunningPart, TrustReview};
use plugwright::manifest::text::shorten;
use plugwright::manifest::{Severity, SkillKind};
use plugwright::outcome::LoadedPlugin;

use crate::terminal::Terminal;

const DESCRIPTION_CHARACTERS: usize = 72;
const NAME_COLUMN: usize = 40;

/// `1 skill`, `2 skills`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The id, and the version if there is one.
pub(crate) fn title(plugin: &LoadedPlugin) -> String {
    plugin.version.iter().fold(plugin.config_name.clone(), |id, version| format!("{id} {version}"))
}

pub(crate) fn status(plugin: &LoadedPlugin) -> &'static str {
    match plugin {
        _ if !plugin.enabled => "disabled",
        _ if plugin.error.is_some() => "error",
        _ if plugin.has_parts_that_run() && !plugin.trusted => "untrusted",
        _ => "active",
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
    // Servers come first among the running parts, in their own order.
    let switches = plugin
        .mcp_servers
        .iter()
        .map(|server| server.policy.is_enabled())
        .chain(std::iter::repeat(true));
    let running = RunningPart::of_plugin(plugin).into_iter().zip(switches);
    let running = running.map(|(part, is_on)| (part.kind, named(&part.name, is_on), part.runs));
    let apps = plugin.apps.iter().map(|app| ("app", app.name.clone(), app.connector_id.clone()));
    let heading = format!("{} ({})", title(plugin), status(plugin));
    [heading]
        .into_iter()
        .chain(aligned("  ", skills.chain(agents).chain(running).chain(apps).collect()))
        .collect()
}

/// A line for each command or address, in full.
pub(crate) fn running_parts(indent: &str, parts: &[RunningPart]) -> Vec<String> {
    aligned(
        indent,
        parts.iter().map(|part| (part.kind, part.name.clone(), part.runs.clone())).collect(),
    )
}

/// All that consent to a plugin covers.
pub(crate) fn review(review: &TrustReview) -> Vec<String> {
    let mut lines = running_parts("  ", review.parts());
    if review.sees_all_variables() {
        lines.push("  Its hook commands see every variable of your environment.".to_owned());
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
        all.partition(|said| said.severity() == Severity::Note);
    problems
        .into_iter()
        .for_each(|problem| terminal.diagnostic(Some(&plugin.config_name), problem));
    notes.len()
}

fn aligned(indent: &str, rows: Vec<(&str, String, String)>) -> Vec<String> {
    let width =
        rows.iter().map(|(_, name, _)| name.chars().count()).max().unwrap_or(0).min(NAME_COLUMN);
    rows.iter()
        .map(|(kind, name, rest)| {
            format!("{indent}{kind:7}  {name:width$}  {rest}").trim_end().to_owned()
        })
        .collect()
}
