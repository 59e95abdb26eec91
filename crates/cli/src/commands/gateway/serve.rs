//! `plugwright serve`.

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use plugwright::Host;
use plugwright::gateway::{Expose, Gateway, Token};
use plugwright::manifest::CodingAgent;
use plugwright::registry::ServerSelector;
use tokio::net::TcpListener;

use crate::commands::agents;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Which tools are on the client's menu
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "TOOLS")]
    expose: Menu,
    /// The project, whose pins and skills apply and in which servers run [default: the current folder]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Be this one MCP server, under its own names
    #[arg(long, value_name = "NAME", conflicts_with = "expose")]
    server: Option<String>,
    /// The plugin of that server, for when several have one of its name
    #[arg(long, value_name = "PLUGIN", requires = "server")]
    plugin: Option<String>,
    /// Read each plugin by the manifest that was written for this agent
    #[arg(long, ignore_case = true, value_parser = agents::parser(&agents::sorted()))]
    host: Option<CodingAgent>,
    /// Run no hooks, because the client runs the plugins' hooks itself
    #[arg(long)]
    no_hooks: bool,
    /// Serve many clients over HTTP, on a port of 127.0.0.1 or at IP:PORT
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// Let in clients without the token; on loopback only
    #[arg(long, requires = "http")]
    no_token: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Menu {
    /// Five tools that find and run all others
    #[default]
    Search,
    /// Those, and every tool
    All,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    if args.no_token && args.http.is_some_and(|address| !address.ip().is_loopback()) {
        return Err(Failure::Usage("`--no-token` needs a loopback address".to_owned()));
    }
    let project = args.project.clone().map(project_folder).transpose()?;
    let manager =
        project.as_ref().map_or(context.manager.clone(), |folder| context.manager_in(folder));
    manager.set_agent(args.host);
    let mut builder = hosting::builder(&manager).with_search_wait(plugwright::search::Wait::Never);
    if let Some(folder) = project {
        builder = builder.with_thread_defaults(|settings| settings.working_folder = folder);
    }
    let terminal = &context.terminal;
    let served = hosting::run(builder, async |host| {
        let gateway = gateway(&args, host, terminal.clone());
        gateway.selected_server().await?;
        tokio::select! {
            biased;
            Ok(()) = terminated() => Ok(Ok(())),
            served = serve(gateway, &args, context) => served,
        }
    });
    let served = served.map_err(|failure| match failure {
        // With `--json` it would also go to stdout, which is the client's.
        Failure::Error(cause) => {
            context.terminal.diagnostic(None, &cause);
            Failure::Reported
        }
        other => other,
    });
    served?.map_err(|error| {
        context.terminal.error(format_args!("the connection to the client failed: {error}"));
        Failure::Reported
    })
}

fn gateway(args: &Args, host: &Host, terminal: Terminal) -> Gateway {
    let expose = if args.expose == Menu::All { Expose::All } else { Expose::Search };
    let mut gateway = Gateway::new(host)
        .with_expose(expose)
        .with_diagnostics(move |diagnostic| terminal.diagnostic(None, diagnostic));
    if let Some(name) = args.server.clone() {
        gateway = gateway.with_server(ServerSelector { name, plugin: args.plugin.clone() });
    }
    if args.no_hooks { gateway.without_hooks() } else { gateway }
}

/// The inner error is that of a connection that had begun.
async fn serve(
    gateway: Gateway,
    args: &Args,
    context: &Context,
) -> Result<io::Result<()>, Failure> {
    let terminal = &context.terminal;
    let Some(address) = args.http else {
        if io::stdin().is_terminal() {
            terminal.note("this waits for an MCP client on stdin; Ctrl-D ends it");
            terminal.hint(
                "`plugwright connect generic` prints the settings that have a client start it",
            );
        }
        return Ok(gateway.serve_stdio().await);
    };
    let token_file = context.manager.home().join("state").join("gateway-token");
    let token = if args.no_token { None } else { Some(read_token(&token_file, terminal)?) };
    let cannot_listen = |error: io::Error| {
        terminal.error(format_args!("cannot listen on {address}: {error}"));
        Failure::Reported
    };
    let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
    let bound = listener.local_addr().map_err(cannot_listen)?;
    terminal.say(format_args!("Listening on http://{bound}/mcp"));
    if token.is_some() {
        let file = token_file.display();
        terminal
            .hint(format_args!("clients send `Authorization: Bearer` with the token in `{file}`"));
    }
    if !bound.ip().is_loopback() {
        terminal.note("other machines can connect, and nothing is encrypted, not even the token");
    }
    Ok(gateway.serve_http(listener, token).await)
}

fn read_token(file: &Path, terminal: &Terminal) -> Result<Token, Failure> {
    Token::load_or_create(file).map_err(|error| {
        terminal.error(format_args!("cannot use the token in `{}`: {error}", file.display()));
        terminal.hint("delete the file to get a new token");
        Failure::Reported
    })
}

/// A port alone is one on loopback.
fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let port = text.trim_start_matches("localhost:").trim_start_matches(':').parse::<u16>();
    match port {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text
            .parse()
            .map_err(|_| "expected a port, or an address such as 127.0.0.1:8765".to_owned()),
    }
}

fn project_folder(folder: PathBuf) -> Result<PathBuf, Failure> {
    let found = dunce::canonicalize(&folder).ok().filter(|found| found.is_dir());
    found.ok_or_else(|| {
        Failure::Usage(format!("the project `{}` is not a folder", folder.display()))
    })
}

/// Clients end a server with SIGTERM, and a closed terminal with SIGHUP.
#[cfg(unix)]
async fn terminated() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut hang_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = hang_up.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn terminated() -> io::Result<()> {
    std::future::pending().await
}
