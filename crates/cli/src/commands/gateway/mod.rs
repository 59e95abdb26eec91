//! The command that offers plugins as an MCP server.

mod serve;

use clap::Subcommand;

pub(super) use self::serve::Menu;
use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Offer every installed plugin as one MCP server on stdin and stdout
    Serve(serve::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Serve(args) => serve::run(args, context),
        }
    }
}
