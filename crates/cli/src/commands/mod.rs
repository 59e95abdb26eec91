//! The commands, in groups. Each has a file with its `Args` and its `run`.

mod packages;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Packages(packages::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Packages(command) => command.run(context),
        }
    }
}
