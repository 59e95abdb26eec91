//! `cargo xtask test`: every test of the workspace that needs no peer.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::process::{self, cargo};

pub(crate) fn run(nextest_arguments: &[OsString]) -> Result<()> {
    process::run(nextest()?.args(nextest_arguments))?;
    if nextest_arguments.is_empty() {
        run_example("one_server", &[])?;
        run_example("many_users", &["--no-sandbox"])?;
    }
    // Nextest cannot run doctests.
    process::run(&mut cargo(&["test", "--workspace", "--doc"]))
}

/// Runs an example that checks its own results. It is built with the tests' features.
pub(crate) fn run_example(name: &str, arguments: &[&str]) -> Result<()> {
    let program = process::build_example(name)?;
    process::run(process::command(program).args(arguments))
}

/// Every task that runs tests starts from this command, so that they share one build.
pub(crate) fn nextest() -> Result<Command> {
    if !cargo(&["nextest", "--version"]).output().is_ok_and(|output| output.status.success()) {
        eprintln!("installing cargo-nextest");
        process::run(&mut cargo(&["install", "--locked", "cargo-nextest"]))?;
    }
    Ok(cargo(&["nextest", "run", "--workspace"]))
}
