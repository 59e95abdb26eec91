//! One login through the user's browser.

use std::sync::Arc;

use plugwright_manifest::{McpTransport, OAuthSettings};
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer};
use rmcp::transport::auth::{AuthorizationMetadata, OAuthClientConfig};
use rmcp::transport::{AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore};
use url::Url;

use super::OAuth;
use super::store::Login;
use super::{redirect, requests};
use crate::digest::digest;
use crate::launch::{Address, Launch, expand};
use crate::reporter::{Reporter, causes};
use crate::{codes, secrets, settings};

/// Why a login failed, and what to try.
struct LoginError {
    cause: String,
    hint: Option<&'static str>,
}

impl From<AuthError> for LoginError {
    fn from(error: AuthError) -> Self {
        failure(causes(&error))
    }
}

fn failure(cause: impl Into<String>) -> LoginError {
    LoginError { cause: cause.into(), hint: None }
}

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
        return Err(failed(failure("it is a program, and only HTTP servers have logins")));
    };
    if address.has_credentials() {
        return Err(failed(failure("its declaration already sends credentials")));
    }
    let mut declared = http.oauth.clone();
    for text in declared.client_id.iter_mut().chain(&mut declared.resource) {
        *text = expand(context, server, text)?;
    }
    // A client that is already registered has the redirect of the host that it was made for.
    let host = match server.origin.dialect {
        Some(dialect) if declared.client_id.is_some() => dialect.rules().oauth_redirect_host,
        _ => "127.0.0.1",
    };
    let wait = settings::login_wait(context);
    let login = tokio::time::timeout(wait, authorize(oauth, address, &declared, host, open)).await;
    let login = login
        .unwrap_or_else(|_| {
            Err(failure(format!("nobody finished it within {} s", wait.as_secs_f64())))
        })
        .map_err(failed)?;
    let save_failed = |error| failed(failure(format!("the login cannot be saved: {error}")));
    let _guard = oauth.logins.lock(&address.url).await.map_err(save_failed)?;
    oauth.logins.save(&address.url, login).await.map_err(save_failed)
}

async fn authorize(
    oauth: &Arc<OAuth>,
    address: &Address,
    declared: &OAuthSettings,
    host: &str,
    open: impl FnOnce(&str),
) -> Result<Login, LoginError> {
    let mut manager = requests::manager(oauth, address, declared.resource.clone()).await?;
    let store = InMemoryCredentialStore::new();
    manager.set_credential_store(store.clone());
    let metadata = manager.resolve_metadata().await?.metadata;
    manager.set_metadata(metadata.clone());

    let bind_failed = |error| LoginError {
        cause: format!("its redirect has no port: {error}"),
        hint: Some("end the program that uses the port"),
    };
    let listener = redirect::bind(declared.callback_port).await.map_err(bind_failed)?;
    let port = listener.local_addr().map_err(bind_failed)?.port();
    let scopes = if declared.scopes.is_empty() {
        manager.select_initial_scopes(&[]).await
    } else {
        declared.scopes.clone()
    };
    let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
    let redirect_uri = format!("http://{host}:{port}{}", redirect::PATH);
    let client = choose_client(&mut manager, &metadata, declared, &redirect_uri, &scopes).await?;

    let page = Url::parse(&manager.get_authorization_url(&scopes).await?).ok();
    let page = page.filter(|page| requests::may_be_used(&address.url, page));
    let mut page = page.ok_or_else(|| failure("its login page is not an HTTPS address"))?;
    if let Some(resource) = &declared.resource {
        page.set_query(Some(&requests::with_resource(
            page.query().unwrap_or_default().as_bytes(),
            resource,
        )));
    }
    let sent: redirect::Parameters = page.query_pairs().into_owned().collect();
    let state = sent.get("state").cloned().ok_or_else(|| failure("its login page has no state"))?;
    open(page.as_str());

    let answer = redirect::receive(listener, state.clone()).await.unwrap_or_default();
    let Some(code) = answer.get("code") else {
        let words: Vec<_> = ["error", "error_description"]
            .iter()
            .filter_map(|key| answer.get(*key).cloned())
            .collect();
        return Err(failure(format!("the authorisation server refused: {}", words.join(": "))));
    };
    manager
        .exchange_code_for_token_with_issuer(code, &state, answer.get("iss").map(String::as_str))
        .await?;
    Ok(Login {
        id: digest(&state),
        address: digest(address.url.as_str()),
        metadata,
        client_secret: client.client_secret,
        resource: sent
            .get("resource")
            .filter(|resource| *resource != address.url.as_str())
            .cloned(),
        credentials: store.load().await?.ok_or(AuthError::AuthorizationRequired)?,
    })
}

async fn choose_client(
    manager: &mut AuthorizationManager,
    metadata: &AuthorizationMetadata,
    declared: &OAuthSettings,
    redirect_uri: &str,
    scopes: &[&str],
) -> Result<OAuthClientConfig, LoginError> {
    if let Some(id) = &declared.client_id {
        let client = OAuthClientConfig::new(id, redirect_uri);
        manager.configure_client(client.clone())?;
        return Ok(client);
    }
    let hint = Some(
        "if it takes only known clients, its declaration needs `oauth.clientId`, or a bearer token",
    );
    if metadata.registration_endpoint.is_none() {
        return Err(LoginError {
            cause: "its authorisation server registers no clients".to_owned(),
            hint,
        });
    }
    manager
        .register_client("Plugwright", redirect_uri, scopes)
        .await
        .map_err(|error| LoginError { cause: causes(&error), hint })
}
