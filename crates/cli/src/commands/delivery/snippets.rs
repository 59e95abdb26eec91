//! The gateway's settings, which `connect` prints for a user to paste.

use std::collections::BTreeSet;

use plugwright::delivery::Snippet;
use plugwright::manifest::CodingAgent;
use serde_json::json;

use super::connect::Client;
use crate::commands::gateway::Menu;
use crate::context::Context;
use crate::failure::CommandResult;

pub(super) fn print(client: Client, menu: Menu, context: &Context) -> CommandResult {
    let launcher = super::delivery(context)?.launcher()?;
    let snapshot = context.manager.snapshot()?;
    let handlers = snapshot.outcome().active_plugins().flat_map(|plugin| plugin.hook_handlers());
    let handled: BTreeSet<_> = handlers.map(|handler| handler.event.as_str()).collect();
    let server = Snippet::server(client, &launcher, menu == Menu::All);
    let hooks = client.and_then(|agent| Snippet::hooks(agent, &launcher, &handled));
    let terminal = &context.terminal;
    if context.json {
        terminal.json(&json!({ "mcp": server, "hooks": hooks }));
        return Ok(());
    }
    if let Some(file) = &server.file {
        terminal
            .lines([&*format!("To give it the tools, skills and commands, add to {file}:"), ""]);
    }
    terminal.lines(server.text.lines());
    match hooks {
        Some(Snippet { file: Some(file), text, .. }) => {
            terminal.lines(["", &format!("To run hooks on its own tools and events, add to {file}:"), ""]);
            terminal.lines(text.lines());
        }
        _ => terminal.note("hooks on the client's own tools and events fire only if it runs `plugwright hooks run EVENT`"),
    }
    if client == Some(CodingAgent::Codex) {
        terminal.note("Codex runs new hooks only after you have reviewed them with `/hooks`");
    }
    if let Some(agent) = client {
        let key = agent.key();
        terminal.hint(format_args!(
            "`plugwright connect {key} --write` gives {agent} whole plugins instead"
        ));
    }
    Ok(())
}
