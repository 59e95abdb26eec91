//! `plugwright tools`.

mod call;
mod elicitation;
mod list;
mod search;

use plugwright::manifest::text::{one_line, shorten};

use crate::context::Context;
use crate::failure::CommandResult;

const DESCRIPTION_CHARACTERS: usize = 160;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List every tool, and how a model would reach it
    List(list::Args),
    /// Find tools by what they do
    Search(search::Args),
    /// Call a tool, through the hooks
    Call(call::Args),
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    match args.action {
        Action::List(args) => list::run(args, context),
        Action::Search(args) => search::run(args, context),
        Action::Call(args) => call::run(args, context),
    }
}

fn brief(description: &str) -> String {
    shorten(&one_line(description), DESCRIPTION_CHARACTERS).into_owned()
}
