//! A server at an HTTP address.

mod client;
mod post;

use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};

pub(crate) use self::client::Authorized;

use crate::MAX_MESSAGE_BYTES;
use crate::launch::Address;
use crate::reporter::{Fault, causes};

pub(crate) type HttpError = StreamableHttpError<reqwest::Error>;

const MAX_CONCURRENT_REQUESTS: usize = 128;

/// rmcp's transport, which also initialises an expired session again.
pub(crate) fn transport(
    client: Authorized,
    address: &Address,
) -> StreamableHttpClientTransport<Authorized> {
    let config = StreamableHttpClientTransportConfig::with_uri(address.url.as_str())
        .custom_headers(address.wire_headers().collect())
        .max_concurrent_requests(MAX_CONCURRENT_REQUESTS)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    StreamableHttpClientTransport::with_client(client, config)
}

pub(crate) fn fault(error: HttpError) -> Fault {
    match error {
        _ if is_unauthorized(&error) => Fault::Unauthorized,
        HttpError::InsufficientScope(refusal) => Fault::Forbidden(refusal.required_scope),
        HttpError::TransportChannelClosed => Fault::Closed,
        HttpError::Client(error) => Fault::Unreachable(causes(&error.without_url())),
        HttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP 403") => Fault::Forbidden(None),
        HttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP 3") => Fault::Unreachable(
            "it redirects to another origin or drops the request's body, and such a redirect is not followed".to_owned(),
        ),
        HttpError::UnexpectedServerResponse(text) => Fault::Unreachable(text.into_owned()),
        HttpError::HttpStatus(_) | HttpError::Auth(_) => Fault::Unreachable(causes(&error)),
        other => Fault::Malformed(causes(&other)),
    }
}

/// rmcp gives a 401 without a challenge only as text.
fn is_unauthorized(error: &HttpError) -> bool {
    match error {
        HttpError::AuthRequired(_) => true,
        HttpError::UnexpectedServerResponse(text) => text.starts_with("HTTP 401"),
        HttpError::Client(error) => error.status() == Some(http::StatusCode::UNAUTHORIZED),
        _ => false,
    }
}
