//! One login through the user's browser.

use std::sync::Arc;

use plugwright_manifest::{Dialect, McpTransport, OAuthSettings};
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer};
use rmcp::transport::auth::{AuthorizationMetadata, OAuthClientConfig};
use rmcp::transport::{AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore};
use url::Url;

use super::store::Login;
use super::{redirect, requests};
use crate::launch::{Address, Launch, expand};
use crate::pool::Shared;
use crate::reporter::{Reporter, causes};
use crate::secrets::Secrets;
use crate::{codes, files, settings};

/// Why a login failed, and what to try.
struct Failure(String, Option<&'static str>);

impl From<AuthError> for Failure {
    fn from(error: AuthError) -> Self {
        Self(causes(&error), None)
    }
}

fn failure(cause: impl Into<String>) -> Failure {
    Failure(cause.into(), None)
}

pub(crate) async fn log_in(
    shared: &Arc<Shared>,
    context: &ExtensionContext,
    server: &McpServer,
    open: impl FnOnce(&str) + Send,
) -> Result<(), Diagnostic> {
    let launch = Launch::resolve(context, server)?;
    let reporter = Reporter::new(&server.item.name, Secrets::of(context, server, &launch), false);
    let failed = |Failure(cause, hint)| {
        reporter
            .says(codes::LOGIN_FAILED, &format!("cannot be logged in to: {cause}"))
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
    let is_named = declared.client_id.is_some() && server.origin.dialect == Some(Dialect::Claude);
    let host = if is_named { "localhost" } else { "127.0.0.1" };
    let wait = settings::login_wait(context);
    let login = tokio::time::timeout(wait, authorize(shared, address, &declared, host, open)).await;
    let login = login
        .unwrap_or_else(|_| {
            Err(failure(format!("nobody finished it within {} s", wait.as_secs_f64())))
        })
        .map_err(failed)?;
    let unkept = |error| failed(failure(format!("the login cannot be saved: {error}")));
    let _alone = shared.logins.lock(&address.url).await.map_err(unkept)?;
    shared.logins.save(&address.url, login).map_err(unkept)
}

async fn authorize(
    shared: &Arc<Shared>,
    address: &Address,
    declared: &OAuthSettings,
    host: &str,
    open: impl FnOnce(&str),
) -> Result<Login, Failure> {
    let mut manager = requests::manager(shared, address, declared.resource.clone()).await?;
    let store = InMemoryCredentialStore::new();
    manager.set_credential_store(store.clone());
    let metadata = manager.resolve_metadata().await?.metadata;
    manager.set_metadata(metadata.clone());

    let unbound = |error| {
        Failure(
            format!("its redirect has no port: {error}"),
            Some("end the program that uses the port"),
        )
    };
    let listener = redirect::bind(declared.callback_port).await.map_err(unbound)?;
    let port = listener.local_addr().map_err(unbound)?.port();
    let scopes = match declared.scopes.is_empty() {
        true => manager.select_initial_scopes(&[]).await,
        false => declared.scopes.clone(),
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
        id: files::digest(&state),
        address: files::digest(address.url.as_str()),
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
) -> Result<OAuthClientConfig, Failure> {
    if let Some(id) = &declared.client_id {
        let client = OAuthClientConfig::new(id, redirect_uri);
        manager.configure_client(client.clone())?;
        return Ok(client);
    }
    let hint = Some(
        "if it takes only known clients, its declaration needs `oauth.clientId`, or a bearer token",
    );
    if metadata.registration_endpoint.is_none() {
        return Err(Failure("its authorisation server registers no clients".to_owned(), hint));
    }
    manager
        .register_client("Plugwright", redirect_uri, scopes)
        .await
        .map_err(|error| Failure(causes(&error), hint))
}
