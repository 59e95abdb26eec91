//! Pins: the revisions that one project uses, whichever are active.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Doing, StoreError};
use crate::{PluginStore, StoreWriter, disk};

const FORMAT: u32 = 1;

/// What the store keeps for one project. A pinned revision is never swept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Pins {
    format: u32,
    project: PathBuf,
    /// The identity of the revision that the project uses, by plugin.
    pub revisions: BTreeMap<PluginId, String>,
    /// Whatever must change in the same step as the pins. The store does not look into it.
    pub settings: serde_json::Value,
}

impl Pins {
    /// No pins yet, for the project in this folder.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        let (revisions, settings) = Default::default();
        Self { format: FORMAT, project: project.into(), revisions, settings }
    }

    /// The project's folder.
    pub fn project(&self) -> &Path {
        &self.project
    }

    /// A damaged file counts as none, since the project's own files can make it again.
    fn read(path: &Path) -> Result<Option<Self>, StoreError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let bytes = match std::fs::read(path) {
            Err(error) if disk::is_absent(&error) => return Ok(None),
            bytes => bytes.doing("read", path)?,
        };
        let pins = serde_json::from_slice::<Self>(&bytes).ok();
        let header = || serde_json::from_slice(&bytes).ok().map(|Header { format }| format);
        match pins.as_ref().map(|pins| pins.format).or_else(header) {
            Some(format) if format > FORMAT => {
                Err(StoreError::NewerFormat { path: path.to_owned(), format })
            }
            _ => Ok(pins),
        }
    }
}

impl PluginStore {
    /// The pins of the project in this folder, if it has been synced.
    #[doc(hidden)]
    pub fn pins(&self, project: &Path) -> Result<Option<Pins>, StoreError> {
        Pins::read(&self.pins_path(project))
    }

    /// The pins of every project.
    #[doc(hidden)]
    pub fn all_pins(&self) -> Result<Vec<Pins>, StoreError> {
        let folders = disk::names_in(&self.state("projects"))?.into_iter();
        let files = folders.map(|name| self.state("projects").join(name).join("pins.json"));
        files.filter_map(|file| Pins::read(&file).transpose()).collect()
    }

    /// The folder for all that the home keeps for one project. It goes with the project's pins.
    #[doc(hidden)]
    pub fn project_state(&self, project: &Path) -> PathBuf {
        let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
        self.state("projects").join(hex::encode(&digest[..12]))
    }

    fn pins_path(&self, project: &Path) -> PathBuf {
        self.project_state(project).join("pins.json")
    }
}

impl StoreWriter<'_> {
    /// Replaces a project's pins in one step.
    #[doc(hidden)]
    pub fn set_pins(&self, pins: &Pins) -> Result<(), StoreError> {
        let path = self.store.pins_path(&pins.project);
        let json = serde_json::to_vec(pins).map_err(std::io::Error::from).doing("write", &path)?;
        self.replace_file(&path, &json)
    }
}
