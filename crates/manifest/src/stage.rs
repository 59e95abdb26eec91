//! How far along a published version is.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The maturity of a catalog entry. Steadier stages sort first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ReleaseStage {
    /// Offered to everybody.
    #[default]
    Stable,
    /// Offered to those who ask for `beta` or `alpha`.
    Beta,
    /// Offered to those who ask for `alpha`.
    Alpha,
}

/// A text that names no stage.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a stage")]
pub struct ReleaseStageError(String);

impl ReleaseStageError {
    /// What the stages are.
    pub fn hint(&self) -> &'static str {
        "use `stable`, `beta` or `alpha`"
    }
}

impl ReleaseStage {
    /// Whether a user who has set this stage is offered an entry of `stage`.
    pub fn admits(self, stage: Self) -> bool {
        stage <= self
    }

    /// The name in catalogs and settings.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Beta => "beta",
            Self::Alpha => "alpha",
        }
    }
}

impl FromStr for ReleaseStage {
    type Err = ReleaseStageError;

    fn from_str(text: &str) -> Result<Self, ReleaseStageError> {
        [Self::Stable, Self::Beta, Self::Alpha]
            .into_iter()
            .find(|stage| stage.as_str().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| ReleaseStageError(text.to_owned()))
    }
}

impl fmt::Display for ReleaseStage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}
