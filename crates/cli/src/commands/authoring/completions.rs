//! `plugwright completions`.

use clap_complete::Shell;
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell that the script is for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(crate) fn run(Args { shell }: Args, context: &Context) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::public_commands(), "plugwright", &mut script);
    let script = String::from_utf8_lossy(&script);
    if context.json {
        context.terminal.json(&json!({ "shell": shell.to_string(), "script": script }))
    } else {
        context.terminal.lines(script.lines())
    }
    Ok(())
}
