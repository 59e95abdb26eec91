//! `plugwright hooks`.

mod background;
mod list;
mod read_only;
mod run;
mod servers;
mod suggest;
mod unhandled;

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
    /// Fire an event, and answer as one hook of the agent that sent it would
    ///
    /// The event's members are read from stdin as a JSON object. The merged answer is printed as
    /// JSON. For Claude Code, Codex and Cursor, a block also exits with 2 and starts stderr with
    /// the reason.
    Run(run::Args),
    /// Deny a write by a read-only subagent; `connect` makes this a hook of Codex
    ReadOnly,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    match args.action {
        Action::List(args) => list::run(args, context),
        Action::Run(args) => run::run(args, context),
        Action::ReadOnly => read_only::run(context),
    }
}
