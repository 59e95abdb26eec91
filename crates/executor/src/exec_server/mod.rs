//! A client of Codex's exec-server protocol, over a child's standard input and output.

mod connection;
mod files;
mod inbox;
mod process;
mod uri;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_manifest::HostVariables;
use tokio::sync::OnceCell;

use self::connection::Session;
use self::inbox::Sharing;
use crate::EnvironmentError;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// One try at connecting, whose result all who wait for it share.
type Attempt = Arc<OnceCell<Result<Arc<Session>, EnvironmentError>>>;

/// An exec-server, and the command that reaches it.
///
/// The command runs on first use, and again after a connection has failed.
///
/// ```
/// use plugwright_executor::{Environment, EnvironmentManager, ExecServer};
///
/// let server = ExecServer::from_command_line("ssh box codex exec-server --listen stdio")?;
/// EnvironmentManager::new().insert("box", Environment::exec_server(server));
/// # Ok::<(), plugwright_executor::EnvironmentError>(())
/// ```
pub struct ExecServer {
    program: String,
    args: Vec<String>,
    timeout: Duration,
    /// What its command inherits.
    pub(crate) variables: Mutex<HostVariables>,
    attempt: Mutex<Attempt>,
}

impl ExecServer {
    /// The server that `program` runs or connects to.
    pub fn new(
        program: impl Into<String>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            timeout: DEFAULT_TIMEOUT,
            variables: Mutex::default(),
            attempt: Mutex::default(),
        }
    }

    /// Splits a command line into words as a POSIX shell does, and expands nothing.
    pub fn from_command_line(line: &str) -> Result<Self, EnvironmentError> {
        let mut words = shlex::split(line).unwrap_or_default().into_iter();
        Ok(Self::new(words.next().ok_or(EnvironmentError::InvalidCommand)?, words))
    }

    /// How long to wait for each answer before giving the connection up. The default is 30 s.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The connection that file requests and short processes share.
    async fn session(&self) -> Result<Arc<Session>, EnvironmentError> {
        let attempt = {
            let mut attempt = self.attempt.lock();
            if let Some(result) = attempt.get()
                && !result.as_ref().is_ok_and(|session| session.is_open())
            {
                *attempt = Attempt::default();
            }
            attempt.clone()
        };
        attempt.get_or_init(|| Session::open(self, Sharing::Shared)).await.clone()
    }
}

/// The arguments may hold a secret, so they are left out.
impl fmt::Debug for ExecServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ExecServer").field("program", &self.program).finish_non_exhaustive()
    }
}
