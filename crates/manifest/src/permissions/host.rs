//! A host in a permission.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use url::Host;

/// The ports that a host without one stands for.
const WEB_PORTS: [u16; 2] = [80, 443];

/// `example.com`, `*.example.com`, `*` or an IP address, with an optional `:port`.
///
/// Without a port it means 80 and 443. A `*` stands for names only, and never for `localhost`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct HostPattern {
    name: Name,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Name {
    Exact(String),
    /// Every name that ends in this text, which is empty or starts with a dot.
    Ending(String),
    Address(IpAddr),
}

impl HostPattern {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => (name, Some(port.parse().ok()?)),
            _ => (text, None),
        };
        let name = match name.strip_prefix("*.") {
            _ if name == "*" => Name::Ending(String::new()),
            Some(parent) => match Name::parse(parent)? {
                Name::Exact(parent) => Name::Ending(format!(".{parent}")),
                _ => return None,
            },
            None => Name::parse(name)?,
        };
        Some(Self { name, port })
    }

    /// The pattern of one connection. `host` is a name or an address as a URL has it.
    pub fn exact(host: &str, port: u16) -> Option<Self> {
        Some(Self { name: Name::parse(host)?, port: Some(port) })
    }

    /// The pattern of one connection to an address.
    pub fn of_address(address: IpAddr, port: u16) -> Self {
        Self { name: Name::Address(address.to_canonical()), port: Some(port) }
    }

    /// The same host without its port, if that is 80 or 443.
    #[must_use]
    pub fn without_web_port(self) -> Self {
        Self { port: self.port.filter(|port| !WEB_PORTS.contains(port)), ..self }
    }

    /// Its name in lower case, or its address without brackets. `None` if it has a `*`.
    pub fn host(&self) -> Option<String> {
        match &self.name {
            Name::Exact(name) => Some(name.clone()),
            Name::Address(address) => Some(address.to_string()),
            Name::Ending(_) => None,
        }
    }

    /// Whether it allows every connection that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let has_port = match (self.port, other.port) {
            (None, Some(port)) => WEB_PORTS.contains(&port),
            (own, other) => own == other,
        };
        let has_name = match (&self.name, &other.name) {
            (Name::Ending(ending), Name::Exact(name) | Name::Ending(name)) => {
                name.ends_with(ending) && name != "localhost"
            }
            (own, other) => own == other,
        };
        has_port && has_name
    }
}

impl Name {
    /// Each spelling of a host gives one value, so that `0x7f.1` is known for `127.0.0.1`.
    fn parse(text: &str) -> Option<Self> {
        match Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()? {
            Host::Ipv4(address) => Some(Self::Address(address.into())),
            Host::Ipv6(address) => Some(Self::Address(address.to_canonical())),
            Host::Domain(name) => {
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
                let is_label = |label: &str| !label.is_empty() && label.chars().all(is_plain);
                let is_name = name.len() <= 253 && name.split('.').all(is_label);
                if is_name { Some(Self::Exact(name)) } else { None }
            }
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Name::Exact(name) => write!(formatter, "{name}")?,
            Name::Ending(ending) => write!(formatter, "*{ending}")?,
            Name::Address(IpAddr::V4(address)) => write!(formatter, "{address}")?,
            Name::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]")?,
        }
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}
