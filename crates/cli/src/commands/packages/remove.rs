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
    /// Take them out of plugwright.toml and plugwright.lock instead
    #[arg(long, conflicts_with = "purge")]
    project: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut batch = context.batch("plugins", "id");
    let (attempts, place) = if args.project {
        (context.manager.remove_from_project(&args.ids)?, " from the project")
    } else {
        (context.manager.remove(&args.ids, args.purge)?, "")
    };
    for attempt in attempts {
        let id = &attempt.name;
        match &attempt.result {
            Ok(removed) => {
                batch.done(id, format!("Removed {id}{place}"), json!(removed));
                let dependents = removed.needed_by.join(", ");
                if !dependents.is_empty() {
                    context.terminal.note(if args.project {
                        format!("it stays locked as a dependency of {dependents}")
                    } else {
                        format!(
                            "it is needed by {dependents}; `plugwright add {id}` brings it back"
                        )
                    });
                }
                if removed.revisions_in_use > 0 {
                    context.terminal.note(
                        "a project or a running host uses its files; `plugwright gc` deletes them later",
                    );
                }
                for path in &removed.kept_paths {
                    context.terminal.note(format!(
                        "`{path}` is kept, since Plugwright cannot tell that it is its own"
                    ));
                }
                if removed.kept_data && !args.purge {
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
