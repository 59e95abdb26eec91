//! One login through the user's browser, which comes back to a loopback port or to the host.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use plugwright_manifest::address::is_secure_address;
use plugwright_manifest::{McpTransport, OAuthSettings};
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer};
use rmcp::transport::auth::{
    AuthorizationMetadata, InMemoryStateStore, OAuthClientConfig, StateStore,
};
use rmcp::transport::{AuthError, CredentialStore, InMemoryCredentialStore};
use url::Url;

use super::OAuth;
use super::discovery::discover;
use super::error::LoginError;
use super::pending::{Callback, PendingLogin, RESTART_HINT};
use super::redirect::{Parameters, Redirect};
use super::registration::choose_client;
use super::requests::{self, Requests};
use super::store::{Login, unix_seconds};
use crate::digest::digest;
use crate::launch::{self, Address, Launch};
use crate::reporter::Reporter;
use crate::{codes, secrets, settings};

/// The steps of a login to one server.
pub(crate) struct Flow<'a> {
    oauth: &'a Arc<OAuth>,
    server: &'a McpServer,
    address: Address,
    /// With their variables filled in.
    settings: OAuthSettings,
    /// How long the user has to finish.
    wait: Duration,
    reporter: Reporter,
}

impl<'a> Flow<'a> {
    pub(crate) async fn new(
        oauth: &'a Arc<OAuth>,
        context: &ExtensionContext,
        server: &'a McpServer,
    ) -> Result<Self, Diagnostic> {
        let launch = Launch::resolve(context, server).await?;
        let reporter =
            Reporter::new(&server.item.name, secrets::redactor(context, server, &launch), false);
        let refused = |cause| Err(failure(&reporter, LoginError::new(cause)));
        let (Launch::Http(address), McpTransport::Http(http)) = (launch, &server.item.transport)
        else {
            return refused("it is a program, and only HTTP servers have logins");
        };
        if address.has_credentials() {
            return refused("its declaration already sends credentials");
        }
        let mut settings = launch::oauth_settings(context, server, http)?;
        if settings.client_metadata_url.is_none() {
            settings.client_metadata_url = context.setting(&["mcp", "client_metadata_url"]);
        }
        if let Some(secret) = &settings.client_secret {
            reporter.hide(secret.expose());
        }
        Ok(Self { oauth, server, address, settings, wait: settings::login_wait(context), reporter })
    }

    /// The whole login, with a redirect to a loopback port.
    pub(crate) async fn log_in(&self, open: impl FnOnce(&str) + Send) -> Result<(), Diagnostic> {
        let browse = async {
            let redirect = Redirect::bind(&self.settings, self.server.origin.dialect).await?;
            let (pending, page) = self.prepare(redirect.uri()).await?;
            open(page.as_str());
            let parameters = redirect.receive(pending.state()).await.unwrap_or_default();
            Ok(Callback { pending, parameters })
        };
        let callback = tokio::time::timeout(self.wait, browse).await;
        let callback = callback.unwrap_or_else(|_| Err(self.expired()));
        self.complete(callback.map_err(|error| self.failed(error))?).await
    }

    /// Stores a login that comes back to the host, and returns the page for the browser.
    pub(crate) async fn begin(&self, redirect_uri: &str) -> Result<String, Diagnostic> {
        let is_usable = |url: Url| is_secure_address(&url) && url.fragment().is_none();
        if !Url::parse(redirect_uri).is_ok_and(is_usable) {
            let error = LoginError::new("the host's redirect address is invalid")
                .with_hint("use an HTTPS address, or HTTP on loopback, without a fragment");
            return Err(self.failed(error));
        }
        let (pending, page) =
            self.prepare(redirect_uri).await.map_err(|error| self.failed(error))?;
        self.oauth.logins.save_pending(&pending).await.map_err(|error| self.unsaved(error))?;
        Ok(page.into())
    }

    /// Finishes a login that [`begin`](Self::begin) stored, perhaps in another process.
    pub(crate) async fn finish(&self, callback: Callback) -> Result<(), Diagnostic> {
        let pending = &callback.pending;
        let age = unix_seconds().saturating_sub(pending.authorization.created_at);
        if Duration::from_secs(age) >= self.wait {
            return Err(self.failed(self.expired().with_hint(RESTART_HINT)));
        }
        // Otherwise the token or the declared secret would reach a server that it is not meant for.
        let is_same_client =
            self.settings.client_id.as_ref().is_none_or(|id| *id == pending.client_id);
        if pending.address != digest(self.address.url.as_str()) || !is_same_client {
            let error = LoginError::new("its address or client has changed since the login began");
            return Err(self.failed(error.with_hint(RESTART_HINT)));
        }
        self.complete(callback).await
    }

    /// Finds the authorisation server and a client, and makes the address of the login page.
    async fn prepare(&self, redirect_uri: &str) -> Result<(PendingLogin, Url), LoginError> {
        let Self { oauth, address, settings, .. } = self;
        let unread = |error| LoginError::new(format!("its stored login cannot be read: {error}"));
        let previous = oauth.logins.load(&address.url).await.map_err(unread)?;
        let previous = previous.as_ref();
        let challenge = oauth.logins.challenge(&address.url).await.map_err(unread)?;
        let requests = Requests::new(oauth, address, settings.resource.clone());
        let mut manager = requests.manager().await?;
        let states = InMemoryStateStore::new();
        manager.set_state_store(states.clone());

        let discovered =
            discover(&requests, &mut manager, settings, challenge.as_ref(), previous).await?;
        let client =
            choose_client(&mut manager, &discovered, settings, previous, redirect_uri).await?;
        let scopes: Vec<_> = discovered.scopes.iter().map(String::as_str).collect();
        let mut page = self.login_page(&manager.get_authorization_url(&scopes).await?)?;
        let mut sent: Parameters = page.query_pairs().into_owned().collect();
        let authorization = states.load(&sent.remove("state").unwrap_or_default()).await?;

        let pending = PendingLogin {
            server: self.server.item.name.clone(),
            address: digest(address.url.as_str()),
            metadata: discovered.metadata,
            client_id: client.client_id,
            client_secret: if settings.client_secret.is_some() {
                None
            } else {
                client.client_secret
            },
            redirect_uri: redirect_uri.to_owned(),
            resource: sent.remove("resource").filter(|resource| resource != address.url.as_str()),
            missing_scopes: challenge.and_then(|asked| asked.missing_scopes).unwrap_or_default(),
            authorization: authorization
                .ok_or_else(|| LoginError::new("its login page has no state"))?,
        };
        set_parameter(&mut page, "state", &pending.state());
        Ok((pending, page))
    }

