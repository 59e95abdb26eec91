//! `plugwright trust`.

use plugwright::manager::ManagerError;
use serde_json::json;

use crate::commands::lifecycle::consent;
use crate::context::{Batch, Context};
use crate::failure::CommandResult;
use crate::render::text;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugins to trust as they are now; on a terminal, each is shown before you are asked
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Withdraw trust from every revision instead
    #[arg(long)]
    revoke: bool,
    /// Do not ask, even on a terminal
    #[arg(short, long, conflicts_with = "revoke")]
    yes: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut batch = context.batch("plugins", "id");
    for name in &args.ids {
        let changed = if args.revoke {
            revoke(name, &mut batch, context)
        } else {
            grant(name, args.yes, &mut batch, context)
        };
        if let Err(error) = changed {
            batch.failed(name, &error);
        }
    }
    batch.finish()
}

fn grant(
    name: &str,
    has_agreed: bool,
    batch: &mut Batch<'_>,
    context: &Context,
) -> Result<(), ManagerError> {
    let review = context.manager.review(name)?;
    let id = review.id();
    let parts = review.parts();
    let must_ask =
        !has_agreed && context.terminal.can_ask() && !review.is_trusted() && !parts.is_empty();
    if must_ask && !consent::ask(&review, None, context) {
        let fields = json!({ "trusted": false, "identity": review.identity(), "runs": parts });
        batch.done(id.as_str(), format!("{id} stays untrusted"), fields);
        return Ok(());
    }
    context.manager.trust(&review)?;
    let fields = json!({ "trusted": true, "identity": review.identity(), "runs": parts });
    if must_ask {
        batch.done(id.as_str(), format!("Trusted {id}"), fields);
    } else if parts.is_empty() {
        batch.done(id.as_str(), format!("Trusted {id}, which has nothing that runs"), fields);
    } else {
        batch.done(id.as_str(), format!("Trusted {id} to run or contact:"), fields);
        if !context.json {
            context.terminal.lines(text::review(&review));
        }
    }
    Ok(())
}

fn revoke(name: &str, batch: &mut Batch<'_>, context: &Context) -> Result<(), ManagerError> {
    let id = context.manager.revoke_trust(name)?;
    batch.done(&id, format!("{id} is no longer trusted"), json!({ "trusted": false }));
    Ok(())
}
