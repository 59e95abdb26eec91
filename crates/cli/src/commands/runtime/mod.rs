//! The commands that put plugins to work by hand.

mod doctor;
mod hooks;
mod input;
mod inspect;
mod login;
mod model;
mod report;
mod roots;
mod search;
mod state;
mod tools;
mod turn;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Find plugins in the marketplaces
    Search(search::Args),
    /// Download, check or remove the model for search by meaning
    Model(model::Args),
    /// Show what a folder declares, without installing or running it
    Inspect(inspect::Args),
    /// Show what a model would be given for a message
    Turn(turn::Args),
    /// List, search or call tools
    Tools(tools::Args),
    /// List hooks, or fire an event
    Hooks(hooks::Args),
    /// Find missing programs, variables, options, trust and logins
    Doctor(doctor::Args),
    /// Log in to an MCP server through the browser
    Login(login::Args),
    /// Forget the login to an MCP server
    Logout(login::LogoutArgs),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Search(args) => search::run(args, context),
            Self::Model(args) => model::run(args, context),
            Self::Inspect(args) => inspect::run(args, context),
            Self::Turn(args) => turn::run(args, context),
            Self::Tools(args) => tools::run(args, context),
            Self::Hooks(args) => hooks::run(args, context),
            Self::Doctor(args) => doctor::run(args, context),
            Self::Login(args) => login::log_in(args, context),
            Self::Logout(args) => login::log_out(args, context),
        }
    }
}
