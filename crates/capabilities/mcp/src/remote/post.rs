//! Posting a request whose answer may be large.
//!
//! rmcp's own client bounds an answer's bytes and then parses it, which can take fifty times as
//! much memory. This one also counts the values first, and fails the request when either is over.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http::StatusCode;
use http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use plugwright_manifest::text;
use reqwest::{RequestBuilder, Response};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorCode, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::streamable_http_client::{
    InsufficientScopeError, SseError, StreamableHttpPostResponse,
};
use serde_json::json;
use sse_stream::{Sse, SseStream};

use super::HttpError;
use crate::MAX_MESSAGE_BYTES;
use crate::budget::{MAX_VALUES, has_too_many_values};

pub(super) const SESSION_HEADER: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const JSON: &str = "application/json";
const QUOTED_BYTES: usize = 4096;

/// The id of a request for tools, a call or resources.
pub(super) fn id_of_large_request(message: &ClientJsonRpcMessage) -> Option<&RequestId> {
    let ClientJsonRpcMessage::Request(sent) = message else { return None };
    match sent.request {
        ClientRequest::CallToolRequest(_)
        | ClientRequest::ListToolsRequest(_)
        | ClientRequest::ListResourcesRequest(_)
        | ClientRequest::ReadResourceRequest(_) => Some(&sent.id),
        _ => None,
    }
}

pub(super) async fn send(
    request: RequestBuilder,
    id: &RequestId,
    has_session: bool,
) -> Result<StreamableHttpPostResponse, HttpError> {
    let response = request.header(ACCEPT, format!("{EVENT_STREAM}, {JSON}")).send().await?;
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let status = response.status();
    let session = header(SESSION_HEADER);
    let kind = header(CONTENT_TYPE.as_str()).unwrap_or_default().to_ascii_lowercase();
    let unexpected = |words: &str| HttpError::UnexpectedServerResponse(words.to_owned().into());
    match (status, header(WWW_AUTHENTICATE.as_str())) {
        (StatusCode::FORBIDDEN, Some(challenge)) => {
            let scope = scope_of(&challenge);
            return Err(HttpError::InsufficientScope(InsufficientScopeError::new(
                challenge, scope,
            )));
        }
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
            return Err(unexpected(&format!("HTTP {status}")));
        }
        (StatusCode::NOT_FOUND, _) if has_session => return Err(HttpError::SessionExpired),
        (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) => {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        _ if status.is_success() && kind.starts_with(EVENT_STREAM) => {
            return Ok(StreamableHttpPostResponse::Sse(events(response, id.clone()), session));
        }
        _ => {}
    }
    let body = read_body(response).await?;
    if body.len() > MAX_MESSAGE_BYTES || has_too_many_values(&body) {
        return Err(unexpected(&too_large()));
    }
    match serde_json::from_slice(&body) {
        Ok(answer) if status.is_success() || matches!(answer, ServerJsonRpcMessage::Error(_)) => {
            Ok(StreamableHttpPostResponse::Json(answer, session))
        }
        Err(error) if status.is_success() => Err(HttpError::Deserialize(error)),
        _ => {
            let quoted = text::decode(&body[..body.len().min(QUOTED_BYTES)]).0;
            Err(unexpected(&format!("HTTP {status}: {quoted}")))
        }
    }
}

/// Stops reading once the body is over the limit.
async fn read_body(mut response: Response) -> Result<Vec<u8>, HttpError> {
    let mut body = Vec::new();
    while body.len() <= MAX_MESSAGE_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// An event that is too large becomes an error for the request, which would otherwise go on waiting.
fn events(response: Response, id: RequestId) -> BoxStream<'static, Result<Sse, SseError>> {
    let bytes_since_event = Arc::new(AtomicUsize::new(0));
    let counter = bytes_since_event.clone();
    let chunks = response.bytes_stream().map_err(std::io::Error::other).map(move |chunk| {
        let chunk = chunk?;
        if counter.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_MESSAGE_BYTES {
            return Err(std::io::Error::other(too_large()));
        }
        Ok(chunk)
    });
    let events = SseStream::from_bytes_stream(chunks).map(move |event| {
        let is_too_large = match &event {
            Ok(event) => {
                bytes_since_event.store(0, Ordering::Relaxed);
                is_too_dense(event)
            }
            Err(_) => bytes_since_event.load(Ordering::Relaxed) > MAX_MESSAGE_BYTES,
        };
        if !is_too_large {
            return event;
        }
        let error = json!({ "code": ErrorCode::INTERNAL_ERROR, "message": too_large() });
        Ok(Sse::default().data(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()))
    });
    events.boxed()
}

pub(super) fn is_too_dense(event: &Sse) -> bool {
    event.data.as_ref().is_some_and(|data| has_too_many_values(data.as_bytes()))
}

fn too_large() -> String {
    format!("its answer is over {} MiB or {MAX_VALUES} values", MAX_MESSAGE_BYTES >> 20)
}

/// The `scope` of a challenge such as `Bearer error="insufficient_scope", scope="read write"`.
fn scope_of(challenge: &str) -> Option<String> {
    let (_, rest) = challenge.split_once("scope=")?;
    let scope = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([',', ' ']).next(),
    };
    scope.map(str::to_owned)
}
