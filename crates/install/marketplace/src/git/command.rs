//! Running `git` with the user's credentials and proxies, but with no prompt and no hook, and
//! within limits on its time and on what it downloads and prints.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use plugwright_manifest::limits::PACKAGE_BYTES;
use plugwright_manifest::{HostVariables, text};

use super::process::ProcessTree;
use super::remote::{PasswordSource, Remote};
use super::{GitError, GitSource};
use crate::Fetcher;
use crate::fetch::FetchVariables;

const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    // The same commit must give the same bytes on every machine.
    "core.autocrlf=false",
    "core.eol=lf",
    "core.longpaths=true",
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
    "advice.detachedHead=false",
    "submodule.recurse=false",
    // Objects stay packed, since a small pack can hold millions, and large ones are streamed.
    "fetch.unpackLimit=1",
    "core.bigFileThreshold=16m",
    // Git never flushes the files that it checks out, so flushing their objects gains nothing.
    "core.fsync=none",
];
/// Git sets these when Plugwright runs in a git hook. They would redirect git to that repository.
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
/// What git says when it falls back on the `SSH_ASKPASS` that we set.
const DECLINED_ASKPASS: &str = "unable to read askpass response from 'false'";
const STDERR_TAIL_LINES: usize = 6;
const MAX_STDERR_LINE_BYTES: usize = 1024;
const MAX_RECORD_BYTES: u64 = 64 << 10;
const MAX_OUTPUT_BYTES: usize = 128 << 20;
/// How long git may make no progress. A slow transfer has no limit while data still arrives.
const STALL_TIMEOUT: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Git<'a> {
    pub(super) source: &'a GitSource,
    pub(super) folder: &'a Path,
    pub(super) progress: &'a (dyn Fn(&str) + Sync),
    remote: Remote,
    variables: FetchVariables,
    password_source: Cell<PasswordSource>,
}

/// Receives each record that git prints, without its terminator. An error stops git.
pub(super) type Visitor<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<(), GitError> + Send);

/// A command that works on the repository in `folder`, and never on one above it.
pub(crate) fn git_in(folder: &Path) -> Command {
    git_inheriting(folder, &HostVariables::default())
}

/// Like [`git_in`], with these variables to inherit.
pub(crate) fn git_inheriting(folder: &Path, variables: &HostVariables) -> Command {
    let mut command = plain_git(folder, variables);
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command
}

/// Like [`git_in`], but with no setting overridden. It is safe only for reading the config.
pub(crate) fn git_as_configured(folder: &Path) -> Command {
    plain_git(folder, &HostVariables::default())
}

fn plain_git(folder: &Path, variables: &HostVariables) -> Command {
    let mut command = Command::new("git");
    variables.pass_to(&mut command);
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command.current_dir(folder).stdin(Stdio::null());
    command.env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder));
    // The user's `GIT_ASKPASS` or `core.askPass` still answers, since scripts supply tokens so.
    command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never"), ("LC_ALL", "C")]);
    // OpenSSH then asks a program that always declines, whichever SSH command the user has set.
    command.envs([("SSH_ASKPASS_REQUIRE", "force"), ("SSH_ASKPASS", "false")]);
    command
}

impl<'a> Git<'a> {
    /// `folder` must exist.
    pub(super) fn new(
        source: &'a GitSource,
        fetcher: &Fetcher,
        folder: &'a Path,
        progress: &'a (dyn Fn(&str) + Sync),
    ) -> Self {
        let remote = Remote::of(source, folder, &fetcher.variables);
        let password_source = Cell::new(PasswordSource::Address);
        let variables = fetcher.variables.clone();
        Self { source, folder, progress, remote, variables, password_source }
    }

