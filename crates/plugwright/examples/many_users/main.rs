//! A web service with two users, and the proof that nothing of one reaches the other.
//!
//! `service.rs` and `database.rs` are what a product writes. `notes.rs` stands in for an MCP server
//! with OAuth, and `proof.rs` plays the two users. It needs `python3`, and a sandbox unless it is
//! run with `--no-sandbox`.

mod database;
mod notes;
mod proof;
mod service;

use std::process::{Command, ExitCode};

use anyhow::Result;

/// What the service's own process has, and no user may get. One has the name of a user's variable.
const OPERATOR_VARIABLES: [(&str, &str); 2] =
    [("DATABASE_PASSWORD", "password-of-operator"), ("DESK_KEY", "key-of-operator")];

fn main() -> Result<ExitCode> {
    plugwright::sandbox::run_helper_if_asked();
    if OPERATOR_VARIABLES.iter().any(|(name, _)| std::env::var_os(name).is_none()) {
        let mut again = Command::new(std::env::current_exe()?);
        let status = again.args(std::env::args_os().skip(1)).envs(OPERATOR_VARIABLES).status()?;
        return Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let is_sandboxed = !std::env::args().any(|argument| argument == "--no-sandbox");
    tokio::runtime::Runtime::new()?.block_on(proof::run(is_sandboxed))?;
    Ok(ExitCode::SUCCESS)
}
