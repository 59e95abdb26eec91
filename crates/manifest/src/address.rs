//! Which web addresses may carry a plugin's code or data.

use url::{Host, Url};

/// Whether the address is HTTPS, or HTTP that stays on this machine.
pub fn is_secure_address(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback_address(url)
}

/// Whether the address names this machine.
pub fn is_loopback_address(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
