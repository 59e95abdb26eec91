//! Which marketplaces may be used.

use std::path::{Path, PathBuf};

use fancy_regex::Regex;

use crate::source::is_same_folder;
use crate::{GitRevision, GitSource, MarketplaceSource, WebAddress};

/// Names that only a host or an administrator may bind to a source.
const RESERVED_NAMES: &[&str] = &["openai-curated"];

/// The rules of admission. The default admits every source under an unreserved name.
#[derive(Clone, Debug, Default)]
pub struct MarketplacePolicy {
    /// A source must be on each of these lists.
    allow_lists: Vec<Vec<AllowedSource>>,
    managed: Vec<(String, MarketplaceSource)>,
    invalid_rule: Option<String>,
}

/// One entry of an allow-list.
#[derive(Clone, Debug)]
pub struct AllowedSource(Rule);

#[derive(Clone, Debug)]
enum Rule {
    Git(GitSource),
    Host(Box<Regex>),
    Folder(PathBuf),
    Web(WebAddress),
    Npm(String),
}

/// Why a marketplace is not admitted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PolicyError {
    /// Restrictions are on, and the source is not on the list.
    #[error("policy does not allow the source `{0}`")]
    NotAllowed(String),
    /// Restrictions are on, and the config does not say where the marketplace comes from.
    #[error("policy allows only configured marketplaces, and `{0}` is not one")]
    NotConfigured(String),
    /// The name is bound to another source.
    #[error("the name `{0}` is reserved for a managed marketplace")]
    ReservedName(String),
    /// The marketplace's files are not where the config puts them.
    #[error("the marketplace `{name}` really lies at `{}`, which policy does not allow", real.display())]
    #[non_exhaustive]
    Misplaced {
        /// The marketplace.
        name: String,
        /// Where its files are.
        real: PathBuf,
    },
    /// A rule cannot be understood, so nothing is admitted.
    #[error("no source is allowed, because the policy is invalid: {0}")]
    InvalidRule(String),
}

impl PolicyError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::ReservedName(_) => "add it under another name with `--name`",
            Self::InvalidRule(_) => "ask your administrator to correct `requirements.toml`",
            _ => "ask your administrator to allow it in `requirements.toml`",
        };
        Some(hint.to_owned())
    }
}

impl AllowedSource {
    /// This repository: at any revision, unless `source` names one.
    pub fn git(source: GitSource) -> Self {
        Self(Rule::Git(source))
    }

    /// The npm package of this name, at any version.
    pub fn npm(package: String) -> Self {
        Self(Rule::Npm(package))
    }

    /// The catalog or archive at this address.
    pub fn web(address: WebAddress) -> Self {
        Self(Rule::Web(address))
    }

    /// Every repository, catalog and archive on a host that this unanchored expression matches.
    pub fn host_pattern(pattern: &str) -> Result<Self, PolicyError> {
        let regex = Regex::new(pattern)
            .map_err(|error| PolicyError::InvalidRule(format!("`{pattern}`: {error}")))?;
        Ok(Self(Rule::Host(Box::new(regex))))
    }

    /// The folder or archive at this absolute path.
    pub fn folder(path: PathBuf) -> Result<Self, PolicyError> {
        if !path.is_absolute() {
            let cause = format!("`{}` is not an absolute path", path.display());
            return Err(PolicyError::InvalidRule(cause));
        }
        Ok(Self(Rule::Folder(path)))
    }

