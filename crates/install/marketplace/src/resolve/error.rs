//! Why no set of versions satisfies the requirements.

use std::fmt;

use plugwright_manifest::{PluginId, Version};

use super::{IndexError, Requirement};
use crate::summary::abbreviate;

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

/// Why no set of versions satisfies the requirements.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DependencyError {
    /// No marketplace offers the plugin.
    #[error("`{}` is not offered: {chain}", chain.needed.plugin)]
    #[non_exhaustive]
    Missing {
        /// How the plugin came to be needed.
        chain: Box<Chain>,
    },
    /// The plugin is offered, but at no version in the range.
    #[error("`{}` is offered only at {}: {chain}", chain.needed.plugin, abbreviate(offered))]
    #[non_exhaustive]
    NoVersion {
        /// How the plugin came to be needed.
        chain: Box<Chain>,
        /// The versions on offer.
        offered: Vec<Version>,
    },
    /// Two plugins need different versions of a third.
    #[error("no version of `{}` suits both `{first}` and `{second}`", first.needed.plugin)]
    #[non_exhaustive]
    Conflict {
        /// One requirement.
        first: Box<Chain>,
        /// The requirement that it conflicts with.
        second: Box<Chain>,
    },
    /// Plugins need each other.
    #[error("the dependencies form a cycle: {chain}")]
    #[non_exhaustive]
    Cycle {
        /// How the plugin came to be needed.
        chain: Box<Chain>,
    },
    /// A dependency lies in a marketplace that the wanted plugin's own does not allow.
    #[error("the marketplace `{marketplace}` does not allow dependencies on `{}`: {chain}", chain.needed.plugin.marketplace())]
    #[non_exhaustive]
    OtherMarketplace {
        /// The marketplace that does not allow it.
        marketplace: String,
        /// How the plugin came to be needed.
        chain: Box<Chain>,
    },
    /// A manifest's dependency cannot be understood.
    #[error("`{plugin}` has an invalid dependency on `{dependency}`: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// The plugin with the manifest.
        plugin: PluginId,
        /// The dependency's name.
        dependency: String,
        /// The reason.
        cause: String,
        /// How to fix the dependency.
        hint: &'static str,
    },
    /// The index could not answer.
    #[error("{cause} (needed as {chain})")]
    #[non_exhaustive]
    Index {
        /// How the plugin came to be needed.
        chain: Box<Chain>,
        /// The reason.
        cause: IndexError,
    },
    /// The search reached its limit of backjumps.
    #[error("too many combinations of versions were tried; the last failed because {0}")]
    TooComplex(Box<DependencyError>),
}

impl DependencyError {
    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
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
        };
        Some(hint.to_owned())
    }
}
