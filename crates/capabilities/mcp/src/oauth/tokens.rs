//! The access token for one server, renewed when it expires or is refused.

use std::io;
use std::sync::Arc;

use http::StatusCode;
use parking_lot::Mutex;
use rmcp::transport::auth::OAuthClientConfig;
use rmcp::transport::{AuthError, CredentialStore, InMemoryCredentialStore};

use super::OAuth;
use super::challenge::Challenge;
use super::requests::Requests;
use super::store::Login;
use crate::codes;
use crate::launch::Address;
use crate::reporter::Reporter;

pub(crate) struct Tokens {
    oauth: Arc<OAuth>,
    address: Address,
    reporter: Arc<Reporter>,
    /// The last token that the reporter was told to hide.
    hidden: Mutex<String>,
}

impl Tokens {
    pub(crate) fn new(oauth: Arc<OAuth>, address: Address, reporter: Arc<Reporter>) -> Arc<Self> {
        Arc::new(Self { oauth, address, reporter, hidden: Mutex::default() })
    }

    pub(crate) async fn current(self: &Arc<Self>) -> io::Result<Option<String>> {
        let Some(login) = self.oauth.logins.load(&self.address.url).await? else { return Ok(None) };
        let Some(token) = login.token() else { return Ok(None) };
        // If renewing fails, the old token may still do. If not, its refusal brings the cause out.
        if login.is_expiring(&token)
            && let Ok(Some(renewed)) = self.renew(token.access_token.clone()).await
        {
            return Ok(Some(renewed));
        }
        Ok(Some(self.hide(token.access_token)))
    }

    /// A token in place of `stale`, or `None` if only a new login can give one.
    pub(crate) async fn renew(
        self: &Arc<Self>,
        stale: String,
    ) -> Result<Option<String>, AuthError> {
        // A task, because a renewal that is dropped half way loses the only refresh token.
        let tokens = self.clone();
        let renewing = self.oauth.tasks.spawn(async move { tokens.replace(&stale).await });
        let renewed =
            renewing.await.map_err(|error| AuthError::InternalError(error.to_string()))??;
        Ok(renewed.map(|token| self.hide(token)))
    }

    /// Stores what a 401 or 403 asks for, so that the next login can ask for it in turn.
    pub(crate) async fn record_refusal(&self, status: StatusCode, header: &str) {
        let url = &self.address.url;
        let challenge = match status {
            StatusCode::UNAUTHORIZED => Challenge::of_unauthorized(header, url),
            StatusCode::FORBIDDEN => Challenge::of_forbidden(header, url),
            _ => None,
        };
        let Some(challenge) = challenge else { return };
        let logins = &self.oauth.logins;
        let login = logins.load(url).await.unwrap_or_default();
        let granted = login.map(|login| login.credentials.granted_scopes);
        self.reporter.set_granted_scopes(granted.unwrap_or_default());
        if let Err(error) = logins.record_challenge(url, challenge).await {
            let predicate = format!("asks for a login in a way that cannot be saved: {error}");
            self.reporter.note(self.reporter.diagnostic(codes::LOGIN_FAILED, &predicate));
        }
    }

    async fn replace(&self, stale: &str) -> Result<Option<String>, AuthError> {
        let logins = &self.oauth.logins;
        let url = &self.address.url;
        let store_failed = |error: io::Error| AuthError::CredentialStoreError(error.to_string());
        let _lock = logins.lock(url).await.map_err(store_failed)?;
        let Some(mut login) = logins.load(url).await.map_err(store_failed)? else {
            return Ok(None);
        };
        if let Some(token) = login.token().filter(|token| token.access_token != stale) {
            return Ok(Some(token.access_token));
        }
        match self.refresh(&mut login).await {
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => {
                return Ok(None);
            }
            // The authorisation server has forgotten the client that was registered.
            Err(AuthError::TokenRefreshFailed(cause)) if cause.contains("_client") => {
                return Ok(None);
            }
            refreshed => refreshed?,
        }
        let token = login.token();
        logins.save(url, &login).await.map_err(store_failed)?;
        Ok(token.map(|token| token.access_token))
    }

    async fn refresh(&self, login: &mut Login) -> Result<(), AuthError> {
        let requests = Requests::new(&self.oauth, &self.address, login.resource.clone());
        let mut manager = requests.manager().await?;
        let store = InMemoryCredentialStore::new();
        store.save(login.credentials.clone()).await?;
        manager.set_credential_store(store.clone());
        manager.set_metadata(login.metadata.clone());
        // A refresh has no redirect, but a client must name one.
        let mut client = OAuthClientConfig::new(&login.credentials.client_id, "http://127.0.0.1/");
        client.client_secret = login.secret_for_refresh(self.address.client_secret.as_deref())?;
        if let Some(secret) = &client.client_secret {
            self.reporter.hide(secret);
        }
        manager.configure_client(client)?;
        manager.refresh_token().await?;
        login.credentials = store.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        Ok(())
    }

    fn hide(&self, token: String) -> String {
        let mut hidden = self.hidden.lock();
        if *hidden != token {
            self.reporter.hide(&token);
            hidden.clone_from(&token);
        }
        token
    }
}
