//! The loopback listener that the browser is sent back to.

use std::collections::HashMap;
use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use axum::extract::Query;
use http::StatusCode;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub(super) const PATH: &str = "/callback";
/// How long the browser has to fetch its page. It may hold other connections open for longer.
const PAGE_GRACE: Duration = Duration::from_secs(1);

pub(super) type Parameters = HashMap<String, String>;

pub(super) async fn bind(port: Option<u16>) -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or_default())).await
}

/// The query of the first request that carries `state`. Others are refused, and the wait goes on.
pub(super) async fn receive(listener: TcpListener, state: String) -> Option<Parameters> {
    let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
    let page = move |Query(parameters): Query<Parameters>| async move {
        if parameters.get("state") != Some(&state) {
            return (
                StatusCode::BAD_REQUEST,
                "This is not the login that Plugwright is waiting for.\n",
            );
        }
        let text = if parameters.contains_key("code") {
            "Plugwright has the answer. You can close this page.\n"
        } else {
            "The login was refused. Plugwright shows the reason.\n"
        };
        let _ = sender.try_send(parameters);
        (StatusCode::OK, text)
    };
    let done = CancellationToken::new();
    let router = axum::Router::new().route(PATH, axum::routing::get(page));
    let serving =
        axum::serve(listener, router).with_graceful_shutdown(done.clone().cancelled_owned());
    let mut serving = std::pin::pin!(serving.into_future());
    let stop = done.drop_guard();
    let parameters = tokio::select! {
        parameters = receiver.recv() => parameters,
        _ = &mut serving => return None,
    };
    drop(stop);
    let _ = tokio::time::timeout(PAGE_GRACE, serving).await;
    parameters
}