    fn login_page(&self, address: &str) -> Result<Url, LoginError> {
        let page = Url::parse(address).ok();
        let page = page.filter(|page| requests::may_be_used(&self.address.url, page));
        let mut page =
            page.ok_or_else(|| LoginError::new("its login page is not an HTTPS address"))?;
        if let Some(resource) = &self.settings.resource {
            set_parameter(&mut page, "resource", resource);
        }
        Ok(page)
    }

    /// Gets the tokens for the callback's code, and stores them.
    async fn complete(&self, callback: Callback) -> Result<(), Diagnostic> {
        let mut withheld = callback.pending.missing_scopes.clone();
        let login = self.exchange(callback).await.map_err(|error| self.failed(error))?;
        withheld.retain(|scope| !login.credentials.granted_scopes.contains(scope));

        let logins = &self.oauth.logins;
        let url = &self.address.url;
        let _lock = logins.lock(url).await.map_err(|error| self.unsaved(error))?;
        logins.save(url, &login).await.map_err(|error| self.unsaved(error))?;
        logins.remove_challenge(url).await.map_err(|error| self.unsaved(error))?;
        tracing::info!(server = self.server.item.name, "logged in");
        if withheld.is_empty() {
            return Ok(());
        }
        let predicate = format!(
            "needs the scope `{}`, which the new login was not granted",
            withheld.join(" ")
        );
        Err(self.reporter.diagnostic(codes::LOGIN_FAILED, &predicate).with_hint(
            "the login is stored for what it does allow; ask the server's administrator for the rest",
        ))
    }

    async fn exchange(&self, callback: Callback) -> Result<Login, LoginError> {
        let Callback { pending, parameters } = callback;
        let code = parameters.get("code").ok_or_else(|| refusal(&parameters, &pending.metadata))?;
        let declared_secret = match (&self.settings.client_id, &self.settings.client_secret) {
            (Some(_), Some(secret)) => Some(secret.expose()),
            _ => None,
        };
        let client_secret = declared_secret.cloned().or(pending.client_secret);
        if let Some(secret) = &client_secret {
            self.reporter.hide(secret);
        }

        let requests = Requests::new(self.oauth, &self.address, pending.resource.clone());
        let mut manager = requests.manager().await?;
        let credentials = InMemoryCredentialStore::new();
        manager.set_credential_store(credentials.clone());
        let csrf_token = pending.authorization.csrf_token.clone();
        let states = InMemoryStateStore::new();
        states.save(&csrf_token, pending.authorization).await?;
        manager.set_state_store(states);
        manager.set_metadata(pending.metadata.clone());
        let mut client = OAuthClientConfig::new(pending.client_id, pending.redirect_uri);
        client.client_secret.clone_from(&client_secret);
        manager.configure_client(client)?;
        let issuer = parameters.get("iss").map(String::as_str);
        manager.exchange_code_for_token_with_issuer(code, &csrf_token, issuer).await?;

        let mut login = Login {
            id: digest(&csrf_token),
            address: pending.address,
            metadata: pending.metadata,
            client_secret,
            declared_secret_digest: None,
            resource: pending.resource,
            credentials: credentials.load().await?.ok_or(AuthError::AuthorizationRequired)?,
        };
        if declared_secret.is_some() {
            login.replace_secret_with_digest();
        }
        Ok(login)
    }

    fn expired(&self) -> LoginError {
        LoginError::new(format!("nobody finished it within {} s", self.wait.as_secs_f64()))
    }

    fn unsaved(&self, error: io::Error) -> Diagnostic {
        self.failed(LoginError::new(format!("the login cannot be saved: {error}")))
    }

    fn failed(&self, error: LoginError) -> Diagnostic {
        failure(&self.reporter, error)
    }
}

fn failure(reporter: &Reporter, LoginError { cause, hint }: LoginError) -> Diagnostic {
    reporter
        .diagnostic(codes::LOGIN_FAILED, &format!("cannot be logged in to: {cause}"))
        .with_optional_hint(hint.map(str::to_owned))
}

fn set_parameter(page: &mut Url, name: &str, value: &str) {
    let query = requests::with_parameter(page.query().unwrap_or_default().as_bytes(), name, value);
    page.set_query(Some(&query));
}

/// The error in a redirect that has no code. RFC 9207 forbids believing one from another issuer.
fn refusal(answer: &Parameters, metadata: &AuthorizationMetadata) -> LoginError {
    if let (Some(issuer), Some(expected)) = (answer.get("iss"), &metadata.issuer)
        && issuer != expected
    {
        return LoginError::new("the browser came back from another authorisation server");
    }
    let details = ["error", "error_description"].iter().filter_map(|key| answer.get(*key));
    let details: Vec<_> = details.map(String::as_str).collect();
    LoginError::new(format!("the authorisation server refused: {}", details.join(": ")))
}
