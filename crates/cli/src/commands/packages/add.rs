//! `plugwright add`.

use std::path::PathBuf;

use plugwright::manager::InstallOptions;
use plugwright::manifest::VersionRange;
use plugwright::marketplace::InstallPolicy;

use crate::commands::lifecycle::consent;
use crate::commands::lifecycle::report::Report;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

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
    /// Install a version in this range, such as `2.1.0` or `^2`, and stay in it; `*` lifts that
    #[arg(long, value_name = "RANGE", value_parser = range, conflicts_with_all = ["all", "link"])]
    version: Option<VersionRange>,
    /// Take a lower major version if none is in the range
    #[arg(long, requires = "version")]
    allow_downgrade: bool,
    /// Add them to this project's plugwright.toml and plugwright.lock, instead of for you alone
    #[arg(long, conflicts_with = "link")]
    project: bool,
}

fn range(text: &str) -> Result<VersionRange, String> {
    text.parse::<VersionRange>().map_err(|error| error.hint().to_owned())
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let manager = &context.manager;
    let ids = ids(&args, context)?;
    let mut report = Report::new(context);
    report.is_single = ids.len() + args.link.len() == 1;
    if !ids.is_empty() {
        let mut options = InstallOptions::default();
        options.version = args.version;
        options.allow_downgrade = args.allow_downgrade;
        options.project = args.project;
        let mut plan = manager.plan_install_with(&ids, &options)?;
        let asked: Vec<_> = plan.candidates().map(|candidate| candidate.id().clone()).collect();
        consent::gather(&mut plan, args.trust, context);
        report.commit(plan)?;
        if !args.project && manager.project_root().is_some() {
            let config = manager.config()?;
            for id in asked.iter().filter(|id| config.is_pinned(id)) {
                context
                    .terminal
                    .note(format!("this project keeps the revision of {id} that it pins"));
            }
        }
    }
    for folder in &args.link {
        let linked = manager.link(folder).and_then(|mut linked| {
            if args.trust || consent::ask(&linked.review, None, context) {
                manager.trust(&linked.review)?;
                linked.plugin.trusted = true;
                linked.plugin.host_parts_trusted = true;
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
    let diagnostic = marketplace.catalog.iter().flat_map(|catalog| catalog.diagnostics());
    for skipped in diagnostic.filter(|diagnostic| {
        diagnostic.code() == plugwright::marketplace::codes::ENTRY_SKIPPED.name()
    }) {
        context.terminal.diagnostic(Some(name), skipped);
    }
    if offered.is_empty() {
        context.terminal.note(format!("`{name}` offers no plugins"));
    }
    Ok(offered.iter().map(|entry| qualified(&entry.name)).collect())
}
