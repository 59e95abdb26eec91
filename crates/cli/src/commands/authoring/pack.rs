//! `plugwright pack`.

use std::path::PathBuf;

use plugwright::authoring::{ValidateOptions, codes, validate};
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
    let (folder, terminal) = (&args.folder, &context.terminal);
    // A published version never changes, so a fault must be found before it is published.
    let validation = validate(folder, &ValidateOptions::default())?;
    let own = validation.plugins.iter().find(|plugin| {
        plugin.path == "." && plugin.manifests.iter().all(|file| file == ServiceContract::FILE)
    });
    let Some(own) = own.filter(|_| folder.join(ServiceContract::FILE).exists()) else {
        let message = format!("`{}` is not a service plugin", folder.display());
        let hint = "other plugins need no packing: list their folders in a marketplace's catalog";
        return Err(Diagnostic::new(codes::PACK_REFUSED, message).with_hint(hint).into());
    };
    let mut said: Vec<_> = own.diagnostics.iter().map(|said| located(folder, said)).collect();
    let error = said
        .iter()
        .rposition(|said| said.severity() == Severity::Error)
        .map(|last| said.remove(last));
    said.iter().for_each(|said| terminal.diagnostic(None, said));
    error.map_or(Ok(()), |error| Err(Failure::Error(error)))?;

    let mut options = PackOptions::default();
    (options.stage, options.dependencies) = (args.stage, args.dependencies);
    let packed = pack(folder, &args.catalog, &options).map_err(refusal)?;
    let archive = packed.archive.to_string_lossy();
    if context.json {
        terminal.json(&json!({
            "id": packed.id, "version": packed.version, "archive": archive,
            "checksum": packed.checksum, "new": packed.is_new, "ignored": packed.ignored,
            "diagnostics": said,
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
