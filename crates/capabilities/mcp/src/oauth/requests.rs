//! The way out for rmcp's OAuth requests.

use std::sync::Arc;

use plugwright_manifest::address::{is_loopback_address, is_secure_address};
use plugwright_support::http::describe;
use rmcp::transport::{
    AuthError, AuthorizationManager, OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture,
    OAuthHttpRequest,
};
use url::{Url, form_urlencoded};

use super::OAuth;
use crate::launch::Address;

const MAX_RESPONSE_BYTES: usize = 1 << 20;

struct Requests {
    oauth: Arc<OAuth>,
    server: Address,
    /// rmcp has no setting for the resource indicator, so it is put into each token request here.
    resource: Option<String>,
}

pub(super) async fn manager(
    oauth: &Arc<OAuth>,
    server: &Address,
    resource: Option<String>,
) -> Result<AuthorizationManager, AuthError> {
    let requests = Requests { oauth: oauth.clone(), server: server.clone(), resource };
    AuthorizationManager::new_with_oauth_http_client(server.url.clone(), Arc::new(requests)).await
}

/// Codes and tokens travel over HTTPS. Only a server on this machine may name an address on it.
pub(super) fn may_be_used(server: &Url, url: &Url) -> bool {
    is_secure_address(url) && (is_loopback_address(server) || !is_loopback_address(url))
}

/// A query or form with another value for `resource`.
pub(super) fn with_resource(form: &[u8], resource: &str) -> String {
    let others = form_urlencoded::parse(form).filter(|(name, _)| name != "resource");
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(others)
        .append_pair("resource", resource)
        .finish()
}

impl Requests {
    async fn send(
        &self,
        OAuthHttpRequest { mut request, timeout, .. }: OAuthHttpRequest,
    ) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        let kind = request.headers().get(http::header::CONTENT_TYPE);
        let is_form = kind
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-www-form-urlencoded"));
        if let Some(resource) = self.resource.as_ref().filter(|_| is_form) {
            *request.body_mut() = with_resource(request.body(), resource).into_bytes();
        }
        let mut request = reqwest::Request::try_from(request).map_err(describe)?;
        if !may_be_used(&self.server.url, request.url()) {
            return Err("a login needs HTTPS, unless the server is on this machine".into());
        }
        if request.url().origin() == self.server.url.origin() {
            for (name, value) in self.server.wire_headers() {
                request.headers_mut().entry(name).or_insert(value);
            }
        }
        *request.timeout_mut() = timeout;
        let mut answer = self
            .oauth
            .http
            .client_for(request.url(), &Default::default())
            .await?
            .execute(request)
            .await
            .map_err(describe)?;
        let mut response = http::Response::new(Vec::new());
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        while let Some(chunk) = answer.chunk().await.map_err(describe)? {
            response.body_mut().extend_from_slice(&chunk);
            if response.body().len() > MAX_RESPONSE_BYTES {
                return Err("the answer is larger than 1 MiB".into());
            }
        }
        Ok(response)
    }
}

impl OAuthHttpClient for Requests {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(self.send(request))
    }
}
