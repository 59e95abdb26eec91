//! `plugwright rollback`.

use super::consent;
use super::report::Report;
use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugin; a second rollback goes forward again
    id: String,
    /// Trust the previous revision, if it never was
    #[arg(long)]
    trust: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let mut plan = context.manager.plan_rollback(&args.id)?;
    consent::gather(&mut plan, args.trust, context);
    let mut report = Report::new(context);
    report.verb = "Rolled back to";
    report.commit(plan)?;
    report.finish()
}
