//! How to log in to a server, as its plugin or the user says.

use std::fmt;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::syntax::{Fault, Node};
use crate::variables;

/// The settings for an OAuth login.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct OAuthSettings {
    /// A client that is already registered.
    pub client_id: Option<String>,
    /// The loopback port that this client's redirect uses.
    pub callback_port: Option<u16>,
    /// Scopes to ask for.
    pub scopes: Vec<String>,
    /// The resource indicator, if it is not the server's address.
    pub resource: Option<String>,
    /// The secret of the client that `client_id` names.
    pub client_secret: Option<ClientSecret>,
    /// The whole redirect address, which must be on loopback.
    pub callback_url: Option<String>,
    /// The address of the authorisation server's metadata, which replaces discovery.
    pub auth_server_metadata_url: Option<String>,
    /// The address of a client ID metadata document, for servers that accept one as a client's id.
    pub client_metadata_url: Option<String>,
}

/// A client secret as it is declared. `Debug` and formats such as JSON show only its variables.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct ClientSecret(String);

impl ClientSecret {
    /// Wraps the secret, or a text such as `${CLIENT_SECRET}` that expands to it.
    pub fn new(template: impl Into<String>) -> Self {
        Self(template.into())
    }

    /// The text as it is declared.
    pub fn expose(&self) -> &String {
        &self.0
    }

    fn masked(&self) -> String {
        let mut masked = String::from("***");
        variables::expand(&self.0, |name, _| {
            masked.extend(["${", name, "}"]);
            None
        });
        masked
    }
}

impl fmt::Debug for ClientSecret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.masked())
    }
}

impl Serialize for ClientSecret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.masked())
        } else {
            serializer.serialize_str(&self.0)
        }
    }
}

/// The JSON form is part of the identities that users have trusted, so it has the first four fields
/// and only those others that are set. A binary format has no names, and needs every field.
impl Serialize for OAuthSettings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let needs_every_field = !serializer.is_human_readable();
        let mut fields = serializer.serialize_struct("OAuthSettings", 8)?;
        fields.serialize_field("clientId", &self.client_id)?;
        fields.serialize_field("callbackPort", &self.callback_port)?;
        fields.serialize_field("scopes", &self.scopes)?;
        fields.serialize_field("resource", &self.resource)?;
        if needs_every_field || self.client_secret.is_some() {
            fields.serialize_field("clientSecret", &self.client_secret)?;
        }
        for (name, address) in [
            ("callbackUrl", &self.callback_url),
            ("authServerMetadataUrl", &self.auth_server_metadata_url),
            ("clientMetadataUrl", &self.client_metadata_url),
        ] {
            if needs_every_field || address.is_some() {
                fields.serialize_field(name, address)?;
            }
        }
        fields.end()
    }
}

impl OAuthSettings {
    /// Reads `oauth` or `auth`, `scopes` and `oauth_resource` of a server or of a user's table.
    pub(super) fn parse(server: &Node) -> Result<Self, Fault> {
        let empty = Node::EMPTY_MAP;
        let node = server.get("oauth").or(server.get("auth")).unwrap_or(&empty);
        let text = |camel_case, snake_case| -> Result<_, Fault> {
            Ok(node.text(camel_case)?.or(node.text(snake_case)?))
        };
        Ok(Self {
            client_id: text("clientId", "client_id")?,
            callback_port: node.number("callbackPort")?.or(node.number("callback_port")?),
            scopes: server
                .words("scopes", &[' '])?
                .or(node.words("scopes", &[' '])?)
                .unwrap_or_default(),
            resource: server.text("oauth_resource")?,
            client_secret: text("clientSecret", "client_secret")?.map(ClientSecret),
            callback_url: text("callbackUrl", "callback_url")?,
            auth_server_metadata_url: text("authServerMetadataUrl", "auth_server_metadata_url")?,
            client_metadata_url: text("clientMetadataUrl", "client_metadata_url")?,
        })
    }

    /// These settings, with those of `fallback` where these have none.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        // A secret belongs to its own client, and must not be sent in the name of another.
        let client_secret = if self.client_id.is_some() {
            self.client_secret
        } else {
            self.client_secret.or(fallback.client_secret)
        };
        let (callback_port, callback_url) = match (self.callback_port, self.callback_url) {
            (None, None) => (fallback.callback_port, fallback.callback_url),
            own => own,
        };
        Self {
            client_id: self.client_id.or(fallback.client_id),
            callback_port,
            scopes: if self.scopes.is_empty() { fallback.scopes } else { self.scopes },
            resource: self.resource.or(fallback.resource),
            client_secret,
            callback_url,
            auth_server_metadata_url: self
                .auth_server_metadata_url
                .or(fallback.auth_server_metadata_url),
            client_metadata_url: self.client_metadata_url.or(fallback.client_metadata_url),
        }
    }

    /// Each text in which variables are expanded.
    pub fn templates(&self) -> impl Iterator<Item = &String> {
        let Self {
            client_id,
            resource,
            client_secret,
            callback_url,
            auth_server_metadata_url,
            client_metadata_url,
            callback_port: _,
            scopes: _,
        } = self;
        [client_id, resource, callback_url, auth_server_metadata_url, client_metadata_url]
            .into_iter()
            .flatten()
            .chain(client_secret.as_ref().map(ClientSecret::expose))
    }

    /// Replaces each of the [`templates`](Self::templates). A blank result counts as not set.
    pub fn expand<E>(mut self, expand: impl Fn(&str) -> Result<String, E>) -> Result<Self, E> {
        let mut client_secret = self.client_secret.take().map(|secret| secret.0);
        for setting in [
            &mut self.client_id,
            &mut self.resource,
            &mut self.callback_url,
            &mut self.auth_server_metadata_url,
            &mut self.client_metadata_url,
            &mut client_secret,
        ] {
            let value = setting.as_deref().map(&expand).transpose()?;
            *setting = value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        }
        self.client_secret = client_secret.map(ClientSecret);
        Ok(self)
    }
}
