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
mod hosting;
mod render;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::context::Context;
use crate::terminal::Terminal;

// A short command spends much of its time on small allocations and the page faults behind them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Installs plugins written for Codex, Claude Code, Cursor or Agent Plugins, and puts them to work
#[derive(Parser)]
#[command(name = "plugwright", bin_name = "plugwright", version, max_term_width = 100)]
struct Cli {
    /// The folder for settings and plugins [default: $PLUGWRIGHT_HOME, else ~/.plugwright]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    home: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command that the process was started with.
///
/// The status is 0 on success, 1 if something asked for failed, and 2 for wrong usage.
pub fn main() -> ExitCode {
    let Cli { home, json, command } = Cli::parse();
    let terminal = Terminal::default();
    let result = Context::new(home, json, terminal.clone()).and_then(|context| {
        let result = command.run(&context);
        // The process is about to end, which frees the loaded plugins sooner than dropping them.
        std::mem::forget(context);
        result
    });
    failure::conclude(result, json, &terminal)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_arguments_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
