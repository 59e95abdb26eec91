//! Variables and tokens, which are read only when something is launched or called.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use plugwright_manifest::network::NetworkSettings;

use crate::context::catch_panic;
use crate::{Diagnostic, ExtensionContext, Origin};

/// The host's secrets. The first contributor that answers wins.
///
/// ```
/// struct Vault;
///
/// impl plugwright_registry::Credentials for Vault {
///     fn variable(&self, name: &str) -> Option<String> {
///         if name == "TIDES_KEY" { Some("from the vault".to_owned()) } else { None }
///     }
/// }
/// ```
#[async_trait]
pub trait Credentials: Send + Sync {
    /// The value of a variable that the host's own environment lacks.
    fn variable(&self, name: &str) -> Option<String> {
        let _ = name;
        None
    }

    /// A token from `provider` for `audience`, to be sent to the plugin at `origin` alone.
    async fn token(
        &self,
        origin: &Origin,
        provider: &str,
        audience: &str,
    ) -> Result<Option<Token>, Diagnostic> {
        let _ = (origin, provider, audience);
        Ok(None)
    }
}

/// A bearer token. It is never shown.
#[derive(Clone)]
pub struct Token {
    secret: String,
    audience: String,
}

impl Token {
    /// A token, and the audience that it was issued for.
    pub fn new(secret: impl Into<String>, audience: impl Into<String>) -> Self {
        Self { secret: secret.into(), audience: audience.into() }
    }

    /// The text to send.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// Whom the token may be sent to.
    pub fn audience(&self) -> &str {
        &self.audience
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Token").field("audience", &self.audience).finish_non_exhaustive()
    }
}

impl ExtensionContext {
    /// A variable of the host's environment, else of its [`Credentials`].
    pub fn variable(&self, name: &str) -> Option<String> {
        let sources = self.registry().all::<dyn Credentials>();
        let ask =
            |source: &Arc<dyn Credentials>| self.attempt_sync(|| Ok(source.variable(name)))?;
        std::env::var(name).ok().or_else(|| sources.iter().find_map(ask))
    }

    /// The proxies and certificates that the [variables](Self::variable) name.
    pub fn network(&self) -> NetworkSettings {
        NetworkSettings::from_variables(|name| self.variable(name))
    }

    /// The first token that the host's [`Credentials`] give. The caller checks its audience.
    pub async fn token(
        &self,
        origin: &Origin,
        provider: &str,
        audience: &str,
    ) -> Result<Option<Token>, Diagnostic> {
        for source in self.registry().all::<dyn Credentials>() {
            if let Some(token) = catch_panic(source.token(origin, provider, audience)).await? {
                return Ok(Some(token));
            }
        }
        Ok(None)
    }
}
