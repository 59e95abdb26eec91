//! Choosing what a gateway serves, and where.

use std::sync::Arc;
use std::{fmt, io};

use futures::{AsyncRead, AsyncWrite};
use plugwright_host::Host;
use plugwright_manifest::{McpTransport, Remedy};
use plugwright_registry::{
    Diagnostic, ExtensionContext, McpServer, ServerSelector, ThreadSettings,
};
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::task::AbortOnDropHandle;

use crate::handler::Handler;
use crate::session::{Session, set};
use crate::shared::Shared;
use crate::{Token, codes, endpoint, stdio, stream};

/// With one server there is nothing else to answer with, so only its own start-up timeout counts.
const ONE_SERVER_LISTING_WAIT_SECONDS: u64 = 3600;

type Reporter = Arc<dyn Fn(&Diagnostic) + Send + Sync>;

/// An MCP server over a host. Clones can serve several clients, which then share the host's servers.
#[derive(Clone)]
pub struct Gateway {
    pub(crate) host: Host,
    pub(crate) expose: Expose,
    pub(crate) server: Option<ServerSelector>,
    pub(crate) reporter: Reporter,
    runs_hooks: bool,
}

/// Which tools the client's menu has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expose {
    /// `tool_search`, `read_tool`, `call_tool`, `skill_search` and `skill_read`, however much is installed.
    #[default]
    Search,
    /// Those, and every tool.
    All,
}

impl Gateway {
    /// A gateway with the small menu, which drops its diagnostics.
    pub fn new(host: &Host) -> Self {
        Self {
            host: host.clone(),
            expose: Expose::default(),
            server: None,
            reporter: Arc::new(|_| {}),
            runs_hooks: true,
        }
    }

    /// Chooses the menu.
    #[must_use]
    pub fn with_expose(self, expose: Expose) -> Self {
        Self { expose, ..self }
    }

    /// Stands for one server alone, under that server's own names.
    #[must_use]
    pub fn with_server(self, server: ServerSelector) -> Self {
        Self { server: Some(server), ..self }
    }

    /// Runs none of the plugins' hooks, for a client that runs them itself.
    #[must_use]
    pub fn without_hooks(self) -> Self {
        Self { runs_hooks: false, ..self }
    }

    /// Reports what is skipped. A repeat is reported only after the home has changed.
    #[must_use]
    pub fn with_diagnostics(self, report: impl Fn(&Diagnostic) + Send + Sync + 'static) -> Self {
        Self { reporter: Arc::new(report), ..self }
    }

    /// The server of [`with_server`](Self::with_server), if one was chosen. It starts nothing, and
    /// fails if that server is absent or not trusted.
    pub async fn selected_server(&self) -> Result<Option<McpServer>, Diagnostic> {
        if self.server.is_none() {
            return Ok(None);
        }
        let registry = self.host.threads().registry().clone();
        self.find_server(&ExtensionContext::new(registry, self.thread_settings())).await.map(Some)
    }

    /// Serves one client, a message to a line, until it closes either stream.
    ///
    /// Dropping the future cancels that client's calls. Servers go on until [`Host::shut_down`].
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin,
        output: impl AsyncWrite + Send + Unpin,
    ) -> io::Result<()> {
        let shared = Shared::new(self, false).await;
        let _cancelling = shared.suspended.cancel_on_drop();
        let session = Session::open(shared.clone(), Arc::default()).await;
        let served = stream::serve(Handler::with_session(session.clone()), input, output).await;
        session.close().await;
        served
    }

    /// [Serves](Self::serve) the client on this process's stdin and stdout.
    ///
    /// Tokio cannot cancel a read of stdin. To exit while stdin is open, as after a signal, end the
    /// runtime with [`shutdown_background`](tokio::runtime::Runtime::shutdown_background).
    pub async fn serve_stdio(self) -> io::Result<()> {
        let input = stdio::input().compat();
        let output = stdio::output().compat_write();
        // Waking a task is free, where waking the runtime's main future takes two system calls.
        let serving = AbortOnDropHandle::new(tokio::spawn(self.serve(input, output)));
        serving.await.map_err(io::Error::other)?
    }

    /// Serves any number of clients at the path `/mcp`, until the future is dropped.
    ///
    /// They share one process of each server. Only a listener on loopback may go without a token.
    pub async fn serve_http(self, listener: TcpListener, token: Option<Token>) -> io::Result<()> {
        if token.is_none() && !listener.local_addr()?.ip().is_loopback() {
            let reason = "only a loopback address may be served without a token";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        // A remote server has no process to share, so it may see each client as it is.
        let server = self.selected_server().await.ok().flatten();
        let is_remote =
            server.is_some_and(|server| matches!(server.item.transport, McpTransport::Http(_)));
        let shared = Shared::new(self, !is_remote).await;
        let _cancelling = shared.suspended.cancel_on_drop();
        endpoint::serve(shared.clone(), listener, token).await
    }

    pub(crate) fn thread_settings(&self) -> ThreadSettings {
        let mut settings = self.host.thread_settings();
        set(&mut settings, "skills", "always_search", true.into());
        // A goal lives by the turns of a conversation, and those stay with the client.
        set(&mut settings, "features", "goals", false.into());
        // The gateway starts a server itself, when a request needs it.
        set(&mut settings, "mcp", "start_to_list", false.into());
        if !self.runs_hooks {
            set(&mut settings, "features", "hooks", false.into());
        }
        if self.server.is_some() {
            settings.only_server.clone_from(&self.server);
            set(&mut settings, "mcp", "listing_wait_sec", ONE_SERVER_LISTING_WAIT_SECONDS.into());
            // These would contact other servers.
            set(&mut settings, "features", "apps", false.into());
            set(&mut settings, "skills", "orchestrator_servers", json!([]));
        }
        settings
    }

    /// The chosen server, which is the only one that the thread is offered.
    pub(crate) async fn find_server(
        &self,
        context: &ExtensionContext,
    ) -> Result<McpServer, Diagnostic> {
        if let Some(server) = context.mcp_servers().await.pop() {
            server.origin.require_trust()?;
            return Ok(server);
        }
        let selector = self.server.as_ref();
        let name = selector.map_or("", |selector| &selector.name);
        let message = match selector.and_then(|selector| selector.plugin.as_ref()) {
            Some(plugin) => format!("no active plugin `{plugin}` has an enabled server `{name}`"),
            None => format!("no active plugin has an enabled server `{name}`"),
        };
        let hint =
            Remedy::Explain { name: name.to_string() }.worded("{} says why a server is absent");
        Err(Diagnostic::new(codes::SERVER_UNKNOWN, message).with_hint(hint))
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Gateway")
            .field("expose", &self.expose)
            .field("server", &self.server)
            .finish_non_exhaustive()
    }
}
