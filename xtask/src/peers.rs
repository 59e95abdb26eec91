//! The real programs that tests and benchmarks run against, installed under the build folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::{self, command};

const APM_VERSION: &str = "0.35.0";
/// The last release that runs on Node 20.
const SKILLS_VERSION: &str = "1.5.18";
const CLAUDE_VERSION: &str = "2.1.358";
const COPILOT_VERSION: &str = "1.0.102";
const GEMINI_VERSION: &str = "0.72.0";
const OPENCODE_VERSION: &str = "1.19.5";
const CODEX_VERSION: &str = "0.177.3";
const CONFORMANCE_VERSION: &str = "0.2.0-alpha.12";
const FASTMCP_VERSION: &str = "4.1.6";
const MATURIN_VERSION: &str = "1.17.3";
const MCP_APP_VERSION: &str = "2.0.3";
const TYPESCRIPT_VERSION: &str = "5.9.3";
const ONNX_RUNTIME_VERSION: &str = "1.32.0";
const TYPESCRIPT_SDK_VERSION: &str = "1.32.3";
const EVERYTHING_VERSION: &str = "2026.8.31";
const FILESYSTEM_VERSION: &str = "2026.8.31";
const MEMORY_VERSION: &str = "2026.8.31";
const SANDBOX_RUNTIME_VERSION: &str = "0.0.84";
const TOKENIZER_VERSION: &str = "1.0.21";
const PYTHON_MCP_VERSION: &str = "2.4.1";
const PYTHON_IN_ENVIRONMENT: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };

/// The agents that plugins are delivered to.
pub(crate) const AGENTS: [Peer; 5] = [
    CODEX,
    Peer { variable: "PLUGWRIGHT_CLAUDE", install: claude },
    Peer { variable: "PLUGWRIGHT_COPILOT", install: copilot },
    Peer { variable: "PLUGWRIGHT_GEMINI", install: gemini },
    Peer { variable: "PLUGWRIGHT_OPENCODE", install: opencode },
];
/// The other programs that install skills from a repository.
pub(crate) const INSTALLERS: [Peer; 2] = [
    Peer { variable: "PLUGWRIGHT_APM", install: apm },
    Peer { variable: "PLUGWRIGHT_SKILLS", install: skills },
];
pub(crate) const CODEX: Peer = Peer { variable: "PLUGWRIGHT_CODEX", install: codex };
pub(crate) const MCP_EVERYTHING: Peer =
    Peer { variable: "PLUGWRIGHT_MCP_EVERYTHING", install: mcp_everything };
pub(crate) const CONFORMANCE: Peer =
    Peer { variable: "PLUGWRIGHT_CONFORMANCE", install: conformance };
pub(crate) const FASTMCP: Peer = Peer { variable: "PLUGWRIGHT_FASTMCP_PYTHON", install: fastmcp };
pub(crate) const MATURIN: Peer = Peer { variable: "PLUGWRIGHT_MATURIN_PYTHON", install: maturin };
pub(crate) const ONNX_RUNTIME: Peer =
    Peer { variable: "PLUGWRIGHT_ONNX_PYTHON", install: onnx_runtime };
pub(crate) const MCP_APP: Peer = Peer { variable: "PLUGWRIGHT_MCP_APP", install: mcp_app };
pub(crate) const TSC: Peer = Peer { variable: "PLUGWRIGHT_TSC", install: tsc };
pub(crate) const TYPESCRIPT_SDK: Peer =
    Peer { variable: "PLUGWRIGHT_TYPESCRIPT_SDK", install: typescript_sdk };
pub(crate) const MCP_FILESYSTEM: Peer =
    Peer { variable: "PLUGWRIGHT_MCP_FILESYSTEM", install: mcp_filesystem };
pub(crate) const MCP_MEMORY: Peer = Peer { variable: "PLUGWRIGHT_MCP_MEMORY", install: mcp_memory };
pub(crate) const SANDBOX_RUNTIME: Peer =
    Peer { variable: "PLUGWRIGHT_SANDBOX_RUNTIME", install: sandbox_runtime };
pub(crate) const TOKENIZER: Peer = Peer { variable: "PLUGWRIGHT_TOKENIZER", install: tokenizer };
pub(crate) const PYTHON: Peer = Peer { variable: "PLUGWRIGHT_PYTHON", install: python };

