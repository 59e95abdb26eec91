//! A process tree that cannot outlive the host.
//!
//! A watchdog starts first and leads a new process group, which the process joins. It waits on a
//! pipe that only the host holds, so it wakes however the host ends, and then ends its own group.
//! While it lives, that group's id cannot pass to anybody else. If the process may leave its
//! descendants and exits by itself, the watchdog is released and ends nothing.

use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{ExitStatus, Stdio};

use plugwright_manifest::HostVariables;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::drain::Drained;
use super::{EnvironmentCommand, GRACE_PERIOD, ProcessOutput};

/// The script that leads the process group. Its header says what the host sends it.
const WATCHDOG: &str = include_str!("watchdog.sh");

pub(super) struct Tree {
    child: Child,
    watchdog: Watchdog,
    /// The watchdog's input. Closing this pipe, in whatever way, ends the tree.
    lifeline: Option<PipeWriter>,
    leaves_descendants: bool,
}

/// Not a Tokio child, since Tokio holds a descriptor for each. A watchdog outlives its process by
/// the grace period, so short processes in quick succession would use up all descriptors.
struct Watchdog(Option<std::process::Child>);

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take()
            && let Ok(None) = child.try_wait()
        {
            // The watchdog exits by itself, but stays a zombie unless a thread waits for it.
            std::thread::Builder::new().spawn(move || child.wait()).ok();
        }
    }
}

pub(super) fn program(request: &EnvironmentCommand, _: &HostVariables) -> OsString {
    request.program.clone().into()
}

impl Tree {
    pub(super) async fn start(mut command: Command, leaves_descendants: bool) -> io::Result<Self> {
        let (watchdog, group, mut lifeline) = start_watchdog()
            .await
            .map_err(|error| io::Error::other(format!("its watchdog `/bin/sh` failed: {error}")))?;
        let child = command.process_group(group).spawn()?;
        if let Some(id) = child.id() {
            lifeline.write_all(format!("{id}\n").as_bytes()).ok();
        }
        Ok(Self { child, watchdog, lifeline: Some(lifeline), leaves_descendants })
    }

    pub(super) fn take_pipes(
        &mut self,
    ) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdin.take(), self.child.stdout.take(), self.child.stderr.take())
    }

    pub(super) fn output(
        &self,
        pipe: impl AsFd + AsyncRead + Unpin + Send + Sync + 'static,
    ) -> ProcessOutput {
        if self.leaves_descendants {
            ProcessOutput::new(Drained::new(pipe))
        } else {
            ProcessOutput::new(pipe)
        }
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await;
        if let Some(mut lifeline) = self.lifeline.take() {
            let line = if self.leaves_descendants { "release\n" } else { "\n" };
            lifeline.write_all(line.as_bytes()).ok();
        }
        status
    }

    pub(super) async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.lifeline = None;
        self.leaves_descendants = false;
        if let Ok(status) = timeout(GRACE_PERIOD + GRACE_PERIOD / 2, self.child.wait()).await {
            return status;
        }
        self.child.start_kill()?;
        self.child.wait().await
    }

    /// Gives the remaining descendants their grace period, and reaps the watchdog.
    pub(super) async fn clear(mut self) {
        if self.leaves_descendants {
            return;
        }
        // The watchdog may itself have been stopped or killed. Until it is reaped, its id is ours.
        tokio::time::sleep(GRACE_PERIOD * 2).await;
        let Some(watchdog) = &mut self.watchdog.0 else { return };
        kill_process_group(Pid::from_child(watchdog), Signal::KILL).ok();
        while let Ok(None) = watchdog.try_wait() {
            tokio::time::sleep(GRACE_PERIOD / 100).await;
        }
    }
}

async fn start_watchdog() -> io::Result<(Watchdog, i32, PipeWriter)> {
    let (reader, lifeline) = io::pipe()?;
    let mut path = OsString::from("/usr/bin:/bin:");
    path.push(std::env::var_os("PATH").unwrap_or_default());
    let mut child = std::process::Command::new("/bin/sh")
        .args(["-c", WATCHDOG, "plugwright-watchdog", &GRACE_PERIOD.as_secs().to_string()])
        .env_clear()
        .env("PATH", path)
        .current_dir("/")
        .stdin(reader)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let group = child.id().cast_signed();
    let stdout = child.stdout.take();
    let watchdog = Watchdog(Some(child));
    let mut ready = ChildStdout::from_std(stdout.ok_or(io::ErrorKind::BrokenPipe)?)?;
    // Until its traps are set, a wrapper script's `kill 0` would end it.
    ready.read_u8().await?;
    Ok((watchdog, group, lifeline))
}
