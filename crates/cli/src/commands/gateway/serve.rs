//! `plugwright serve`.

use std::io::IsTerminal;
use std::path::PathBuf;

use plugwright::gateway::{Expose, Gateway};

use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Which tools are on the client's menu
    #[arg(long, value_enum, ignore_case = true, default_value_t, value_name = "TOOLS")]
    expose: Menu,
    /// The project, whose pins and skills apply and in which servers run [default: the current folder]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum Menu {
    /// Four tools that find and run all others
    #[default]
    Search,
    /// Those, and every tool
    All,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let builder = match args.project.map(project_folder).transpose()? {
        Some(folder) => hosting::builder(&context.manager_in(&folder))
            .with_thread_defaults(|settings| settings.working_folder = folder),
        None => hosting::builder(&context.manager),
    };
    let expose = if args.expose == Menu::All { Expose::All } else { Expose::Search };
    let terminal = context.terminal.clone();
    if std::io::stdin().is_terminal() {
        terminal.note("this waits for an MCP client on stdin; Ctrl-D ends it");
        terminal.hint("`plugwright connect HOST` prints the settings that have an agent start it");
    }
    let served = hosting::run(builder, async |host| {
        let gateway = Gateway::new(host).with_expose(expose);
        let gateway = gateway.with_diagnostics(move |said| terminal.diagnostic(None, said));
        tokio::select! {
            biased;
            Ok(()) = terminated() => Ok(Ok(())),
            served = gateway.serve_stdio() => Ok(served),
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

fn project_folder(folder: PathBuf) -> Result<PathBuf, Failure> {
    let found = dunce::canonicalize(&folder).ok().filter(|found| found.is_dir());
    found.ok_or_else(|| {
        Failure::Usage(format!("the project `{}` is not a folder", folder.display()))
    })
}

/// Clients end a server with SIGTERM, and a closed terminal with SIGHUP.
#[cfg(unix)]
async fn terminated() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut hang_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = hang_up.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn terminated() -> std::io::Result<()> {
    std::future::pending().await
}
