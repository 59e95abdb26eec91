//! A process tree that cannot outlive the host.
//!
//! The process runs in a job object, whose members Windows ends when its last handle closes.
//! A process that may leave its descendants gets a job that ends them only when it is told to.

use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;

use plugwright_manifest::HostVariables;
use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::io::AsyncRead;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::{EnvironmentCommand, ProcessOutput};

pub(super) struct Tree {
    child: Box<dyn ChildWrapper>,
    leaves_descendants: bool,
}

/// Windows itself looks only for `.exe`, yet `npx` and its like are `.cmd` files.
pub(super) fn program(request: &EnvironmentCommand, inherited: &HostVariables) -> OsString {
    let set = request.variables.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = set.map(|(_, path)| OsString::from(path)).or_else(|| inherited.get_os("PATH"));
    which::which_in(&request.program, path, request.cwd.as_deref().unwrap_or("."))
        .map_or_else(|_| request.program.clone().into(), Into::into)
}

impl Tree {
    pub(super) async fn start(command: Command, leaves_descendants: bool) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        if !leaves_descendants {
            command.wrap(KillOnDrop);
        }
        Ok(Self { child: command.wrap(JobObject).spawn()?, leaves_descendants })
    }

    pub(super) fn output(&self, pipe: impl AsyncRead + Send + Sync + 'static) -> ProcessOutput {
        ProcessOutput::new(pipe)
    }

    pub(super) fn take_pipes(
        &mut self,
    ) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdin().take(), self.child.stdout().take(), self.child.stderr().take())
    }

    /// Waits for the process alone, where the job's own `wait` would wait for every member.
    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    pub(super) async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.child.start_kill()?;
        self.wait().await
    }

    /// Ends what is left.
    pub(super) async fn clear(mut self) {
        if !self.leaves_descendants {
            self.child.start_kill().ok();
        }
    }
}

impl Drop for Tree {
    /// The runtime may end before the process does.
    fn drop(&mut self) {
        if let Ok(None) = self.child.inner_mut().try_wait() {
            self.child.start_kill().ok();
        }
    }
}
