//! `plugwright login` and `plugwright logout`.

use std::process::{Command, Stdio};

use plugwright::manager::{ManagerError, NameKind};
use plugwright::manifest::{McpTransport, text};
use plugwright::registry::{ExtensionContext, McpServer};
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;
use crate::hosting;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An MCP server, or the plugin that has it
    server: String,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
}

#[derive(clap::Args)]
pub(crate) struct LogoutArgs {
    /// An MCP server, or the plugin that has it
    server: String,
}

pub(crate) fn log_in(args: Args, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    hosting::run(hosting::builder(&context.manager), async |host| {
        let step = host.start_thread().await.context();
        let server = find(&step, args.server.trim()).await?;
        let name = &server.item.name;
        let open = |page: &str| {
            terminal.say(format!("To log in to {name}, open this address on this machine:"));
            terminal.say(format!("  {page}"));
            if !args.no_browser && terminal.can_ask() {
                open_browser(page);
            }
        };
        host.mcp().login(&step, &server, open).await?;
        show(
            &server,
            format!("Logged in to {name}"),
            LoginState { logged_in: true, changed: true },
            context,
        );
        Ok(())
    })
}

pub(crate) fn log_out(args: LogoutArgs, context: &Context) -> CommandResult {
    hosting::run(hosting::builder(&context.manager), async |host| {
        let step = host.start_thread().await.context();
        let server = find(&step, args.server.trim()).await?;
        let name = &server.item.name;
        let changed = host.mcp().logout(&step, &server).await?;
        let line = if changed {
            format!("Logged out of {name}")
        } else {
            format!("There was no login to {name}")
        };
        show(&server, line, LoginState { logged_in: false, changed }, context);
        Ok(())
    })
}

async fn find(step: &ExtensionContext, name: &str) -> Result<McpServer, ManagerError> {
    if let Some(server) = step.mcp_server(name).await {
        return Ok(server);
    }
    let mut servers = step.mcp_servers().await;
    servers.retain(|server| matches!(server.item.transport, McpTransport::Http(_)));
    let is_meant = |server: &&McpServer| {
        [&server.item.name, &server.origin.plugin, &server.origin.name]
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    };
    match &servers.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [] => {
            let closest = text::closest(name, servers.iter().map(|server| &*server.item.name));
            Err(ManagerError::Unknown {
                kind: NameKind::Server,
                name: name.to_owned(),
                closest: closest.map(str::to_owned),
            })
        }
        [only] => Ok((*only).clone()),
        several => {
            let candidates = several.iter().map(|server| server.item.name.clone()).collect();
            Err(ManagerError::Ambiguous { name: name.to_owned(), candidates })
        }
    }
}

/// If this fails, the user can still open the printed address.
fn open_browser(page: &str) {
    let usual: &[&str] = match std::env::consts::OS {
        "macos" => &["open"],
        "windows" => &["rundll32", "url.dll,FileProtocolHandler"],
        _ => &["xdg-open"],
    };
    let mut browser = Command::new(usual[0]);
    browser
        .args(&usual[1..])
        .arg(page)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    drop(browser.spawn());
}

struct LoginState {
    logged_in: bool,
    changed: bool,
}

fn show(server: &McpServer, line: String, state: LoginState, context: &Context) {
    if !context.json {
        return context.terminal.line(line);
    }
    let name = &server.item.name;
    let plugin = &server.origin.plugin;
    context.terminal.json(
        &json!({ "server": name, "plugin": plugin, "loggedIn": state.logged_in, "changed": state.changed }),
    );
}
