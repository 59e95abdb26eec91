//! The commands that put plugins into other agents.

mod connect;
mod disconnect;
mod follow;
mod report;
mod snippets;
mod status;

use std::path::PathBuf;

use clap::Subcommand;
use plugwright::delivery::{Connection, Delivery, DeliveryError};
use plugwright::manifest::CodingAgent;

pub(super) use self::follow::{Effect, refresh_linked, with_agents_following};
pub(super) use self::status::{connections, findings};
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Give agents the installed plugins, and keep them up to date
    Connect(connect::Args),
    /// Take back what `connect` gave to agents
    Disconnect(disconnect::Args),
    /// Show the connected agents, and whether they are up to date
    Status(status::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> CommandResult {
        match self {
            Self::Connect(args) => connect::run(args, context),
            Self::Disconnect(args) => disconnect::run(args, context),
            Self::Status(args) => status::run(args, context),
        }
    }

    pub(super) fn effect(&self) -> Effect {
        match self {
            Self::Connect(args) if !args.write => Effect::None,
            _ => Effect::Reads,
        }
    }
}

impl From<DeliveryError> for Failure {
    fn from(error: DeliveryError) -> Self {
        Self::Error(error.to_diagnostic())
    }
}

pub(super) fn delivery(context: &Context) -> Result<Delivery, Failure> {
    Ok(Delivery::new(context.manager.home(), program()?))
}

/// The program's entry on the `PATH` if it has one, since that outlives an upgrade and a link's target may not.
fn program() -> Result<PathBuf, Failure> {
    let own = std::env::current_exe().and_then(dunce::canonicalize);
    let own = own
        .map_err(|error| Failure::Usage(format!("this program's own path is unknown: {error}")))?;
    let is_own = |found: &PathBuf| {
        found.is_absolute() && dunce::canonicalize(found).is_ok_and(|real| real == own)
    };
    Ok(which::which("plugwright").ok().filter(is_own).unwrap_or(own))
}

fn connection(
    agent: CodingAgent,
    is_project: bool,
    context: &Context,
) -> Result<Connection, Failure> {
    if !is_project {
        return Ok(Connection::user(agent)?);
    }
    Ok(Connection::project(agent, &context.manager.project_root().ok_or(DeliveryError::NoProject)?))
}
