//! `plugwright trust`.

use plugwright::manager::ManagerError;
use serde_json::json;

use crate::context::{Batch, Context};
use crate::failure::CommandResult;
use crate::render::text;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugins to trust as they are now; `explain ID` shows what each would run
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Withdraw trust from every revision instead
    #[arg(long)]
    revoke: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut batch = context.batch("plugins", "id");
    let change = if args.revoke { revoke } else { grant };
    for name in &args.ids {
        if let Err(error) = change(name, &mut batch, context) {
            batch.failed(name, &error);
        }
    }
    batch.finish()
}

fn grant(name: &str, batch: &mut Batch<'_>, context: &Context) -> Result<(), ManagerError> {
    let review = context.manager.review(name)?;
    context.manager.trust(&review)?;
    let (id, parts) = (review.id(), review.parts());
    let rest =
        if parts.is_empty() { ", which has nothing that runs" } else { " to run or contact:" };
    batch.done(
        id.as_str(),
        format!("Trusted {id}{rest}"),
        json!({ "trusted": true, "identity": review.identity(), "runs": parts }),
    );
    if !context.json {
        context.terminal.lines(text::running_parts("  ", parts));
    }
    Ok(())
}

fn revoke(name: &str, batch: &mut Batch<'_>, context: &Context) -> Result<(), ManagerError> {
    let id = context.manager.revoke_trust(name)?;
    batch.done(&id, format!("{id} is no longer trusted"), json!({ "trusted": false }));
    Ok(())
}
