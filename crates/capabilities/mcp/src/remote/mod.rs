//! A server at an HTTP address.

mod body;
mod client;
mod sse;
mod streamable;

use rmcp::transport::streamable_http_client::StreamableHttpError;

pub(crate) use self::client::Authorized;
pub(crate) use self::sse::SseTransport;
pub(crate) use self::streamable::transport as streamable_transport;
use crate::connection::TransportFault;
use crate::reporter::Fault;

type HttpError = StreamableHttpError<TransportFault>;

const EVENT_STREAM: &str = "text/event-stream";

fn http_error(fault: Fault) -> HttpError {
    HttpError::Client(TransportFault(fault))
}
