//! `plugwright disconnect`.

use plugwright::manifest::CodingAgent;

use super::report::{self, Tense};
use super::{connection, delivery};
use crate::commands::agents;
use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents to take the plugins from
    #[arg(required_unless_present = "all", ignore_case = true, value_name = "HOST", value_parser = agents::parser(&agents::sorted()))]
    hosts: Vec<CodingAgent>,
    /// Disconnect every agent
    #[arg(long, conflicts_with = "hosts")]
    all: bool,
    /// Take back this project's plugins, from the project's folders
    #[arg(long)]
    project: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let delivery = delivery(context)?;
    let existing = delivery.connections();
    let mut outcomes = Vec::new();
    for agent in if args.all { agents::sorted() } else { args.hosts } {
        let named = connection(agent, args.project, context)?;
        // The variable that chose the agent's folder may not be set in this shell.
        let mut connections = existing.clone();
        connections.retain(|it| it.agent() == agent && it.project_root() == named.project_root());
        if connections.is_empty() || (connections.contains(&named) && !args.all) {
            connections = vec![named];
        }
        for connection in connections {
            match delivery.disconnect(&connection).transpose() {
                Some(outcome) => outcomes.push(outcome),
                None if args.all => {}
                None => context.terminal.note(format_args!("{agent} is not connected")),
            }
        }
    }
    report::print(&outcomes, Tense::Disconnected, context)
}
