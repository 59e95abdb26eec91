//! Which of the plugins and skills in a source to install.

use plugwright::manager::{ManagerError, Marketplace, PendingSource, codes};
use plugwright::manifest::{Diagnostic, text};
use plugwright::marketplace::codes::{ENTRY_SKIPPED, SUBMODULE_SKIPPED};
use plugwright::marketplace::{Catalog, CatalogEntry, InstallPolicy};
use serde_json::json;

use crate::context::Context;

/// How many names an error lists.
const MAX_NAMES: usize = 12;

/// What the command line says about the choice.
pub(super) struct Choice<'a> {
    pub(super) all: bool,
    pub(super) plugins: &'a [String],
    pub(super) skills: &'a [String],
}

impl Choice<'_> {
    /// The names of the plugins to install. There are none if a person was asked and picked none.
    pub(super) fn of(
        &self,
        source: &PendingSource,
        context: &Context,
    ) -> Result<Vec<String>, ManagerError> {
        let marketplace = source.marketplace();
        warn_of_submodules(marketplace, context);
        // `--skill '*'` is how READMEs ask `npx skills` for everything.
        if self.all || self.skills.iter().any(|skill| skill == "*") {
            if let Some(named) = source.named_plugin() {
                return Ok(vec![named.to_owned()]);
            }
            return Ok(everything(marketplace, context));
        }
        for plugin in self.plugins {
            check_offered(plugin, source)?;
        }
        let mut names = self.plugins.to_vec();
        for skill in self.skills {
            names.push(source.plugin_for_skill(skill)?);
        }
        if !names.is_empty() {
            return Ok(names);
        }
        match available(source)[..] {
            [] => Ok(everything(marketplace, context)),
            [only] => Ok(vec![only.name.clone()]),
            ref several if context.terminal.can_ask() => Ok(pick(several, context)),
            ref several => Err(undecided(several).into()),
        }
    }
}

/// The source is no marketplace yet, so the usual hint, `list --available`, would not show it.
fn check_offered(plugin: &str, source: &PendingSource) -> Result<(), Diagnostic> {
    let marketplace = source.marketplace();
    let names = marketplace.entries().map(|entry| &*entry.name);
    let is_listed = |catalog: &Catalog| {
        catalog.entry(plugin).is_some()
            || catalog.skipped(plugin).is_some()
            || catalog.renamed(plugin).is_some()
    };
    if plugin.contains('@') || marketplace.catalog.iter().any(is_listed) {
        return Ok(());
    }
    let hint = if source.plugin_for_skill(plugin).is_ok() {
        format!("that is a skill, so write `--skill {plugin}`")
    } else {
        let list = "run the command with `--list` instead, to see what the source offers";
        text::did_you_mean(plugin, names).unwrap_or_else(|| list.to_owned())
    };
    let message = format!("no plugin is named `{plugin}`");
    Err(Diagnostic::new(codes::NAME_UNKNOWN, message).with_hint(hint))
}

/// A submodule that could not be searched may hold what the user is looking for.
fn warn_of_submodules(marketplace: &Marketplace, context: &Context) {
    let diagnostics = marketplace.catalog.iter().flat_map(|catalog| catalog.diagnostics());
    for skipped in diagnostics.filter(|diagnostic| diagnostic.code() == SUBMODULE_SKIPPED.name()) {
        context.terminal.diagnostic(Some(&marketplace.name), skipped);
    }
}

fn available(source: &PendingSource) -> Vec<&CatalogEntry> {
    let entries = source.marketplace().entries();
    match source.named_plugin() {
        Some(named) => entries.filter(|entry| entry.name == named).collect(),
        None => entries.filter(|entry| entry.installation != InstallPolicy::NotAvailable).collect(),
    }
}

/// The names of all that a marketplace lets be installed. The user is told of the rest.
pub(super) fn everything(marketplace: &Marketplace, context: &Context) -> Vec<String> {
    let name = &marketplace.name;
    let (withheld, offered): (Vec<_>, Vec<_>) =
        marketplace.entries().partition(|entry| entry.installation == InstallPolicy::NotAvailable);
    for entry in withheld {
        context.terminal.note(format!(
            "`{}` is left out: its marketplace lists it as not available",
            entry.name
        ));
    }
    let diagnostics = marketplace.catalog.iter().flat_map(|catalog| catalog.diagnostics());
    for skipped in diagnostics.filter(|diagnostic| diagnostic.code() == ENTRY_SKIPPED.name()) {
        context.terminal.diagnostic(Some(name), skipped);
    }
    if offered.is_empty() {
        context.terminal.note(format!("`{name}` offers no plugins"));
    }
    offered.iter().map(|entry| entry.name.clone()).collect()
}

