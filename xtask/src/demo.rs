//! `cargo xtask demo`: the sample marketplace, installed into a throw-away home.

use anyhow::{Context, Result};

use crate::process;

const STEPS: &[&[&str]] = &[
    &["marketplace", "add", "fixtures/marketplace"],
    &["add", "--all", "-m", "demo"],
    &["list"],
    &["outcome"],
];

pub(crate) fn run() -> Result<()> {
    let binary = process::build_binary("demo")?;
    let home = tempfile::tempdir().context("cannot create a throw-away home")?;
    for step in STEPS {
        println!("\n$ plugwright {}", step.join(" "));
        process::run(process::command(&binary).arg("--home").arg(home.path()).args(*step))?;
    }
    Ok(())
}
