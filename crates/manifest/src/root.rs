//! Folders that a thread reads in place.

use serde::{Deserialize, Serialize};

/// The id of the environment that the host itself runs in.
pub const LOCAL_ENVIRONMENT: &str = "local";

/// A folder that a thread has selected. It may be a plugin, or hold standalone skills.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SelectedCapabilityRoot {
    /// A name for it that is stable within the thread.
    pub id: String,
    /// Where it is.
    pub location: RootLocation,
}

/// Where a selected root is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum RootLocation {
    /// In an environment, which alone may read it.
    #[non_exhaustive]
    Environment {
        /// The environment's id.
        environment_id: String,
        /// An absolute path by that environment's convention. It is never a path of the host.
        path: String,
    },
}

impl SelectedCapabilityRoot {
    /// The folder at the absolute `path` of an environment.
    pub fn new(
        id: impl Into<String>,
        environment_id: impl Into<String>,
        path: impl Into<String>,
    ) -> Self {
        let location =
            RootLocation::Environment { environment_id: environment_id.into(), path: path.into() };
        Self { id: id.into(), location }
    }

    /// The id of the environment that owns it.
    pub fn environment_id(&self) -> &str {
        let RootLocation::Environment { environment_id, .. } = &self.location;
        environment_id
    }

    /// Its path in that environment.
    pub fn path(&self) -> &str {
        let RootLocation::Environment { path, .. } = &self.location;
        path
    }
}
