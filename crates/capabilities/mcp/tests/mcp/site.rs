//! An MCP server and its authorisation server on one loopback port.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::body::Bytes;
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio_util::task::AbortOnDropHandle;
use url::{Url, form_urlencoded};

pub(crate) struct Seen {
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    /// Its query, or else its body, read as a form.
    pub(crate) form: HashMap<String, String>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) seen: Vec<Seen>,
    /// The number of the latest session.
    pub(crate) session: u32,
    /// Sessions up to this number are forgotten.
    pub(crate) expired: u32,
    pub(crate) answers_400_for_sessions: bool,
    pub(crate) streams: bool,
    /// What every request to `/mcp` gets instead of an answer.
    pub(crate) refusal: Option<(StatusCode, Value)>,
    pub(crate) moved_to: String,
    pub(crate) wants_login: bool,
    pub(crate) registers_nobody: bool,
    pub(crate) denies_consent: bool,
    pub(crate) token_life: Option<u64>,
    pub(crate) access_token: Option<String>,
    pub(crate) refresh_token: Option<String>,
    pub(crate) tokens_issued: u32,
    /// Members that replace those of the authorisation server's metadata.
    pub(crate) metadata: serde_json::Map<String, Value>,
    /// Whether only a challenge leads to the resource's metadata. It then names a scope too.
    pub(crate) hides_metadata: bool,
    /// The scope without which `tools/call` is forbidden.
    pub(crate) scope_for_calls: Option<&'static str>,
    /// Whether calls are forbidden with that scope as well.
    pub(crate) forbids_calls: bool,
    /// The scopes that every token gets, whatever was asked for.
    pub(crate) fixed_grant: Option<&'static str>,
    /// The body of the latest request to register a client.
    pub(crate) registration: Value,
    granted: String,
    challenge: String,
}

