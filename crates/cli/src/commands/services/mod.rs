//! The commands for service plugins.

mod call;
mod limits;
mod status;

use clap::Subcommand;

pub(crate) use self::limits::name_unenforced_limits;
use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Call a capability of a service plugin, and print the result as JSON
    Call(call::Args),
    /// Look at the service plugins
    #[command(subcommand)]
    Services(Services),
}

#[derive(Subcommand)]
pub(crate) enum Services {
    /// Show each service's state, and which of its limits hold on this machine
    Status(status::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Call(args) => call::run(args, context),
            Self::Services(Services::Status(args)) => status::run(args, context),
        }
    }
}
