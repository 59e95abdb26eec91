//! The commands, in groups. Each has a file with its `Args` and its `run`.

mod agents;
mod authoring;
mod gateway;
mod lifecycle;
mod packages;
mod runtime;
mod services;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Packages(packages::Command),
    #[command(flatten)]
    Lifecycle(lifecycle::Command),
    #[command(flatten)]
    Runtime(runtime::Command),
    #[command(flatten)]
    Gateway(gateway::Command),
    #[command(flatten)]
    Services(services::Command),
    #[command(flatten)]
    Authoring(authoring::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Packages(command) => command.run(context),
            Self::Lifecycle(command) => command.run(context),
            Self::Runtime(command) => command.run(context),
            Self::Gateway(command) => command.run(context),
            Self::Services(command) => command.run(context),
            Self::Authoring(command) => command.run(context),
        }
    }
}
