//! Reading an HTTP body or its events within the limits of one message.
//!
//! rmcp's own client bounds only the bytes, and parsing them can take fifty times as much memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use plugwright_manifest::text;
use plugwright_support::http::describe;
use reqwest::Response;
use sse_stream::{Sse, SseStream};

use super::EVENT_STREAM;
use crate::MAX_MESSAGE_BYTES;
use crate::budget::{MAX_VALUES, has_too_many_values};
use crate::reporter::Fault;

const MAX_QUOTED_CHARACTERS: usize = 4096;

pub(super) enum EventError {
    TooLarge,
    Stream(sse_stream::Error),
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    response.status().is_success()
        && kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

pub(super) fn is_message(event: &Sse) -> bool {
    matches!(event.event.as_deref(), None | Some("" | "message"))
}

pub(super) async fn read_text(mut response: Response) -> Result<String, Fault> {
    let mut body = Vec::new();
    while body.len() <= MAX_MESSAGE_BYTES
        && let Some(chunk) =
            response.chunk().await.map_err(|error| Fault::Unreachable(describe(error)))?
    {
        body.extend_from_slice(&chunk);
    }
    if body.len() > MAX_MESSAGE_BYTES || has_too_many_values(&body) {
        return Err(Fault::Unreachable(too_large()));
    }
    Ok(text::decode(&body).0.into_owned())
}

pub(super) fn status_fault(status: StatusCode, body: &str) -> Fault {
    Fault::Status { status, body: text::shorten(body, MAX_QUOTED_CHARACTERS).into_owned() }
}

pub(super) fn events(response: Response) -> BoxStream<'static, Result<Sse, EventError>> {
    let bytes_since_event = Arc::new(AtomicUsize::new(0));
    let counter = bytes_since_event.clone();
    let chunks = response.bytes_stream().map_err(|error| std::io::Error::other(describe(error)));
    let chunks = chunks.map(move |chunk| {
        let chunk = chunk?;
        if counter.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_MESSAGE_BYTES {
            return Err(std::io::Error::other(too_large()));
        }
        Ok(chunk)
    });
    let events = SseStream::from_bytes_stream(chunks).map(move |event| {
        let bytes = bytes_since_event.swap(0, Ordering::Relaxed);
        match event {
            Ok(Sse { data: Some(data), .. }) if has_too_many_values(data.as_bytes()) => {
                Err(EventError::TooLarge)
            }
            Ok(event) => Ok(event),
            Err(_) if bytes > MAX_MESSAGE_BYTES => Err(EventError::TooLarge),
            Err(error) => Err(EventError::Stream(error)),
        }
    });
    events.boxed()
}

pub(super) fn too_large() -> String {
    format!("its answer is over {} MiB or {MAX_VALUES} values", MAX_MESSAGE_BYTES >> 20)
}
