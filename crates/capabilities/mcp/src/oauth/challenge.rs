//! What a server asked for when it last refused a request.
//!
//! A server may name a scope only when one particular tool is called, and `login` usually runs in
//! another process than that call. So the challenge is stored until the next login meets it.

use std::collections::HashSet;

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use rmcp::transport::auth::WWWAuthenticateParams;
use serde::{Deserialize, Serialize};
use url::Url;

const MAX_HEADER_BYTES: usize = 8 << 10;
const MAX_MISSING_SCOPES: usize = 256;
const WELL_KNOWN_PATH: &str = "/.well-known/oauth-protected-resource";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Challenge {
    /// The value of `WWW-Authenticate`.
    pub(super) header: String,
    /// After a 403, the scopes that the login lacks. It is empty if the server named none.
    pub(super) missing_scopes: Option<Vec<String>>,
}

impl Challenge {
    /// The challenge of a 401, unless it says only what discovery would find without it.
    pub(super) fn of_unauthorized(header: &str, server: &Url) -> Option<Self> {
        let parameters = WWWAuthenticateParams::parse(header, server);
        let is_well_known = |url: &Url| {
            url.origin() == server.origin()
                && url.path().strip_prefix(WELL_KNOWN_PATH) == Some(server.path())
        };
        if parameters.scope.is_none()
            && parameters.resource_metadata_url.as_ref().is_none_or(is_well_known)
        {
            return None;
        }
        Self::new(header, None)
    }

    /// The challenge of a 403, if more scopes would help.
    pub(super) fn of_forbidden(header: &str, server: &Url) -> Option<Self> {
        let parameters = WWWAuthenticateParams::parse(header, server);
        if parameters.scope.is_none() && !parameters.is_insufficient_scope() {
            return None;
        }
        Self::new(header, Some(split_scopes(parameters.scope.as_deref())))
    }

    fn new(header: &str, missing_scopes: Option<Vec<String>>) -> Option<Self> {
        if header.len() > MAX_HEADER_BYTES {
            return None;
        }
        Some(Self { header: header.to_owned(), missing_scopes })
    }

    /// Keeps the scopes that earlier calls lacked, so that one login serves them all.
    pub(super) fn after(mut self, earlier: Option<&Self>) -> Self {
        if let Some(mut scopes) = earlier.and_then(|earlier| earlier.missing_scopes.clone()) {
            add_scopes(&mut scopes, &self.missing_scopes.unwrap_or_default());
            scopes.drain(..scopes.len().saturating_sub(MAX_MISSING_SCOPES));
            self.missing_scopes = Some(scopes);
        }
        self
    }
}

/// All the `WWW-Authenticate` headers of a response as one value.
pub(crate) fn challenge_header(headers: &HeaderMap) -> Option<String> {
    let values = headers.get_all(WWW_AUTHENTICATE).iter();
    let values: Vec<_> = values.filter_map(|value| value.to_str().ok()).collect();
    if values.is_empty() { None } else { Some(values.join(", ")) }
}

pub(super) fn split_scopes(scope: Option<&str>) -> Vec<String> {
    scope.unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

/// Appends those of `more` that `scopes` does not have yet.
pub(super) fn add_scopes(scopes: &mut Vec<String>, more: &[String]) {
    let mut known: HashSet<String> = scopes.iter().cloned().collect();
    for scope in more {
        if known.insert(scope.clone()) {
            scopes.push(scope.clone());
        }
    }
}
