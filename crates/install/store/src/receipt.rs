//! The receipt: which folders of a plugin are ours, and which one is active.

use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, EntryManifest, Version};
use serde::{Deserialize, Serialize};

use crate::{StoreError, active, disk, node_modules};

const FORMAT: u32 = 1;
const FILE_NAME: &str = ".receipt.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Receipt {
    format: u32,
    pub(crate) active: Option<Version>,
    pub(crate) previous: Option<Version>,
    pub(crate) revisions: Vec<Record>,
}

/// One revision's folder. Of a folder that another program installed, only the name is known.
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
        plugin_folder.join(FILE_NAME)
    }

    /// The file with the hash of every file of a revision.
    pub(crate) fn hashes_path(plugin_folder: &Path, revision: &Version) -> PathBuf {
        plugin_folder.join(format!(".files-{revision}.json"))
    }

    pub(crate) fn read(plugin_folder: &Path) -> Result<Option<Self>, StoreError> {
        let path = Self::path(plugin_folder);
        let Some(bytes) = disk::read(&path)? else { return Ok(None) };
        let cause = match serde_json::from_slice::<Self>(&bytes) {
            Ok(receipt) if receipt.format == FORMAT && receipt.is_consistent() => {
                return Ok(Some(receipt));
            }
            Ok(_) => "it contradicts itself".to_owned(),
            Err(error) => error.to_string(),
        };
        StoreError::check_format(&path, &bytes, FORMAT)?;
        Err(StoreError::DamagedReceipt { path, cause })
    }

    fn is_consistent(&self) -> bool {
        self.active.as_ref().is_none_or(|active| self.record(active).is_some())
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

    /// Whether an entry of the plugin's folder is this receipt, or belongs to a listed revision.
    pub(crate) fn accounts_for(&self, name: &str) -> bool {
        let hashed = name.strip_prefix(".files-").and_then(|rest| rest.strip_suffix(".json"));
        let revision = hashed.or(name.strip_prefix(node_modules::FOLDER_PREFIX)).unwrap_or(name);
        name == FILE_NAME || self.revisions.iter().any(|record| record.folder.as_str() == revision)
    }

    /// A receipt for a plugin whose own is missing or damaged.
    ///
    /// It lists the folders that have a list of hashes, which shows that they are ours. Where there
    /// is no trace of ours at all, another host has installed the plugin, and it lists every folder.
    pub(crate) fn reconstruct(plugin_folder: &Path) -> Result<Self, StoreError> {
        let mut folders = active::revision_folders(plugin_folder)?;
        let is_ours = |name: &Version| Self::hashes_path(plugin_folder, name).exists();
        if Self::path(plugin_folder).exists() || folders.iter().any(is_ours) {
            folders.retain(is_ours);
        }
        Ok(Self {
            active: active::without_receipt(&folders),
            revisions: folders.into_iter().map(Record::adopted).collect(),
            ..Self::EMPTY
        })
    }
}
