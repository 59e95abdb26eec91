//! Finding a server's authorisation server, and the scopes to ask it for.

use plugwright_manifest::OAuthSettings;
use rmcp::transport::AuthorizationManager;
use rmcp::transport::auth::{AuthorizationMetadata, WWWAuthenticateParams};
use url::Url;

use super::challenge::{Challenge, add_scopes, split_scopes};
use super::error::LoginError;
use super::requests::Requests;
use super::store::Login;

pub(super) struct Discovered {
    pub(super) metadata: AuthorizationMetadata,
    pub(super) scopes: Vec<String>,
}

/// Also gives `manager` the metadata. `recorded` is the server's last refusal, and `previous` the
/// login that the new one replaces.
pub(super) async fn discover(
    requests: &Requests,
    manager: &mut AuthorizationManager,
    settings: &OAuthSettings,
    recorded: Option<&Challenge>,
    previous: Option<&Login>,
) -> Result<Discovered, LoginError> {
    let header = requests.probe().await.or_else(|| Some(recorded?.header.clone()));
    let mut defaults = Vec::new();
    let metadata = if let Some(address) = &settings.auth_server_metadata_url {
        let metadata = fetch_metadata(requests, address).await?;
        require_pkce(&metadata)?;
        let challenge = header.map(|header| WWWAuthenticateParams::parse(&header, requests.url()));
        defaults = split_scopes(challenge.and_then(|challenge| challenge.scope).as_deref());
        if defaults.is_empty() {
            defaults = metadata.scopes_supported.clone().unwrap_or_default();
        }
        metadata
    } else {
        let resolution = manager.resolve_metadata_from_challenge(header.as_deref()).await?;
        // A server without any metadata follows MCP 2025-03-26, which makes PKCE mandatory.
        if resolution.source.is_discovered() {
            require_pkce(&resolution.metadata)?;
        }
        resolution.metadata
    };
    manager.set_metadata(metadata.clone());

    let mut scopes = settings.scopes.clone();
    if scopes.is_empty() {
        let defaults: Vec<_> = defaults.iter().map(String::as_str).collect();
        scopes = manager.select_initial_scopes(&defaults).await;
    }
    if let Some(missing) = recorded.and_then(|challenge| challenge.missing_scopes.as_ref()) {
        // A step-up keeps what the old login could do, or two tools would undo each other's login.
        if let Some(previous) = previous.filter(|login| login.is_from(&metadata)) {
            add_scopes(&mut scopes, &previous.credentials.granted_scopes);
        }
        if missing.is_empty() {
            add_scopes(&mut scopes, &manager.select_scopes(None, &[]));
        }
        add_scopes(&mut scopes, missing);
    }
    Ok(Discovered { metadata, scopes })
}

async fn fetch_metadata(
    requests: &Requests,
    address: &str,
) -> Result<AuthorizationMetadata, LoginError> {
    let unusable = |cause: &dyn std::fmt::Display| {
        LoginError::new(format!("its `authServerMetadataUrl` is unusable: {cause}"))
    };
    let url = Url::parse(address).map_err(|error| unusable(&error))?;
    let response = requests.get_json(url).await.map_err(|error| unusable(&error))?;
    if !response.status().is_success() {
        return Err(unusable(&format_args!("HTTP {}", response.status())));
    }
    serde_json::from_slice(response.body()).map_err(|error| unusable(&error))
}

/// MCP forbids going on unless the metadata lists S256. rmcp 3.16 only warns if the list is absent.
fn require_pkce(metadata: &AuthorizationMetadata) -> Result<(), LoginError> {
    if metadata.code_challenge_methods_supported.iter().flatten().any(|method| method == "S256") {
        return Ok(());
    }
    Err(LoginError::new("its authorisation server does not offer PKCE with S256")
        .with_hint("ask its operator to list `S256` in `code_challenge_methods_supported`"))
}
