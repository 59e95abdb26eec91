//! A child process that, with its descendants, never outlives this process.
//!
//! On Unix the child joins the process group of a watchdog shell, which reads a pipe from this
//! process. The system closes that pipe however this process ends, and the watchdog kills the group.

use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus};

/// Dropping the tree kills its processes, unless [`wait`](Self::wait) saw the child succeed.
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
        // Release the watchdog, so that what git leaves running, such as a credential cache, stays.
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

    // The system sends these signals to the whole group when one member touches the terminal.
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
