//! One login through the user's browser.

use std::sync::Arc;

use plugwright_manifest::{McpTransport, OAuthSettings};
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer};
use rmcp::transport::auth::AuthorizationMetadata;
use rmcp::transport::{AuthError, CredentialStore, InMemoryCredentialStore};
use url::Url;

use super::OAuth;
use super::challenge::Challenge;
use super::discovery::discover;
use super::error::LoginError;
use super::redirect::{Parameters, Redirect};
use super::registration::choose_client;
use super::requests::{self, Requests};
use super::store::Login;
use crate::digest::digest;
use crate::launch::{self, Address, Launch};
use crate::reporter::Reporter;
use crate::{codes, secrets, settings};

pub(crate) async fn log_in(
    oauth: &Arc<OAuth>,
    context: &ExtensionContext,
    server: &McpServer,
    open: impl FnOnce(&str) + Send,
) -> Result<(), Diagnostic> {
    let launch = Launch::resolve(context, server)?;
    let reporter =
        Reporter::new(&server.item.name, secrets::redactor(context, server, &launch), false);
    let failed = |LoginError { cause, hint }| {
        reporter
            .diagnostic(codes::LOGIN_FAILED, &format!("cannot be logged in to: {cause}"))
            .with_optional_hint(hint.map(str::to_owned))
    };
    let (Launch::Http(address), McpTransport::Http(http)) = (&launch, &server.item.transport)
    else {
        return Err(failed(LoginError::new("it is a program, and only HTTP servers have logins")));
    };
    if address.has_credentials() {
        return Err(failed(LoginError::new("its declaration already sends credentials")));
    }
    let mut settings = launch::oauth_settings(context, server, http)?;
    if settings.client_metadata_url.is_none() {
        settings.client_metadata_url = context.setting(&["mcp", "client_metadata_url"]);
    }
    let challenge = oauth.logins.challenge(&address.url).await;
    let attempt = Attempt { oauth, server, address, settings, challenge, reporter: &reporter };

    let wait = settings::login_wait(context);
    let login = match tokio::time::timeout(wait, attempt.authorize(open)).await {
        Ok(login) => login.map_err(failed)?,
        Err(_) => {
            let cause = format!("nobody finished it within {} s", wait.as_secs_f64());
            return Err(failed(LoginError::new(cause)));
        }
    };
    let mut withheld = attempt.challenge.and_then(|asked| asked.missing_scopes).unwrap_or_default();
    withheld.retain(|scope| !login.credentials.granted_scopes.contains(scope));

    let save_failed =
        |error| failed(LoginError::new(format!("the login cannot be saved: {error}")));
    let _guard = oauth.logins.lock(&address.url).await.map_err(save_failed)?;
    oauth.logins.save(&address.url, login).await.map_err(save_failed)?;
    oauth.logins.remove_challenge(&address.url).await.map_err(save_failed)?;
    tracing::info!(server = server.item.name, "logged in");
    if withheld.is_empty() {
        return Ok(());
    }
    let predicate =
        format!("needs the scope `{}`, which the new login was not granted", withheld.join(" "));
    Err(reporter.diagnostic(codes::LOGIN_FAILED, &predicate).with_hint(
        "the login is stored for what it does allow; ask the server's administrator for the rest",
    ))
}

struct Attempt<'a> {
    oauth: &'a Arc<OAuth>,
    server: &'a McpServer,
    address: &'a Address,
    /// With their variables filled in.
    settings: OAuthSettings,
    challenge: Option<Challenge>,
    reporter: &'a Reporter,
}

impl Attempt<'_> {
    async fn authorize(&self, open: impl FnOnce(&str)) -> Result<Login, LoginError> {
        let Self { oauth, address, settings, .. } = self;
        if let Some(secret) = &settings.client_secret {
            self.reporter.hide(secret.expose());
        }
        let previous = oauth.logins.load(&address.url).await;
        let previous = previous.as_ref();
        let requests = Requests::new(oauth, address, settings.resource.clone());
        let mut manager = requests.manager().await?;
        let store = InMemoryCredentialStore::new();
        manager.set_credential_store(store.clone());

        let discovered =
            discover(&requests, &mut manager, settings, self.challenge.as_ref(), previous).await?;
        let redirect = Redirect::bind(settings, self.server.origin.dialect).await?;
        let client =
            choose_client(&mut manager, &discovered, settings, previous, redirect.uri()).await?;
        if let Some(secret) = &client.client_secret {
            self.reporter.hide(secret);
        }

        let scopes: Vec<_> = discovered.scopes.iter().map(String::as_str).collect();
        let page = self.login_page(&manager.get_authorization_url(&scopes).await?)?;
        let mut sent: Parameters = page.query_pairs().into_owned().collect();
        let state =
            sent.remove("state").ok_or_else(|| LoginError::new("its login page has no state"))?;
        open(page.as_str());

        let answer = redirect.receive(state.clone()).await.unwrap_or_default();
        let code = answer.get("code").ok_or_else(|| refusal(&answer, &discovered.metadata))?;
        let issuer = answer.get("iss").map(String::as_str);
        manager.exchange_code_for_token_with_issuer(code, &state, issuer).await?;

        let mut login = Login {
            id: digest(&state),
            address: digest(address.url.as_str()),
            metadata: discovered.metadata,
            client_secret: client.client_secret,
            declared_secret_digest: None,
            resource: sent.remove("resource").filter(|resource| resource != address.url.as_str()),
            credentials: store.load().await?.ok_or(AuthError::AuthorizationRequired)?,
        };
        if settings.client_secret.is_some() {
            login.replace_secret_with_digest();
        }
        Ok(login)
    }

    fn login_page(&self, address: &str) -> Result<Url, LoginError> {
        let page = Url::parse(address).ok();
        let page = page.filter(|page| requests::may_be_used(&self.address.url, page));
        let mut page =
            page.ok_or_else(|| LoginError::new("its login page is not an HTTPS address"))?;
        if let Some(resource) = &self.settings.resource {
            let query = page.query().unwrap_or_default();
            page.set_query(Some(&requests::with_resource(query.as_bytes(), resource)));
        }
        Ok(page)
    }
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
