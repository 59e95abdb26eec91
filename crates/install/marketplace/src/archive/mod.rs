//! ZIP and tar archives as sources.

pub(crate) mod layout;
mod members;
mod unpack;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use plugwright_manifest::limits::{NESTING_LEVELS, PACKAGE_BYTES, PACKAGE_FILES};
use plugwright_manifest::{PackagePath, PathError};

pub(crate) use self::members::{Member, MemberKind};
pub(crate) use self::unpack::unpack;
use crate::checksum::{Algorithm, Checksum};
use crate::fetch::{inside, unreadable};
use crate::{FetchError, Fetcher, WebAddress};

/// A ZIP, tar or gzipped tar file, with the plugin at its top or in one wrapper folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArchiveSource {
    pub(crate) place: ArchiveLocation,
    pub(crate) checksum: Option<Checksum>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ArchiveLocation {
    Web(WebAddress),
    /// A file of the marketplace.
    Local(PackagePath),
}

/// Why an archive is not unpacked, or a folder not packed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveError {
    /// The first bytes match no known archive format.
    #[error("it is not a ZIP, tar or gzipped tar file")]
    UnknownFormat,
    /// The archive cannot be read to its end.
    #[error("it cannot be read: {0}")]
    Damaged(String),
    /// The archive holds no file.
    #[error("it has no files")]
    Empty,
    /// A path could lead out of the package.
    #[error("the path `{path}` is not allowed: {cause}")]
    #[non_exhaustive]
    Path {
        /// The path in the package.
        path: String,
        /// The reason.
        cause: PathError,
    },
    /// A link does not end inside the package.
    #[error("the link `{path}` to `{target}` leaves the package or loops")]
    #[non_exhaustive]
    Link {
        /// The path in the package.
        path: String,
        /// Where the link leads.
        target: String,
    },
    /// Two paths would collide on a case-insensitive file system.
    #[error("`{0}` and `{1}` differ only in letter case")]
    LetterCase(String, String),
    /// One path is given as two kinds of member, or a member lies under a link.
    #[error("`{0}` is more than one of file, folder and link")]
    Clash(String),
    /// A device, pipe or socket.
    #[error("`{0}` is not a file, folder or link")]
    Special(String),
    /// Past [`PACKAGE_BYTES`].
    #[error("its content is over the limit of {} MiB", PACKAGE_BYTES >> 20)]
    TooLarge,
    /// Past [`PACKAGE_FILES`].
    #[error("it has over {PACKAGE_FILES} files or folders")]
    TooManyFiles,
    /// Past [`NESTING_LEVELS`].
    #[error("its folders nest over {NESTING_LEVELS} levels")]
    TooDeep,
    /// The names, headers or links would cost too much to check.
    #[error("its names, headers or links are over the limit for one archive")]
    TooMuchMetadata,
}

impl ArchiveError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::UnknownFormat => {
                "check that the address gives the file itself, and not a page or a login form"
            }
            Self::Link { .. } => {
                "the package's author must replace the link with a copy, or with a relative link inside it"
            }
            Self::LetterCase(..) | Self::Clash(_) => "the package's author must rename one of them",
            Self::TooLarge | Self::TooManyFiles | Self::TooDeep | Self::TooMuchMetadata => {
                "the package's author must leave out what it does not need"
            }
            _ => "the package's author must build it again",
        };
        Some(hint.to_owned())
    }
}

impl ArchiveSource {
    /// The SHA-256 that the file must have, in hex.
    pub fn sha256(&self) -> Option<String> {
        self.checksum.as_ref().map(Checksum::hex)
    }

    pub(crate) fn fetch(
        &self,
        fetcher: &Fetcher,
        marketplace_root: &Path,
        into: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Self, FetchError> {
        let file = match &self.place {
            ArchiveLocation::Web(address) => fetcher.download(address, into, progress).run()?,
            ArchiveLocation::Local(path) => {
                self.private_copy(&inside(marketplace_root, path, self)?, into)?
            }
        };
        let found = Checksum::of(Algorithm::Sha256, &file)
            .map_err(|error| FetchError::disk(into, error))?;
        if let Some(expected) = &self.checksum
            && *expected != found
        {
            let expected = expected.labelled_hex();
            let found = found.labelled_hex();
            return Err(FetchError::Checksum { name: self.to_string(), expected, found });
        }
        unpack(&file, &self.to_string(), into)?;
        Ok(Self { place: self.place.clone(), checksum: Some(found) })
    }

    /// Copies a local archive, so that it cannot change between the checksum and the unpacking.
    fn private_copy(&self, original: &Path, into: &Path) -> Result<File, FetchError> {
        let metadata = original.metadata().map_err(|error| unreadable(self, error))?;
        if !metadata.is_file() {
            return Err(unreadable(self, "it is not a regular file"));
        } else if metadata.len() > PACKAGE_BYTES {
            return Err(FetchError::TooLarge { address: self.to_string(), limit: PACKAGE_BYTES });
        }
        let mut content =
            File::open(original).map_err(|error| unreadable(self, error))?.take(PACKAGE_BYTES);
        tempfile::tempfile_in(into)
            .and_then(|mut copy| io::copy(&mut content, &mut copy).map(|_| copy))
            .map_err(|error| FetchError::disk(into, error))
    }
}

/// Shows the place without credentials.
impl fmt::Display for ArchiveSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            ArchiveLocation::Web(address) => address.fmt(formatter),
            ArchiveLocation::Local(path) => write!(formatter, "./{}", path.as_str()),
        }
    }
}
