//! For a host that stands between servers and an MCP client of its own, as a gateway does.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_registry::{McpError, async_trait};
use serde_json::{Map, Value};

tokio::task_local! {
    static RELAY: Arc<Relay>;
}

/// The host's own client, as servers see it. All JSON is MCP's, unchanged.
///
/// Threads share a server's process only if their peers agree in capabilities and roots.
#[async_trait]
pub trait McpPeer: Send + Sync {
    /// The client's capabilities, as in `initialize`. Roots are always offered besides.
    fn capabilities(&self) -> Map<String, Value>;

    /// The answer to `roots/list`. `None` stands for the thread's project.
    fn roots(&self) -> Option<Vec<Value>> {
        None
    }

    /// Whether an HTTP server that knows both should be spoken to in protocol 2026-07-28.
    fn prefers_discovery(&self) -> bool {
        false
    }

    /// Answers a server's request. The future is dropped if the server or the call is cancelled.
    async fn request(&self, server: &str, method: &str, params: Value) -> Result<Value, McpError>;

    /// Takes a notification, in order and before the result that follows it. This must not block.
    fn notify(&self, server: &str, method: &str, params: Value);
}

/// What belongs to one relayed request, and would be lost on the way through the router.
#[derive(Default)]
pub struct Relay {
    pub(crate) peer: Option<Arc<dyn McpPeer>>,
    call: Option<RelayedCall>,
    pub(crate) passes_interim_results: bool,
    pub(crate) error: Mutex<Option<McpError>>,
}

struct RelayedCall {
    server: String,
    tool: String,
    extra: Map<String, Value>,
}

/// The outcome of [`Relay::run`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Relayed<T> {
    /// What the future gave.
    pub output: T,
    /// The server's error for the call of [`Relay::with_call`], with its code and data.
    pub error: Option<McpError>,
}

impl Relay {
    /// A relay that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends this request's questions, progress and logs to `peer`, in place of the attached one.
    #[must_use]
    pub fn with_peer(self, peer: Arc<dyn McpPeer>) -> Self {
        Self { peer: Some(peer), ..self }
    }

    /// Adds parameters such as `_meta` to the call of this tool. A hook's calls do not get them.
    #[must_use]
    pub fn with_call(
        self,
        server: impl Into<String>,
        tool: impl Into<String>,
        extra: Map<String, Value>,
    ) -> Self {
        Self { call: Some(RelayedCall { server: server.into(), tool: tool.into(), extra }), ..self }
    }

    /// Hands `input_required` and task results back, instead of driving them to their end.
    ///
    /// For a tool, such a result is in [`ToolOutput::extra`](plugwright_registry::ToolOutput::extra).
    #[must_use]
    pub fn passing_interim_results(self) -> Self {
        Self { passes_interim_results: true, ..self }
    }

    /// Applies the relay to the requests that `work` makes, but not to those of tasks that it spawns.
    pub async fn run<T>(self, work: impl Future<Output = T>) -> Relayed<T> {
        let relay = Arc::new(self);
        let output = RELAY.scope(relay.clone(), work).await;
        let error = relay.error.lock().take();
        Relayed { output, error }
    }

    pub(crate) fn current() -> Option<Arc<Self>> {
        RELAY.try_with(Arc::clone).ok()
    }

    /// The further parameters, if this is the relayed call.
    pub(crate) fn extra_for(&self, server: &str, tool: &str) -> Option<&Map<String, Value>> {
        let call = self.call.as_ref().filter(|call| call.server == server && call.tool == tool)?;
        Some(&call.extra)
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Relay").finish_non_exhaustive()
    }
}