    /// Runs git to completion, and forwards its progress lines.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<(), GitError> {
        self.run_with(arguments, &[], &mut |_| Ok(()))
    }

    /// Like [`run`](Self::run), with input. Output is split at NULs with `-z`, and else into lines.
    pub(super) fn run_with(
        &self,
        arguments: &[&str],
        input: &[u8],
        visit: Visitor<'_>,
    ) -> Result<(), GitError> {
        let result = self.run_once(arguments, input, visit);
        tracing::debug!(command = arguments.first(), is_ok = result.is_ok(), "git exited");
        let may_ask_helpers =
            self.remote.lacks_password() && self.password_source.get() == PasswordSource::Address;
        if may_ask_helpers && result.as_ref().is_err_and(GitError::is_auth_failure) {
            self.password_source.set(PasswordSource::Helpers);
            return self.run_once(arguments, input, visit);
        }
        result
    }

    /// The settings in a committed file of git's config format. No `include` in it is followed.
    pub(super) fn committed_settings(
        &self,
        file: &str,
    ) -> Result<BTreeMap<String, String>, GitError> {
        let mut settings = BTreeMap::new();
        if !self.folder.join(file).is_file() {
            return Ok(settings);
        }
        let blob = format!("HEAD:{file}");
        let arguments = ["config", "--no-includes", "--blob", &blob, "--list", "-z"];
        self.run_with(&arguments, &[], &mut |record| {
            if let Some((key, value)) = String::from_utf8_lossy(record).split_once('\n') {
                settings.insert(key.to_owned(), value.to_owned());
            }
            Ok(())
        })?;
        Ok(settings)
    }

    fn run_once(
        &self,
        arguments: &[&str],
        input: &[u8],
        visit: Visitor<'_>,
    ) -> Result<(), GitError> {
        let unavailable = |error: io::Error| GitError::Unavailable(error.to_string());
        let mut command = self.variables.git_in(self.folder);
        self.remote.configure(&mut command, self.password_source.get(), &self.variables);
        if !input.is_empty() {
            command.stdin(self.input_file(input).map_err(|error| self.source.failure(error))?);
        }
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree = ProcessTree::spawn(&mut command).map_err(unavailable)?;
        let pipes = tree.child.stdout.take().zip(tree.child.stderr.take());
        let (stdout, stderr) =
            pipes.ok_or_else(|| unavailable(io::ErrorKind::BrokenPipe.into()))?;
        let (sender, stderr_lines) = mpsc::sync_channel(64);
        // Never joined, since a shared SSH connection keeps the pipe open after git has ended.
        thread::Builder::new().spawn(move || send_lines(stderr, &sender)).map_err(unavailable)?;
        let terminator = if arguments.contains(&"-z") { b'\0' } else { b'\n' };
        let source = self.source;
        thread::scope(|scope| {
            let reader = thread::Builder::new()
                .spawn_scoped(scope, move || read_records(source, stdout, terminator, visit))
                .map_err(unavailable)?;
            let outcome = self.supervise(tree, &stderr_lines);
            // If the reader gave up, git only failed to write to the closed pipe.
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(outcome)
        })
    }

    fn input_file(&self, input: &[u8]) -> io::Result<fs::File> {
        let mut file = tempfile::tempfile_in(self.folder)?;
        file.write_all(input)?;
        file.rewind()?;
        Ok(file)
    }

    /// Waits for git, and kills it if it stalls or downloads too much.
    fn supervise(&self, mut tree: ProcessTree, stderr: &Receiver<String>) -> Result<(), GitError> {
        let failed = |error: io::Error| self.source.failure(error);
        let mut stderr_tail = VecDeque::new();
        let mut downloaded = 0;
        let mut last_activity = Instant::now();
        let mut last_poll = Instant::now();
        loop {
            match stderr.recv_timeout(POLL_INTERVAL) {
                Ok(line) if is_progress(&line) => {
                    last_activity = Instant::now();
                    (self.progress)(&line);
                }
                Ok(line) if line.starts_with("hint:") || line.ends_with(DECLINED_ASKPASS) => {}
                Ok(line) => {
                    stderr_tail.push_back(line.trim_start_matches("fatal: ").to_owned());
                    stderr_tail.drain(..stderr_tail.len().saturating_sub(STDERR_TAIL_LINES));
                }
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    if tree.child.try_wait().map_err(failed)?.is_some() {
                        break;
                    }
                }
            }
            if last_poll.elapsed() < POLL_INTERVAL {
                continue;
            }
            last_poll = Instant::now();
            let size = folder_size(&self.folder.join(".git/objects"));
            if size > PACKAGE_BYTES {
                let limit = format!("{} MiB to download", PACKAGE_BYTES >> 20);
                return Err(self.source.too_large(limit));
            }
            if size != downloaded {
                downloaded = size;
                last_activity = Instant::now();
            } else if last_activity.elapsed() > STALL_TIMEOUT {
                return Err(self.source.failure(format!("nothing arrived for {STALL_TIMEOUT:?}")));
            }
        }
        let status = tree.wait().map_err(failed)?;
        if status.success() {
            Ok(())
        } else if stderr_tail.is_empty() {
            Err(self.source.failure(format!("git ended with {status}")))
        } else {
            Err(self.source.failure(Vec::from(stderr_tail).join("; ")))
        }
    }
}

fn is_progress(line: &str) -> bool {
    line.contains("% (") || line.contains("objects: ") || line.starts_with("remote: Total")
}

/// Sends each non-blank line, with credentials and control characters removed.
fn send_lines(stderr: impl Read, sender: &SyncSender<String>) {
    let mut line = Vec::new();
    for byte in BufReader::new(stderr).bytes().map_while(Result::ok).chain([b'\n']) {
        if !matches!(byte, b'\r' | b'\n') {
            if line.len() < MAX_STDERR_LINE_BYTES {
                line.push(byte);
            }
            continue;
        }
        let shown =
            text::without_credentials(&text::printable(String::from_utf8_lossy(&line).trim()));
        line.clear();
        if !shown.is_empty() && sender.send(shown).is_err() {
            return;
        }
    }
}

fn read_records(
    source: &GitSource,
    stdout: impl Read,
    terminator: u8,
    visit: Visitor<'_>,
) -> Result<(), GitError> {
    let mut stdout = BufReader::new(stdout);
    let mut record = Vec::new();
    let mut total = 0;
    loop {
        record.clear();
        let read = stdout.by_ref().take(MAX_RECORD_BYTES).read_until(terminator, &mut record);
        total += read.map_err(|error| source.failure(error))?;
        if total > MAX_OUTPUT_BYTES || record.len() as u64 == MAX_RECORD_BYTES {
            let limit = format!(
                "{} MiB of names, or {} KiB for one",
                MAX_OUTPUT_BYTES >> 20,
                MAX_RECORD_BYTES >> 10
            );
            return Err(source.too_large(limit));
        }
        // A partial record means that git failed, which its exit status and stderr will report.
        let Some(record) = record.strip_suffix(&[terminator]) else { return Ok(()) };
        visit(record)?;
    }
}

fn folder_size(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let sizes = entries.map(|entry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => folder_size(&entry.path()),
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    });
    sizes.sum()
}
