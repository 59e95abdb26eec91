//! Every plugin of a [`Host`] as one MCP server.
//!
//! Invariant: the output carries only protocol, and every call passes the host's router, with its
//! hooks and approval, as the home is at that moment.
//!
//! ```no_run
//! use plugwright_host::Host;
//! use plugwright_gateway::Gateway;
//! use plugwright_registry::Approval;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let host = Host::builder("agent-home").with_approval(|_| Approval::Once).build()?;
//! Gateway::new(&host).with_diagnostics(|said| eprintln!("{said}")).serve_stdio().await?;
//! host.shut_down().await;
//! # Ok(())
//! # }
//! ```
//!
//! It reads and writes JSON-RPC itself. An SDK's typed messages would drop what they do not know
//! of a result, and its tasks and channels cost more than many servers need to answer.

mod connection;
mod instructions;
mod lines;
mod menu;
mod outbox;
mod prompts;
mod rpc;
mod search;
mod session;
mod tools;
mod version;
mod view;
mod watch;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

use futures::{AsyncRead, AsyncWrite};
use plugwright_registry::Diagnostic;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::task::AbortOnDropHandle;

use self::session::Session;
use plugwright_host::Host;

/// The diagnostics of the gateway.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        HOOK_MESSAGE = Note "gateway-hook-message" "A hook has a message for the user, which MCP has no place for.";
    }
}

type Reporter = Arc<dyn Fn(&Diagnostic) + Send + Sync>;

/// An MCP server over a host. Clones can serve several clients, which then share the host's servers.
#[derive(Clone)]
pub struct Gateway {
    host: Host,
    expose: Expose,
    reporter: Reporter,
}

/// Which tools the client's menu has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expose {
    /// `tool_search`, `call_tool`, `skill_search` and `skill_read`, however much is installed.
    #[default]
    Search,
    /// Those, and every tool.
    All,
}

impl Gateway {
    /// A gateway with the small menu, which drops its diagnostics.
    pub fn new(host: &Host) -> Self {
        Self { host: host.clone(), expose: Expose::default(), reporter: Arc::new(|_| {}) }
    }

    /// Chooses the menu.
    #[must_use]
    pub fn with_expose(self, expose: Expose) -> Self {
        Self { expose, ..self }
    }

    /// Reports what is skipped. A repeat is reported only after the home has changed.
    #[must_use]
    pub fn with_diagnostics(self, report: impl Fn(&Diagnostic) + Send + Sync + 'static) -> Self {
        Self { reporter: Arc::new(report), ..self }
    }

    /// Serves one client, a message to a line, until it closes either stream.
    ///
    /// Dropping the future cancels that client's calls. Servers go on until [`Host::shut_down`].
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin,
        output: impl AsyncWrite + Send + Unpin,
    ) -> io::Result<()> {
        let session = Session::open(self).await;
        let served = connection::run(&session, input, output).await;
        session.view.close().await;
        served
    }

    /// [Serves](Self::serve) the client on this process's stdin and stdout.
    ///
    /// Tokio cannot cancel a read of stdin. To exit while stdin is open, as after a signal, end the
    /// runtime with [`shutdown_background`](tokio::runtime::Runtime::shutdown_background).
    pub async fn serve_stdio(self) -> io::Result<()> {
        let input = tokio::io::stdin().compat();
        let output = tokio::io::stdout().compat_write();
        // Waking a task is free, where waking the runtime's main future takes two system calls.
        let serving = AbortOnDropHandle::new(tokio::spawn(self.serve(input, output)));
        serving.await.map_err(io::Error::other)?
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Gateway").field("expose", &self.expose).finish_non_exhaustive()
    }
}

/// No guarded value here can be left half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
