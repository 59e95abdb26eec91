//! Projects: a folder whose `plugwright.toml` names plugins, and whose `plugwright.lock` pins them.
//!
//! Invariant: a load never obeys the files in a project's folder. It obeys the copy that the last
//! sync kept in the home beside the pins, so a checkout or a pull changes nothing by itself.

mod layer;
mod lock;
mod manifest;
mod save;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, PluginId, Remedy};
use plugwright_store::{Pins, StoreError};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) use self::layer::{effective_config, switch_in_project, with_project};
pub(crate) use self::lock::LockedPlugin;
pub(crate) use self::manifest::write_marketplace;
pub(crate) use self::save::{Project, ProjectPlan};
use crate::home::{Home, MANIFEST};
use crate::{ManagerError, codes};

pub(crate) const LOCK: &str = "plugwright.lock";

/// What the home keeps of a project besides its pins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SyncState {
    /// The text of `plugwright.toml`.
    manifest: String,
    /// The digest of `plugwright.lock`.
    lock: String,
    /// Whether every plugin is locked, and pinned as locked.
    is_complete: bool,
    /// What this user has turned on or off in this project.
    pub(crate) switches: BTreeMap<PluginId, bool>,
}

impl SyncState {
    pub(crate) fn of(pins: &Pins) -> Self {
        Self::deserialize(&pins.settings).unwrap_or_default()
    }

    pub(crate) fn store_in(&self, pins: &mut Pins) {
        pins.settings = serde_json::json!(self);
    }
}

fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// The pins that a sync at `root` starts from. A work tree gets a copy of its repository's.
fn pins_to_sync(home: &Home, root: &Path) -> Result<Pins, StoreError> {
    let mut pins = Pins::new(root);
    match home.pins_in_effect(root) {
        Ok(Some(in_effect)) => {
            pins.revisions = in_effect.revisions;
            pins.previous = in_effect.previous;
            pins.settings = in_effect.settings;
        }
        // The project's own files can make damaged pins again.
        Ok(None) | Err(StoreError::DamagedPins { .. }) => {}
        Err(error) => return Err(error),
    }
    Ok(pins)
}

pub(crate) fn required_project(home: &Home) -> Result<PathBuf, ManagerError> {
    home.project_root().ok_or_else(|| {
        let message = format!("there is no `{MANIFEST}` in this folder or above it");
        Diagnostic::new(codes::PROJECT_MISSING, message)
            .with_hint(Remedy::BeginProject.worded("{} begins one"))
            .into()
    })
}

/// The project of the working folder, or else that folder, where one is to be begun.
pub(crate) fn project_to_change(home: &Home) -> Result<PathBuf, ManagerError> {
    required_project(home).or_else(|error| home.working_folder.clone().ok_or(error))
}
