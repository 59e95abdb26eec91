//! HTTP clients with the same rules for every capability.
//!
//! A request never leaves the origin that it was sent to, so its headers reach no other server.
//! A loopback address is never reached through a proxy.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_manifest::address::is_loopback_address;
use plugwright_manifest::network::{CaFile, NetworkSettings, ProxyScheme};
use plugwright_manifest::text;
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, StatusCode, Url};
use tokio::sync::OnceCell;

const USER_AGENT: &str = concat!("plugwright/", env!("CARGO_PKG_VERSION"));
const MAX_REDIRECTS: usize = 5;
/// Node's `server.keepAliveTimeout` is 5 s by default. A request that is sent just as the server
/// closes an idle connection is lost, so the client gives the connection up first.
const LOOPBACK_IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Why a client could not be built. No message holds an address, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// A proxy variable holds no address.
    #[error("`{variable}` is not the address of a proxy")]
    InvalidProxy {
        /// The name of the variable.
        variable: &'static str,
    },
    /// A file of certificates is unreadable or holds none.
    #[error("the certificates in `{}` cannot be used: {cause}", path.display())]
    InvalidCertificates {
        /// The file.
        path: PathBuf,
        /// What is wrong with the file.
        cause: String,
    },
    /// The system's certificates or another resource could not be had.
    #[error("{0}")]
    Build(String),
}

/// How a client reaches the network. The default follows no redirect, and takes its proxies and
/// certificates from this process's environment and the system.
#[derive(Clone, Default)]
pub struct ClientConfig {
    follows_redirects: bool,
    network: NetworkSettings,
}

impl ClientConfig {
    /// Uses these proxies and certificates, in place of any that were given before.
    #[must_use]
    pub fn with_network(self, network: NetworkSettings) -> Self {
        Self { network, ..self }
    }

    /// Trusts the certificate authorities in a PEM file, besides the system's.
    #[must_use]
    pub fn with_ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.network.ca_files.push(CaFile { path: path.into(), is_required: true });
        self
    }

    /// Follows a 307 or 308 within the same origin. Other redirects are returned as answers.
    #[must_use]
    pub fn with_same_origin_redirects(mut self) -> Self {
        self.follows_redirects = true;
        self
    }

    /// Builds a client for the origin of `url`. `customize` adds what only the caller needs.
    pub async fn build(
        &self,
        url: &Url,
        customize: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> Result<Client, ClientError> {
        let redirects =
            if self.follows_redirects { Policy::custom(same_origin) } else { Policy::none() };
        let builder = Client::builder().user_agent(USER_AGENT).referer(false).redirect(redirects);
        let route = Route::of(url);
        let builder = customize(match route {
            Route::Remote => self.add_proxies(builder)?,
            _ => builder.no_proxy().pool_idle_timeout(LOOPBACK_IDLE_TIMEOUT),
        });
        let finish = |builder: ClientBuilder| {
            builder.build().map_err(|error| ClientError::Build(describe(error)))
        };
        if let Route::PlainLoopback = route {
            return finish(builder.tls_certs_only([]));
        }
        // Certificates are read from files, which must not block the runtime.
        let ca_files = self.network.ca_files.clone();
        let building = tokio::task::spawn_blocking(move || {
            let mut builder = builder;
            for file in &ca_files {
                match read_certificates(&file.path) {
                    Ok(certificates) => builder = builder.tls_certs_merge(certificates),
                    Err(error) if file.is_required => return Err(error),
                    Err(error) => tracing::info!(%error, "skipping a file of certificates"),
                }
            }
            finish(builder)
        });
        building.await.map_err(|error| ClientError::Build(error.to_string()))?
    }

    fn add_proxies(&self, mut builder: ClientBuilder) -> Result<ClientBuilder, ClientError> {
        if self.network.ignores_system_proxies {
            builder = builder.no_proxy();
        }
        for setting in &self.network.proxies {
            let proxy = match setting.scheme {
                ProxyScheme::Http => Proxy::http(&setting.address),
                ProxyScheme::Https => Proxy::https(&setting.address),
                ProxyScheme::All => Proxy::all(&setting.address),
            };
            let proxy =
                proxy.map_err(|_| ClientError::InvalidProxy { variable: setting.variable })?;
            let exceptions = self.network.no_proxy.as_deref().and_then(NoProxy::from_string);
            builder = builder.proxy(proxy.no_proxy(exceptions));
        }
        Ok(builder)
    }
}

/// The kinds of address that need different clients.
#[derive(Clone, Copy)]
enum Route {
    PlainLoopback,
    SecureLoopback,
    Remote,
}

impl Route {
    fn of(url: &Url) -> Self {
        if !is_loopback_address(url) {
            Self::Remote
        } else if url.scheme() == "http" {
            Self::PlainLoopback
        } else {
            Self::SecureLoopback
        }
    }
}

/// Shared clients for any address. Each is built on first use, since loading certificates is slow.
#[derive(Default)]
pub struct Clients {
    current: Mutex<Arc<ClientSet>>,
}

/// The clients for one state of the user's network settings.
#[derive(Default)]
struct ClientSet {
    config: ClientConfig,
    by_route: [OnceCell<Client>; 3],
}

impl Clients {
    /// Builds nothing yet.
    pub fn new(config: ClientConfig) -> Self {
        Self { current: Mutex::new(Arc::new(ClientSet { config, ..ClientSet::default() })) }
    }

    /// The client for `url` with these proxies and certificates. A failure is not cached, since its
    /// cause may pass.
    pub async fn client_for(
        &self,
        url: &Url,
        network: &NetworkSettings,
    ) -> Result<Client, ClientError> {
        let clients = self.set_for(network);
        let cell = &clients.by_route[Route::of(url) as usize];
        cell.get_or_try_init(|| clients.config.build(url, |builder| builder)).await.cloned()
    }

    fn set_for(&self, network: &NetworkSettings) -> Arc<ClientSet> {
        let mut current = self.current.lock();
        if current.config.network != *network {
            let config = current.config.clone().with_network(network.clone());
            *current = Arc::new(ClientSet { config, ..ClientSet::default() });
        }
        current.clone()
    }
}

/// An error and its sources, outermost first.
pub fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// An error and its sources on one line, without the address, which may be a secret.
pub fn describe(error: reqwest::Error) -> String {
    causes(&error.without_url()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn same_origin(attempt: Attempt) -> Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let keeps_origin =
        attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    if !keeps_body || !keeps_origin {
        attempt.stop()
    } else if attempt.previous().len() > MAX_REDIRECTS {
        attempt.error("too many redirects")
    } else {
        attempt.follow()
    }
}

fn read_certificates(path: &Path) -> Result<Vec<Certificate>, ClientError> {
    let invalid = |cause| ClientError::InvalidCertificates { path: path.to_owned(), cause };
    let bytes = std::fs::read(path).map_err(|error| invalid(error.to_string()))?;
    let pem = text::decode(&bytes).0;
    let certificates =
        Certificate::from_pem_bundle(pem.as_bytes()).map_err(|error| invalid(describe(error)))?;
    if certificates.is_empty() {
        return Err(invalid("it holds no PEM certificate".to_owned()));
    }
    Ok(certificates)
}
