//! `cargo xtask features`: the facade with no feature, and with each feature alone.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::{self, cargo};

pub(crate) fn run() -> Result<()> {
    let metadata = process::read(&mut cargo(&["metadata", "--format-version=1", "--no-deps"]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let facade = packages.find(|package| package["name"] == "plugwright");
    let features = facade
        .and_then(|facade| facade["features"].as_object())
        .context("the facade has no features")?;
    for feature in [""].into_iter().chain(features.keys().map(String::as_str)) {
        println!("plugwright with [{feature}]");
        let mut check =
            cargo(&["clippy", "--quiet", "--package", "plugwright", "--no-default-features"]);
        process::run(check.args(["--features", feature, "--", "-D", "warnings"]))?;
    }
    println!("a host with [host-core, mcp]");
    let mut test = cargo(&["test", "--quiet", "--package", "plugwright", "--no-default-features"]);
    process::run(test.args(["--features", "host-core,mcp", "--test", "slim"]))?;
    println!("a stdio server with [mcp, turn]");
    let mut example =
        cargo(&["run", "--quiet", "--package", "plugwright", "--no-default-features"]);
    process::run(example.args(["--features", "mcp,turn", "--example", "one_server"]))
}
