//! The `plugwright` command: arguments in, text or JSON out.
//!
//! Invariant: results go to stdout and all else to stderr, no text of a plugin reaches a terminal
//! with control characters in it, and logic that a second host would want lives in other crates.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     plugwright_cli::main()
//! }
//! ```

mod approval;
mod commands;
mod context;
mod failure;
mod help;
mod hosting;
mod logging;
mod remedies;
mod render;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::context::Context;
use crate::terminal::Terminal;

/// Installs plugins, skills and MCP servers once, and puts them to work in every coding agent
#[derive(Parser)]
#[command(name = "plugwright", bin_name = "plugwright", version, max_term_width = 100)]
struct Cli {
    /// The folder for settings and plugins [default: $PLUGWRIGHT_HOME, else ~/.plugwright]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    home: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// Log what is being done on stderr; give it twice for detail [env: PLUGWRIGHT_LOG]
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Global options")]
    verbose: u8,
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command that the process was started with.
///
/// The status is 0 on success, 1 if something asked for failed, and 2 for wrong usage.
pub fn main() -> ExitCode {
    plugwright::manifest::Remedy::set_commands(remedies::command);
    plugwright::sandbox::run_helper_if_asked();
    let Cli { home, json, verbose, command } = parse();
    let terminal = Terminal::default();
    let result = Context::new(home, json, terminal.clone()).and_then(|context| {
        logging::start(verbose, context.manager.home(), &terminal)?;
        command.run(&context)
    });
    failure::conclude(result, json, &terminal)
}

/// The overview is put together only when help is to be printed, so a hook does not wait for it.
fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        help::with_examples(Cli::command()).try_get_matches().err().unwrap_or(error).exit()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_arguments_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
