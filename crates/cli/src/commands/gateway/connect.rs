//! `plugwright connect`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use plugwright::manifest::CodingAgent;
use serde_json::json;

use super::hosts::{self, Launcher};
use super::serve::Menu;
use crate::commands::agents;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent that is to use the plugins
    #[arg(ignore_case = true, value_name = "claude|codex|cursor|generic", value_parser = client_parser())]
    host: Client,
    /// Which tools are on its menu
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "TOOLS")]
    expose: Menu,
}

/// An agent, or `None` for any other MCP client. The alias keeps clap from making it optional.
type Client = Option<CodingAgent>;

fn client_parser() -> impl TypedValueParser<Value = Client> {
    let known = agents::sorted().into_iter();
    let known = known.map(|agent| agents::possible_value(agent).help(agent.to_string()));
    let generic = PossibleValue::new("generic").help("Any other MCP client");
    PossibleValuesParser::new(known.chain([generic])).map(|name| CodingAgent::find(&name))
}

pub(crate) fn run(Args { host, expose }: Args, context: &Context) -> CommandResult {
    let launcher =
        Launcher { program: text_of(&program()?)?, home: text_of(context.manager.home())?, expose };
    let snapshot = context.manager.snapshot()?;
    let handlers = snapshot.outcome().active_plugins().flat_map(|plugin| plugin.hook_handlers());
    let handled: BTreeSet<_> = handlers.map(|handler| handler.event.as_str()).collect();
    let mcp = hosts::mcp(host, &launcher);
    let hooks = host.map(|agent| hosts::hooks(agent, &launcher, &handled));
    let terminal = &context.terminal;
    if context.json {
        terminal.json(&json!({ "mcp": mcp, "hooks": hooks }));
        return Ok(());
    }
    let Some(hooks) = hooks else {
        terminal.lines(mcp.text.lines());
        terminal.note("hooks on the client's own tools and events fire only if it runs `plugwright hooks run EVENT`");
        return Ok(());
    };
    terminal.lines([format!(
        "To give it the tools, skills and commands, add to {}:",
        mcp.file.unwrap_or_default()
    )]);
    terminal.lines([""].into_iter().chain(mcp.text.lines()).chain([""]));
    terminal.lines([format!(
        "To run hooks on its own tools and events, add to {}:",
        hooks.file.unwrap_or_default()
    )]);
    terminal.lines([""].into_iter().chain(hooks.text.lines()));
    if host == Some(CodingAgent::Codex) {
        terminal.note("Codex runs new hooks only after you have reviewed them with `/hooks`");
    }
    Ok(())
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

fn text_of(path: &Path) -> Result<String, Failure> {
    let unwritable =
        || Failure::Usage(format!("`{}` is not UTF-8, so no settings can name it", path.display()));
    path.to_str().map(str::to_owned).ok_or_else(unwritable)
}
