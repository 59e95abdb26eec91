//! Pins: the revisions that one project uses, whichever are active.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Doing, StoreError};
use crate::{PluginStore, StoreWriter, disk};

const FORMAT: u32 = 1;
const FILE_NAME: &str = "pins.json";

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

/// The pins of every project.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct PinSurvey {
    /// Those that could be read.
    pub readable: Vec<Pins>,
    /// Why the others could not, by their folder in the home. They may pin any revision.
    pub faults: BTreeMap<PathBuf, StoreError>,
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

    fn read(path: &Path) -> Result<Option<Self>, StoreError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let bytes = match std::fs::read(path) {
            Err(error) if disk::is_absent(&error) => return Ok(None),
            bytes => bytes.doing("read", path)?,
        };
        let pins = serde_json::from_slice::<Self>(&bytes);
        let header = || serde_json::from_slice(&bytes).ok().map(|Header { format }| format);
        match pins.as_ref().ok().map(|pins| pins.format).or_else(header) {
            Some(format) if format > FORMAT => {
                Err(StoreError::NewerFormat { path: path.to_owned(), format })
            }
            _ => pins.map(Some).map_err(|error| StoreError::DamagedPins {
                path: path.to_owned(),
                cause: error.to_string(),
            }),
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
    pub fn survey_pins(&self) -> Result<PinSurvey, StoreError> {
        let mut survey = PinSurvey::default();
        for name in disk::names_in(&self.state("projects"))? {
            let folder = self.state("projects").join(name);
            let path = folder.join(FILE_NAME);
            let fault = match Pins::read(&path) {
                Ok(Some(pins)) => {
                    survey.readable.push(pins);
                    continue;
                }
                // Before its first sync, a project has a folder only for copies of marketplaces.
                Ok(None) if !folder.is_dir() || disk::has_entries(&folder) => continue,
                Ok(None) => StoreError::DamagedPins { path, cause: "the file is gone".to_owned() },
                Err(error) => error,
            };
            survey.faults.insert(folder, fault);
        }
        Ok(survey)
    }

    /// The folder for all that the home keeps for one project. It goes with the project's pins.
    #[doc(hidden)]
    pub fn project_state(&self, project: &Path) -> PathBuf {
        let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
        self.state("projects").join(hex::encode(&digest[..12]))
    }

    fn pins_path(&self, project: &Path) -> PathBuf {
        self.project_state(project).join(FILE_NAME)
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