/// Prints what a source offers.
pub(super) fn list(source: &PendingSource, context: &Context) {
    warn_of_submodules(source.marketplace(), context);
    let entries = available(source);
    if context.json {
        let fields = |entry: &&CatalogEntry| json!({ "name": entry.name, "kind": kind(entry), "description": entry.description });
        let available: Vec<_> = entries.iter().map(fields).collect();
        return context.terminal.json(&json!({ "available": available }));
    }
    let rows = entries.iter().map(|entry| {
        [entry.name.clone(), kind(entry).to_owned(), entry.description.clone().unwrap_or_default()]
    });
    context.terminal.table(["NAME", "KIND", "DESCRIPTION"], rows);
}

fn kind(entry: &CatalogEntry) -> &'static str {
    if entry.manifest.skill().is_some() { "skill" } else { "plugin" }
}

fn undecided(entries: &[&CatalogEntry]) -> Diagnostic {
    let names: Vec<_> = entries.iter().take(MAX_NAMES).map(|entry| &*entry.name).collect();
    let more = if entries.len() > MAX_NAMES { ", …" } else { "" };
    let are_skills = entries.iter().all(|entry| entry.manifest.skill().is_some());
    let kind = if are_skills { "skill" } else { "plugin" };
    let message = format!("it has {} {kind}s: {}{more}", entries.len(), names.join(", "));
    Diagnostic::new(codes::NAME_AMBIGUOUS, message)
        .with_hint(format!("choose with `--{kind} NAME`, or take them all with `--all`"))
}

fn pick(entries: &[&CatalogEntry], context: &Context) -> Vec<String> {
    let terminal = &context.terminal;
    let name_width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    let number_width = entries.len().to_string().len();
    let columns = terminal_size::terminal_size_of(std::io::stderr());
    let columns = columns.map_or(80, |(width, _)| usize::from(width.0));
    for (number, entry) in (1..).zip(entries) {
        let description = entry.description.as_deref().unwrap_or_default();
        let line = format!("  {number:number_width$}  {:name_width$}  {description}", entry.name);
        let room = columns.saturating_sub(2).max(number_width + name_width + 6);
        terminal.say(text::shorten(line.trim_end(), room));
    }
    let names: Vec<_> = entries.iter().map(|entry| &*entry.name).collect();
    loop {
        let answer = terminal.prompt("Install which? (numbers such as `1 3-5`, names, or `all`):");
        match picked(&answer.unwrap_or_default(), &names) {
            Ok(picked) if picked.is_empty() => {
                terminal.say("Nothing is installed");
                return Vec::new();
            }
            Ok(picked) => return picked.into_iter().map(str::to_owned).collect(),
            Err(word) => terminal.error(format!("`{word}` is not on the list")),
        }
    }
}

/// The names that an answer means, or its first word that means none.
fn picked<'a>(answer: &str, names: &[&'a str]) -> Result<Vec<&'a str>, String> {
    let by_numbers = |word: &str| {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let first = first.parse::<usize>().ok()?.checked_sub(1)?;
        names.get(first..last.parse().ok()?).filter(|range| !range.is_empty())
    };
    let mut picked = Vec::new();
    for word in answer.split([' ', '\t', ',']).filter(|word| !word.is_empty()) {
        if let Some(range) = by_numbers(word) {
            picked.extend(range);
        } else if let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(word)) {
            picked.push(*name);
        } else if word.eq_ignore_ascii_case("all") || word == "*" {
            picked.extend(names);
        } else {
            return Err(word.to_owned());
        }
    }
    Ok(picked)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_answer_is_numbers_ranges_names_or_all() {
        for (answer, expected) in [
            ("", Ok("")),
            ("3, 1", Ok("c a")),
            ("2-3", Ok("b-1 c")),
            ("B-1 a", Ok("b-1 a")),
            ("ALL", Ok("a b-1 c")),
            ("0", Err("0")),
            ("1 4", Err("4")),
            ("3-2", Err("3-2")),
            ("d", Err("d")),
        ] {
            let picked = super::picked(answer, &["a", "b-1", "c"]).map(|names| names.join(" "));
            assert_eq!(picked.as_deref().map_err(String::as_str), expected, "{answer}");
        }
    }
}
