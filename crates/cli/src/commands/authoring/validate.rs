//! `plugwright validate`.

use std::path::PathBuf;

use plugwright::authoring::{PluginValidation, ValidateOptions, Validation, validate};
use plugwright::manifest::{CodingAgent, Severity};
use serde::Serialize;

use super::located;
use crate::commands::agents;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;
use crate::render::text::{count, with_version};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A plugin or a marketplace
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Say what these hosts would refuse or lose
    #[arg(long = "host", value_name = "HOSTS", value_delimiter = ',', ignore_case = true, value_parser = agents::parser(CodingAgent::WITH_FORMAT))]
    hosts: Vec<CodingAgent>,
    /// Start its MCP servers and list their tools, and ask its service for its health; this runs its code
    #[arg(long)]
    live: bool,
    /// Check that this flat catalog has the service's version and checksum
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(Serialize)]
struct Outcome<'a> {
    ok: bool,
    errors: usize,
    warnings: usize,
    #[serde(flatten)]
    validation: &'a Validation,
}

/// What the user's settings say about validation. An unreadable config allows nothing.
pub(super) fn options(context: &Context) -> ValidateOptions {
    let mut options = ValidateOptions::default();
    let config = context.manager.config();
    options.allows_docker_hub = config.is_ok_and(|config| config.allows_docker_hub());
    options
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut options = options(context);
    options.hosts = args.hosts;
    options.catalog = args.catalog;
    let mut validation = validate(&args.path, &options)?;
    if args.live {
        hosting::block_on(async {
            tokio::select! {
                checked = validation.check_live(&context.manager) => Ok(checked?),
                Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Reported),
            }
        })?;
    }
    let [errors, warnings] =
        [Severity::Error, Severity::Warning].map(|severity| validation.count(severity));
    let ok = errors == 0 && (warnings == 0 || !args.deny_warnings);
    let outcome = Outcome { ok, errors, warnings, validation: &validation };
    if context.json {
        context.terminal.json(&outcome)
    } else {
        show(&outcome, context)
    }
    if ok { Ok(()) } else { Err(Failure::Reported) }
}

fn show(
    Outcome { ok, errors, warnings, validation }: &Outcome<'_>,
    Context { terminal, .. }: &Context,
) {
    let root = &validation.root;
    let is_marketplace = !validation.catalogs.is_empty();
    for diagnostic in validation.diagnostics.iter() {
        terminal.diagnostic(None, &located(root, diagnostic));
    }
    for plugin in &validation.plugins {
        let owner = if is_marketplace { Some(plugin.name.as_str()) } else { None };
        for diagnostic in plugin.all_diagnostics() {
            terminal.diagnostic(owner, &located(root, diagnostic));
        }
    }
    terminal.lines(validation.plugins.iter().flat_map(lines));
    let mut checked = count(validation.plugins.len(), "plugin");
    if is_marketplace {
        checked = format!("{} and {checked}", count(validation.catalogs.len(), "catalog"));
    }
    if !validation.remote_entries.is_empty() {
        checked = format!("{checked} ({} more not fetched)", validation.remote_entries.len());
    }
    let verdict = if *ok { "Passed" } else { "Failed" };
    terminal.line(format_args!(
        "{verdict}: {} and {} in {checked}",
        count(*errors, "error"),
        count(*warnings, "warning")
    ));
}

fn lines(plugin: &PluginValidation) -> Vec<String> {
    let title = with_version(&plugin.name, plugin.version.as_deref());
    let parts: Vec<_> = plugin.parts.iter().map(|(noun, number)| count(*number, noun)).collect();
    let mut lines = vec![format!(
        "{title}: {}",
        if parts.is_empty() { "nothing loads".to_owned() } else { parts.join(", ") }
    )];
    for verdict in &plugin.hosts {
        let loses =
            verdict.diagnostics.iter().any(|diagnostic| diagnostic.severity() > Severity::Note);
        let outcome = if !verdict.installs {
            "does not install it"
        } else if verdict
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.severity() == Severity::Error)
        {
            "installs it, but finds it invalid"
        } else if loses {
            "installs it, with losses"
        } else {
            "installs all of it"
        };
        lines.push(format!("  {} {outcome}", verdict.host));
    }
    for (server, tools) in &plugin.tools {
        let names =
            if tools.is_empty() { String::new() } else { format!(": {}", tools.join(", ")) };
        lines.push(format!("  server {server} has {}{names}", count(tools.len(), "tool")));
    }
    if let Some(healthy) = plugin.healthy {
        lines.push(format!("  service is {}healthy", if healthy { "" } else { "not " }));
    }
    lines
}
