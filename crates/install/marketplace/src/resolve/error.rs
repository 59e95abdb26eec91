//! Why no set of versions will do.

use std::fmt;

use plugwright_manifest::{PluginId, Version};

use super::{IndexError, Requirement};
use crate::catalog::listed;

/// How a plugin came to be needed, shown as `app@team 1.0.0 -> lib@team ^2`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chain {
    /// From the wanted or installed plugin down to the one that has the requirement.
    pub through: Vec<(PluginId, Version)>,
    /// What is needed at the end.
    pub needed: Requirement,
}

impl fmt::Display for Chain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (plugin, version) in &self.through {
            write!(formatter, "{plugin} {version} -> ")?;
        }
        self.needed.fmt(formatter)
    }
}

/// Why no set of versions will do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum ResolveError {
    /// No marketplace offers the plugin.
    #[error("`{}` is not offered: {chain}", chain.needed.plugin)]
    Missing { chain: Box<Chain> },
    /// It is offered, but not in the range.
    #[error("`{}` is offered only at {}: {chain}", chain.needed.plugin, listed(offered))]
    NoVersion { chain: Box<Chain>, offered: Vec<Version> },
    /// Two plugins need different versions of a third.
    #[error("no version of `{}` suits both `{first}` and `{second}`", first.needed.plugin)]
    Conflict { first: Box<Chain>, second: Box<Chain> },
    /// Plugins need each other.
    #[error("the dependencies form a cycle: {chain}")]
    Cycle { chain: Box<Chain> },
    /// A dependency lies in a marketplace that the wanted plugin's own does not allow.
    #[error("the marketplace `{marketplace}` does not allow dependencies on `{}`: {chain}", chain.needed.plugin.marketplace())]
    OtherMarketplace { marketplace: String, chain: Box<Chain> },
    /// A manifest's dependency cannot be understood.
    #[error("`{plugin}` has an invalid dependency on `{dependency}`: {cause}")]
    Invalid { plugin: PluginId, dependency: String, cause: String, hint: &'static str },
    /// The index could not answer.
    #[error("{cause} (needed as {chain})")]
    Index { chain: Box<Chain>, cause: IndexError },
    /// The search was given up.
    #[error("too many combinations of versions were tried; the last failed because {0}")]
    TooComplex(Box<ResolveError>),
}

impl ResolveError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Missing { .. } | Self::NoVersion { .. } => {
                "add or update its marketplace; a beta or alpha service needs `services.stage`"
            }
            Self::Conflict { .. } => {
                "update the plugins that need it together, or remove one of them"
            }
            Self::Cycle { .. } => "one of these plugins must drop its dependency",
            Self::OtherMarketplace { .. } => {
                "install the dependency first, or list its marketplace in the catalog's `allowCrossMarketplaceDependenciesOn`"
            }
            Self::Invalid { hint, .. } => hint,
            Self::TooComplex(_) => "ask for narrower versions",
            Self::Index { .. } => return None,
        })
    }
}
