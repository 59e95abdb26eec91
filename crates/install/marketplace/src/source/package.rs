//! An npm package or an archive that is unpacked and then read as a marketplace.

use std::fmt;
use std::path::{Path, PathBuf};

use plugwright_manifest::PackagePath;

use super::{SourceError, is_same_folder};
use crate::archive::ArchiveLocation;
use crate::{ArchiveSource, FetchError, Fetched, Fetcher, NpmSource, PluginSource, WebAddress};

pub(super) const NPM_PREFIX: &str = "npm:";
/// The endings by which an address or a missing file is known to be an archive.
const EXTENSIONS: &[&str] = &[".zip", ".tar.gz", ".tgz", ".tar", ".mcpb", ".dxt"];

/// An npm package, or an archive on the web or on this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackageSource {
    pub(crate) content: PluginSource,
    /// The folder of an archive on this machine. It is empty for the other kinds.
    folder: PathBuf,
}

impl PackageSource {
    /// Reads `npm:NAME[@VERSION]`, the address of an archive, or a path that starts at `base`.
    /// The file need not exist.
    pub fn parse(text: &str, base: &Path) -> Result<Self, SourceError> {
        if let Some(spec) = text.strip_prefix(NPM_PREFIX) {
            // The `@` that begins a scope does not begin a version.
            let (name, version) = match spec.rsplit_once('@') {
                Some((name, version)) if !name.is_empty() => (name, Some(version.to_owned())),
                _ => (spec, None),
            };
            let package = NpmSource::new(name, version).map_err(SourceError::Npm)?;
            return Ok(Self { content: PluginSource::Npm(package), folder: PathBuf::new() });
        }
        if super::is_http(text) {
            return Ok(Self::archive(ArchiveLocation::Web(text.parse()?), PathBuf::new()));
        }
        Self::of_file(&super::absolute(text, base))
    }

    pub(super) fn of_file(file: &Path) -> Result<Self, SourceError> {
        let name = file.file_name().and_then(|name| PackagePath::ROOT.child(name.to_str()?));
        let (Some(name), Some(folder)) = (name, file.parent()) else {
            return Err(SourceError::NoSuchFile(file.to_owned()));
        };
        Ok(Self::archive(ArchiveLocation::Local(name), folder.to_owned()))
    }

    fn archive(place: ArchiveLocation, folder: PathBuf) -> Self {
        Self { content: PluginSource::Archive(ArchiveSource { place, checksum: None }), folder }
    }

    /// The archive, if it lies on this machine.
    pub fn file(&self) -> Option<PathBuf> {
        match &self.content {
            PluginSource::Archive(ArchiveSource {
                place: ArchiveLocation::Local(name), ..
            }) => Some(name.under(&self.folder)),
            _ => None,
        }
    }

    /// The archive's address, if it is on the web.
    pub fn address(&self) -> Option<&WebAddress> {
        match &self.content {
            PluginSource::Archive(ArchiveSource {
                place: ArchiveLocation::Web(address), ..
            }) => Some(address),
            _ => None,
        }
    }

    /// The package, if it comes from npm.
    pub fn npm(&self) -> Option<&NpmSource> {
        match &self.content {
            PluginSource::Npm(package) => Some(package),
            _ => None,
        }
    }

    /// Unpacks it into the new folder `into`, and pins it to its exact version or digest.
    pub fn fetch(
        &self,
        fetcher: &Fetcher,
        into: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Fetched, FetchError> {
        fetcher.fetch(&self.content, &self.folder, into, progress)
    }

    /// This package at the version or digest that an earlier [`fetch`](Self::fetch) returned.
    /// `None` if `pinned` is another package, so a lock file cannot choose where to fetch from.
    pub fn pinned_as(&self, pinned: &PluginSource) -> Option<Self> {
        let content = match (&self.content, pinned) {
            (PluginSource::Npm(_), _) if pinned.has_origin_of(&self.content) => pinned.clone(),
            (PluginSource::Archive(own), PluginSource::Archive(locked)) => {
                PluginSource::Archive(ArchiveSource {
                    place: own.place.clone(),
                    checksum: locked.checksum.clone(),
                })
            }
            _ => return None,
        };
        Some(Self { content, folder: self.folder.clone() })
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        if let (Some(one), Some(other)) = (self.file(), other.file()) {
            return is_same_folder(&one, &other);
        }
        if let (Some(one), Some(other)) = (self.address(), other.address()) {
            return one.is_same(other);
        }
        self == other
    }

    /// The package's name, or the archive's without its extension.
    pub(super) fn name(&self) -> String {
        let path = match (self.npm(), self.address()) {
            (Some(package), _) => return package.package().to_owned(),
            (None, Some(address)) => PathBuf::from(address.url().path()),
            (None, None) => self.file().unwrap_or_default(),
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        stem.trim_end_matches(".tar").to_owned()
    }
}

pub(super) fn has_archive_extension(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    EXTENSIONS.iter().any(|extension| path.ends_with(extension))
}

/// Shows the source without credentials, in the form that [`parse`](PackageSource::parse) reads.
impl fmt::Display for PackageSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file() {
            Some(file) => file.display().fmt(formatter),
            None => self.content.fmt(formatter),
        }
    }
}
