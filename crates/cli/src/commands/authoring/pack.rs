//! `plugwright pack`.

use std::path::PathBuf;

use plugwright::authoring::{codes, validate};
use plugwright::manifest::{Diagnostic, ReleaseStage, ServiceContract, Severity, text};
use plugwright::marketplace::{PackError, PackOptions, pack};
use serde_json::json;

use super::located;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

const MAX_IGNORED_SHOWN: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The flat catalog, which is created if need be; the ZIP goes beside it
    #[arg(long, value_name = "FILE")]
    catalog: PathBuf,
    /// The entry's stage: stable, beta or alpha [default: stable]
    #[arg(long)]
    stage: Option<ReleaseStage>,
    /// A service that this one needs, as ID or ID@RANGE; may be repeated
    #[arg(long = "dependency", value_name = "ID")]
    dependencies: Option<Vec<String>>,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let folder = &args.folder;
    let terminal = &context.terminal;
    // A published version never changes, so a fault must be found before it is published.
    let validation = validate(folder, &super::validate::options(context))?;
    let has_contract = folder.join(ServiceContract::FILE).exists();
    let own = validation.plugins.iter().find(|plugin| {
        has_contract
            && plugin.path == "."
            && plugin.manifests.iter().all(|file| file == ServiceContract::FILE)
    });
    let Some(own) = own else {
        let message = format!("`{}` is not a service plugin", folder.display());
        let hint = "other plugins need no packing: list their folders in a marketplace's catalog";
        return Err(Diagnostic::new(codes::PACK_REFUSED, message).with_hint(hint).into());
    };
    let mut diagnostics: Vec<_> =
        own.diagnostics.iter().map(|diagnostic| located(folder, diagnostic)).collect();
    let last_error = diagnostics.iter().rposition(|found| found.severity() == Severity::Error);
    let error = last_error.map(|position| diagnostics.remove(position));
    terminal.diagnostics(&diagnostics);
    if let Some(error) = error {
        return Err(Failure::Error(error));
    }

    let mut options = PackOptions::default();
    options.stage = args.stage;
    options.dependencies = args.dependencies;
    let packed = pack(folder, &args.catalog, &options).map_err(refusal)?;
    let archive = packed.archive.to_string_lossy();
    if context.json {
        terminal.json(&json!({
            "id": packed.id, "version": packed.version, "archive": archive,
            "checksum": packed.checksum, "new": packed.is_new, "ignored": packed.ignored,
            "diagnostics": diagnostics,
        }));
    } else {
        let verb = if packed.is_new { "Packed" } else { "Already packed" };
        terminal.lines([
            format!("{verb} {} {}", packed.id, packed.version),
            format!("  {archive}"),
            format!("  {}", packed.checksum),
        ]);
        let shown = packed.ignored.iter().take(MAX_IGNORED_SHOWN);
        terminal.lines(shown.map(|path| {
            format!("  Left out, since git ignores it: {}", text::printable(path.as_str()))
        }));
        if packed.ignored.len() > MAX_IGNORED_SHOWN {
            let more = packed.ignored.len() - MAX_IGNORED_SHOWN;
            terminal.lines([format!("  And {more} more, which `--json` lists")]);
        }
    }
    Ok(())
}

fn refusal(error: PackError) -> Diagnostic {
    let code = match error {
        PackError::Invalid(diagnostic) => return diagnostic,
        PackError::Disk { .. } => codes::FILE_UNWRITABLE,
        _ => codes::PACK_REFUSED,
    };
    Diagnostic::new(code, error.to_string()).with_optional_hint(error.hint())
}
