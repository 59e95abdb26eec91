//! `cargo xtask interop`: the tests that need a real peer.
//!
//! An isolation test that this machine cannot run is skipped, or fails if `CI` is set.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::process::{self, command};
use crate::{peers, test};

/// Each program, and the Debian package that has it.
const SYSTEM_PROGRAMS: &[(&str, &str)] = &[
    ("bwrap", "bubblewrap"),
    ("git-lfs", "git-lfs"),
    ("podman", "podman"),
    ("rg", "ripgrep"),
    ("runc", "runc"),
    ("socat", "socat"),
];
/// The tests in any module named `interop`.
const FILTER: &str = "test(/(^|::)interop::/)";
/// The filter that picks the rig example alone, and its folder.
const RIG: &str = "rig";

pub(crate) fn run(nextest_arguments: &[OsString]) -> Result<()> {
    if nextest_arguments == [RIG] {
        return test_rig_example();
    }
    let mut nextest = test::nextest()?;
    for peer in peers::AGENTS.into_iter().chain([
        peers::CONFORMANCE,
        peers::MCP_APP,
        peers::TSC,
        peers::TYPESCRIPT_SDK,
        peers::MCP_EVERYTHING,
        peers::MCP_FILESYSTEM,
        peers::MCP_MEMORY,
        peers::PYTHON,
    ]) {
        nextest.env(peer.variable, peer.provide()?);
    }
    provide_system_programs()?;
    if nextest_arguments.is_empty() && cfg!(unix) {
        test::run_example("many_users", &[])?;
    }
    process::run(nextest.args(["--run-ignored", "only", "-E", FILTER]).args(nextest_arguments))?;
    if nextest_arguments.is_empty() {
        test_rig_example()?;
    }
    Ok(())
}

/// The example is outside the workspace. With the workspace's lock file and build folder, it uses
/// the same versions of the other crates, and shares what it can of their builds.
fn test_rig_example() -> Result<()> {
    let example = process::workspace_root().join("examples").join(RIG);
    std::fs::copy(process::workspace_root().join("Cargo.lock"), example.join("Cargo.lock"))?;
    let mut test = process::cargo(&["test", "--manifest-path"]);
    test.arg(example.join("Cargo.toml")).arg("--target-dir").arg(process::target_folder(""));
    process::run(&mut test)
}

pub(crate) fn provide_system_programs() -> Result<()> {
    let runs = |program: &str| command(program).arg("--version").output().is_ok();
    let missing = SYSTEM_PROGRAMS.iter().filter(|(program, _)| !runs(program));
    let packages: Vec<_> = missing.map(|(_, package)| *package).collect();
    if packages.is_empty() || !cfg!(target_os = "linux") {
        return Ok(());
    }
    let is_root = process::read(command("id").arg("-u")).is_ok_and(|id| id.trim() == "0");
    if !(is_root && runs("apt-get")) {
        let packages = packages.join(" ");
        eprintln!(
            "warning: the tests of sandboxes, containers, Git LFS and agents need more programs\nhint: sudo apt-get install {packages}"
        );
        return Ok(());
    }
    process::run(&mut apt(&["update"]))?;
    process::run(apt(&["install", "--yes", "--no-install-recommends"]).args(packages))
}

fn apt(arguments: &[&str]) -> Command {
    let mut apt = command("apt-get");
    apt.env("DEBIAN_FRONTEND", "noninteractive").arg("--quiet").args(arguments);
    apt
}
