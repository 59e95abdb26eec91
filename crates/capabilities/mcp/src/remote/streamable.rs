//! Streamable HTTP. rmcp keeps the session, resumes streams and sets the protocol's headers. The
//! requests themselves are made here, so that every message passes the limits and the inbox.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use reqwest::Response;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, CustomRequest, RequestId};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, SseError, StreamableHttpClient, StreamableHttpClientTransportConfig,
    StreamableHttpPostResponse,
};
use serde_json::json;
use sse_stream::Sse;

use super::body::{self, EventError};
use super::{Authorized, HttpError, http_error};
use crate::connection::message::{self, Delivery};
use crate::connection::{Inbox, TransportFault};
use crate::launch::Address;
use crate::reporter::Fault;

const MAX_CONCURRENT_REQUESTS: usize = 128;
const SESSION_HEADER: &str = "mcp-session-id";

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub(crate) struct Requests {
    client: Authorized,
    inbox: Arc<Inbox>,
}

pub(crate) fn transport(
    client: Authorized,
    address: &Address,
    inbox: Arc<Inbox>,
) -> StreamableHttpClientTransport<Requests> {
    let config = StreamableHttpClientTransportConfig::with_uri(address.url.as_str())
        .custom_headers(address.wire_headers().collect())
        .max_concurrent_requests(MAX_CONCURRENT_REQUESTS);
    StreamableHttpClientTransport::with_client(Requests { client, inbox }, config)
}

impl Requests {
    /// The events of the stream that answers `request`, or of the session's own stream.
    fn events(&self, response: Response, request: Option<RequestId>) -> Events {
        let inbox = self.inbox.clone();
        let events = body::events(response).map(move |event| {
            let unreadable = |cause: String| Some(Delivery::unreadable(request.clone()?, cause));
            let (mut event, delivery) = match event {
                Ok(mut event) => {
                    let data = event.data.take().unwrap_or_default();
                    let delivery = if body::is_message(&event) && !data.trim().is_empty() {
                        read_event(&inbox, &data, request.as_ref())
                    } else {
                        None
                    };
                    (event, delivery)
                }
                Err(EventError::TooLarge) => (Sse::default(), unreadable(body::too_large())),
                Err(EventError::Stream(error)) => return Err(error),
            };
            // An event without data still tells rmcp where and when to resume.
            event.data = delivery.map(Delivery::into_sealed_text);
            Ok(event)
        });
        events.boxed()
    }

    /// A body that is no stream is the reply to `id`, whatever id it names.
    fn read_reply(
        &self,
        status: StatusCode,
        body: &str,
        id: &RequestId,
    ) -> Result<Delivery, Fault> {
        let parsed = message::parse(body);
        let is_rpc_error = parsed
            .as_ref()
            .is_ok_and(|reply| reply.get("error").is_some_and(|error| error["code"].is_i64()));
        if !status.is_success() && !is_rpc_error {
            return Err(body::status_fault(status, body));
        }
        let mut reply = parsed.map_err(|error| Fault::Malformed(error.to_string()))?;
        reply.insert("id".to_owned(), json!(id));
        reply.remove("method");
        self.inbox
            .accept(reply, Some(id))
            .ok_or_else(|| Fault::Malformed("it is no reply".to_owned()))
    }
}

fn read_event(inbox: &Inbox, data: &str, request: Option<&RequestId>) -> Option<Delivery> {
    match message::parse(data) {
        Ok(members) if message::is_message(&members) => inbox.accept(members, request),
        Ok(_) => None,
        Err(error) => {
            let salvaged = message::salvage(data);
            if !salvaged.is_reply {
                return None;
            }
            Some(Delivery::unreadable(request.cloned().or(salvaged.id)?, error))
        }
    }
}

