//! Choosing one version of each needed plugin, and the order to install them in. No I/O.

mod error;
mod order;
mod search;

use std::fmt;

use plugwright_manifest::{Dependency, PluginId, PluginManifest, Version, VersionRange};

pub use self::error::{Chain, DependencyError};

/// A plugin that is wanted or needed, at some versions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirement {
    /// The plugin.
    pub plugin: PluginId,
    /// The acceptable versions; `None` means any.
    pub range: Option<VersionRange>,
    /// Whether a lower major version is acceptable when none is in the range.
    pub allow_downgrade: bool,
}

/// A plugin that is already installed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstalledVersion {
    /// The plugin.
    pub plugin: PluginId,
    /// The installed version.
    pub version: Version,
    /// The plugin's dependencies, which a new version of another plugin must not break.
    pub requirements: Vec<Requirement>,
}

/// One plugin of a solution.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resolved {
    /// The plugin.
    pub plugin: PluginId,
    /// The chosen version.
    pub version: Version,
    /// The first plugin that depends on this one; `None` if it was requested directly.
    pub needed_by: Option<PluginId>,
    /// Whether this is a dependency whose installed version stays.
    pub is_kept: bool,
}

/// Why a [`PluginIndex`] cannot answer. Such an error ends the search.
pub type IndexError = Box<dyn std::error::Error + Send + Sync>;

/// What the marketplaces offer. Each question is asked once, and only when the answer matters.
pub trait PluginIndex {
    /// The versions that may be installed, in any order; none for an unknown plugin.
    ///
    /// A plugin without versions is given any one that is not SemVer, such as `local`.
    fn versions(&mut self, plugin: &PluginId) -> Result<Vec<Version>, IndexError>;

    /// What one of those versions needs.
    fn requirements(
        &mut self,
        plugin: &PluginId,
        version: &Version,
    ) -> Result<Vec<Requirement>, IndexError>;

    /// Whether the plugins of `marketplace` may bring in those of `other`. See
    /// [`Catalog::allows_dependencies_on`](crate::Catalog::allows_dependencies_on).
    fn allows_dependencies_on(&mut self, marketplace: &str, other: &str) -> bool {
        let _ = (marketplace, other);
        false
    }
}

/// Chooses versions for `wanted` and all that they need, and lists each after its dependencies.
///
/// A wanted plugin gets the best version on offer. A dependency keeps its installed version if
/// that is acceptable. Lower versions are tried when higher ones lead to a conflict.
///
/// A dependency in another marketplace than that of the wanted plugin behind it must be wanted,
/// installed, or allowed by that plugin's marketplace: permission does not pass along a chain.
pub fn resolve(
    wanted: &[Requirement],
    installed: &[InstalledVersion],
    index: &mut dyn PluginIndex,
) -> Result<Vec<Resolved>, DependencyError> {
    search::Search::new(wanted, installed, index).run()
}

impl Requirement {
    /// `plugin` at a version in `range`, or at any.
    pub fn new(plugin: PluginId, range: Option<VersionRange>) -> Self {
        Self { plugin, range, allow_downgrade: false }
    }

    /// The dependencies in the manifest of `owner`.
    pub fn of_manifest<Resource>(
        owner: &PluginId,
        manifest: &PluginManifest<Resource>,
    ) -> Result<Vec<Self>, DependencyError> {
        let requirement = |dependency: &Dependency| {
            let invalid = |cause: String, hint| DependencyError::Invalid {
                plugin: owner.clone(),
                dependency: dependency.name.clone(),
                cause,
                hint,
            };
            let marketplace = dependency.marketplace.as_deref().unwrap_or(owner.marketplace());
            let plugin = PluginId::new(&dependency.name, marketplace)
                .map_err(|error| invalid(error.to_string(), error.hint()))?;
            let range = dependency
                .versions(manifest.dialect)
                .map_err(|error| invalid(error.to_string(), error.hint()))?;
            Ok(Self::new(plugin, range))
        };
        manifest.dependencies.iter().map(requirement).collect()
    }

    /// Whether this version satisfies the requirement.
    pub fn accepts(&self, version: &Version) -> bool {
        self.range.as_ref().is_none_or(|range| range.accepts(version, self.allow_downgrade))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plugin.fmt(formatter)?;
        self.range.as_ref().map_or(Ok(()), |range| write!(formatter, " {range}"))
    }
}

impl InstalledVersion {
    /// `plugin` at `version`, which has these `requirements`.
    pub fn new(plugin: PluginId, version: Version, requirements: Vec<Requirement>) -> Self {
        Self { plugin, version, requirements }
    }
}