    fn allows(&self, source: &MarketplaceSource) -> bool {
        match (&self.0, source) {
            (Rule::Git(rule), MarketplaceSource::Git(git)) => {
                rule.is_same_repository(git)
                    && [&GitRevision::Default, git.revision()].contains(&rule.revision())
            }
            (Rule::Host(pattern), MarketplaceSource::Git(git)) => {
                git.host().is_some_and(|host| pattern.is_match(&host).unwrap_or(false))
            }
            (Rule::Host(pattern), MarketplaceSource::Web(address)) => {
                pattern.is_match(address.host()).unwrap_or(false)
            }
            (Rule::Web(rule), MarketplaceSource::Web(address)) => rule.is_same(address),
            (Rule::Folder(rule), MarketplaceSource::Folder(folder)) => is_same_folder(rule, folder),
            (Rule::Npm(name), MarketplaceSource::Package(package)) => {
                package.npm().is_some_and(|npm| npm.package() == name)
            }
            (_, MarketplaceSource::Package(package)) => {
                let address = package.address().cloned().map(MarketplaceSource::Web);
                let place = address.or(package.file().map(MarketplaceSource::Folder));
                place.is_some_and(|place| self.allows(&place))
            }
            _ => false,
        }
    }
}

impl MarketplacePolicy {
    /// Admits only these sources. A second list narrows the first, and never widens it.
    #[must_use]
    pub fn restricted_to(mut self, allowed: Vec<AllowedSource>) -> Self {
        self.allow_lists.push(allowed);
        self
    }

    /// Binds a name to one source, which is then admitted whatever the lists say.
    /// The first binding of a name stands.
    #[must_use]
    pub fn with_managed(mut self, name: impl Into<String>, source: MarketplaceSource) -> Self {
        self.managed.push((name.into(), source));
        self
    }

    /// Admits nothing, because a rule that was meant to restrict cannot be read.
    #[must_use]
    pub fn with_invalid_rule(mut self, cause: impl Into<String>) -> Self {
        self.invalid_rule.get_or_insert(cause.into());
        self
    }

    /// The names that are bound to a source.
    pub fn managed(&self) -> impl Iterator<Item = (&str, &MarketplaceSource)> {
        self.managed.iter().map(|(name, source)| (name.as_str(), source))
    }

    /// Checks a source before anything is fetched from it, when its name is not known yet.
    pub fn admit_source(&self, source: &MarketplaceSource) -> Result<(), PolicyError> {
        self.check_valid()?;
        let is_managed = self.managed().any(|(_, managed)| managed.is_same(source));
        if is_managed { Ok(()) } else { self.check_lists(source) }
    }

    /// Checks a marketplace by its name and its configured source, if it has one.
    pub fn admit(&self, name: &str, source: Option<&MarketplaceSource>) -> Result<(), PolicyError> {
        self.check_valid()?;
        let reserved = || Err(PolicyError::ReservedName(name.to_owned()));
        let is_reserved = RESERVED_NAMES.iter().any(|bound| bound.eq_ignore_ascii_case(name));
        match (self.managed().find(|(bound, _)| bound.eq_ignore_ascii_case(name)), source) {
            (Some((_, managed)), Some(source)) if !managed.is_same(source) => reserved(),
            (Some(_), _) => Ok(()),
            (None, Some(_)) if is_reserved => reserved(),
            (None, Some(source)) => self.check_lists(source),
            (None, None) if self.allow_lists.is_empty() => Ok(()),
            (None, None) => Err(PolicyError::NotConfigured(name.to_owned())),
        }
    }

    /// With restrictions on, checks that a checkout is not a link to some other folder.
    pub fn admit_checkout(&self, name: &str, checkout: &Path) -> Result<(), PolicyError> {
        let is_restricted =
            !self.allow_lists.is_empty() || self.managed().any(|(bound, _)| bound == name);
        if is_restricted && let Ok(real) = checkout.read_link() {
            return Err(PolicyError::Misplaced { name: name.to_owned(), real });
        }
        Ok(())
    }

    fn check_valid(&self) -> Result<(), PolicyError> {
        self.invalid_rule.clone().map_or(Ok(()), |cause| Err(PolicyError::InvalidRule(cause)))
    }

    fn check_lists(&self, source: &MarketplaceSource) -> Result<(), PolicyError> {
        let is_listed = |list: &Vec<AllowedSource>| list.iter().any(|rule| rule.allows(source));
        if !self.allow_lists.iter().all(is_listed) {
            return Err(PolicyError::NotAllowed(source.to_string()));
        }
        Ok(())
    }
}