pub(crate) struct Peer {
    /// Names its executable. If the user has set it, nothing is installed.
    pub(crate) variable: &'static str,
    install: fn(&Path) -> Result<PathBuf>,
}

impl Peer {
    /// Its executable.
    pub(crate) fn provide(&self) -> Result<PathBuf> {
        match std::env::var_os(self.variable).filter(|value| !value.is_empty()) {
            Some(chosen) => Ok(chosen.into()),
            None => (self.install)(&process::target_folder("peers")).with_context(|| {
                format!("cannot install a peer; set {} to use your own", self.variable)
            }),
        }
    }
}

/// The native binary, since the package's launcher needs Node on the `PATH`.
fn codex(peers: &Path) -> Result<PathBuf> {
    let modules = npm(
        &peers.join(format!("codex-{CODEX_VERSION}")),
        &format!("@openai/codex@{CODEX_VERSION}"),
    )?;
    let entries = |folder: PathBuf| {
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    };
    entries(modules.join("@openai"))
        .flat_map(|package| entries(package.join("vendor")))
        .map(|platform| platform.join("bin").join(format!("codex{}", std::env::consts::EXE_SUFFIX)))
        .find(|binary| binary.is_file())
        .context("the Codex package has no binary for this system")
}

fn claude(peers: &Path) -> Result<PathBuf> {
    let package = format!("@anthropic-ai/claude-code@{CLAUDE_VERSION}");
    let modules = npm(&peers.join(format!("claude-{CLAUDE_VERSION}")), &package)?;
    Ok(native_binary(&modules, "@anthropic-ai/claude-code", "claude"))
}

fn copilot(peers: &Path) -> Result<PathBuf> {
    let package = format!("@github/copilot@{COPILOT_VERSION}");
    let modules = npm(&peers.join(format!("copilot-{COPILOT_VERSION}")), &package)?;
    Ok(native_binary(&modules, "@github/copilot", "copilot"))
}

fn gemini(peers: &Path) -> Result<PathBuf> {
    let package = format!("@google/gemini-cli@{GEMINI_VERSION}");
    let modules = npm(&peers.join(format!("gemini-{GEMINI_VERSION}")), &package)?;
    Ok(modules.join(".bin").join(script("gemini")))
}

fn opencode(peers: &Path) -> Result<PathBuf> {
    let package = format!("opencode-ai@{OPENCODE_VERSION}");
    let modules = npm(&peers.join(format!("opencode-{OPENCODE_VERSION}")), &package)?;
    Ok(native_binary(&modules, "opencode", "bin/opencode"))
}

/// A file in the package for this system, such as `PACKAGE-linux-x64`. The main package's own
/// launcher is put in place by an install script, and those are not run.
fn native_binary(modules: &Path, package: &str, file: &str) -> PathBuf {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let file = format!("{file}{}", std::env::consts::EXE_SUFFIX);
    modules.join(format!("{package}-{system}-{processor}")).join(file)
}

fn mcp_everything(peers: &Path) -> Result<PathBuf> {
    let package = format!("@modelcontextprotocol/server-everything@{EVERYTHING_VERSION}");
    let modules = npm(&peers.join(format!("everything-{EVERYTHING_VERSION}")), &package)?;
    Ok(modules.join(".bin").join(script("mcp-server-everything")))
}

/// The suite's script, for `node` to run.
fn conformance(peers: &Path) -> Result<PathBuf> {
    let package = format!("@modelcontextprotocol/conformance@{CONFORMANCE_VERSION}");
    let modules = npm(&peers.join(format!("conformance-{CONFORMANCE_VERSION}")), &package)?;
    let suite = modules.join("@modelcontextprotocol/conformance/dist/index.js");
    // It imports `fs.globSync`, which Node 20 lacks and no scenario calls.
    let source = std::fs::read_to_string(&suite)?;
    if source.contains("globSync as ") {
        std::fs::write(&suite, source.replace("globSync as ", "existsSync as "))?;
    }
    Ok(suite)
}

fn mcp_app(peers: &Path) -> Result<PathBuf> {
    let package = format!("@modelcontextprotocol/server-system-monitor@{MCP_APP_VERSION}");
    let modules = npm(&peers.join(format!("system-monitor-{MCP_APP_VERSION}")), &package)?;
    Ok(modules.join(".bin").join(script("mcp-system-monitor-server")))
}

