//! The HTTP clients that all downloads of one fetcher share.

use std::path::Path;
use std::time::Duration;
use std::{fmt, fs};

use parking_lot::Mutex;
use plugwright_manifest::network::{NetworkSettings, ProxyScheme};
use plugwright_manifest::text;
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::{Certificate, NoProxy, Proxy};

use super::WebAddress;

/// Each client is built on first use, so that TLS roots are loaded only for an HTTPS address.
#[derive(Default)]
pub(crate) struct Clients {
    https: Mutex<Option<CachedClient>>,
    plain_http: Mutex<Option<CachedClient>>,
}

struct CachedClient {
    client: Client,
    network: NetworkSettings,
}

/// Why a client could not be built. No message holds an address, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub(super) enum ClientError {
    #[error("`{0}` is not the address of a proxy")]
    InvalidProxy(&'static str),
    #[error("the certificates in `{path}` cannot be used: {cause}")]
    InvalidCertificates { path: String, cause: String },
    #[error(transparent)]
    Build(#[from] reqwest::Error),
}

impl Clients {
    pub(super) fn get(
        &self,
        address: &WebAddress,
        timeout: Duration,
        network: NetworkSettings,
    ) -> Result<Client, ClientError> {
        let is_plain_http = address.url().scheme() == "http";
        let mut cached = if is_plain_http { self.plain_http.lock() } else { self.https.lock() };
        if let Some(cached) = cached.as_ref().filter(|cached| cached.network == network) {
            return Ok(cached.client.clone());
        }
        // The blocking client applies its time-out to each wait, and not to their sum.
        let builder = Client::builder()
            .user_agent(concat!("plugwright/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .timeout(timeout);
        let client = if is_plain_http {
            // Plain HTTP must stay on this machine, and needs no certificates.
            builder.no_proxy().tls_certs_only([]).build()?
        } else {
            with_network(builder, &network)?.build()?
        };
        Ok(cached.insert(CachedClient { client, network }).client.clone())
    }
}

/// Hides the clients, whose proxy addresses may hold credentials.
impl fmt::Debug for Clients {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Clients").finish_non_exhaustive()
    }
}

fn with_network(
    mut builder: ClientBuilder,
    network: &NetworkSettings,
) -> Result<ClientBuilder, ClientError> {
    if network.ignores_system_proxies {
        builder = builder.no_proxy();
    }
    for setting in &network.proxies {
        let proxy = match setting.scheme {
            ProxyScheme::Http => continue,
            ProxyScheme::Https => Proxy::https(&setting.address),
            ProxyScheme::All => Proxy::all(&setting.address),
        };
        let proxy = proxy.map_err(|_| ClientError::InvalidProxy(setting.variable))?;
        let exceptions = network.no_proxy.as_deref().and_then(NoProxy::from_string);
        builder = builder.proxy(proxy.no_proxy(exceptions));
    }
    for file in &network.ca_files {
        match read_certificates(&file.path) {
            Ok(certificates) => builder = builder.tls_certs_merge(certificates),
            Err(error) if file.is_required => return Err(error),
            Err(error) => tracing::info!(%error, "skipping a file of certificates"),
        }
    }
    Ok(builder)
}

fn read_certificates(path: &Path) -> Result<Vec<Certificate>, ClientError> {
    let invalid =
        |cause| ClientError::InvalidCertificates { path: path.display().to_string(), cause };
    let bytes = fs::read(path).map_err(|error| invalid(error.to_string()))?;
    let certificates = Certificate::from_pem_bundle(text::decode(&bytes).0.as_bytes())
        .map_err(|error| invalid(error.to_string()))?;
    if certificates.is_empty() {
        return Err(invalid("it holds no PEM certificate".to_owned()));
    }
    Ok(certificates)
}
