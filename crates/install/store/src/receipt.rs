//! The receipt: which folders of a plugin are ours, and which one is active.

use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, EntryManifest, Version};
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::{Doing, StoreError};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Receipt {
    format: u32,
    pub(crate) active: Option<Version>,
    pub(crate) previous: Option<Version>,
    pub(crate) revisions: Vec<Record>,
}

/// One folder. Only the name is known of a folder that was adopted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) folder: Version,
    pub(crate) version: Option<String>,
    pub(crate) identity: Option<String>,
    pub(crate) source: Option<String>,
    pub(crate) commit: Option<String>,
    pub(crate) entry: Option<EntryManifest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dropped: Vec<Diagnostic>,
}

impl Record {
    pub(crate) fn adopted(folder: Version) -> Self {
        Self {
            folder,
            version: None,
            identity: None,
            source: None,
            commit: None,
            entry: None,
            dropped: Vec::new(),
        }
    }
}

impl Receipt {
    pub(crate) const EMPTY: Self =
        Self { format: FORMAT, active: None, previous: None, revisions: Vec::new() };

    pub(crate) fn path(plugin_folder: &Path) -> PathBuf {
        plugin_folder.join(".receipt.json")
    }

    /// The file with the hash of every file of a revision.
    pub(crate) fn hashes_path(plugin_folder: &Path, revision: &Version) -> PathBuf {
        plugin_folder.join(format!(".files-{revision}.json"))
    }

    pub(crate) fn read(plugin_folder: &Path) -> Result<Option<Self>, StoreError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let path = Self::path(plugin_folder);
        let bytes = match std::fs::read(&path) {
            Err(error) if disk::is_absent(&error) => return Ok(None),
            bytes => bytes.doing("read", &path)?,
        };
        let cause = match serde_json::from_slice::<Self>(&bytes) {
            Ok(receipt) if receipt.format == FORMAT && receipt.is_consistent() => {
                return Ok(Some(receipt));
            }
            Ok(_) => "it contradicts itself".to_owned(),
            Err(error) => error.to_string(),
        };
        match serde_json::from_slice(&bytes) {
            Ok(Header { format }) if format > FORMAT => {
                Err(StoreError::NewerFormat { path, format })
            }
            _ => Err(StoreError::DamagedReceipt { path, cause }),
        }
    }

    fn is_consistent(&self) -> bool {
        self.active.as_ref().is_none_or(|active| self.record(active).is_some())
    }

    pub(crate) fn write(&self, path: &Path) -> Result<(), StoreError> {
        let json = serde_json::to_vec(self).map_err(std::io::Error::from).doing("write", path)?;
        disk::write(path, &json)
    }

    pub(crate) fn record(&self, folder: &Version) -> Option<&Record> {
        self.revisions.iter().find(|record| record.folder == *folder)
    }

    /// The latest folder with this content. A repair leaves an earlier one that is damaged.
    pub(crate) fn with_identity(&self, plugin_folder: &Path, identity: &str) -> Option<&Record> {
        self.revisions.iter().rfind(|record| {
            record.identity.as_deref() == Some(identity)
                && plugin_folder.join(record.folder.as_str()).is_dir()
        })
    }

    /// Lists as ours those of `folders` that are not listed yet.
    pub(crate) fn adopt(&mut self, folders: impl IntoIterator<Item = Version>) {
        for folder in folders {
            if self.record(&folder).is_none() {
                self.revisions.push(Record::adopted(folder));
            }
        }
    }
}
