//! A process tree that cannot outlive the host.
//!
//! The process runs in a job object, whose members Windows ends when its last handle closes.

use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::EnvironmentCommand;

pub(super) struct Tree(Box<dyn ChildWrapper>);

/// Windows itself looks only for `.exe`, yet `npx` and its like are `.cmd` files.
pub(super) fn program(request: &EnvironmentCommand) -> OsString {
    let set = request.variables.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = set.map(|(_, path)| OsString::from(path)).or_else(|| std::env::var_os("PATH"));
    which::which_in(&request.program, path, request.cwd.as_deref().unwrap_or("."))
        .map_or_else(|_| request.program.clone().into(), Into::into)
}

impl Tree {
    pub(super) async fn start(command: Command) -> io::Result<Self> {
        CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn().map(Self)
    }

    pub(super) fn take_pipes(
        &mut self,
    ) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.0.stdin().take(), self.0.stdout().take(), self.0.stderr().take())
    }

    /// Waits for the process alone, where the job's own `wait` would wait for every member.
    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    pub(super) async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.0.start_kill()?;
        self.wait().await
    }

    /// Ends what is left.
    pub(super) async fn clear(mut self) {
        self.0.start_kill().ok();
    }
}
