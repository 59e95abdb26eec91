//! Projects: a folder whose `plugwright.toml` names plugins, and whose `plugwright.lock` pins them.
//!
//! Invariant: a load never obeys the files in a project's folder. It obeys the copy that the last
//! sync kept in the home beside the pins, so a checkout or a pull changes nothing by itself.

mod layer;
mod lock;
mod manifest;
mod remove;
mod restore;
mod save;
mod sync;
mod worktree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, PluginId};
use plugwright_store::{Pins, StoreError};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) use self::layer::Layer;
pub(crate) use self::lock::LockedPlugin;
pub(crate) use self::save::ProjectPlan;
pub use self::sync::SyncOptions;
pub(crate) use self::worktree::checkouts_of;
use crate::{ManagerError, PluginsManager, codes};

pub(crate) const MANIFEST: &str = "plugwright.toml";
const LOCK: &str = "plugwright.lock";

/// What the home keeps of a project besides its pins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Synced {
    /// The text of `plugwright.toml`.
    manifest: String,
    /// The digest of `plugwright.lock`.
    lock: String,
    /// Whether every plugin is locked, and pinned as locked.
    is_complete: bool,
    /// What this user has turned on or off in this project.
    switches: BTreeMap<PluginId, bool>,
}

impl Synced {
    fn of(pins: &Pins) -> Self {
        Self::deserialize(&pins.settings).unwrap_or_default()
    }

    fn keep_in(&self, pins: &mut Pins) {
        pins.settings = serde_json::json!(self);
    }
}

fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl PluginsManager {
    /// The nearest folder with a `plugwright.toml`, from the working folder upwards.
    pub fn project_root(&self) -> Option<PathBuf> {
        let mut folders = self.working_folder()?.ancestors();
        folders.find(|folder| folder.join(MANIFEST).is_file()).map(Path::to_owned)
    }

    /// The pins of the project at `root` or, in a git work tree that has none, its repository's.
    pub(crate) fn pins_in_effect(&self, root: &Path) -> Result<Option<Pins>, StoreError> {
        if let Some(own) = self.store.pins(root)? {
            return Ok(Some(own));
        }
        checkouts_of(root).iter().find_map(|other| self.store.pins(other).transpose()).transpose()
    }

    /// The pins that a sync at `root` starts from. A work tree gets a copy of its repository's.
    fn pins_to_sync(&self, root: &Path) -> Result<Pins, StoreError> {
        let mut pins = Pins::new(root);
        match self.pins_in_effect(root) {
            Ok(Some(in_effect)) => {
                pins.revisions = in_effect.revisions;
                pins.settings = in_effect.settings;
            }
            // The project's own files can make damaged pins again.
            Ok(None) | Err(StoreError::DamagedPins { .. }) => {}
            Err(error) => return Err(error),
        }
        Ok(pins)
    }

    fn required_project(&self) -> Result<PathBuf, ManagerError> {
        self.project_root().ok_or_else(|| {
            let message = format!("there is no `{MANIFEST}` in this folder or above it");
            Diagnostic::new(codes::PROJECT_MISSING, message)
                .with_hint("`plugwright add --project ID` begins one")
                .into()
        })
    }
}
