//! `plugwright update`.

use plugwright::manager::{Candidate, InstallPlan, UpdateOptions};
use plugwright::store::Change;
use serde_json::json;

use super::consent;
use super::report::Report;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::render::{diff, text};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugins to update [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Refresh the catalogs and show what would change, but change no plugin
    #[arg(long)]
    dry_run: bool,
    /// Show the changed lines too, scripts first, before anything is asked
    #[arg(long)]
    diff: bool,
    /// Take revisions that are newer than `updates.min_age` allows
    #[arg(long)]
    ignore_min_age: bool,
    /// Do not ask before updating; this grants no trust
    #[arg(short, long)]
    yes: bool,
    /// Let the servers, hooks and services of the new revisions run, without asking
    #[arg(long)]
    trust: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let mut options = UpdateOptions::default();
    options.ignore_min_age = args.ignore_min_age;
    let mut plan = context.manager.plan_update_with(&args.ids, options)?;
    if plan.attempts().is_empty() && !context.json {
        terminal.say("No plugins come from a marketplace, so there is nothing to update");
    }
    if args.dry_run {
        return preview(&plan, args.diff, context);
    }
    let is_asking = !args.yes && terminal.can_ask();
    let mut moving = 0;
    for candidate in plan.candidates().filter(|candidate| is_moving(candidate)) {
        moving += 1;
        if !context.json {
            show_changes(candidate, args.diff, context);
        } else if is_asking || args.diff {
            terminal.say_lines(changes(candidate));
            if args.diff {
                terminal.say_lines(diff::unified(&candidate.file_diffs()));
            }
        }
        // Otherwise they are reported with the installed plugin, and nobody decides before that.
        if is_asking || (candidate.changes_needing_consent().is_some() && !args.trust) {
            show_omissions(candidate, context);
        }
    }
    if moving > 0
        && is_asking
        && !terminal.confirm(format!("Update {}?", text::count(moving, "plugin")))
    {
        terminal.say("Nothing was updated");
        context.batch("plugins", "id").finish()?;
        return Err(Failure::Reported);
    }
    // Updating all must not trust, or ask about, plugins that stay as they are.
    let is_named = |one: &Candidate| one.is_asked_for() && !args.ids.is_empty();
    for candidate in plan.candidates().filter(|one| is_moving(one) || is_named(one)) {
        if args.trust && candidate.is_asked_for() {
            candidate.consent();
        } else if !args.yes {
            consent::ask_about_candidate(candidate, context);
        }
    }
    let mut report = Report::new(context);
    report.counts_unchanged = args.ids.is_empty();
    report.has_shown_diffs = !context.json;
    report.commit(plan)?;
    report.finish()
}

fn is_moving(candidate: &Candidate) -> bool {
    candidate.is_new() || candidate.diff().is_some()
}

fn show_changes(candidate: &Candidate, shows_lines: bool, context: &Context) {
    context.terminal.lines(changes(candidate));
    if shows_lines {
        context.terminal.diff_lines(&diff::unified(&candidate.file_diffs()));
    }
}

fn show_omissions(candidate: &Candidate, context: &Context) {
    for omission in candidate.omissions() {
        context.terminal.diagnostic(Some(candidate.id().as_str()), omission);
    }
}

fn changes(candidate: &Candidate) -> Vec<String> {
    let id = candidate.id();
    let Some(found) = candidate.diff() else {
        let version =
            text::version_at(candidate.package().manifest.version.as_deref(), candidate.commit());
        let mut heading = format!("{}: new", text::with_version(id.as_str(), version.as_deref()));
        if let Some(dependent) = candidate.needed_by() {
            heading += &format!(", needed by {dependent}");
        }
        return [vec![heading], text::running_parts("  + ", candidate.review().parts())].concat();
    };
    [vec![format!("{id} {}", diff::versions(candidate))], diff::lines(found)].concat()
}

fn preview(plan: &InstallPlan<'_>, shows_lines: bool, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let mut batch = context.batch("plugins", "id");
    let mut moving = 0;
    let mut staying = 0;
    let mut held_back = 0;
    for attempt in plan.attempts() {
        let (id, candidate) = match &attempt.result {
            Ok(candidate) => (&attempt.name, candidate),
            Err(error) => {
                batch.failed(&attempt.name, error);
                continue;
            }
        };
        let needs_consent = candidate.changes_needing_consent().is_some();
        let change = match candidate.diff() {
            Some(_) => Change::Updated,
            None if candidate.is_new() => Change::Installed,
            None => Change::Unchanged,
        };
        if is_moving(candidate) {
            moving += 1;
        } else if candidate.held_back().is_some() {
            held_back += 1;
        } else {
            staying += 1;
        }
        if context.json {
            let mut fields = json!({
                "change": change,
                "version": candidate.package().manifest.version,
                "neededBy": candidate.needed_by(),
                "heldBack": candidate.held_back(),
                "needsConsent": needs_consent,
                "diff": candidate.diff(),
            });
            if shows_lines {
                fields["fileDiffs"] = json!(candidate.file_diffs());
            }
            batch.done(id, "", fields);
        } else if is_moving(candidate) {
            show_changes(candidate, shows_lines, context);
            show_omissions(candidate, context);
        }
        if let Some(cause) = candidate.held_back() {
            terminal.note(format!("{id}: {cause}"));
        }
        if needs_consent {
            terminal.note(format!("{id} is trusted as it is, so it moves only with `--trust`"));
        }
    }
    if !context.json && moving + staying + held_back > 0 {
        let held_back =
            if held_back > 0 { format!("; {held_back} held back") } else { String::new() };
        let moving = text::count(moving, "plugin");
        terminal.line(format!("Would update {moving}; {staying} up to date{held_back}"));
    }
    batch.finish()
}
