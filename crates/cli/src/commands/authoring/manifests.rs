//! `plugwright manifests`.

use std::path::{Path, PathBuf};

use plugwright::authoring::{
    Derivation, ManifestOptions, ManifestState, check_manifests, write_manifests,
};
use plugwright::manager::codes::{TRUST_OUTDATED, TRUST_PARTIAL};
use plugwright::manifest::{CodingAgent, Severity};
use serde::Serialize;

use super::{located, under};
use crate::commands::agents;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("mode").required(true))]
pub(crate) struct Args {
    /// A plugin or a marketplace
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Create or update the manifests; what you wrote into them by hand stays
    #[arg(long, group = "mode")]
    write: bool,
    /// Write nothing, and fail if a manifest is missing or out of step
    #[arg(long, group = "mode")]
    check: bool,
    /// The host whose manifest you keep, if there are several; --write remembers it
    #[arg(long, value_name = "HOST", ignore_case = true, value_parser = agents::parser(CodingAgent::WITH_FORMAT))]
    from: Option<CodingAgent>,
    /// Derive for these hosts only; --write remembers them
    #[arg(long = "host", value_name = "HOSTS", value_delimiter = ',', ignore_case = true, value_parser = agents::parser(CodingAgent::WITH_FORMAT))]
    hosts: Vec<CodingAgent>,
    /// Replace values written by hand, where another can be derived
    #[arg(long)]
    force: bool,
}

#[derive(Serialize)]
struct Outcome<'a> {
    ok: bool,
    #[serde(flatten)]
    derivation: &'a Derivation,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut options = ManifestOptions::default();
    options.source = args.from;
    options.hosts = args.hosts;
    options.force = args.force;
    let derive = if args.check { check_manifests } else { write_manifests };
    let derivation = derive(&args.path, &options)?;
    let ok = derivation.count(Severity::Error) == 0;
    if context.json {
        context.terminal.json(&Outcome { ok, derivation: &derivation })
    } else {
        show(&derivation, args.write, context)
    }
    if args.write {
        warn_of_lost_trust(&derivation.root, context);
    }
    if ok { Ok(()) } else { Err(Failure::Reported) }
}

/// Trust in a linked plugin is tied to what it declares, which a new manifest may change.
fn warn_of_lost_trust(folder: &Path, Context { manager, terminal, .. }: &Context) {
    // An author's files are written whatever the state of their home.
    let (Ok(config), Ok(folder)) = (manager.config(), dunce::canonicalize(folder)) else { return };
    for plugin in manager.plugins_for_config(&config).plugins() {
        if !plugin.root.as_ref().is_some_and(|root| root.starts_with(&folder)) {
            continue;
        }
        for diagnostic in &plugin.diagnostics {
            if [TRUST_OUTDATED.name(), TRUST_PARTIAL.name()].contains(&diagnostic.code()) {
                terminal.diagnostic(None, diagnostic);
            }
        }
    }
}

fn show(derivation: &Derivation, wrote: bool, Context { terminal, .. }: &Context) {
    let root = &derivation.root;
    for diagnostic in &derivation.diagnostics {
        // In a check, notes on what another host cannot express would bury the drift.
        if wrote || diagnostic.severity() > Severity::Note {
            terminal.diagnostic(None, &located(root, diagnostic));
        }
    }
    for manifest in &derivation.manifests {
        let changed = manifest.changed.join(", ");
        let state = match (manifest.state, wrote) {
            (ManifestState::Missing, true) => "created".to_owned(),
            (ManifestState::Missing, false) => "missing".to_owned(),
            (ManifestState::Stale, true) => format!("updated {changed}"),
            (ManifestState::Stale, false) => format!("behind in {changed}"),
            _ if manifest.kept.is_empty() => "up to date".to_owned(),
            _ => "unchanged".to_owned(),
        };
        let kept = if manifest.kept.is_empty() {
            String::new()
        } else {
            format!("; has its own {}", manifest.kept.join(", "))
        };
        terminal.line(format_args!("{}: {state}{kept}", under(root, &manifest.path)));
    }
    if derivation.manifests.is_empty() && derivation.count(Severity::Error) == 0 {
        terminal.line("There is no other manifest to derive");
    }
}
