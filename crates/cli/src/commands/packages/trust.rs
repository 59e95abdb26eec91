//! `plugwright trust`.

use plugwright::manager::ManagerError;
use serde_json::json;

use crate::commands::lifecycle::consent::{self, SandboxFlags};
use crate::context::{Batch, Context};
use crate::failure::CommandResult;
use crate::render::{self, text};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugins to trust as they are now; on a terminal, each is shown before you are asked
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Withdraw trust from every revision instead
    #[arg(long, conflicts_with_all = ["sandbox", "no_sandbox"])]
    revoke: bool,
    #[command(flatten)]
    sandbox: SandboxFlags,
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
            grant(name, &args, &mut batch, context)
        };
        if let Err(error) = changed {
            batch.failed(name, &error);
        }
    }
    batch.finish()
}

fn grant(
    name: &str,
    args: &Args,
    batch: &mut Batch<'_>,
    context: &Context,
) -> Result<(), ManagerError> {
    let mut review = context.manager.review(name)?;
    args.sandbox.apply(&mut review)?;
    let must_ask = !args.yes
        && context.terminal.can_ask()
        && !review.is_trusted()
        && !review.parts().is_empty();
    let is_declined = must_ask && !consent::ask_about(&mut review, context)?;
    let id = review.id();
    let parts = review.parts();
    if is_declined {
        let is_trusted = context.manager.installed(id.as_str())?.trusted;
        let fields = json!({ "trusted": is_trusted, "identity": review.identity(), "runs": parts });
        let state = if is_trusted { "as it was" } else { "untrusted" };
        batch.done(id.as_str(), format!("{id} stays {state}"), fields);
        return Ok(());
    }
    context.manager.trust(&review)?;
    let mut fields = json!({ "trusted": true, "identity": review.identity(), "runs": parts });
    let mut place = "";
    if let Some(permissions) = review.sandbox() {
        fields["sandbox"] = render::json::permissions(permissions);
        place = " in the sandbox";
    }
    if must_ask {
        batch.done(id.as_str(), format!("Trusted {id}{place}"), fields);
    } else if parts.is_empty() {
        batch.done(id.as_str(), format!("Trusted {id}, which has nothing that runs"), fields);
    } else {
        batch.done(id.as_str(), format!("Trusted {id}{place} to run or contact:"), fields);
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
