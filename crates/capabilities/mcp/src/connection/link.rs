//! Single requests to a connected server, which are cancelled when they are dropped.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientRequest, CustomRequest, RequestId, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use rmcp::transport::DynamicTransportError;
#[cfg(feature = "http")]
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value};

use super::{Connection, Inbox, message};
use crate::call::Call;
use crate::reporter::Fault;

pub(super) const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";

/// The way to a server after the handshake. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct Link {
    peer: Peer<RoleClient>,
    pub(crate) inbox: Arc<Inbox>,
    /// The result of `initialize` or `server/discover`, as the server wrote it.
    pub(crate) handshake: Arc<Value>,
    pub(crate) protocol_version: Arc<str>,
    /// Whether the protocol is 2026-07-28 or later, where each request carries the client's facts.
    pub(crate) is_stateless: bool,
}

/// A [`Fault`] inside the error of an HTTP transport.
#[derive(Debug, thiserror::Error)]
#[error("the HTTP request failed")]
pub(crate) struct TransportFault(pub(crate) Fault);

impl Link {
    pub(crate) fn new(connection: &Connection, inbox: Arc<Inbox>) -> Self {
        let peer = connection.peer().clone();
        let version =
            peer.peer_info().map(|info| info.protocol_version.clone()).unwrap_or_default();
        Self {
            handshake: Arc::new(inbox.handshake_result()),
            protocol_version: version.as_str().into(),
            is_stateless: !version.has_initialize(),
            peer,
            inbox,
        }
    }

    pub(crate) fn capability(&self, name: &str) -> &Value {
        &self.handshake["capabilities"][name]
    }

    /// Whether the server is known to lack tools, resources or prompts. A server that names none of
    /// the three may have any of them and not know to say so.
    pub(crate) fn lacks(&self, capability: &str) -> bool {
        let offers = |name| !self.capability(name).is_null();
        !offers(capability) && ["tools", "resources", "prompts"].into_iter().any(offers)
    }

    /// A request of the host's own, which belongs to no thread.
    pub(crate) async fn request(
        &self,
        method: &str,
        params: Value,
        limit: Duration,
    ) -> Result<Value, Fault> {
        let sending = tokio::time::timeout(limit, self.send(method, params, None));
        sending.await.unwrap_or(Err(Fault::TimedOut(limit)))
    }

    pub(super) async fn send(
        &self,
        method: &str,
        mut params: Value,
        call: Option<&Arc<Call>>,
    ) -> Result<Value, Fault> {
        let mut options = PeerRequestOptions::no_options();
        if let Some(Value::Object(meta)) =
            params.as_object_mut().and_then(|all| all.shift_remove("_meta"))
        {
            options.meta = Some(self.relayed_meta(meta).into());
        }
        let mut request = CustomRequest::new(method, Some(params));
        if let Some(call) = call {
            request.extensions.insert(call.clone());
        }
        let sending =
            self.peer.send_cancellable_request(ClientRequest::CustomRequest(request), options);
        let handle = sending.await.map_err(service_fault)?;
        let mut cancel = CancelOnDrop { peer: &self.peer, id: Some(handle.id.clone()) };
        let reply = handle.await_response().await;
        cancel.id = None;
        match reply.map_err(service_fault)? {
            ServerResult::CustomResult(result) if !message::is_sealed(&result.0) => Ok(result.0),
            sealed => message::unseal(sealed),
        }
    }

    /// A caller's `_meta`, without the keys that describe another connection than this one.
    fn relayed_meta(&self, mut meta: Map<String, Value>) -> Map<String, Value> {
        meta.retain(|key, _| match key.as_str() {
            "io.modelcontextprotocol/protocolVersion" | "io.modelcontextprotocol/clientInfo" => {
                false
            }
            "io.modelcontextprotocol/clientCapabilities" | LOG_LEVEL_KEY => self.is_stateless,
            _ => true,
        });
        meta
    }
}

fn service_fault(error: ServiceError) -> Fault {
    match error {
        ServiceError::McpError(error) => message::fault(error),
        ServiceError::TransportClosed => Fault::Closed,
        ServiceError::TransportSend(error) => transport_fault(error),
        other => Fault::Malformed(other.to_string()),
    }
}

/// Only HTTP can fail to send one message and then send the next.
#[cfg(feature = "http")]
pub(super) fn transport_fault(error: DynamicTransportError) -> Fault {
    let Ok(boxed) = error.error.downcast::<super::boxed::BoxedError>() else {
        return Fault::Closed;
    };
    match boxed.0.downcast::<StreamableHttpError<TransportFault>>().map(|error| *error) {
        Ok(StreamableHttpError::Client(TransportFault(fault))) => fault,
        Ok(StreamableHttpError::ReinitializationFailed(error)) => message::fault(error),
        Ok(StreamableHttpError::TransportChannelClosed) | Err(_) => Fault::Closed,
        Ok(other) => Fault::Malformed(other.to_string()),
    }
}

#[cfg(not(feature = "http"))]
pub(super) fn transport_fault(_: DynamicTransportError) -> Fault {
    Fault::Closed
}

struct CancelOnDrop<'a> {
    peer: &'a Peer<RoleClient>,
    /// `None` once the reply is in.
    id: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id.take() else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let peer = self.peer.clone();
        let reason = "the caller has stopped waiting".to_owned();
        let cancelled = CancelledNotificationParam::new(Some(id), Some(reason));
        runtime.spawn(async move { peer.notify_cancelled(cancelled).await });
    }
}
