//! Prints what connections deliver, change and lose.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use plugwright::delivery::{Action, Change, Delivered, Loss, Outcome, Report};
use serde_json::json;

use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::render::text::count;
use crate::terminal::Terminal;

/// Beyond this many, the changes in one folder or the parts with one reason are counted.
const MAX_NAMED: usize = 3;

/// What the changes of a report are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tense {
    Planned,
    Connected,
    Disconnected,
    /// They are the drift of a connection.
    Present,
}

pub(super) fn print(outcomes: &[Outcome], tense: Tense, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let reports: Vec<_> = outcomes.iter().flatten().collect();
    let errors: Vec<_> =
        outcomes.iter().filter_map(|it| Some(it.as_ref().err()?.to_diagnostic())).collect();
    if context.json {
        terminal.json(&json!({ "hosts": reports, "errors": errors }));
    }
    // What two agents have to do with each other is in the reports of both.
    let mut shown = Vec::new();
    for (index, report) in reports.iter().enumerate() {
        if !context.json {
            if index > 0 {
                terminal.line("");
            }
            print_report(report, tense, terminal);
        }
        for diagnostic in &report.diagnostics {
            if !shown.contains(&diagnostic) {
                terminal.diagnostic(None, diagnostic);
                shown.push(diagnostic);
            }
        }
    }
    terminal.diagnostics(&errors);
    let has_failed = !errors.is_empty() || reports.iter().any(|report| report.has_errors());
    if has_failed { Err(Failure::Reported) } else { Ok(()) }
}

fn print_report(report: &Report, tense: Tense, terminal: &Terminal) {
    let place = format!("{} in {}", report.agent, report.folder.display());
    let contents = contents(&report.plugins);
    let is_current = report.changes.is_empty() && !report.has_errors();
    terminal.line(match tense {
        Tense::Planned => format!("{place} would get {contents}"),
        Tense::Connected if report.has_errors() => {
            format!("Connected {place}, but not all of it is in place")
        }
        Tense::Connected => format!("Connected {place}: {contents}"),
        Tense::Disconnected if report.has_errors() => {
            format!("Not all was taken back from {place}")
        }
        Tense::Disconnected => format!("Disconnected {place}"),
        Tense::Present if is_current => format!("{place} is up to date: {contents}"),
        Tense::Present => format!("{place} is not up to date: {contents}"),
    });
    terminal.lines(change_lines(&report.changes));
    if tense == Tense::Present {
        if !report.changes.is_empty() {
            terminal.hint(report.remedy().worded("{} makes these changes"));
        }
        if !report.lost.is_empty() {
            let command = crate::remedies::command(&report.remedy()).unwrap_or_default();
            let command = command.replace("--write", "--dry-run");
            let lost = count(report.lost.len(), "part");
            terminal.line(format_args!("  {lost} not delivered whole; `{command}` says why"));
        }
        return;
    }
    if !report.lost.is_empty() {
        terminal.line("");
        terminal.lines(loss_lines(report, &report.lost));
    }
    if !report.next_steps.is_empty() {
        terminal.line("");
        terminal.lines(report.next_steps.iter().map(|step| format!("Still to do: {step}")));
    }
}

fn contents(plugins: &[Delivered]) -> String {
    let total = |of: fn(&Delivered) -> usize| plugins.iter().map(of).sum::<usize>();
    let totals = [
        (total(|it| it.skills), "skill"),
        (total(|it| it.commands), "command"),
        (total(|it| it.subagents), "subagent"),
        (total(|it| it.rules), "rule"),
        (total(|it| it.servers), "server"),
        (total(|it| it.hooks), "hook"),
    ];
    let present = totals.into_iter().filter(|(number, _)| *number > 0);
    let parts: Vec<_> = present.map(|(number, noun)| count(number, noun)).collect();
    let plugins = count(plugins.len(), "plugin");
    if parts.is_empty() { plugins } else { format!("{plugins} with {}", parts.join(", ")) }
}

/// One line for each folder or settings file, and each kind of change in it.
fn change_lines(changes: &[Change]) -> Vec<String> {
    let mut groups = BTreeMap::<(&Path, &str), Vec<String>>::new();
    let mut seen = BTreeSet::new();
    for Change { action, path, entry, .. } in changes {
        let verb = match action {
            Action::Add => "add",
            Action::Update => "update",
            Action::Remove => "remove",
        };
        let place = if entry.is_some() { path } else { path.parent().unwrap_or(path) };
        let file_name = || path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = entry.clone().unwrap_or_else(file_name);
        // One event may get several hooks.
        if seen.insert((place, verb, name.clone())) {
            groups.entry((place, verb)).or_default().push(name);
        }
    }
    let line = |((place, verb), names): ((&Path, &str), Vec<String>)| {
        format!("  {verb:6}  {}: {}", place.display(), some_of(&names))
    };
    groups.into_iter().map(line).collect()
}

/// The losses by plugin, with one line for each reason.
pub(super) fn loss_lines<'a>(
    report: &Report,
    losses: impl IntoIterator<Item = &'a Loss>,
) -> Vec<String> {
    let mut plugins = BTreeMap::<&str, BTreeMap<&str, Vec<String>>>::new();
    for loss in losses {
        plugins
            .entry(&loss.plugin)
            .or_default()
            .entry(&loss.reason)
            .or_default()
            .push(loss.part.clone());
    }
    let mut lines = Vec::new();
    for (plugin, reasons) in plugins {
        lines.push(format!("What {} does not get of {plugin}:", report.agent));
        lines.extend(
            reasons.iter().map(|(reason, parts)| format!("  {}: {reason}", some_of(parts))),
        );
    }
    lines
}

fn some_of(names: &[String]) -> String {
    match names.len().checked_sub(MAX_NAMED) {
        Some(more @ 2..) => format!("{} and {more} more", names[..MAX_NAMED].join(", ")),
        _ => names.join(", "),
    }
}
