//! The protocol on any transport. rmcp numbers the requests, pairs the replies and cancels.

mod boxed;
mod exchange;
mod inbox;
mod interests;
mod link;
pub(crate) mod message;
mod replies;
mod routes;

use std::sync::Arc;

use plugwright_registry::McpError;
use rmcp::model::{
    ClientConfig, ClientResult, CustomResult, Implementation, ProtocolVersion, RequestMetaObject,
    ServerNotification, ServerRequest, TASKS_EXTENSION_ID,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RequestContext,
    RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient, Service};
use serde_json::{Value, json};

pub(crate) use self::exchange::{Request, exchange};
pub(crate) use self::inbox::Inbox;
pub(crate) use self::interests::Interests;
pub(crate) use self::link::Link;
#[cfg(feature = "http")]
pub(crate) use self::link::TransportFault;
pub(crate) use self::replies::ReplyReader;
pub(crate) use self::routes::Routes;
use crate::reporter::Fault;
use crate::thread::Profile;

pub(crate) type Connection = RunningService<RoleClient, Client>;

/// The request that opens a connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Handshake {
    /// For protocols up to 2025-11-25.
    Initialize,
    /// The same, with the version and capabilities in `_meta` as well.
    VersionedInitialize,
    /// For protocol 2026-07-28.
    Discover,
}

/// Our side of a connection, as rmcp sees it.
pub(crate) struct Client {
    inbox: Arc<Inbox>,
    config: ClientConfig,
}

pub(crate) async fn connect(
    transport: impl Transport<RoleClient> + 'static,
    handshake: Handshake,
    profile: &Profile,
    inbox: Arc<Inbox>,
) -> Result<Connection, Fault> {
    let mut capabilities = Value::from(profile.capabilities.clone());
    let mode = match handshake {
        Handshake::Initialize | Handshake::VersionedInitialize => ClientLifecycleMode::Initialize,
        Handshake::Discover => {
            capabilities["extensions"][TASKS_EXTENSION_ID] = json!({});
            ClientLifecycleMode::Discover {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            }
        }
    };
    let mut config = ClientConfig::default();
    config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    config.client_info = Implementation::new("plugwright", env!("CARGO_PKG_VERSION"));
    config.capabilities = serde_json::from_value(capabilities).unwrap_or_default();
    if handshake == Handshake::VersionedInitialize {
        config.meta = Some(RequestMetaObject::with_client_context(
            config.protocol_version.clone(),
            config.client_info.clone(),
            config.capabilities.clone(),
        ));
    }
    let transport = boxed::BoxedTransport::new(transport);
    let connected = serve_client_with_lifecycle(Client { inbox, config }, transport, mode).await;
    connected.map_err(|error| match error {
        ClientInitializeError::ConnectionClosed(_) => Fault::Closed,
        ClientInitializeError::TransportError { error, .. } => link::transport_fault(error),
        ClientInitializeError::JsonRpcError(error) => message::fault(error),
        ClientInitializeError::ExpectedInitResponse(_)
        | ClientInitializeError::ExpectedInitResult(_) => {
            Fault::Malformed("it is no MCP handshake".to_owned())
        }
        other => Fault::Malformed(other.to_string()),
    })
}

impl Service<RoleClient> for Client {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let wrapped = match request {
            ServerRequest::PingRequest(_) => return Ok(ClientResult::empty(())),
            ServerRequest::CustomRequest(request) if request.method == inbox::WRAPPED_REQUEST => {
                request.params.unwrap_or_default()
            }
            other => {
                let unknown = McpError::new(McpError::METHOD_NOT_FOUND, other.method());
                return Err(message::error_data(unknown));
            }
        };
        let method = wrapped["method"].as_str().unwrap_or_default();
        let params = wrapped["params"].as_str().and_then(|json| serde_json::from_str(json).ok());
        let stream = message::parse_id(&wrapped["stream"]);
        let answering =
            self.inbox.routes.answer(stream.as_ref(), method, params.unwrap_or_default());
        match context.ct.run_until_cancelled(answering).await {
            Some(Ok(result)) => Ok(ClientResult::CustomResult(CustomResult(result))),
            Some(Err(error)) => Err(message::error_data(error)),
            None => Err(ErrorData::internal_error("the request was cancelled", None)),
        }
    }

    /// The inbox has delivered every notification but the cancellations, which rmcp handles.
    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        self.config.clone()
    }
}
