//! The handshake, and requests that are cancelled when they are dropped.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientConfig,
    ClientRequest, ErrorCode, Implementation, ListResourcesRequest, NumberOrString,
    PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, RequestId, ServerResult,
    SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, PeerRequestOptions,
    RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::{DynamicTransportError, Transport};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};
use tokio::sync::Notify;

use crate::progress::Listeners;
use crate::remote;
use crate::reporter::Fault;

pub(crate) type Service = RunningService<RoleClient, Client>;

/// How a connection opens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Handshake {
    /// What every server up to 2025-11-25 knows. It is tried first, because many of them ignore
    /// an unknown method or end on one.
    Initialize,
    Discover,
}

/// Where a server's notifications go.
#[derive(Clone, Default)]
pub(crate) struct Client {
    pub(crate) tools_changed: Arc<Notify>,
    pub(crate) listeners: Arc<Listeners>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("plugwright", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.listeners.tell(&json!(progress));
    }
}

pub(crate) async fn handshake(
    transport: impl Transport<RoleClient> + 'static,
    handshake: Handshake,
    client: Client,
) -> Result<Service, Fault> {
    let mode = match handshake {
        Handshake::Initialize => ClientLifecycleMode::Initialize,
        Handshake::Discover => ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        },
    };
    serve_client_with_lifecycle(client, transport, mode).await.map_err(|error| match error {
        ClientInitializeError::ConnectionClosed(_) => Fault::Closed,
        ClientInitializeError::TransportError { error, .. } => transport_fault(error),
        ClientInitializeError::JsonRpcError(error) => Fault::Refused(error),
        ClientInitializeError::ExpectedInitResponse(_)
        | ClientInitializeError::ExpectedInitResult(_) => {
            Fault::Malformed("it is no MCP handshake".to_owned())
        }
        other => Fault::Malformed(other.to_string()),
    })
}

/// Whether a server that answers `initialize` so may be one that knows only `server/discover`.
pub(crate) fn may_want_discovery(fault: &Fault) -> bool {
    let codes = [
        ErrorCode::METHOD_NOT_FOUND,
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
        ErrorCode::HEADER_MISMATCH,
    ];
    matches!(fault, Fault::Refused(error) if codes.contains(&error.code))
}

/// Since 2026-07-28, a server tells of changes only those who ask. This never returns.
pub(crate) async fn subscribe(peer: &Peer<RoleClient>, tools_changed: &Notify) {
    let must_ask = peer.peer_info().is_some_and(|info| {
        let tells =
            info.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
        tells && !info.protocol_version.has_initialize()
    });
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    if must_ask && let Ok(mut subscription) = peer.listen(filter).await {
        while let Ok(Some(_)) = subscription.next().await {
            tools_changed.notify_one();
        }
    }
    std::future::pending().await
}

pub(crate) enum Question<'a> {
    Call { tool: &'a str, arguments: Map<String, Value> },
    Resources { cursor: Option<&'a str> },
    Other(Box<ClientRequest>),
}

/// The way to a server that has been greeted.
pub(crate) struct Link {
    peer: Peer<RoleClient>,

    listeners: Arc<Listeners>,
}

impl Link {
    pub(crate) fn new(peer: Peer<RoleClient>, listeners: Arc<Listeners>) -> Self {
        Self { peer, listeners }
    }

    pub(crate) async fn ask(
        &self,
        question: Question<'_>,
        limit: Duration,
    ) -> Result<Value, Fault> {
        let typed = match question {
            Question::Call { tool, arguments } => CallToolRequest::new(
                CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments),
            )
            .into(),
            Question::Resources { cursor } => return self.resources(cursor, limit).await,
            Question::Other(typed) => *typed,
        };
        request(&self.peer, typed, limit, Some(&self.listeners)).await
    }

    /// A server without resources has an empty page. One that says so in its handshake is not
    /// asked, because some end on an unknown method.
    async fn resources(&self, cursor: Option<&str>, limit: Duration) -> Result<Value, Fault> {
        let has_none = self.peer.peer_info().is_some_and(|info| {
            let offered = &info.capabilities;
            offered.resources.is_none() && (offered.tools.is_some() || offered.prompts.is_some())
        });
        if has_none {
            return Ok(json!({}));
        }
        let page = PaginatedRequestParams::default().with_cursor(cursor.map(str::to_owned));
        match request(&self.peer, ListResourcesRequest::with_param(page).into(), limit, None).await
        {
            Err(Fault::Refused(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                Ok(json!({}))
            }
            answer => answer,
        }
    }
}

/// The result as plain JSON, so that one odd member does not cost the rest.
pub(crate) async fn request(
    peer: &Peer<RoleClient>,
    request: ClientRequest,
    limit: Duration,
    listeners: Option<&Listeners>,
) -> Result<Value, Fault> {
    let answer = async {
        let handle =
            peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let mut unanswered = Unanswered { peer, id: Some(handle.id.clone()) };
        let _listening = match (listeners, &handle.progress_token.0) {
            (Some(listeners), NumberOrString::Number(token)) => {
                listeners.listen(token.unsigned_abs())
            }
            _ => None,
        };
        let answer = handle.await_response().await;
        unanswered.id = None;
        answer
    };
    match tokio::time::timeout(limit, answer).await.map_err(|_| Fault::TimedOut(limit))? {
        Ok(ServerResult::CustomResult(result)) => Ok(result.0),
        Ok(result) => {
            serde_json::to_value(result).map_err(|error| Fault::Malformed(error.to_string()))
        }
        Err(ServiceError::McpError(error)) => Err(Fault::Refused(error)),
        Err(ServiceError::TransportClosed) => Err(Fault::Closed),
        Err(ServiceError::TransportSend(error)) => Err(transport_fault(error)),
        Err(other) => Err(Fault::Malformed(other.to_string())),
    }
}

/// Only HTTP can fail to send one message and then send the next.
fn transport_fault(error: DynamicTransportError) -> Fault {
    error.error.downcast().map_or(Fault::Closed, |error| remote::fault(*error))
}

struct Unanswered<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id.take() else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let peer = self.peer.clone();
        let cancelled = CancelledNotificationParam::new(
            Some(id),
            Some("the caller has stopped waiting".to_owned()),
        );
        runtime.spawn(async move { peer.notify_cancelled(cancelled).await });
    }
}
