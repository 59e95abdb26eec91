//! `plugwright outdated`.

use plugwright::manager::Candidate;
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;
use crate::render::{diff, text};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugins to check [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let plan = context.manager.plan_update(&args.ids)?;
    let mut batch = context.batch("plugins", "id");
    let mut outdated = Vec::new();
    let mut current = 0;
    for attempt in plan.attempts() {
        match &attempt.result {
            Err(error) => batch.failed(&attempt.name, error),
            Ok(one) if one.diff().is_some() || one.held_back().is_some() => outdated.push(one),
            Ok(one) if one.is_new() => {}
            Ok(_) => current += 1,
        }
    }
    if context.json {
        for candidate in outdated {
            let installed = candidate.revision_in_use();
            let fields = json!({
                "installed": installed.map(|old| old.version()),
                "installedCommit": installed.and_then(|old| old.commit()),
                "version": candidate.package().manifest.version,
                "commit": candidate.commit(),
                "canUpdate": candidate.diff().is_some(),
                "heldBack": candidate.held_back(),
                "needsConsent": candidate.changes_needing_consent().is_some(),
            });
            batch.done(candidate.id().as_str(), "", fields);
        }
    } else if !outdated.is_empty() {
        terminal.labelled_table(
            ["PLUGIN", "INSTALLED", "AVAILABLE", "CHANGES"],
            outdated.iter().map(row),
        );
        for candidate in &outdated {
            if let Some(cause) = candidate.held_back() {
                terminal.note(format!("{}: {cause}", candidate.id()));
            }
        }
        if outdated.iter().any(|candidate| candidate.diff().is_some()) {
            terminal.hint("`plugwright update --diff` shows the changed lines and updates");
        }
    } else if current > 0 || plan.attempts().is_empty() {
        terminal.say(format!("Up to date: {}", text::count(current, "plugin")));
    }
    batch.finish()
}

fn row(candidate: &&Candidate) -> [String; 4] {
    let id = candidate.id().to_string();
    let installed = diff::old_version(candidate);
    let Some(found) = candidate.diff() else {
        return [id, installed, "-".to_owned(), "held back".to_owned()];
    };
    let files = found.files.added.len() + found.files.changed.len() + found.files.removed.len();
    let mut changes =
        if files == 0 { "its catalog entry".to_owned() } else { text::count(files, "file") };
    if candidate.changes_needing_consent().is_some() {
        changes += ", needs trust";
    }
    [id, installed, diff::new_version(candidate), changes]
}