fn tsc(peers: &Path) -> Result<PathBuf> {
    let package = format!("typescript@{TYPESCRIPT_VERSION}");
    let modules = npm(&peers.join(format!("typescript-{TYPESCRIPT_VERSION}")), &package)?;
    Ok(modules.join(".bin").join(script("tsc")))
}

/// A folder in which Node finds the SDK.
fn typescript_sdk(peers: &Path) -> Result<PathBuf> {
    let folder = peers.join(format!("typescript-sdk-{TYPESCRIPT_SDK_VERSION}"));
    npm(&folder, &format!("@modelcontextprotocol/sdk@{TYPESCRIPT_SDK_VERSION}"))?;
    Ok(folder)
}

fn tokenizer(peers: &Path) -> Result<PathBuf> {
    let folder = peers.join(format!("js-tiktoken-{TOKENIZER_VERSION}"));
    npm(&folder, &format!("js-tiktoken@{TOKENIZER_VERSION}"))?;
    Ok(folder)
}

fn mcp_filesystem(peers: &Path) -> Result<PathBuf> {
    let package = format!("@modelcontextprotocol/server-filesystem@{FILESYSTEM_VERSION}");
    let modules = npm(&peers.join(format!("filesystem-{FILESYSTEM_VERSION}")), &package)?;
    Ok(modules.join(".bin").join(script("mcp-server-filesystem")))
}

fn mcp_memory(peers: &Path) -> Result<PathBuf> {
    let package = format!("@modelcontextprotocol/server-memory@{MEMORY_VERSION}");
    let modules = npm(&peers.join(format!("memory-{MEMORY_VERSION}")), &package)?;
    Ok(modules.join(".bin").join(script("mcp-server-memory")))
}

fn sandbox_runtime(peers: &Path) -> Result<PathBuf> {
    let package = format!("@anthropic-ai/sandbox-runtime@{SANDBOX_RUNTIME_VERSION}");
    let modules = npm(&peers.join(format!("sandbox-runtime-{SANDBOX_RUNTIME_VERSION}")), &package)?;
    Ok(modules.join(".bin").join(script("srt")))
}

fn skills(peers: &Path) -> Result<PathBuf> {
    let package = format!("skills@{SKILLS_VERSION}");
    let modules = npm(&peers.join(format!("skills-{SKILLS_VERSION}")), &package)?;
    Ok(modules.join(".bin").join(script("skills")))
}

fn apm(peers: &Path) -> Result<PathBuf> {
    let python = python_with(peers, "apm-cli", APM_VERSION)?;
    Ok(python.with_file_name(format!("apm{}", std::env::consts::EXE_SUFFIX)))
}

fn python(peers: &Path) -> Result<PathBuf> {
    python_with(peers, "mcp", PYTHON_MCP_VERSION)
}

fn onnx_runtime(peers: &Path) -> Result<PathBuf> {
    python_with(peers, "onnxruntime", ONNX_RUNTIME_VERSION)
}

fn fastmcp(peers: &Path) -> Result<PathBuf> {
    python_with(peers, "fastmcp", FASTMCP_VERSION)
}

fn maturin(peers: &Path) -> Result<PathBuf> {
    python_with(peers, "maturin", MATURIN_VERSION)
}

/// Makes an empty virtual environment, and returns its interpreter.
pub(crate) fn virtual_environment(folder: &Path) -> Result<PathBuf> {
    let system = if cfg!(windows) { "python" } else { "python3" };
    process::run(command(system).args(["-m", "venv"]).arg(folder))?;
    Ok(folder.join(PYTHON_IN_ENVIRONMENT))
}

/// The interpreter of a virtual environment that has this package.
fn python_with(peers: &Path, package: &str, version: &str) -> Result<PathBuf> {
    let folder = peers.join(format!("{package}-{version}"));
    let python = folder.join(PYTHON_IN_ENVIRONMENT);
    once(&folder, || {
        virtual_environment(&folder)?;
        process::run(command(&python).args([
            "-m",
            "pip",
            "install",
            "--quiet",
            &format!("{package}=={version}"),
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

pub(crate) fn script(name: &str) -> String {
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
