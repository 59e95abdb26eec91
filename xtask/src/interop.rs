//! `cargo xtask interop`: the tests that need a real peer, and the peers themselves.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{self, command};
use crate::test;

const CODEX: &str = "0.177.3";
const MCP_EVERYTHING: &str = "2026.8.31";
const PYTHON_MCP: &str = "2.4.1";
/// Each program, and the Debian package that has it.
const SYSTEM_PROGRAMS: &[(&str, &str)] =
    &[("bwrap", "bubblewrap"), ("podman", "podman"), ("runc", "runc")];
/// The tests in any module named `interop`.
const FILTER: &str = "test(/(^|::)interop::/)";

/// Installs a peer under this folder, and returns its executable.
type Installer = fn(&Path) -> Result<PathBuf>;

const PEERS: &[(&str, Installer)] = &[
    ("PLUGWRIGHT_CODEX", codex),
    ("PLUGWRIGHT_MCP_EVERYTHING", mcp_everything),
    ("PLUGWRIGHT_PYTHON", python),
];

pub(crate) fn run(nextest_arguments: &[OsString]) -> Result<()> {
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    let peers = process::workspace_root().join(target).join("peers");
    let mut nextest = test::nextest()?;
    for (variable, install) in PEERS {
        if std::env::var_os(variable).is_none_or(|value| value.is_empty()) {
            let peer = install(&peers).with_context(|| {
                format!("cannot install a peer; set {variable} to use your own")
            })?;
            eprintln!("{variable}={}", peer.display());
            nextest.env(variable, peer);
        }
    }
    provide_system_programs()?;
    process::run(nextest.args(["--run-ignored", "only", "-E", FILTER]).args(nextest_arguments))
}

/// The native binary, since the package's launcher needs Node on the `PATH`.
fn codex(peers: &Path) -> Result<PathBuf> {
    let modules = npm(&peers.join(format!("codex-{CODEX}")), &format!("@openai/codex@{CODEX}"))?;
    let entries = |folder: PathBuf| {
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    };
    entries(modules.join("@openai"))
        .flat_map(|package| entries(package.join("vendor")))
        .map(|platform| platform.join("bin").join(format!("codex{}", std::env::consts::EXE_SUFFIX)))
        .find(|binary| binary.is_file())
        .context("the Codex package has no binary for this system")
}

fn mcp_everything(peers: &Path) -> Result<PathBuf> {
    let package = format!("@modelcontextprotocol/server-everything@{MCP_EVERYTHING}");
    let modules = npm(&peers.join(format!("everything-{MCP_EVERYTHING}")), &package)?;
    Ok(modules.join(".bin").join(script("mcp-server-everything")))
}

fn python(peers: &Path) -> Result<PathBuf> {
    let folder = peers.join(format!("mcp-{PYTHON_MCP}"));
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    once(&folder, || {
        let system = if cfg!(windows) { "python" } else { "python3" };
        process::run(command(system).args(["-m", "venv"]).arg(&folder))?;
        process::run(command(&python).args([
            "-m",
            "pip",
            "install",
            "--quiet",
            &format!("mcp=={PYTHON_MCP}"),
        ]))
    })?;
    Ok(python)
}

/// Returns the `node_modules` folder.
fn npm(folder: &Path, package: &str) -> Result<PathBuf> {
    once(folder, || {
        let flags = ["install", "--no-audit", "--no-fund", "--ignore-scripts", package, "--prefix"];
        process::run(command(script("npm")).args(flags).arg(folder))
    })?;
    Ok(folder.join("node_modules"))
}

fn script(name: &str) -> String {
    if cfg!(windows) { format!("{name}.cmd") } else { name.to_owned() }
}

/// The mark is written last, so an install that was cut short is run again.
fn once(folder: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let mark = folder.join(".installed");
    if !mark.exists() {
        std::fs::create_dir_all(folder)?;
        install()?;
        std::fs::write(mark, "")?;
    }
    Ok(())
}

fn provide_system_programs() -> Result<()> {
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
            "warning: the sandbox and container tests need more programs\nhint: sudo apt-get install {packages}"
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

#[cfg(test)]
mod tests {
    #[test]
    fn an_install_is_repeated_only_until_it_succeeds() {
        let folder = tempfile::tempdir().unwrap();
        assert!(super::once(folder.path(), || anyhow::bail!("cut short")).is_err());
        let mut runs = 0;
        for _ in 0..2 {
            let install = || {
                runs += 1;
                Ok(())
            };
            super::once(folder.path(), install).unwrap();
        }
        assert_eq!(runs, 1);
    }
}
