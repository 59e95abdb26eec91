//! The HTTP+SSE transport of protocol 2024-11-05, which rmcp does not have.
//!
//! All of the server's messages come on one stream, whose first event names the address to post to.

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Method};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use sse_stream::Sse;
use url::Url;

use super::body::{self, EventError};
use super::{Authorized, EVENT_STREAM, HttpError, http_error};
use crate::connection::{Inbox, ReplyReader};
use crate::launch::Address;
use crate::reporter::Fault;

pub(crate) struct SseTransport {
    client: Authorized,
    headers: HeaderMap,
    endpoint: Url,
    events: BoxStream<'static, Result<Sse, EventError>>,
    reader: ReplyReader,
}

impl SseTransport {
    pub(crate) async fn open(
        client: Authorized,
        address: &Address,
        inbox: Arc<Inbox>,
    ) -> Result<Self, Fault> {
        let mut headers: HeaderMap = address.wire_headers().collect();
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        let response = client.send(Method::GET, address.url.as_str(), headers, None).await?;
        if !body::is_event_stream(&response) {
            return Err(body::status_fault(response.status(), "it opens no event stream"));
        }
        let base = response.url().clone();
        let mut events = body::events(response);
        let endpoint = loop {
            match events.next().await {
                Some(Ok(Sse { event: Some(kind), data: Some(data), .. })) if kind == "endpoint" => {
                    break base.join(data.trim()).ok();
                }
                Some(Ok(_)) => {}
                _ => break None,
            }
        };
        // The declared headers and the login go to the endpoint too.
        let Some(mut endpoint) =
            endpoint.filter(|endpoint| endpoint.origin() == address.url.origin())
        else {
            return Err(Fault::Malformed(
                "its stream names no endpoint within its origin".to_owned(),
            ));
        };
        // These fail only for an address without a host, which an HTTP address is not.
        let _ = endpoint.set_username(address.url.username());
        let _ = endpoint.set_password(address.url.password());
        let headers = address.wire_headers().collect();
        Ok(Self { client, headers, endpoint, events, reader: ReplyReader::new(inbox) })
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = HttpError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        self.reader.before_sending(&message);
        let json = serde_json::to_vec(&message);
        let client = self.client.clone();
        let endpoint = self.endpoint.clone();
        let headers = self.headers.clone();
        async move {
            let response = client
                .send(Method::POST, endpoint.as_str(), headers, Some(json?))
                .await
                .map_err(http_error)?;
            let status = response.status();
            let body = body::read_text(response).await.unwrap_or_default();
            if status.is_success() {
                Ok(())
            } else {
                Err(http_error(body::status_fault(status, &body)))
            }
        }
    }

    /// The session ends with its stream, or with an event that passes a limit.
    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            if body::is_message(&event)
                && let Some(message) = self.reader.read(event.data.as_deref().unwrap_or_default())
            {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        Ok(())
    }
}
