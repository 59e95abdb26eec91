//! The commands, in groups. Each has a file with its `Args` and its `run`.

mod agents;
mod authoring;
mod delivery;
mod gateway;
mod home;
mod lifecycle;
mod packages;
mod runtime;
mod services;

use clap::Subcommand;

use self::delivery::Effect;
use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Packages(packages::Command),
    #[command(flatten)]
    Lifecycle(lifecycle::Command),
    #[command(flatten)]
    Delivery(delivery::Command),
    #[command(flatten)]
    Runtime(runtime::Command),
    #[command(flatten)]
    Gateway(gateway::Command),
    #[command(flatten)]
    Services(services::Command),
    #[command(flatten)]
    Home(home::Command),
    #[command(flatten)]
    Authoring(authoring::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        delivery::with_agents_following(self.effect(), context, || self.dispatch(context))
    }

    fn effect(&self) -> Effect {
        use packages::Command::{Explain, Info, Install, List, Marketplace, Outcome};
        match self {
            Self::Packages(Marketplace(_) | List(_) | Outcome(_) | Explain(_) | Info(_))
            | Self::Lifecycle(lifecycle::Command::Verify(_) | lifecycle::Command::Outdated(_)) => {
                Effect::Reads
            }
            Self::Packages(Install(packages::install::Args::Sync(_)))
            | Self::Lifecycle(lifecycle::Command::Sync(_)) => Effect::Syncs,
            Self::Packages(_) | Self::Lifecycle(_) => Effect::Changes,
            Self::Delivery(command) => command.effect(),
            Self::Home(command) => command.effect(),
            Self::Runtime(runtime::Command::Hooks(_)) | Self::Gateway(_) | Self::Authoring(_) => {
                Effect::None
            }
            Self::Runtime(_) | Self::Services(_) => Effect::Reads,
        }
    }

    fn dispatch(self, context: &Context) -> CommandResult {
        match self {
            Self::Delivery(command) => command.run(context),
            Self::Packages(command) => command.run(context),
            Self::Lifecycle(command) => command.run(context),
            Self::Runtime(command) => command.run(context),
            Self::Gateway(command) => command.run(context),
            Self::Services(command) => command.run(context),
            Self::Home(command) => command.run(context),
            Self::Authoring(command) => command.run(context),
        }
    }
}
