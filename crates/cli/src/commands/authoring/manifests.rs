//! `plugwright manifests`.

use std::path::PathBuf;

use plugwright::authoring::{
    Derivation, ManifestOptions, ManifestState, Vendor, check_manifests, write_manifests,
};
use plugwright::manifest::Severity;
use serde::Serialize;

use super::{located, under, vendor_parser};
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
    #[arg(long, value_name = "HOST", ignore_case = true, value_parser = vendor_parser())]
    from: Option<Vendor>,
    /// Derive for these hosts only; --write remembers them
    #[arg(long = "host", value_name = "HOSTS", value_delimiter = ',', ignore_case = true, value_parser = vendor_parser())]
    hosts: Vec<Vendor>,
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
    (options.source, options.hosts, options.force) = (args.from, args.hosts, args.force);
    let derive = if args.check { check_manifests } else { write_manifests };
    let derivation = derive(&args.path, &options)?;
    let ok = derivation.count(Severity::Error) == 0;
    match context.json {
        true => context.terminal.json(&Outcome { ok, derivation: &derivation }),
        false => show(&derivation, args.write, context),
    }
    if ok { Ok(()) } else { Err(Failure::Reported) }
}

fn show(derivation: &Derivation, wrote: bool, Context { terminal, .. }: &Context) {
    let root = &derivation.root;
    // What has no counterpart is no drift, and would bury it in a log.
    let told =
        derivation.diagnostics.iter().filter(|said| wrote || said.severity() > Severity::Note);
    told.for_each(|said| terminal.diagnostic(None, &located(root, said)));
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
