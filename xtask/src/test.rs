//! `cargo xtask test`: every test of the workspace.

use std::ffi::OsString;

use anyhow::Result;

use crate::process::{self, cargo};

pub(crate) fn run(nextest_arguments: &[OsString]) -> Result<()> {
    if !cargo(&["nextest", "--version"]).output().is_ok_and(|output| output.status.success()) {
        eprintln!("installing cargo-nextest");
        process::run(&mut cargo(&["install", "--locked", "cargo-nextest"]))?;
    }
    process::run(cargo(&["nextest", "run", "--workspace"]).args(nextest_arguments))?;
    // Nextest cannot run doctests.
    process::run(&mut cargo(&["test", "--workspace", "--doc"]))
}
