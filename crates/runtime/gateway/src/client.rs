//! What a client can do, and what the servers are told about it.

use plugwright_registry::McpError;
use rmcp::model::{
    CancelledNotificationParam, CustomRequest, ProtocolVersion, RequestId, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{Peer, RoleServer, ServiceError};
use serde_json::{Map, Value, json};

pub(crate) const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";

/// The sender of one request.
#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) version: ProtocolVersion,
    pub(crate) capabilities: Value,
}

/// The client as the servers see it. Threads with equal profiles share their server processes.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Profile {
    pub(crate) capabilities: Map<String, Value>,
    /// `None` stands for the project.
    pub(crate) roots: Option<Vec<Value>>,
    pub(crate) prefers_discovery: bool,
}

impl Client {
    pub(crate) fn of(context: &RequestContext<RoleServer>) -> Self {
        Self {
            version: context.protocol_version().unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE),
            capabilities: json!(context.client_capabilities().unwrap_or_default()),
        }
    }

    /// From 2026-07-28 on there is no handshake, and a server sends no requests.
    pub(crate) fn is_stateless(&self) -> bool {
        !self.version.has_initialize()
    }

    pub(crate) fn shows_apps(&self) -> bool {
        self.capabilities["extensions"][APPS_EXTENSION].is_object()
    }

    /// Whether it has declared the capability that this request of a server needs.
    pub(crate) fn can_answer(&self, method: &str, params: &Value) -> bool {
        let elicitation = &self.capabilities["elicitation"];
        let sampling = &self.capabilities["sampling"];
        match method {
            "elicitation/create" if params["mode"] == "url" => elicitation["url"].is_object(),
            // A capability that names no mode stands for forms.
            "elicitation/create" => {
                elicitation["form"].is_object()
                    || elicitation.is_object() && elicitation["url"].is_null()
            }
            "sampling/createMessage" if params["tools"].is_array() => sampling["tools"].is_object(),
            "sampling/createMessage" => sampling.is_object(),
            "roots/list" => self.capabilities["roots"].is_object(),
            _ => !self.is_stateless(),
        }
    }
}

impl Profile {
    /// One profile for clients of every kind. A question that a client cannot answer is refused.
    pub(crate) fn for_all_clients() -> Self {
        let apps = json!({ APPS_EXTENSION: { "mimeTypes": ["text/html;profile=mcp-app"] } });
        let capabilities = Map::from_iter([
            ("elicitation".to_owned(), json!({ "form": {}, "url": {} })),
            ("sampling".to_owned(), json!({})),
            ("extensions".to_owned(), apps),
        ]);
        Self { capabilities, ..Self::default() }
    }
}

pub(crate) fn unsupported(method: &str) -> McpError {
    McpError::new(McpError::METHOD_NOT_FOUND, format!("the client cannot answer `{method}`"))
}

/// Sends a request to a client with a session. Dropping the future withdraws the request.
pub(crate) async fn ask(
    peer: &Peer<RoleServer>,
    method: &str,
    params: Value,
) -> Result<Value, McpError> {
    let request = ServerRequest::from(CustomRequest::new(method, Some(params)));
    let sending = peer.send_cancellable_request(request, PeerRequestOptions::no_options());
    let handle = sending.await.map_err(to_mcp_error)?;
    let mut withdrawal = Withdrawal { peer, id: Some(handle.id.clone()) };
    let answer = handle.await_response().await;
    withdrawal.id = None;
    Ok(json!(answer.map_err(to_mcp_error)?))
}

fn to_mcp_error(error: ServiceError) -> McpError {
    let error = match error {
        ServiceError::McpError(error) => error,
        other => {
            rmcp::ErrorData::internal_error(format!("the client did not answer: {other}"), None)
        }
    };
    let mut converted = McpError::new(error.code.0, error.message);
    converted.data = error.data;
    converted
}

/// Has the client close a dialog whose answer nobody waits for.
struct Withdrawal<'a> {
    peer: &'a Peer<RoleServer>,
    id: Option<RequestId>,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let peer = self.peer.clone();
            let params = CancelledNotificationParam::new(Some(id), None);
            runtime.spawn(async move { peer.notify_cancelled(params).await });
        }
    }
}
