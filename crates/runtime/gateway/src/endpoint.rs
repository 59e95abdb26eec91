//! The streamable HTTP endpoint: the token and our limits, in front of rmcp's service.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::response::{IntoResponse, Json, Response};
use axum::serve::ListenerExt;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header};
use rmcp::ErrorData;
use rmcp::model::{GetExtensions, JsonRpcMessage, ProtocolVersion};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::handler::Handler;
use crate::message::{self, MAX_BYTES, RAW_METHOD, RawRequest, Rejection};
use crate::shared::Shared;
use crate::token::Token;

/// An agent may be left alone overnight, and few clients open a new session by themselves.
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

struct Endpoint {
    service: StreamableHttpService<Handler, LocalSessionManager>,
    token: Option<Token>,
}

pub(crate) async fn serve(
    shared: Arc<Shared>,
    listener: TcpListener,
    token: Option<Token>,
) -> io::Result<()> {
    let closing = CancellationToken::new();
    let _close_on_drop = closing.clone().drop_guard();
    let config = config(listener.local_addr()?).with_cancellation_token(closing);
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_IDLE_TIMEOUT);
    sessions.session_config.sse_retry = None;
    let new_handler = move || Ok(Handler::new(shared.clone()));
    let service = StreamableHttpService::new(new_handler, Arc::new(sessions), config);
    let endpoint = Arc::new(Endpoint { service, token });
    let handle = move |request: Request<Body>| async move { endpoint.handle(request).await };
    let router = axum::Router::new().route("/mcp", axum::routing::any(handle));
    // Otherwise each small event would wait for the acknowledgement of the one before.
    axum::serve(listener.tap_io(|socket| _ = socket.set_nodelay(true)), router).await
}

fn config(address: SocketAddr) -> StreamableHttpServerConfig {
    let mut hosts = Vec::from(LOOPBACK_HOSTS.map(|host| format!("{host}:{}", address.port())));
    hosts.push(address.to_string());
    let config = StreamableHttpServerConfig::default()
        .with_allowed_origins(hosts.iter().map(|host| format!("http://{host}")))
        .with_json_response(true)
        // Clients before 2025-11-25 fail on the empty event that carries this hint.
        .with_sse_retry(None)
        .with_max_request_body_bytes(MAX_BYTES);
    // The names of a machine that listens on all its addresses are unknown. It always has a token.
    if address.ip().is_unspecified() {
        return config.disable_allowed_hosts();
    }
    // With any port, so that a forwarded one works.
    config.with_allowed_hosts(
        LOOPBACK_HOSTS.map(str::to_owned).into_iter().chain([address.ip().to_string()]),
    )
}

impl Endpoint {
    async fn handle(&self, request: Request<Body>) -> Response {
        if !self.is_authorized(request.headers()) {
            tracing::info!("refused a request without the token");
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            let advice = "Send the gateway's token in the header `Authorization: Bearer TOKEN`.";
            return (StatusCode::UNAUTHORIZED, challenge, advice).into_response();
        }
        if request.method() != Method::POST {
            return self.service.handle(request).await.into_response();
        }
        let (mut parts, body) = request.into_parts();
        let Ok(bytes) = to_bytes(body, MAX_BYTES).await else {
            let limit = format!("A message may have at most {} MiB.", MAX_BYTES >> 20);
            return (StatusCode::PAYLOAD_TOO_LARGE, limit).into_response();
        };
        match rewrite(&mut parts, &bytes) {
            Ok(Some(body)) => {
                let request = Request::from_parts(parts, Body::from(body));
                self.service.handle(request).await.into_response()
            }
            Ok(None) => StatusCode::ACCEPTED.into_response(),
            Err(rejection) => (StatusCode::BAD_REQUEST, Json(rejection)).into_response(),
        }
    }

    fn is_authorized(&self, headers: &HeaderMap) -> bool {
        let Some(token) = &self.token else {
            return true;
        };
        let credentials = text_of(headers, "authorization").and_then(|value| value.split_once(' '));
        credentials.is_some_and(|(scheme, presented)| {
            scheme.eq_ignore_ascii_case("bearer") && token.matches(presented.trim())
        })
    }
}

/// The body that rmcp is to read. A [`RawRequest`] moves from it to the request's extensions.
fn rewrite(parts: &mut Parts, bytes: &[u8]) -> Result<Option<String>, Rejection> {
    let parsed = message::parse(bytes, message::count_values(bytes))?;
    let Some(mut message) = message::convert(parsed)? else {
        return Ok(None);
    };
    if let JsonRpcMessage::Request(request) = &mut message
        && let Some(raw) = request.request.extensions_mut().remove::<RawRequest>()
    {
        if let Some(header) = mismatched_header(&parts.headers, &raw) {
            let reason = format!("the header `{header}` is missing or does not match the body");
            let error = ErrorData::header_mismatch(reason, None);
            return Err(message::reject(Some(request.id.clone()), error));
        }
        parts.headers.insert("mcp-method", HeaderValue::from_static(RAW_METHOD));
        parts.extensions.insert(raw);
    }
    serde_json::to_string(&message)
        .map(Some)
        .map_err(|error| message::invalid(None, error.to_string()))
}

/// From 2026-07-28 on, headers repeat parts of the body for proxies, and the two must agree.
fn mismatched_header(headers: &HeaderMap, request: &RawRequest) -> Option<&'static str> {
    if text_of(headers, "mcp-protocol-version")? < ProtocolVersion::STANDARD_HEADERS.as_str() {
        return None;
    }
    if text_of(headers, "mcp-method") != Some(request.method.as_str()) {
        return Some("Mcp-Method");
    }
    let key = match request.method.as_str() {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return None,
    };
    let expected = request.params[key].as_str()?;
    let is_same = |value: &str| match value
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="))
    {
        Some(encoded) => {
            BASE64_STANDARD.decode(encoded).is_ok_and(|name| name == expected.as_bytes())
        }
        None => value == expected,
    };
    if text_of(headers, "mcp-name").is_some_and(is_same) { None } else { Some("Mcp-Name") }
}

fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
