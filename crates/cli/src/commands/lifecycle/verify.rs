//! `plugwright verify`.

use plugwright::manager::Verified;
use serde_json::json;

use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugins to check [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let mut batch = context.batch("plugins", "id");
    let mut intact = 0;
    let mut damaged = 0;
    let mut unchecked = Vec::new();
    for attempt in context.manager.verify(&args.ids)? {
        let id = &attempt.name;
        let verified = match &attempt.result {
            Ok(verified) => verified,
            Err(error) => {
                damaged += 1;
                batch.failed(id, error);
                continue;
            }
        };
        let status = if verified.changes.is_none() {
            unchecked.push(id.clone());
            "unchecked"
        } else if verified.is_damaged() {
            damaged += 1;
            "damaged"
        } else {
            intact += 1;
            "intact"
        };
        if context.json {
            let error = if verified.is_damaged() {
                Some("files have changed or are missing")
            } else {
                None
            };
            batch.done(
                id,
                "",
                json!({ "status": status, "files": verified.changes, "error": error }),
            );
        } else {
            show(id, verified, context);
        }
    }
    if !unchecked.is_empty() {
        terminal.note(format!(
            "there are no hashes of what is linked or was not installed by Plugwright: {}",
            unchecked.join(", ")
        ));
    }
    if !context.json {
        let checked = count(intact + damaged, "plugin");
        terminal.line(match damaged {
            0 => format!("Verified {checked}"),
            _ => format!("{damaged} of {checked} failed the check"),
        });
    }
    batch.finish().and(if damaged == 0 { Ok(()) } else { Err(Failure::Reported) })
}

fn show(id: &str, verified: &Verified, context: &Context) {
    let terminal = &context.terminal;
    let Some(files) = &verified.changes else { return };
    if verified.is_damaged() {
        terminal.line(format!("{id} is damaged:"));
        terminal.lines(files.changed.iter().map(|path| format!("  changed  {path}")));
        terminal.lines(files.removed.iter().map(|path| format!("  missing  {path}")));
        let command =
            if verified.is_in_project { "sync --repair".into() } else { format!("add {id}") };
        terminal.hint(format!("`plugwright {command}` installs it afresh"));
    }
    for path in &files.added {
        terminal.note(format!("{id}: `{path}` has been added since it was installed"));
    }
}