impl StreamableHttpClient for Requests {
    type Error = TransportFault;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        self.inbox.before_sending(&message);
        let json = Some(serde_json::to_vec(&message)?);
        let mut headers = with_session(headers, session.as_deref());
        add_routing_headers(&mut headers, &message);
        let response =
            self.client.send(Method::POST, &uri, headers, json).await.map_err(http_error)?;
        let status = response.status();
        let new_session = response
            .headers()
            .get(SESSION_HEADER)
            .and_then(|id| id.to_str().ok())
            .map(str::to_owned);
        let id = match message {
            _ if status == StatusCode::NOT_FOUND && session.is_some() => {
                return Err(HttpError::SessionExpired);
            }
            ClientJsonRpcMessage::Request(request) => request.id,
            _ if status.is_success() => return Ok(StreamableHttpPostResponse::Accepted),
            _ => return Err(http_error(body::status_fault(status, "it refused a notification"))),
        };
        if matches!(status, StatusCode::ACCEPTED | StatusCode::NO_CONTENT) {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        if body::is_event_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(
                self.events(response, Some(id)),
                new_session,
            ));
        }
        let body = body::read_text(response).await.map_err(http_error)?;
        match self.read_reply(status, &body, &id).map_err(http_error)? {
            Delivery::Error { error, .. }
                if session.is_some() && is_unknown_session(&error.message) =>
            {
                Err(HttpError::SessionExpired)
            }
            reply => {
                let reply = serde_json::from_str(&reply.into_sealed_text())?;
                Ok(StreamableHttpPostResponse::Json(reply, new_session))
            }
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let headers = with_session(headers, Some(&session));
        self.client.send(Method::DELETE, &uri, headers, None).await.map(drop).map_err(http_error)
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let mut headers = with_session(headers, session.as_deref());
        if let Some(id) = last_event.and_then(|id| id.parse().ok()) {
            headers.insert("last-event-id", id);
        }
        let response = match self.client.send(Method::GET, &uri, headers, None).await {
            Ok(response) => response,
            // This is the error on which rmcp stops reconnecting.
            Err(Fault::Unauthorized | Fault::Forbidden(_)) => {
                return Err(HttpError::AuthRequired(AuthRequiredError::new(String::new())));
            }
            Err(fault) => return Err(http_error(fault)),
        };
        match response.status() {
            _ if body::is_event_stream(&response) => Ok(self.events(response, None)),
            StatusCode::NOT_FOUND if session.is_some() => Err(HttpError::SessionExpired),
            status if status.is_server_error() => Err(http_error(body::status_fault(status, ""))),
            _ => Err(HttpError::ServerDoesNotSupportSse),
        }
    }
}

/// The headers by which protocol 2026-07-28 lets a proxy route a message without reading it. rmcp
/// sets them only in that protocol, but one proxy may stand before servers of every age.
fn add_routing_headers(headers: &mut HeaderMap, message: &ClientJsonRpcMessage) {
    let mut add = |name: &'static str, value: &str| {
        // Any other value would need Base64, which older servers have no use for.
        if value.bytes().all(|byte| byte.is_ascii_graphic())
            && let Ok(value) = value.parse()
        {
            headers.entry(name).or_insert(value);
        }
    };
    match message {
        ClientJsonRpcMessage::Notification(sent) => add("mcp-method", sent.notification.method()),
        ClientJsonRpcMessage::Request(sent) => {
            add("mcp-method", sent.request.method());
            if let ClientRequest::InitializeRequest(request) = &sent.request
                && request.params.meta.is_some()
            {
                add("mcp-protocol-version", request.params.protocol_version.as_str());
            }
            if let ClientRequest::CustomRequest(CustomRequest { params: Some(params), .. }) =
                &sent.request
                && let Some(name) = params["name"].as_str().or(params["uri"].as_str())
            {
                add("mcp-name", name);
            }
        }
        _ => {}
    }
}

fn with_session(headers: Headers, session: Option<&str>) -> HeaderMap {
    let mut headers: HeaderMap = headers.into_iter().collect();
    headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream, application/json"));
    if let Some(session) = session.and_then(|id| id.parse().ok()) {
        headers.insert(SESSION_HEADER, session);
    }
    headers
}

/// The protocol says 404, but servers built from the examples of the TypeScript SDK 1.x answer 400
/// with "Bad Request: No valid session ID provided".
fn is_unknown_session(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    message.starts_with("bad request") && message.contains("session")
}
