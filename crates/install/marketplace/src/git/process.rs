//! A process that does not outlive this one, and neither do those that it starts.
//!
//! On Unix it runs in the process group of a watchdog shell, which reads a pipe from us. The
//! system closes that pipe however we end, and the watchdog then kills its group.

use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus};

/// Dropping it kills the processes, unless [`wait`](Self::wait) has seen the first succeed.
pub(super) struct ProcessTree {
    pub(super) child: Child,
    watchdog: Option<Child>,
}

impl ProcessTree {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        let watchdog = start_watchdog(command)?;
        match command.spawn() {
            Ok(child) => Ok(Self { child, watchdog }),
            Err(error) => {
                if let Some(mut watchdog) = watchdog {
                    watchdog.wait()?;
                }
                Err(error)
            }
        }
    }

    pub(super) fn wait(mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait()?;
        // What a successful git leaves behind is the user's, such as a credential cache.
        if status.success()
            && let Some(pipe) = self.watchdog.as_mut().and_then(|watchdog| watchdog.stdin.as_mut())
        {
            pipe.write_all(b"\n").ok();
        }
        Ok(status)
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // Waiting closes the watchdog's pipe first.
        if let Some(watchdog) = &mut self.watchdog {
            watchdog.wait().ok();
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Starts a watchdog, and makes `command` join its group.
#[cfg(unix)]
fn start_watchdog(command: &mut Command) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    // A member that touches the terminal gets its whole group these signals.
    const SCRIPT: &str = "trap '' HUP TTIN TTOU; read -r line || kill -s KILL 0";
    let watchdog = Command::new("/bin/sh")
        .args(["-c", SCRIPT, "plugwright-watchdog"])
        .env_clear()
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .map_err(|error| io::Error::other(format!("its watchdog `/bin/sh` failed: {error}")))?;
    command.process_group(watchdog.id().cast_signed());
    Ok(Some(watchdog))
}

#[cfg(not(unix))]
fn start_watchdog(_: &mut Command) -> io::Result<Option<Child>> {
    Ok(None)
}
