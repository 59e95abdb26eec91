//! Where a plugin's files are.

mod read;
mod stored;

use std::fmt;

use plugwright_manifest::PackagePath;

pub(crate) use self::read::Base;
use crate::archive::ArchiveLocation;
use crate::{ArchiveSource, GitRevision, GitSource, NpmSource};

/// Where a plugin's files are.
///
/// It is serialised as a catalog's `source` object, without credentials, in any self-describing
/// format. A [pinned](crate::Fetched::pinned) source is thus fit for a lock file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PluginSource {
    /// A folder of the marketplace.
    Local(PackagePath),
    /// A folder of a git repository.
    #[non_exhaustive]
    Git {
        /// The repository and revision.
        repository: GitSource,
        /// The plugin's folder in it.
        path: PackagePath,
    },
    /// A package in an npm registry.
    Npm(NpmSource),
    /// A ZIP or tar file, on the web or in the marketplace.
    Archive(ArchiveSource),
    /// A kind of source that other hosts know and Plugwright does not fetch.
    Unsupported(String),
}

impl PluginSource {
    /// The folder `path` of a repository.
    pub fn git(repository: GitSource, path: PackagePath) -> Self {
        Self::Git { repository, path }
    }

    /// Whether the source always yields the same content. A folder of the marketplace does not.
    pub fn is_pinned(&self) -> bool {
        match self {
            Self::Git { repository, .. } => matches!(repository.revision(), GitRevision::Commit(_)),
            Self::Npm(package) => package.integrity.is_some(),
            Self::Archive(archive) => archive.checksum.is_some(),
            Self::Local(_) | Self::Unsupported(_) => false,
        }
    }

    /// Whether both come from one repository, npm package, web origin or marketplace.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Local(_), Self::Local(_)) => true,
            (Self::Git { repository: one, .. }, Self::Git { repository: other, .. }) => {
                one.is_same_repository(other)
            }
            (Self::Npm(one), Self::Npm(other)) => {
                let registry =
                    |source: &NpmSource| source.registry.as_ref().map(ToString::to_string);
                one.package() == other.package() && registry(one) == registry(other)
            }
            (Self::Archive(one), Self::Archive(other)) => match (&one.place, &other.place) {
                (ArchiveLocation::Web(one), ArchiveLocation::Web(other)) => {
                    one.url().origin() == other.url().origin()
                }
                (one, other) => {
                    matches!((one, other), (ArchiveLocation::Local(_), ArchiveLocation::Local(_)))
                }
            },
            _ => false,
        }
    }

    /// Whether the files are inside the marketplace, so that nothing need be downloaded.
    pub fn is_in_marketplace(&self) -> bool {
        matches!(
            self,
            Self::Local(_) | Self::Archive(ArchiveSource { place: ArchiveLocation::Local(_), .. })
        )
    }

    /// Gives a stored source back its credentials, if `listed` is at the same address.
    #[must_use]
    pub fn with_credentials_of(mut self, listed: &Self) -> Self {
        match (&mut self, listed) {
            (Self::Git { repository, .. }, Self::Git { repository: listed, .. })
                if repository.is_same_repository(listed) =>
            {
                let sparse_paths = repository.sparse_paths().to_vec();
                *repository = listed
                    .clone()
                    .with_revision(repository.revision().clone())
                    .with_sparse_paths(sparse_paths);
            }
            (
                Self::Npm(NpmSource { registry: Some(own), .. }),
                Self::Npm(NpmSource { registry: Some(listed), .. }),
            )
            | (
                Self::Archive(ArchiveSource { place: ArchiveLocation::Web(own), .. }),
                Self::Archive(ArchiveSource { place: ArchiveLocation::Web(listed), .. }),
            ) if own.is_same(listed) => *own = listed.clone(),
            _ => {}
        }
        self
    }
}

/// Shows the source without credentials.
impl fmt::Display for PluginSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => write!(formatter, "./{}", path.as_str()),
            Self::Git { repository, path } if path.is_root() => repository.fmt(formatter),
            Self::Git { repository, path } => write!(formatter, "{repository} ({path})"),
            Self::Npm(package) => package.fmt(formatter),
            Self::Archive(archive) => archive.fmt(formatter),
            Self::Unsupported(kind) => write!(formatter, "{kind} (unsupported)"),
        }
    }
}
