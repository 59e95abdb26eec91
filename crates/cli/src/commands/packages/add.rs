//! `plugwright add`.

use std::path::PathBuf;

use plugwright::manager::{Installed, ManagerError, PartChanges, TrustReview};
use plugwright::manifest::codes::FEATURE_UNSUPPORTED;
use plugwright::marketplace::InstallPolicy;
use plugwright::store::Change;
use serde_json::{Value, json};

use crate::context::{Batch, Context};
use crate::failure::{CommandResult, Failure};
use crate::render::{self, text};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// `plugin@marketplace`, or a bare name that only one marketplace has
    #[arg(value_name = "ID", required_unless_present_any = ["all", "link"])]
    ids: Vec<String>,
    /// Install every plugin of the marketplace given with -m
    #[arg(long, requires = "marketplace", conflicts_with = "ids")]
    all: bool,
    /// The marketplace for --all and for bare names
    #[arg(short, long, value_name = "NAME")]
    marketplace: Option<String>,
    /// Use the plugin in this folder in place, so that edits show at once; may be repeated
    #[arg(long, value_name = "DIR")]
    link: Vec<PathBuf>,
    /// Let their servers, hooks and services run, without asking
    #[arg(long)]
    trust: bool,
}

/// Prints each result, and gathers what is said once at the end.
struct Report<'a> {
    context: &'a Context,
    batch: Batch<'a>,
    is_single: bool,
    untrusted: Vec<String>,
    /// Plugins with notes that were not shown, and how many each has.
    noted: Vec<(String, usize)>,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let (manager, ids) = (&context.manager, ids(&args, context)?);
    let is_single = ids.len() + args.link.len() == 1;
    let batch = context.batch("plugins", "id");
    let mut report = Report { context, batch, is_single, untrusted: Vec::new(), noted: Vec::new() };
    if !ids.is_empty() {
        let mut plan = manager.plan_install(&ids)?;
        for candidate in plan.candidates() {
            if args.trust
                || consents(candidate.review(), candidate.changes_needing_consent(), context)
            {
                candidate.consent();
            }
        }
        plan.commit()?.into_iter().for_each(|attempt| report.add(&attempt.name, attempt.result));
    }
    for folder in &args.link {
        let linked = manager.link(folder).and_then(|mut linked| {
            if args.trust || consents(&linked.review, None, context) {
                manager.trust(&linked.review)?;
                linked.plugin.trusted = true;
            }
            Ok(linked)
        });
        report.add(&folder.to_string_lossy(), linked);
    }
    report.finish()
}

fn ids(args: &Args, context: &Context) -> Result<Vec<String>, Failure> {
    let Some(name) = &args.marketplace else { return Ok(args.ids.clone()) };
    let qualified =
        |id: &String| if id.contains('@') { id.clone() } else { format!("{id}@{name}") };
    if !args.all {
        return Ok(args.ids.iter().map(qualified).collect());
    }
    let marketplace = context.manager.marketplace(name)?;
    let (withheld, offered): (Vec<_>, Vec<_>) =
        marketplace.entries().partition(|entry| entry.installation == InstallPolicy::NotAvailable);
    for entry in withheld {
        context.terminal.note(format!(
            "`{}` is left out: its marketplace lists it as not available",
            entry.name
        ));
    }
    let said = marketplace.catalog.iter().flat_map(|catalog| catalog.diagnostics());
    for skipped in
        said.filter(|said| said.code() == plugwright::marketplace::codes::ENTRY_SKIPPED.name())
    {
        context.terminal.diagnostic(Some(name), skipped);
    }
    if offered.is_empty() {
        context.terminal.note(format!("`{name}` offers no plugins"));
    }
    Ok(offered.iter().map(|entry| qualified(&entry.name)).collect())
}

/// Shows a person what would run, and asks. With nobody to ask, the answer is no.
fn consents(review: &TrustReview, changes: Option<&PartChanges>, context: &Context) -> bool {
    let (terminal, id) = (&context.terminal, review.id());
    if !terminal.can_ask()
        || review.is_trusted()
        || (review.parts().is_empty() && changes.is_none())
    {
        return false;
    }
    if let Some(changes) = changes {
        terminal.say(format!("{id} has changed since you trusted it:"));
        text::part_changes(changes).iter().for_each(|line| terminal.say(line));
    }
    if !review.parts().is_empty() {
        terminal.say(format!("{id} would run or contact:"));
        text::running_parts("  ", review.parts()).iter().for_each(|line| terminal.say(line));
    }
    terminal.confirm(if changes.is_some() {
        "Trust and install the new revision?"
    } else {
        "Trust it? Its skills work either way."
    })
}

impl Report<'_> {
    fn add(&mut self, name: &str, result: Result<Installed, ManagerError>) {
        match result {
            Ok(installed) => self.installed(&installed),
            Err(error) => {
                if let ManagerError::ConsentNeeded { changes, .. } = &error {
                    self.context.terminal.say(format!("What would change in {name}:"));
                    text::part_changes(changes)
                        .iter()
                        .for_each(|line| self.context.terminal.say(line));
                }
                self.batch.failed(name, &error);
            }
        }
    }

    fn installed(&mut self, Installed { plugin, change, .. }: &Installed) {
        let (terminal, id) = (&self.context.terminal, &plugin.config_name);
        let verb = match change {
            Change::Unchanged => "Up to date",
            _ if plugin.revision.is_none() => "Linked",
            Change::Updated => "Updated",
            Change::Repaired => "Repaired",
            _ => "Installed",
        };
        let mut fields = Value::Null;
        if self.context.json {
            fields = json!(render::json::plugin(plugin));
            fields["change"] = json!(change);
        }
        self.batch.done(
            id,
            format!("{verb} {}: {}", text::title(plugin), text::contents(plugin)),
            fields,
        );
        let mut notes = text::report_problems(terminal, plugin);
        for unsupported in plugin
            .diagnostics
            .iter()
            .filter(|said| self.is_single && said.code() == FEATURE_UNSUPPORTED.name())
        {
            terminal.diagnostic(Some(id), unsupported);
            notes -= 1;
        }
        self.noted.extend((notes > 0).then(|| (id.clone(), notes)));
        self.untrusted.extend((plugin.has_parts_that_run() && !plugin.trusted).then(|| id.clone()));
    }

    fn finish(self) -> CommandResult {
        let terminal = &self.context.terminal;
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
            [id] => terminal.hint(format!("servers, hooks and services wait for `plugwright trust {id}`; skills work already")),
            many => terminal.hint(format!(
                "{} plugins have servers, hooks or services that wait for `plugwright trust ID`; `plugwright list` shows which",
                many.len()
            )),
        }
        self.batch.finish()
    }
}
