//! How local a source is. A catalog or redirect may not point to a place more local than itself.

use url::Host;

use crate::archive::ArchiveLocation;
use crate::{GitSource, MarketplaceSource, PluginSource, WebAddress};

/// Ordered from most to least local.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Location {
    /// A path on this machine.
    Disk,
    /// A server on this machine.
    Loopback,
    Remote,
}

impl Location {
    pub(crate) fn of_marketplace(source: &MarketplaceSource) -> Self {
        match source {
            MarketplaceSource::Folder(_) => Self::Disk,
            MarketplaceSource::Git(repository) => Self::of_repository(repository),
            MarketplaceSource::Web(address) => Self::of_address(address),
            MarketplaceSource::Package(package) if package.file().is_some() => Self::Disk,
            MarketplaceSource::Package(package) => {
                package.address().map_or(Self::Remote, Self::of_address)
            }
        }
    }

    /// `None` for a source that names no place outside its marketplace.
    pub(crate) fn of_source(source: &PluginSource) -> Option<Self> {
        match source {
            PluginSource::Git { repository, .. } => Some(Self::of_repository(repository)),
            PluginSource::Npm(package) => package.registry.as_ref().map(Self::of_address),
            PluginSource::Archive(archive) => match &archive.place {
                ArchiveLocation::Web(address) => Some(Self::of_address(address)),
                ArchiveLocation::Local(_) => None,
            },
            PluginSource::Local(_) | PluginSource::Unsupported(_) => None,
        }
    }

    pub(crate) fn of_address(address: &WebAddress) -> Self {
        Self::of_host(address.host())
    }

    pub(crate) fn of_repository(repository: &GitSource) -> Self {
        match repository.host() {
            Some(host) if !repository.is_on_disk() => Self::of_host(&host),
            _ => Self::Disk,
        }
    }

    /// Parsing normalizes spellings such as `0x7f.1`. Connecting to `0.0.0.0` reaches this machine.
    fn of_host(host: &str) -> Self {
        let is_this_machine = match Host::parse(host) {
            Ok(Host::Domain(name)) => {
                name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
            }
            Ok(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Ok(Host::Ipv6(address)) => {
                let address = address.to_canonical();
                address.is_loopback() || address.is_unspecified()
            }
            Err(_) => false,
        };
        if is_this_machine { Self::Loopback } else { Self::Remote }
    }
}
