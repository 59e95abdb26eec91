//! Addresses on the web, and downloading from them.

#[cfg(feature = "network")]
mod client;
#[cfg(feature = "network")]
mod download;
#[cfg(not(feature = "network"))]
mod refusal;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use plugwright_manifest::address::is_secure_address;
use plugwright_manifest::text;
use url::Url;

#[cfg(feature = "network")]
pub(crate) use self::client::Clients;
#[cfg(not(feature = "network"))]
pub(crate) use self::refusal::Clients;
use crate::Fetcher;

/// A query parameter with one of these in its name is taken for a credential.
const SECRET_NAMES: &[&str] =
    &["token", "secret", "password", "credential", "signature", "auth", "apikey", "api_key"];
/// These are too short to look for inside other names.
const WHOLE_SECRET_NAMES: &[&str] = &["sig", "key", "jwt"];

/// An HTTPS address, or an HTTP one on loopback. It is shown without its credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct WebAddress(Box<Url>);

pub(crate) struct Download<'a> {
    pub(crate) fetcher: &'a Fetcher,
    pub(crate) address: &'a WebAddress,
    /// Sent to the address's own origin, and to no other.
    pub(crate) authorization: Option<String>,
    pub(crate) accept: &'static str,
    pub(crate) limit: u64,
    /// The folder for the temporary file.
    pub(crate) folder: &'a Path,
    pub(crate) progress: &'a (dyn Fn(&str) + Sync),
}

/// Why a text is not an address to download from. No message holds a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AddressError {
    /// The text is not a URL.
    #[error("`{0}` is not a web address")]
    Malformed(String),
    /// The connection could be tampered with.
    #[error("`{0}` is neither HTTPS nor HTTP on loopback")]
    Insecure(String),
}

impl AddressError {
    /// What a valid address looks like.
    pub fn hint(&self) -> &'static str {
        "use an address that starts with `https://`"
    }
}

impl WebAddress {
    fn checked(written: &str, parsed: Result<Url, url::ParseError>) -> Result<Self, AddressError> {
        let mut url = parsed.map_err(|_| {
            let before_query = written.split('?').next().unwrap_or_default();
            AddressError::Malformed(text::without_credentials(before_query))
        })?;
        url.set_fragment(None);
        let address = Self(Box::new(url));
        if !is_secure_address(&address.0) {
            return Err(AddressError::Insecure(address.to_string()));
        }
        Ok(address)
    }

    /// The whole address. It may hold credentials, so show the value itself instead.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// The host, in lower case.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Whether both are one address, apart from credentials.
    pub fn is_same(&self, other: &Self) -> bool {
        self.without_credentials() == other.without_credentials()
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }

    /// Resolves `reference` against this address, as a browser resolves a link.
    pub(crate) fn join(&self, reference: &str) -> Result<Self, AddressError> {
        Self::checked(reference, self.0.join(reference))
    }

    /// The `Authorization` header for the user name and password in the address.
    pub(crate) fn authorization(&self) -> Option<String> {
        let pair = format!("{}:{}", self.0.username(), self.0.password().unwrap_or_default());
        if pair == ":" {
            return None;
        }
        let decoded: Vec<u8> = percent_encoding::percent_decode_str(&pair).collect();
        Some(format!("Basic {}", STANDARD.encode(decoded)))
    }

    fn without_user(&self) -> Url {
        let mut url = (*self.0).clone();
        // These fail only for an address that cannot have a user.
        url.set_username("").ok();
        url.set_password(None).ok();
        url
    }

    fn without_credentials(&self) -> Url {
        let is_public = |pair: &&str| {
            let name = pair.split('=').next().unwrap_or_default().to_ascii_lowercase();
            !SECRET_NAMES.iter().any(|secret| name.contains(secret))
                && !WHOLE_SECRET_NAMES.contains(&&*name)
        };
        let pairs = self.0.query().unwrap_or_default().split('&');
        let query = pairs.filter(is_public).collect::<Vec<_>>().join("&");
        let mut url = self.without_user();
        url.set_query(if query.is_empty() { None } else { Some(&query) });
        url
    }
}

impl FromStr for WebAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Self::checked(text, Url::parse(text))
    }
}

impl fmt::Display for WebAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.without_credentials().as_str())
    }
}

impl fmt::Debug for WebAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "WebAddress({self})")
    }
}
