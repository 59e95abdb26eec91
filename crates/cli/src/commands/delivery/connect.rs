//! `plugwright connect`.

use std::io::IsTerminal;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use plugwright::delivery::{Connection, Outcome};
use plugwright::manifest::CodingAgent;

use super::report::{self, Tense};
use super::{connection, delivery, snippets};
use crate::commands::agents;
use crate::commands::gateway::Menu;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents that are to use the plugins [default: those that are installed]
    #[arg(ignore_case = true, value_name = "HOST", value_parser = client_parser())]
    hosts: Vec<Client>,
    /// Write into the agents' folders without asking
    #[arg(long)]
    pub(super) write: bool,
    /// Give them this project's plugins, in the project's folders
    #[arg(long)]
    project: bool,
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the gateway's settings, with these tools on its menu [default: search]
    #[arg(long, value_enum, ignore_case = true, value_name = "TOOLS", conflicts_with_all = ["write", "project", "dry_run"])]
    expose: Option<Menu>,
}

/// An agent, or `None` for any other MCP client. The alias keeps clap from making it optional.
pub(super) type Client = Option<CodingAgent>;

fn client_parser() -> impl TypedValueParser<Value = Client> {
    let known = agents::sorted().into_iter();
    let known = known.map(|agent| agents::possible_value(agent).help(agent.to_string()));
    let generic = PossibleValue::new("generic").help("Any other MCP client");
    PossibleValuesParser::new(known.chain([generic])).map(|name| CodingAgent::find(&name))
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let can_ask = terminal.can_ask() && std::io::stdout().is_terminal() && !context.json;
    let wants_delivery = args.write || args.dry_run || args.project;
    if let [client] = args.hosts[..]
        && !wants_delivery
        && (client.is_none() || args.expose.is_some() || !can_ask)
    {
        return snippets::print(client, args.expose.unwrap_or_default(), context);
    }
    if args.hosts.contains(&None) || args.expose.is_some() {
        let message = "the gateway's settings are only printed, and for one host at a time";
        return Err(Failure::Usage(message.to_owned()));
    }
    let mut agents = Vec::new();
    for agent in args.hosts.iter().flatten() {
        if !agents.contains(agent) {
            agents.push(*agent);
        }
    }
    if agents.is_empty() {
        agents = installed_agents()?;
    }
    let connections = agents.into_iter().map(|agent| connection(agent, args.project, context));
    let mut connections = connections.collect::<Result<Vec<_>, _>>()?;
    let delivery = delivery(context)?;

    if args.dry_run || !args.write && !can_ask {
        let plans: Vec<_> =
            connections.iter().map(|connection| delivery.plan(connection)).collect();
        let result = report::print(&plans, Tense::Planned, context);
        if !args.dry_run {
            terminal.note("nothing was written; `--write` applies this");
        }
        return result;
    }
    if !args.write {
        connections.retain(|connection| {
            // A plan that has errors is shown with them, and the rest of it can still be applied.
            let _ = report::print(&[delivery.plan(connection)], Tense::Planned, context);
            terminal.confirm(format_args!("Connect {}?", connection.agent()))
        });
    }
    let outcomes: Vec<Outcome> =
        connections.iter().map(|connection| delivery.connect(connection)).collect();
    let result = report::print(&outcomes, Tense::Connected, context);
    if args.project && !outcomes.is_empty() && which::which("plugwright").is_err() {
        terminal.note("a project's settings start `plugwright` by name, and it is not on the PATH");
    }
    result
}

/// The agents that have a folder of the user's, or a program on the `PATH`.
fn installed_agents() -> Result<Vec<CodingAgent>, Failure> {
    let mut found = agents::sorted();
    found.retain(|&agent| {
        Connection::user(agent).is_ok_and(|it| it.folder().is_dir())
            || which::which(agent.key()).is_ok()
    });
    if found.is_empty() {
        let keys: Vec<_> = agents::sorted().into_iter().map(CodingAgent::key).collect();
        return Err(Failure::Usage(format!("no agent was found; name one of {}", keys.join(", "))));
    }
    Ok(found)
}
