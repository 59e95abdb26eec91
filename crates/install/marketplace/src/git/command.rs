//! Running `git` with the user's credentials and proxies, but with no prompt and no hook.

use std::collections::VecDeque;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use plugwright_manifest::text;

use super::{GitError, GitSource};

const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    // The same commit must give the same bytes on every machine.
    "core.autocrlf=false",
    "core.eol=lf",
    "core.longpaths=true",
    "protocol.ext.allow=never",
    "credential.interactive=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "advice.detachedHead=false",
    // A slow transfer goes on for as long as it takes; only a dead one ends.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=300",
];
/// Set when Plugwright itself runs in a git hook, and would redirect git to that repository.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
];
const KEPT_LINES: usize = 6;

pub(super) struct Git<'a> {
    pub(super) source: &'a GitSource,
    pub(super) folder: &'a Path,
    pub(super) progress: &'a (dyn Fn(&str) + Sync),
}

/// A command that works on the repository in `folder`, and never on one above it.
pub(super) fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command.current_dir(folder).stdin(Stdio::null());
    command.env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder));
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command.envs([
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_ASKPASS", ""),
        ("GCM_INTERACTIVE", "never"),
        ("LC_ALL", "C"),
    ]);
    // OpenSSH then asks a program that always declines, whichever SSH command the user has set.
    command.envs([("SSH_ASKPASS_REQUIRE", "force"), ("SSH_ASKPASS", "false")]);
    command
}

impl Git<'_> {
    /// Runs git to its end, passing on each line that it prints about its progress.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<(), GitError> {
        self.run_into(arguments, Stdio::null())
    }

    pub(super) fn run_into(&self, arguments: &[&str], output: Stdio) -> Result<(), GitError> {
        let unavailable = |error: std::io::Error| GitError::Unavailable(error.to_string());
        let mut command = git_in(self.folder);
        // Given on each run, so that an address with credentials is never written to disk.
        command.args(["-c", &format!("remote.origin.url={}", self.source.url)]);
        let mut child = command
            .args(arguments)
            .stdout(output)
            .stderr(Stdio::piped())
            .spawn()
            .map_err(unavailable)?;
        let said = child.stderr.take().map(|stderr| self.relay(stderr)).unwrap_or_default();
        if child.wait().map_err(unavailable)?.success() {
            return Ok(());
        }
        let complaints: Vec<_> =
            said.iter().map(|line| line.trim_start_matches("fatal: ")).collect();
        Err(self.failure(complaints.join("; ")))
    }

    pub(super) fn failure(&self, cause: String) -> GitError {
        GitError::Failed { repository: self.source.to_string(), cause }
    }

    /// Returns the last lines that were not progress.
    fn relay(&self, stderr: impl Read) -> VecDeque<String> {
        let (mut kept, mut line) = (VecDeque::new(), Vec::new());
        for byte in std::io::BufReader::new(stderr).bytes().map_while(Result::ok).chain([b'\n']) {
            if !matches!(byte, b'\r' | b'\n') {
                line.extend((line.len() < 1024).then_some(byte));
                continue;
            }
            let shown =
                text::without_credentials(&text::printable(String::from_utf8_lossy(&line).trim()));
            line.clear();
            if shown.contains("% (")
                || shown.contains("objects: ")
                || shown.starts_with("remote: Total")
            {
                (self.progress)(&shown);
            } else if !shown.is_empty() && !shown.starts_with("hint:") {
                kept.push_back(shown);
                kept.drain(..kept.len().saturating_sub(KEPT_LINES));
            }
        }
        kept
    }
}