pub(crate) struct Site {
    pub(crate) origin: String,
    state: Arc<Mutex<State>>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

impl Site {
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (origin, state) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<State>>::default());
        let (own, shared) = (origin.clone(), state.clone());
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let form = form_urlencoded::parse(uri.query().map_or(&body, str::as_bytes))
                .into_owned()
                .collect();
            let (seen, mut state) = (
                Seen { method, path: uri.path().to_owned(), headers, form },
                shared.lock().unwrap(),
            );
            let response =
                state.answer(&own, &seen, &serde_json::from_slice(&body).unwrap_or_default());
            state.seen.push(seen);
            response
        };
        let serving = tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(handler)).into_future(),
        );
        Self { origin, state, _serving: AbortOnDropHandle::new(serving) }
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// One parameter of each request to a path.
    pub(crate) fn sent(&self, path: &str, parameter: &str) -> Vec<String> {
        let state = self.state();
        state
            .seen
            .iter()
            .filter(|seen| seen.path == path)
            .map(|seen| seen.form.get(parameter).cloned().unwrap_or_default())
            .collect()
    }
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl State {
    fn answer(&mut self, origin: &str, seen: &Seen, body: &Value) -> Response {
        let value = match seen.path.as_str() {
            "/mcp" | "/other" => return self.mcp(origin, seen, body),
            "/moved" => return Redirect::temporary(&self.moved_to).into_response(),
            "/authorize" => return self.authorize(seen),
            "/token" => return self.token(seen),
            "/.well-known/oauth-protected-resource/mcp" if self.hides_metadata => {
                return StatusCode::NOT_FOUND.into_response();
            }
            "/.well-known/oauth-protected-resource/mcp" | "/hidden/resource" => {
                json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [origin], "scopes_supported": ["tides"] })
            }
            "/.well-known/oauth-authorization-server" | "/hidden/authority" => {
                let mut metadata = json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": (!self.registers_nobody).then(|| format!("{origin}/register")),
                    "code_challenge_methods_supported": ["S256"],
                    "token_endpoint_auth_methods_supported": ["client_secret_post"],
                });
                metadata.as_object_mut().unwrap().extend(self.metadata.clone());
                metadata
            }
            "/register" => {
                self.registration = body.clone();
                json!({ "client_id": "registered", "client_secret": "its-secret", "redirect_uris": body["redirect_uris"] })
            }
            _ => return StatusCode::NOT_FOUND.into_response(),
        };
        Json(value).into_response()
    }

    fn mcp(&mut self, origin: &str, seen: &Seen, message: &Value) -> Response {
        if let Some((status, body)) = &self.refusal {
            return (*status, Json(body)).into_response();
        }
        let token = seen.header("authorization").and_then(|header| header.strip_prefix("Bearer "));
        if self.wants_login && (token.is_none() || token != self.access_token.as_deref()) {
            let challenge = if self.hides_metadata {
                format!(r#"Bearer resource_metadata="{origin}/hidden/resource", scope="read""#)
            } else {
                format!(
                    "Bearer resource_metadata=\"{origin}/.well-known/oauth-protected-resource/mcp\""
                )
            };
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
        }
        if message["method"] == "tools/call"
            && let Some(scope) = self.scope_for_calls
            && (self.forbids_calls || !self.granted.split(' ').any(|granted| granted == scope))
        {
            let challenge = format!(r#"Bearer error="insufficient_scope", scope="{scope}""#);
            return (StatusCode::FORBIDDEN, [("www-authenticate", challenge)]).into_response();
        }
        let result = match message["method"].as_str().unwrap_or_default() {
            _ if seen.method != Method::POST => {
                return StatusCode::METHOD_NOT_ALLOWED.into_response();
            }
            "initialize" => {
                self.session += 1;
                json!({ "protocolVersion": "2025-03-26", "capabilities": { "tools": {} }, "serverInfo": { "name": "site", "version": "1" } })
            }
            _ if seen.header("mcp-session-id").and_then(|id| id.parse().ok())
                <= Some(self.expired) =>
            {
                let status = if self.answers_400_for_sessions {
                    StatusCode::BAD_REQUEST
                } else {
                    StatusCode::NOT_FOUND
                };
                let error = json!({ "code": -32000, "message": "Bad Request: No valid session ID provided" });
                return (status, Json(json!({ "jsonrpc": "2.0", "id": null, "error": error })))
                    .into_response();
            }
            "tools/list" => {
                json!({ "tools": [{ "name": "echo", "inputSchema": { "type": "object" } }] })
            }
            "tools/call" if message["params"]["arguments"]["flood"] == true => {
                json!({ "content": vec![0; 1_100_000] })
            }
            "tools/call" => {
                json!({ "content": [{ "type": "text", "text": message["params"]["arguments"]["message"] }] })
            }
            _ => return StatusCode::ACCEPTED.into_response(),
        };
        let answer = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
        let session = [("mcp-session-id", self.session.to_string())];
        match self.streams {
            true => (
                session,
                [("content-type", "text/event-stream")],
                format!("event: message\ndata: {answer}\n\n"),
            )
                .into_response(),
            false => (session, Json(answer)).into_response(),
        }
    }

    fn authorize(&mut self, seen: &Seen) -> Response {
        self.challenge.clone_from(&seen.form["code_challenge"]);
        let asked = seen.form.get("scope").map_or("", String::as_str);
        self.granted = self.fixed_grant.unwrap_or(asked).to_owned();
        let outcome =
            if self.denies_consent { ("error", "access_denied") } else { ("code", "the-code") };
        let back = Url::parse_with_params(
            &seen.form["redirect_uri"],
            [outcome, ("state", &seen.form["state"])],
        )
        .unwrap();
        Redirect::to(back.as_str()).into_response()
    }

    /// Each refresh token works once.
    fn token(&mut self, seen: &Seen) -> Response {
        let form = &seen.form;
        let is_granted = match form["grant_type"].as_str() {
            "refresh_token" => self.refresh_token.as_ref() == Some(&form["refresh_token"]),
            _ => {
                let challenge = base64::engine::general_purpose::URL_SAFE_NO_PAD
                    .encode(Sha256::digest(&form["code_verifier"]));
                form["code"] == "the-code" && challenge == self.challenge
            }
        };
        if !is_granted
            || ["registered", "confidential"].contains(&form["client_id"].as_str())
                && form.get("client_secret").is_none_or(|secret| secret != "its-secret")
        {
            return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" })))
                .into_response();
        }
        self.tokens_issued += 1;
        self.access_token = Some(format!("access-{}", self.tokens_issued));
        self.refresh_token = Some(format!("refresh-{}", self.tokens_issued));
        let life = self.token_life.take().unwrap_or(3600);
        Json(json!({ "access_token": self.access_token, "refresh_token": self.refresh_token, "token_type": "Bearer", "expires_in": life, "scope": self.granted }))
            .into_response()
    }
}
