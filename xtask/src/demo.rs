//! `cargo xtask demo`: the sample marketplace, installed into a throw-away home.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::{self, cargo};

const STEPS: &[&[&str]] = &[
    &["marketplace", "add", "fixtures/marketplace"],
    &["add", "--all", "-m", "demo"],
    &["list"],
    &["outcome"],
];

pub(crate) fn run() -> Result<()> {
    let binary = build()?;
    let home = tempfile::tempdir().context("cannot create a throw-away home")?;
    for step in STEPS {
        println!("\n$ plugwright {}", step.join(" "));
        process::run(process::command(&binary).arg("--home").arg(home.path()).args(*step))?;
    }
    Ok(())
}

/// Cargo names the binary's path, since the build folder can be configured.
fn build() -> Result<PathBuf> {
    let mut build = cargo(&["build", "--package", "plugwright-cli", "--bin", "plugwright"]);
    process::read(build.arg("--message-format=json-render-diagnostics"))?
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no `plugwright` binary")
}
