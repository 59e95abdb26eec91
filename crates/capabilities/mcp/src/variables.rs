//! The variables that a server's process gets although its declaration does not name them.
//!
//! Most servers start through npx, uvx, bun or docker, which need to know how to reach the network
//! and where their files are. No variable here is meant to hold a token.

use std::collections::BTreeMap;

use plugwright_manifest::network::{CA_FILE_VARIABLES, PROXY_VARIABLES};
use plugwright_registry::{ExtensionContext, Origin};

/// Single programs' own settings for proxies and certificates.
const NETWORK: &[&str] = &[
    "NODE_USE_ENV_PROXY",
    "npm_config_proxy",
    "NPM_CONFIG_PROXY",
    "npm_config_https_proxy",
    "NPM_CONFIG_HTTPS_PROXY",
    "npm_config_noproxy",
    "NPM_CONFIG_NOPROXY",
    "SSL_CERT_DIR",
    "NODE_USE_SYSTEM_CA",
    "npm_config_cafile",
    "NPM_CONFIG_CAFILE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
    "DENO_CERT",
];
const DISPLAY: &[&str] = &["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"];
/// Where runtimes keep their files and sockets.
const FOLDERS: &[&str] = &[
    "XDG_RUNTIME_DIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "UV_CACHE_DIR",
    "UV_TOOL_DIR",
    "UV_PYTHON_INSTALL_DIR",
    "BUN_INSTALL",
    "BUN_INSTALL_CACHE_DIR",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
    "CONTAINER_HOST",
];
/// The addresses of package registries. Users often write a token into these.
const REGISTRIES: &[&str] = &[
    "npm_config_registry",
    "NPM_CONFIG_REGISTRY",
    "BUN_CONFIG_REGISTRY",
    "COREPACK_NPM_REGISTRY",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_PYTHON_INSTALL_MIRROR",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
];

/// The defaults of a server on this machine.
#[derive(Default)]
pub(crate) struct Defaults {
    pub(crate) values: BTreeMap<String, String>,
    /// The registry variables whose credentials were taken out.
    pub(crate) stripped: Vec<&'static str>,
}

impl Defaults {
    /// Reads them from the environment or the home's `env`, apart from those in `declared`.
    pub(crate) fn read(context: &ExtensionContext, origin: &Origin, declared: &[&String]) -> Self {
        let mut defaults = Self::default();
        let value_of = |name| {
            if is_among(name, declared) { None } else { context.plugin_variable(origin, name) }
        };
        for name in plain_names() {
            if let Some(value) = value_of(name) {
                defaults.values.insert(name.to_owned(), value);
            }
        }
        // Leaving such a variable out would have packages come from the public registry instead.
        for &name in REGISTRIES {
            let Some(value) = value_of(name) else { continue };
            let addresses: String =
                value.split_inclusive(char::is_whitespace).map(without_credentials).collect();
            if addresses != value {
                defaults.stripped.push(name);
            }
            defaults.values.insert(name.to_owned(), addresses);
        }
        defaults
    }
}

/// The defaults that a server in another environment inherits there. The registries are not among
/// them, since their values cannot be checked for credentials from here.
pub(crate) fn remote_names(declared: &[&String]) -> Vec<&'static str> {
    plain_names().filter(|name| !is_among(name, declared)).collect()
}

/// Of the defaults, a sandboxed server gets only these, so that its packages come from the user's
/// registry. The others name proxies, folders and sockets that it cannot reach.
pub(crate) fn names_a_registry(variable: &str) -> bool {
    REGISTRIES.contains(&variable)
}

fn plain_names() -> impl Iterator<Item = &'static str> {
    [PROXY_VARIABLES, CA_FILE_VARIABLES, NETWORK, DISPLAY, FOLDERS].into_iter().flatten().copied()
}

/// Letter case does not count, or a default `https_proxy` could outrank a declared `HTTPS_PROXY`.
fn is_among(name: &str, declared: &[&String]) -> bool {
    declared.iter().any(|declared| declared.eq_ignore_ascii_case(name))
}

/// The address without its user name and password.
fn without_credentials(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else { return address.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    match authority.rfind('@') {
        Some(at) => format!("{scheme}://{}", &rest[at + 1..]),
        None => address.to_owned(),
    }
}
