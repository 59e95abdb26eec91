//! The commands for the home's own settings and log.

mod config;
mod logs;

use clap::Subcommand;

use super::delivery::Effect;
use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Read or change the settings in config.toml
    Config(config::Args),
    /// Show what servers, services, hooks and calls have done
    Logs(logs::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Config(args) => config::run(args, context),
            Self::Logs(args) => logs::run(args, context),
        }
    }

    pub(super) fn effect(&self) -> Effect {
        match self {
            Self::Config(args) if args.changes_settings() => Effect::Changes,
            _ => Effect::None,
        }
    }
}
