//! The commands that offer plugins to other agents.

mod connect;
mod hosts;
mod serve;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Offer every installed plugin as one MCP server on stdin and stdout
    Serve(serve::Args),
    /// Print the settings that give an agent the installed plugins
    Connect(connect::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Serve(args) => serve::run(args, context),
            Self::Connect(args) => connect::run(args, context),
        }
    }
}
