//! `plugwright validate`.

use std::path::PathBuf;

use plugwright::authoring::{PluginValidation, ValidateOptions, Validation, Vendor, validate};
use plugwright::manifest::Severity;
use serde::Serialize;

use super::{located, vendor_parser};
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A plugin or a marketplace
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Say what these hosts would refuse or lose
    #[arg(long = "host", value_name = "HOSTS", value_delimiter = ',', ignore_case = true, value_parser = vendor_parser())]
    hosts: Vec<Vendor>,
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

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut options = ValidateOptions::default();
    (options.hosts, options.catalog) = (args.hosts, args.catalog);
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
    match context.json {
        true => context.terminal.json(&outcome),
        false => show(&outcome, context),
    }
    if ok { Ok(()) } else { Err(Failure::Reported) }
}

fn show(
    Outcome { ok, errors, warnings, validation }: &Outcome<'_>,
    Context { terminal, .. }: &Context,
) {
    let (root, is_marketplace) = (&validation.root, !validation.catalogs.is_empty());
    validation.diagnostics.iter().for_each(|said| terminal.diagnostic(None, &located(root, said)));
    for plugin in &validation.plugins {
        let owner = is_marketplace.then_some(plugin.name.as_str());
        plugin.all_diagnostics().for_each(|said| terminal.diagnostic(owner, &located(root, said)));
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
    let title = plugin
        .version
        .iter()
        .fold(plugin.name.clone(), |name, version| format!("{name} {version}"));
    let parts: Vec<_> = plugin.parts.iter().map(|(noun, number)| count(*number, noun)).collect();
    let mut lines = vec![format!(
        "{title}: {}",
        if parts.is_empty() { "nothing loads".to_owned() } else { parts.join(", ") }
    )];
    for verdict in &plugin.hosts {
        let loses = verdict.diagnostics.iter().any(|said| said.severity() > Severity::Note);
        let outcome = match verdict.installs {
            false => "does not install it",
            true if loses => "installs it, with losses",
            true => "installs all of it",
        };
        lines.push(format!("  {} {outcome}", verdict.host));
    }
    for (server, tools) in &plugin.tools {
        let names =
            if tools.is_empty() { String::new() } else { format!(": {}", tools.join(", ")) };
        lines.push(format!("  server {server} has {}{names}", count(tools.len(), "tool")));
    }
    lines.extend(
        plugin
            .healthy
            .map(|healthy| format!("  service is {}healthy", if healthy { "" } else { "not " })),
    );
    lines
}
