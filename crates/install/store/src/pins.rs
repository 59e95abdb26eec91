//! Pins: the revisions that one project uses, whichever are active.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{IoContext, StoreError};
use crate::{PluginStore, StoreWriter, disk};

const FORMAT: u32 = 1;
const FILE_NAME: &str = "pins.json";

/// What the store keeps for one project. A pinned revision is never swept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pins {
    format: u32,
    project: PathBuf,
    /// The identity of the revision that the project uses, by plugin.
    pub revisions: BTreeMap<PluginId, String>,
    /// The revision that each plugin had before its pin last changed or was dropped. It is kept
    /// too, so that going back to the earlier lock needs no fetch.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub previous: BTreeMap<PluginId, String>,
    /// Whatever must change in the same step as the pins. The store does not look into it.
    pub settings: serde_json::Value,
}

/// The pins of every project.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct PinScan {
    /// The pins that could be read.
    pub readable: Vec<Pins>,
    /// The errors of unreadable pins, by their folder in the home. These may pin any revision.
    pub faults: BTreeMap<PathBuf, StoreError>,
}

impl Pins {
    /// No pins yet, for the project in this folder.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        Self {
            format: FORMAT,
            project: project.into(),
            revisions: BTreeMap::new(),
            previous: BTreeMap::new(),
            settings: serde_json::Value::Null,
        }
    }

    /// The project's folder.
    pub fn project(&self) -> &Path {
        &self.project
    }

    fn read(path: &Path) -> Result<Option<Self>, StoreError> {
        let Some(bytes) = disk::read(path)? else { return Ok(None) };
        let pins = serde_json::from_slice::<Self>(&bytes);
        if !pins.as_ref().is_ok_and(|pins| pins.format <= FORMAT) {
            StoreError::check_format(path, &bytes, FORMAT)?;
        }
        pins.map(Some).map_err(|error| StoreError::DamagedPins {
            path: path.to_owned(),
            cause: error.to_string(),
        })
    }
}

impl PluginStore {
    /// The pins of the project in this folder, if it has been synced.
    pub fn pins(&self, project: &Path) -> Result<Option<Pins>, StoreError> {
        Pins::read(&self.pins_path(project))
    }

    /// The pins of every project.
    pub fn scan_pins(&self) -> Result<PinScan, StoreError> {
        let mut scan = PinScan::default();
        for name in disk::names_in(&self.state("projects"))? {
            let folder = self.state("projects").join(name);
            let path = folder.join(FILE_NAME);
            let fault = match Pins::read(&path) {
                Ok(Some(pins)) => {
                    scan.readable.push(pins);
                    continue;
                }
                // Before its first sync, a project has a folder only for copies of marketplaces.
                Ok(None) if !folder.is_dir() || disk::has_entries(&folder) => continue,
                Ok(None) => StoreError::DamagedPins { path, cause: "the file is gone".to_owned() },
                Err(error) => error,
            };
            scan.faults.insert(folder, fault);
        }
        Ok(scan)
    }

    /// A project's name among the home's files.
    pub fn project_key(project: &Path) -> String {
        let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
        hex::encode(&digest[..12])
    }

    /// The folder for all that the home keeps for one project. It goes with the project's pins.
    pub fn project_state(&self, project: &Path) -> PathBuf {
        self.state("projects").join(Self::project_key(project))
    }

    /// The file with a project's pins.
    pub fn pins_path(&self, project: &Path) -> PathBuf {
        self.project_state(project).join(FILE_NAME)
    }
}

impl StoreWriter<'_> {
    /// Replaces a project's pins in one step.
    pub fn set_pins(&self, pins: &Pins) -> Result<(), StoreError> {
        let path = self.store.pins_path(&pins.project);
        let json =
            serde_json::to_vec(pins).map_err(std::io::Error::from).context("write", &path)?;
        self.replace_file(&path, &json)
    }
}
