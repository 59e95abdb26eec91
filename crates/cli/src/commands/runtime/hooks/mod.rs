//! `plugwright hooks`.

mod host_settings;
mod list;
mod run;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List every hook, and what keeps it from running
    List(list::Args),
    /// Fire an event, and answer as one hook of Claude Code, Codex or Cursor would
    ///
    /// The event's members are read from stdin as a JSON object. The merged answer is printed as
    /// JSON. If it blocks, the exit status is 2 and stderr starts with the reason.
    Run(run::Args),
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    match args.action {
        Action::List(args) => list::run(args, context),
        Action::Run(args) => run::run(args, context),
    }
}
