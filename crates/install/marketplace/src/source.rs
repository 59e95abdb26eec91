//! Where a marketplace comes from, as a user writes it.

use std::fmt;
use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;

use crate::{AddressError, Catalog, GitError, GitRevision, GitSource, WebAddress};

/// The place of a catalog.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MarketplaceSource {
    /// An absolute folder on this machine, read live.
    Folder(PathBuf),
    /// A git repository.
    Git(GitSource),
    /// A catalog file on the web.
    Web(WebAddress),
}

/// Why a text names no marketplace.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The text looks like a path, but nothing is there.
    #[error("the folder `{}` does not exist", .0.display())]
    NoSuchFolder(PathBuf),
    /// The text is not a usable git address or revision.
    #[error(transparent)]
    Git(#[from] GitError),
    /// The text is not an address that a catalog may be downloaded from.
    #[error(transparent)]
    Address(#[from] AddressError),
}

impl SourceError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoSuchFolder(_) => {
                Some("give a folder, `owner/repo`, a git address or the address of a catalog file")
            }
            Self::Address(error) => Some(error.hint()),
            Self::Git(error) => return error.hint(),
        };
        hint.map(str::to_owned)
    }
}

impl MarketplaceSource {
    /// Reads a folder, a catalog file, `owner/repo[@ref]` or a git address with an optional `#ref`.
    ///
    /// Relative paths start at `working_folder`. A folder that exists beats the shorthand. An HTTP
    /// address is a catalog file if its path ends in `.json` or it has a query, and else is git.
    pub fn parse(text: &str, working_folder: &Path) -> Result<Self, SourceError> {
        let text = text.trim();
        if is_catalog_address(text) {
            return Ok(Self::Web(text.parse()?));
        }
        let path = match (text.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => working_folder.join(text),
        };
        if let Ok(real) = dunce::canonicalize(&path) {
            let is_bare_repository = real.join("HEAD").is_file() && real.join("objects").is_dir();
            if is_bare_repository {
                let repository = GitSource::new(&real.to_string_lossy(), GitRevision::Default)?;
                return Ok(Self::Git(repository));
            }
            return Ok(Self::Folder(Catalog::root_of(&real).to_owned()));
        }
        let is_path = text.starts_with(['.', '~'])
            || Path::new(text).is_absolute()
            || !text.contains(['/', ':']);
        if is_path {
            return Err(SourceError::NoSuchFolder(path));
        }
        let shorthand_ref =
            || text.split_once('@').filter(|(name, _)| name.contains('/') && !name.contains(':'));
        let (address, reference) = text.split_once('#').or_else(shorthand_ref).unzip();
        let revision = reference.map_or(Ok(GitRevision::Default), str::parse)?;
        Ok(Self::Git(GitSource::new(address.unwrap_or(text), revision)?))
    }

    /// Whether both name one folder, or one repository at one revision however it is spelt.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder(one), Self::Folder(other)) => is_same_folder(one, other),
            (Self::Git(one), Self::Git(other)) => {
                one.is_same_repository(other) && one.revision() == other.revision()
            }
            (Self::Web(one), Self::Web(other)) => one.is_same(other),
            _ => false,
        }
    }

    /// A name for a marketplace whose catalog has none: its folder's, or else its host's.
    pub fn default_name(&self) -> Option<String> {
        let last = |path: &str| {
            path.rsplit(['/', '\\', ':']).find(|part| !part.is_empty()).map(str::to_owned)
        };
        let written = match self {
            Self::Folder(path) => path.file_name()?.to_string_lossy().into_owned(),
            Self::Git(source) => last(
                source.url_without_credentials().trim_end_matches('/').trim_end_matches(".git"),
            )?,
            Self::Web(address) => last(Catalog::root_address(address).url().path())
                .unwrap_or_else(|| address.host().to_owned()),
        };
        let words = written.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        PluginId::check_marketplace_name(&name).ok()?;
        Some(name)
    }
}

fn is_catalog_address(text: &str) -> bool {
    let lower = text.split('#').next().unwrap_or_default().to_ascii_lowercase();
    (lower.starts_with("https://") || lower.starts_with("http://"))
        && (lower.ends_with(".json") || lower.contains('?'))
}

pub(crate) fn is_same_folder(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    one == other || real(one) == real(other)
}

/// Shows the source without credentials.
impl fmt::Display for MarketplaceSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(formatter),
            Self::Git(source) => source.fmt(formatter),
            Self::Web(address) => address.fmt(formatter),
        }
    }
}
