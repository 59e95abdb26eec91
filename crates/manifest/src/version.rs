//! Version texts that are safe as folder names, and their order.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A text matching `[A-Za-z0-9][A-Za-z0-9._+-]{0,63}`.
///
/// Semantic versions sort by their own rules, so 1.10.0 is above 1.9.0. Every other version
/// sorts below them, with its numbers compared by value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(String);

/// A text that cannot name a version.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a valid version")]
pub struct VersionError(String);

impl VersionError {
    /// What a valid version looks like.
    pub fn hint(&self) -> &'static str {
        "use up to 64 ASCII letters, digits, `.`, `_`, `+` and `-`, such as `1.0.0`"
    }
}

impl Version {
    /// The most characters in a version.
    pub const MAX_LENGTH: usize = 64;

    /// The version as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The semantic version, if it is one.
    pub fn semantic(&self) -> Option<semver::Version> {
        self.0.parse().ok()
    }

    fn parts(&self) -> impl Iterator<Item = (Option<u64>, &str)> {
        self.0.split(['.', '-', '+', '_']).map(|part| (part.parse().ok(), part))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.semantic()
            .cmp(&other.semantic())
            .then_with(|| self.parts().cmp(other.parts()))
            .then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl TryFrom<String> for Version {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Self, VersionError> {
        let valid = text.len() <= Self::MAX_LENGTH
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte));
        if valid { Ok(Self(text)) } else { Err(VersionError(text)) }
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        text.to_owned().try_into()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.0
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
