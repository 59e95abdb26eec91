//! The record of what Plugwright wrote for one connection.
//!
//! Invariant: a thing is claimed here before it is written, and stays claimed until it is gone. So
//! after a kill the ledger has both the old and the new state, and either counts as Plugwright's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_store::{StoreError, write_step};
use plugwright_support::AtomicWrite;
use serde::{Deserialize, Serialize};

use crate::settings::SettingsRecord;
use crate::{Connection, DeliveryError, disk};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ledger {
    format: u32,
    pub(crate) connection: Connection,
    /// The program that the entries start.
    pub(crate) program: String,
    /// Whether a `disconnect` has begun.
    pub(crate) is_leaving: bool,
    /// Whether writes began and did not all end.
    pub(crate) is_interrupted: bool,
    /// Whether a linked plugin is delivered, whose files can change without a command.
    pub(crate) has_linked_plugins: bool,
    /// The copy that each plugin is delivered from.
    pub(crate) copies: BTreeMap<String, CopyRecord>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) settings: BTreeMap<PathBuf, SettingsRecord>,
    /// The folders that did not exist before Plugwright wrote into them.
    pub(crate) folders: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CopyRecord {
    pub(crate) folder: PathBuf,
    pub(crate) is_trusted: bool,
}

/// A file, link or folder that Plugwright put into an agent's folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Claim {
    /// The plugin that it is for; empty if it serves all.
    pub(crate) plugin: String,
    pub(crate) path: PathBuf,
    #[serde(flatten)]
    pub(crate) kind: ClaimKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", tag = "kind")]
pub(crate) enum ClaimKind {
    File {
        sha256: String,
    },
    Link {
        target: PathBuf,
    },
    /// A folder with the files that lie below `below` in the copy `copy`.
    Folder {
        copy: PathBuf,
        below: String,
    },
}

impl Ledger {
    pub(crate) fn new(connection: Connection, program: String) -> Self {
        Self {
            format: FORMAT,
            connection,
            program,
            is_leaving: false,
            is_interrupted: false,
            has_linked_plugins: false,
            copies: BTreeMap::new(),
            claims: Vec::new(),
            settings: BTreeMap::new(),
            folders: BTreeSet::new(),
        }
    }
}

/// The folder with one ledger for each connection.
#[derive(Debug)]
pub(crate) struct Ledgers {
    pub(crate) folder: PathBuf,
}

impl Ledgers {
    pub(crate) fn in_home(home: &Path) -> Self {
        Self { folder: home.join("state").join("delivery") }
    }

    /// An empty file that exists while the connections may be behind the home.
    pub(crate) fn pending_mark(&self) -> PathBuf {
        self.folder.join("pending")
    }

    fn file(&self, connection: &Connection) -> PathBuf {
        let folder = disk::digest(connection.folder.as_os_str().as_encoded_bytes());
        self.folder.join(format!("{}-{}.json", connection.agent.key(), &folder[..16]))
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        files.sort();
        files
    }

    /// Every ledger. One that cannot be read does not hide the others.
    pub(crate) fn all(&self) -> Vec<Result<Ledger, DeliveryError>> {
        self.files().iter().filter_map(|file| read(file).transpose()).collect()
    }

    pub(crate) fn find(&self, connection: &Connection) -> Result<Option<Ledger>, DeliveryError> {
        read(&self.file(connection))
    }

    pub(crate) fn save(&self, ledger: &Ledger) -> Result<(), StoreError> {
        let path = self.file(&ledger.connection);
        write_step("write", &path, || {
            AtomicWrite::PRIVATE.replace(&path, &serde_json::to_vec(ledger)?)
        })
    }

    pub(crate) fn remove(&self, connection: &Connection) -> Result<(), StoreError> {
        disk::remove(&self.file(connection))
    }
}

fn read(path: &Path) -> Result<Option<Ledger>, DeliveryError> {
    let bytes = disk::read(path).map_err(|error| StoreError::io("read", path.to_owned(), error))?;
    let Some(bytes) = bytes else { return Ok(None) };
    StoreError::check_format(path, &bytes, FORMAT)?;
    serde_json::from_slice(&bytes)
        .map(Some)
        .map_err(|source| DeliveryError::DamagedLedger { path: path.to_owned(), source })
}
