//! `plugwright import`.

use std::path::PathBuf;

use plugwright::manager::{Attempt, Import, Imported, codes};
use plugwright::manifest::{CodingAgent, Diagnostic};
use serde_json::{Value, json};

use crate::commands::agents;
use crate::commands::lifecycle::consent;
use crate::commands::lifecycle::report::Report;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The host to take them from
    #[arg(ignore_case = true, value_parser = agents::parser(Import::AGENTS))]
    host: CodingAgent,
    /// Its home [default: where that host keeps it, such as $CODEX_HOME or ~/.codex]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Show what is there, and fetch and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Let the plugins' servers, hooks and services run, without asking
    #[arg(long, conflicts_with = "dry_run")]
    trust: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let host = args.host;
    let no_home = || Failure::Usage(format!("give the home of {host} with `--from`"));
    let home = args.from.or_else(|| Import::default_home(host)).ok_or_else(no_home)?;
    let import = Import::read(host, &home)?;
    if import.marketplaces().next().is_none() && import.plugins().next().is_none() {
        context
            .terminal
            .say(format!("{host} has no marketplace and no enabled plugin in {}", home.display()));
    }
    if args.dry_run {
        preview(&import, context);
        return Ok(());
    }
    let done =
        context.manager.import(&import, |plan| consent::gather(plan, args.trust, context))?;
    let has_failed = done.marketplaces.iter().any(|one| one.result.is_err())
        || done.plugins.iter().any(|one| one.result.is_err())
        || done.diagnostics.iter().any(|one| one.code() == codes::IMPORT_FAILED.name());
    if context.json {
        let marketplaces = items("name", &done.marketplaces);
        let plugins = items("id", &done.plugins);
        context.terminal.json(&json!({ "marketplaces": marketplaces, "plugins": plugins, "diagnostics": done.diagnostics }));
    } else {
        show(done, context)?;
    }
    if has_failed { Err(Failure::Reported) } else { Ok(()) }
}

fn items<T>(key: &str, attempts: &[Attempt<T>]) -> Vec<Value> {
    let item = |one: &Attempt<T>| json!({ key: one.name, "error": one.result.as_ref().err().map(ToString::to_string) });
    attempts.iter().map(item).collect()
}

fn show(done: Imported, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    for Attempt { name, result, .. } in done.marketplaces {
        match result {
            Ok(added) => terminal.line(format!(
                "Marketplace {name}: {}",
                count(added.marketplace.entries().count(), "plugin")
            )),
            Err(error) => terminal.diagnostic(Some(&name), &error.to_diagnostic()),
        }
    }
    let mut report = Report::new(context);
    for attempt in done.plugins.into_iter() {
        report.add(&attempt.name, attempt.result);
    }
    terminal.diagnostics(&done.diagnostics);
    report.finish()
}

fn preview(import: &Import, context: &Context) {
    let terminal = &context.terminal;
    if context.json {
        let marketplaces = import.marketplaces().map(|(name, source)| {
            let error = source.err().map(Diagnostic::to_string);
            json!({ "name": name, "source": source.ok().map(ToString::to_string), "error": error })
        });
        return terminal.json(&json!({
            "marketplaces": Value::from_iter(marketplaces),
            "plugins": Value::from_iter(import.plugins().map(|id| json!({ "id": id, "error": null }))),
            "diagnostics": import.diagnostics(),
        }));
    }
    for (name, source) in import.marketplaces() {
        match source {
            Ok(source) => terminal.line(format!("Marketplace {name}: {source}")),
            Err(error) => terminal.diagnostic(Some(name), error),
        }
    }
    terminal.lines(import.plugins().map(|id| format!("Plugin {id}")));
    terminal.diagnostics(import.diagnostics());
}
