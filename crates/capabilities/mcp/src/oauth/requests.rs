//! The HTTP requests of a login, rmcp's among them.

use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use plugwright_manifest::address::{is_loopback_address, is_secure_address};
use plugwright_support::http::describe;
use rmcp::transport::{
    AuthError, AuthorizationManager, OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture,
    OAuthHttpRequest,
};
use serde_json::json;
use url::{Url, form_urlencoded};

use super::{OAuth, challenge_header};
use crate::launch::Address;

const MAX_RESPONSE_BYTES: usize = 1 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const PROBE_VERSION: &str = "2026-07-28";

#[derive(Clone)]
pub(super) struct Requests {
    oauth: Arc<OAuth>,
    server: Address,
    /// rmcp has no setting for the resource indicator, so it is put into each token request here.
    resource: Option<String>,
}

/// Codes and tokens travel over HTTPS. Only a server on this machine may name an address on it.
pub(super) fn may_be_used(server: &Url, url: &Url) -> bool {
    is_secure_address(url) && (is_loopback_address(server) || !is_loopback_address(url))
}

/// A query or form with another value for one parameter.
pub(super) fn with_parameter(form: &[u8], name: &str, value: &str) -> String {
    let others = form_urlencoded::parse(form).filter(|(other, _)| other != name);
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(others)
        .append_pair(name, value)
        .finish()
}

impl Requests {
    pub(super) fn new(oauth: &Arc<OAuth>, server: &Address, resource: Option<String>) -> Self {
        Self { oauth: oauth.clone(), server: server.clone(), resource }
    }

    /// The address of the MCP server.
    pub(super) fn url(&self) -> &Url {
        &self.server.url
    }

    pub(super) async fn manager(&self) -> Result<AuthorizationManager, AuthError> {
        AuthorizationManager::new_with_oauth_http_client(self.url().clone(), Arc::new(self.clone()))
            .await
    }

    /// The challenge with which the server refuses a request that has no token, if it does.
    ///
    /// rmcp asks with a GET, which many servers answer with 405. This asks for the tools, because
    /// some servers let anybody initialise. It needs no session in the protocol's stateless form,
    /// and an older server checks the token before it looks at the form.
    pub(super) async fn probe(&self) -> Option<String> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": PROBE_VERSION,
            "io.modelcontextprotocol/clientInfo":
                { "name": "plugwright", "version": env!("CARGO_PKG_VERSION") },
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let message = json!({ "jsonrpc": "2.0", "id": 0, "method": "tools/list", "params": { "_meta": meta } });
        let mut request = reqwest::Request::new(Method::POST, self.url().clone());
        for (name, value) in [
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", PROBE_VERSION),
            ("mcp-method", "tools/list"),
        ] {
            request.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        *request.body_mut() = Some(message.to_string().into());
        let response = self.send(request).await.ok()?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return None;
        }
        challenge_header(response.headers())
    }

    pub(super) async fn get_json(
        &self,
        url: Url,
    ) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        let mut request = reqwest::Request::new(Method::GET, url);
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
        read(self.send(request).await?).await
    }

    async fn send(
        &self,
        mut request: reqwest::Request,
    ) -> Result<reqwest::Response, OAuthHttpClientError> {
        if !may_be_used(self.url(), request.url()) {
            return Err("a login needs HTTPS, unless the server is on this machine".into());
        }
        if request.url().origin() == self.url().origin() {
            for (name, value) in self.server.wire_headers() {
                request.headers_mut().entry(name).or_insert(value);
            }
        }
        request.timeout_mut().get_or_insert(REQUEST_TIMEOUT);
        let client = self.oauth.http.client_for(request.url(), &self.server.network).await?;
        Ok(client.execute(request).await.map_err(describe)?)
    }
}

impl OAuthHttpClient for Requests {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        let OAuthHttpRequest { mut request, timeout, .. } = request;
        let kind = request.headers().get(CONTENT_TYPE);
        let is_form = kind
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-www-form-urlencoded"));
        if is_form && let Some(resource) = &self.resource {
            *request.body_mut() = with_parameter(request.body(), "resource", resource).into_bytes();
        }
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request).map_err(describe)?;
            *request.timeout_mut() = timeout;
            read(self.send(request).await?).await
        })
    }
}

async fn read(
    mut answer: reqwest::Response,
) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
    let mut response = http::Response::new(Vec::new());
    *response.status_mut() = answer.status();
    *response.headers_mut() = answer.headers().clone();
    // Discovery also asks the MCP endpoint itself, whose event stream never ends.
    let kind = answer.headers().get(CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        return Ok(response);
    }
    while let Some(chunk) = answer.chunk().await.map_err(describe)? {
        response.body_mut().extend_from_slice(&chunk);
        if response.body().len() > MAX_RESPONSE_BYTES {
            return Err("the answer is larger than 1 MiB".into());
        }
    }
    Ok(response)
}
