//! The variables that name proxies and certificate authorities.
//!
//! Downloads, capabilities and plugins' processes all take these names from here, so that one
//! setting reaches every connection.

use std::path::PathBuf;

/// The variables that name a proxy, or the hosts that need none.
pub const PROXY_VARIABLES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];
/// The variables that name a PEM file of certificate authorities.
pub const CA_FILE_VARIABLES: &[&str] =
    &[STANDARD_CA_VARIABLE, "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
/// The one of [`CA_FILE_VARIABLES`] that is not meant for one program in particular.
pub const STANDARD_CA_VARIABLE: &str = "SSL_CERT_FILE";

/// What the variables say. It is not `Debug`, since a proxy's address may hold a password.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NetworkSettings {
    /// The first that matches a request is used. If there is none, the system's proxies apply.
    pub proxies: Vec<ProxySetting>,
    /// Whether the system's proxies, and those in this process's environment, are never used.
    pub ignores_system_proxies: bool,
    /// The hosts that are reached without a proxy, as `NO_PROXY` lists them.
    pub no_proxy: Option<String>,
    /// Certificate authorities to trust besides the system's.
    pub ca_files: Vec<CaFile>,
}

/// One proxy.
#[derive(Clone, PartialEq, Eq)]
pub struct ProxySetting {
    /// The variable that names it, in upper case.
    pub variable: &'static str,
    /// The requests that it is for.
    pub scheme: ProxyScheme,
    /// Its address.
    pub address: String,
}

/// The requests that a proxy is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProxyScheme {
    /// Those to `http:` addresses.
    Http,
    /// Those to `https:` addresses.
    Https,
    /// All of them.
    All,
}

/// A PEM file of certificate authorities.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaFile {
    /// The file.
    pub path: PathBuf,
    /// Whether an unusable file is an error. A stale setting for another program is not.
    pub is_required: bool,
}

impl NetworkSettings {
    /// Reads the variables through `lookup`. An empty value counts as not set.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let non_empty = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let either_case = |name: &str| non_empty(name).or_else(|| non_empty(&name.to_lowercase()));
        let mut settings = Self { no_proxy: either_case("NO_PROXY"), ..Self::default() };
        for (variable, scheme) in [
            ("HTTP_PROXY", ProxyScheme::Http),
            ("HTTPS_PROXY", ProxyScheme::Https),
            ("ALL_PROXY", ProxyScheme::All),
        ] {
            if let Some(address) = either_case(variable) {
                settings.proxies.push(ProxySetting { variable, scheme, address });
            }
        }
        for &variable in CA_FILE_VARIABLES {
            let Some(path) = non_empty(variable).map(PathBuf::from) else { continue };
            if settings.ca_files.iter().all(|known| known.path != path) {
                let is_required = variable == STANDARD_CA_VARIABLE;
                settings.ca_files.push(CaFile { path, is_required });
            }
        }
        settings
    }
}
