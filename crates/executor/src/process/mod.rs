//! Processes, wherever they run.

#[cfg(unix)]
mod drain;
mod local;
mod request;
mod streams;
#[cfg(unix)]
#[path = "unix.rs"]
mod tree;
#[cfg(windows)]
#[path = "windows.rs"]
mod tree;

use std::fmt;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::local::start_local;
pub use self::request::EnvironmentCommand;
pub(crate) use self::request::{KeepAlive, Stdin};
pub use self::streams::{ProcessInput, ProcessOutput};
use crate::EnvironmentError;

/// How long a process has to clean up, once it is asked to end.
pub(crate) const GRACE_PERIOD: Duration = Duration::from_secs(2);

type Outcome = Result<ProcessExit, EnvironmentError>;

/// A running process. Dropping it ends the process and its descendants.
///
/// Read both outputs or drop them: a process blocks when its output is not read.
#[derive(Debug)]
#[non_exhaustive]
pub struct EnvironmentProcess {
    /// Its input, if the request asked for a pipe.
    pub stdin: Option<ProcessInput>,
    /// Its output, until taken.
    pub stdout: Option<ProcessOutput>,
    /// Its error output, until taken.
    pub stderr: Option<ProcessOutput>,
    stop: CancellationToken,
    outcome: watch::Receiver<Option<Outcome>>,
}

/// The other end of an [`EnvironmentProcess`], held by the task that looks after it.
pub(crate) struct Supervisor {
    pub(crate) stop: CancellationToken,
    outcome: watch::Sender<Option<Outcome>>,
    keep_alive: Vec<KeepAlive>,
    started_at: Instant,
}

impl EnvironmentProcess {
    pub(crate) fn new(keep_alive: Vec<KeepAlive>) -> (Self, Supervisor) {
        let stop = CancellationToken::new();
        let (sender, outcome) = watch::channel(None);
        let supervisor = Supervisor {
            stop: stop.clone(),
            outcome: sender,
            keep_alive,
            started_at: Instant::now(),
        };
        (Self { stdin: None, stdout: None, stderr: None, stop, outcome }, supervisor)
    }

    /// Waits for the process to exit. It may be called again, and from several tasks.
    pub async fn wait(&self) -> Result<ProcessExit, EnvironmentError> {
        let mut outcome = self.outcome.clone();
        let outcome = outcome.wait_for(Option::is_some).await.ok().and_then(|seen| seen.clone());
        outcome.unwrap_or_else(|| {
            Err(EnvironmentError::Other("the runtime that started the process has ended".into()))
        })
    }

    /// Begins to end the process and its descendants, and returns at once.
    pub(crate) fn start_kill(&self) {
        self.stop.cancel();
    }

    /// Ends the process and its descendants, and waits for the process.
    pub async fn kill(&self) -> Result<ProcessExit, EnvironmentError> {
        self.start_kill();
        self.wait().await
    }
}

impl Drop for EnvironmentProcess {
    fn drop(&mut self) {
        self.start_kill();
    }
}

impl Supervisor {
    /// Lets go of the keep-alive values, and then wakes whoever waits.
    pub(crate) fn report(&mut self, outcome: Outcome) {
        let code = outcome.as_ref().ok().map(|exit| exit.code());
        tracing::debug!(code, elapsed = ?self.started_at.elapsed(), "process exited");
        self.keep_alive.clear();
        self.outcome.send_replace(Some(outcome));
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProcessExit(pub(crate) i32);

impl ProcessExit {
    /// As after `SIGKILL`, for a process that gave no code.
    pub(crate) const KILLED: Self = Self(137);

    /// Its exit code, or 128 plus the number of the signal that ended it.
    pub fn code(self) -> i32 {
        self.0
    }

    /// Whether the code is zero.
    pub fn success(self) -> bool {
        self.0 == 0
    }
}

impl fmt::Display for ProcessExit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "exit code {}", self.0)
    }
}
