//! The client that a login is made as: a declared one, a metadata document, or a new registration.

use plugwright_manifest::OAuthSettings;
use plugwright_manifest::address::is_loopback_address;
use rmcp::transport::AuthorizationManager;
use rmcp::transport::auth::OAuthClientConfig;
use url::Url;

use super::discovery::Discovered;
use super::error::LoginError;
use super::store::Login;

const CLIENT_NAME: &str = "Plugwright";
const KNOWN_CLIENT_HINT: &str =
    "if it takes only known clients, its declaration needs `oauth.clientId`, or a bearer token";

/// Chooses a client in the order that MCP prescribes, and configures `manager` with it.
pub(super) async fn choose_client(
    manager: &mut AuthorizationManager,
    Discovered { metadata, scopes }: &Discovered,
    settings: &OAuthSettings,
    previous: Option<&Login>,
    redirect_uri: &str,
) -> Result<OAuthClientConfig, LoginError> {
    if let Some(id) = &settings.client_id {
        if previous
            .is_some_and(|login| login.credentials.client_id == *id && !login.is_from(metadata))
        {
            return Err(LoginError::new(
                "it names another authorisation server than the one that knows its client",
            )
            .with_hint("if you expect that, and the client is valid there too, log out first"));
        }
        let mut client = OAuthClientConfig::new(id, redirect_uri);
        client.client_secret =
            settings.client_secret.as_ref().map(|secret| secret.expose().clone());
        manager.configure_client(client.clone())?;
        return Ok(client);
    }
    if settings.client_secret.is_some() {
        return Err(LoginError::new("it has a client secret but no client")
            .with_hint("set `oauth.clientId` as well"));
    }
    let flag = metadata.additional_fields.get("client_id_metadata_document_supported");
    let accepts_documents = flag.is_some_and(|flag| *flag == true);
    if accepts_documents && let Some(document) = &settings.client_metadata_url {
        check_document_url(document)?;
        let client = OAuthClientConfig::new(document, redirect_uri);
        manager.configure_client(client.clone())?;
        return Ok(client);
    }
    if metadata.registration_endpoint.is_none() {
        let hint = if accepts_documents {
            "set `client_metadata_url` under `[mcp]` to a client ID metadata document, or give \
             the server an `oauth.clientId`"
        } else {
            KNOWN_CLIENT_HINT
        };
        return Err(
            LoginError::new("its authorisation server registers no clients").with_hint(hint)
        );
    }
    let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
    if Url::parse(redirect_uri).is_ok_and(|url| !is_loopback_address(&url)) {
        // OpenID providers refuse such a redirect to a `native` client, which is rmcp's default.
        // rmcp takes the type only from a configured client, which registering then replaces.
        let placeholder = OAuthClientConfig::new(CLIENT_NAME, redirect_uri);
        manager.configure_client(placeholder.with_application_type("web"))?;
    }
    let registered = manager.register_client(CLIENT_NAME, redirect_uri, &scopes).await;
    registered.map_err(|error| LoginError::from(error).with_hint(KNOWN_CLIENT_HINT))
}

fn check_document_url(document: &str) -> Result<(), LoginError> {
    let is_valid = Url::parse(document).is_ok_and(|url| {
        url.scheme() == "https"
            && url.path() != "/"
            && url.username().is_empty()
            && url.password().is_none()
            && url.fragment().is_none()
    });
    if is_valid {
        return Ok(());
    }
    Err(LoginError::new("the address of the client ID metadata document is invalid")
        .with_hint("use an HTTPS address with a path, and without a user name or a fragment"))
}
