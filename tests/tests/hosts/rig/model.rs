//! The model's HTTP server. It hands each request to the test and waits for the test's reply.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use super::protocols::{Protocol, Reply};
use super::request::Request;

static NEXT_ID: AtomicUsize = AtomicUsize::new(1);

/// A request whose reply the agent is waiting for.
pub(super) struct Exchange {
    pub(super) request: Request,
    reply: oneshot::Sender<Reply>,
}

impl Exchange {
    pub(super) fn answer(self, reply: Reply) {
        // An agent that has gone is noticed by whoever waits for its next request.
        let _ = self.reply.send(reply);
    }
}

pub(super) struct Model {
    pub(super) url: String,
    exchanges: mpsc::Receiver<Exchange>,
    _runtime: Runtime,
}

impl Model {
    pub(super) fn start() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, exchanges) = mpsc::channel();
        let router = axum::Router::new()
            .fallback(respond)
            .layer(DefaultBodyLimit::disable())
            .with_state(sender);
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { url, exchanges, _runtime: runtime }
    }

    pub(super) fn receive(&self, timeout: Duration) -> Option<Exchange> {
        self.exchanges.recv_timeout(timeout).ok()
    }
}

async fn respond(State(test): State<mpsc::Sender<Exchange>>, uri: Uri, body: String) -> Response {
    let (Some(protocol), Ok(body)) =
        (Protocol::of_path(uri.path()), serde_json::from_str::<Value>(&body))
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    // A request without tools is the agent's own errand, such as a title for the conversation.
    let mut reply = Reply::Text;
    if body["tools"].as_array().is_some_and(|tools| !tools.is_empty()) {
        let (sender, receiver) = oneshot::channel();
        let _ = test.send(Exchange { request: Request::new(body), reply: sender });
        reply = receiver.await.unwrap_or(Reply::Text);
    }
    let id = format!("reply_{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
    let body = protocol.encode(&reply, &id);
    ([(header::CONTENT_TYPE, body.content_type)], body.text).into_response()
}
