//! Choosing one entry by name, version and stage.

use plugwright_manifest::{ReleaseStage, Version, VersionRange};

use crate::summary::abbreviate;

use super::{Catalog, CatalogEntry};
/// Why a catalog has no entry to offer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChoiceError {
    /// No usable entry has the name.
    #[error("the catalog has no plugin `{0}`")]
    Unknown(String),
    /// A version is in the range, but its stage is not admitted.
    #[error("`{name}` {version} is at the stage `{stage}`, which is not admitted")]
    #[non_exhaustive]
    Stage {
        /// The plugin.
        name: String,
        /// The best version in the range.
        version: Version,
        /// That version's stage.
        stage: ReleaseStage,
    },
    /// No version is in the range.
    #[error("no version of `{name}` matches `{range}`; the catalog has {}", abbreviate(offered))]
    #[non_exhaustive]
    Version {
        /// The plugin.
        name: String,
        /// What was asked for.
        range: VersionRange,
        /// The versions that the catalog has.
        offered: Vec<Version>,
    },
}

impl ChoiceError {
    /// The error for a plugin that has none of its `offered` versions in `range`.
    pub fn version(name: String, range: VersionRange, offered: Vec<Version>) -> Self {
        Self::Version { name, range, offered }
    }

    /// The next thing to try, when one is known.
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::Stage { stage, .. } => format!("set `services.stage` to `{stage}`"),
            Self::Unknown(_) => "check the name, or update the marketplace".to_owned(),
            Self::Version { .. } => "widen the range, or update the marketplace".to_owned(),
        })
    }
}

impl Catalog {
    /// The best entry for `range` among those that `stage` admits; with no range, the highest.
    ///
    /// Outside a flat catalog a name has one entry, whose version is only known once it is
    /// fetched. That entry is returned whatever the range.
    pub fn choose(
        &self,
        name: &str,
        range: Option<&VersionRange>,
        stage: ReleaseStage,
        allow_downgrade: bool,
    ) -> Result<&CatalogEntry, ChoiceError> {
        let unknown = || ChoiceError::Unknown(name.to_owned());
        if !self.is_flat() {
            return self.entry(name).ok_or_else(unknown);
        }
        let releases = || {
            let entries = self.versions(name).iter();
            entries.filter_map(|entry| Some((entry, &entry.release.as_ref()?.version)))
        };
        let best = |stage: ReleaseStage| {
            let candidates = releases().filter(|(entry, version)| {
                stage.admits(entry.stage)
                    && range.is_none_or(|range| range.accepts(version, allow_downgrade))
            });
            candidates.max_by(|(_, one), (_, other)| match range {
                Some(range) => range.compare(one, other),
                None => one.cmp(other),
            })
        };
        if let Some((entry, _)) = best(stage) {
            return Ok(entry);
        }
        let offered: Vec<_> = releases().map(|(_, version)| version.clone()).collect();
        Err(match (best(ReleaseStage::Beta).or_else(|| best(ReleaseStage::Alpha)), range) {
            (Some((entry, version)), _) => ChoiceError::Stage {
                name: name.to_owned(),
                version: version.clone(),
                stage: entry.stage,
            },
            (None, Some(range)) if !offered.is_empty() => {
                ChoiceError::Version { name: name.to_owned(), range: range.clone(), offered }
            }
            _ => unknown(),
        })
    }

    /// One entry for each plugin: its highest version that `stage` admits.
    pub fn offered(&self, stage: ReleaseStage) -> impl Iterator<Item = &CatalogEntry> {
        self.plugins
            .iter()
            .filter_map(move |versions| versions.iter().find(|entry| stage.admits(entry.stage)))
    }
}
