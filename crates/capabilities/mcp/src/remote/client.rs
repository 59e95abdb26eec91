//! An HTTP client that sends the stored login, and refreshes it when it is refused.

use std::sync::Arc;

use futures::TryFutureExt;
use http::{HeaderMap, Method, StatusCode};
use plugwright_support::http::describe;
use reqwest::Response;

use crate::oauth::{Tokens, challenge_header};
use crate::reporter::{Fault, causes};

#[derive(Clone)]
pub(crate) struct Authorized {
    pub(crate) client: reqwest::Client,
    /// `None` if the declaration has credentials of its own.
    pub(crate) tokens: Option<Arc<Tokens>>,
}

impl Authorized {
    /// Every request to a server goes through here. A 401, a 403 and a redirect are faults.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        json: Option<Vec<u8>>,
    ) -> Result<Response, Fault> {
        let send = |token: Option<&String>| {
            let mut request = self.client.request(method.clone(), url).headers(headers.clone());
            if let Some(json) = &json {
                request = request
                    .header(http::header::CONTENT_TYPE, "application/json")
                    .body(json.clone());
            }
            if let Some(token) = token {
                request = request.bearer_auth(token);
            }
            request.send().map_err(|error| Fault::Unreachable(describe(error)))
        };
        let stored = match &self.tokens {
            Some(tokens) => tokens.current().await,
            None => Ok(None),
        };
        // A store that fails matters only to a server that wants a login.
        let mut response = send(stored.as_ref().ok().and_then(Option::as_ref)).await?;
        if let (StatusCode::UNAUTHORIZED, Err(error)) = (response.status(), &stored) {
            return Err(Fault::Unreachable(format!("its stored login cannot be read: {error}")));
        }
        if response.status() == StatusCode::UNAUTHORIZED
            && let (Some(tokens), Ok(Some(stale))) = (&self.tokens, stored)
            && let Some(fresh) =
                tokens.renew(stale).await.map_err(|error| Fault::Unreachable(causes(&error)))?
        {
            response = send(Some(&fresh)).await?;
        }
        let challenge = challenge_header(response.headers());
        if let (Some(tokens), Some(challenge)) = (&self.tokens, &challenge) {
            tokens.record_refusal(response.status(), challenge).await;
        }
        match response.status() {
            StatusCode::UNAUTHORIZED => Err(Fault::Unauthorized),
            StatusCode::FORBIDDEN => Err(Fault::Forbidden(challenge.as_deref().and_then(scope_of))),
            status if status.is_redirection() => Err(Fault::Unreachable(
                "it redirects to another origin or drops the request's body, and such a redirect is not followed".to_owned(),
            )),
            _ => Ok(response),
        }
    }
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
