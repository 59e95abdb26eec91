//! `plugwright remove`.

use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugins to uninstall
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Also delete their data, and forget that they were trusted
    #[arg(long)]
    purge: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut batch = context.batch("plugins", "id");
    for attempt in context.manager.remove(&args.ids, args.purge)? {
        let id = &attempt.name;
        match &attempt.result {
            Ok(removed) => {
                batch.done(id, format!("Removed {id}"), json!(removed));
                if removed.revisions_in_use > 0 {
                    context.terminal.note(format!(
                        "a running host uses its files; `plugwright remove {id}` deletes them later"
                    ));
                }
                if removed.kept_data {
                    context.terminal.note(format!(
                        "its data is kept; `plugwright remove --purge {id}` deletes that"
                    ));
                }
            }
            Err(error) => batch.failed(id, error),
        }
    }
    batch.finish()
}
