//! The steps that publish one package.

use std::path::{Path, PathBuf};

use plugwright_manifest::Version;

use super::{Change, Publication, Published};
use crate::active::{self, LOCAL};
use crate::error::{Doing, StoreError};
use crate::receipt::{Receipt, Record};
use crate::{Revision, StagedPackage, StoreWriter, disk};

pub(super) struct Plan {
    pub(super) folder: PathBuf,
    /// The receipt as it will be in the end.
    pub(super) receipt: Receipt,
    pub(super) activates: bool,
    record: Record,
    change: Change,
    /// `None` if the store has this content already.
    arrival: Option<Arrival>,
    /// The staged final receipt; `None` if the present one is right.
    activation: Option<PathBuf>,
}

/// The staged files of a new folder.
struct Arrival {
    package: StagedPackage,
    hashes: PathBuf,
    announcement: PathBuf,
}

impl Plan {
    /// Decides what to do, and writes the receipts for it into staging.
    pub(super) fn stage(writer: &StoreWriter<'_>, item: Publication) -> Result<Self, StoreError> {
        let Publication { id, package, version, source, commit, activates } = item;
        let folder = writer.store.plugin_folder(&id);
        let (mut receipt, stored) = starting_receipt(&folder)?;
        let has_identity = |record: &&Record| record.identity.as_ref() == Some(&package.identity);
        let is_active = |record: &Record| Some(&record.folder) == receipt.active.as_ref();
        let was_active = receipt.revisions.iter().filter(has_identity).any(is_active);
        let twin = receipt.with_identity(&folder, &package.identity);
        let intact = twin.filter(|twin| is_intact(&folder, twin)).cloned();
        let change = match &intact {
            Some(_) if !activates => Change::Unchanged,
            None if !activates && twin.is_some() => Change::Repaired,
            None if !activates => Change::Installed,
            Some(twin) if is_active(twin) => Change::Unchanged,
            _ if was_active => Change::Repaired,
            _ if receipt.active.is_some() => Change::Updated,
            _ => Change::Installed,
        };
        let (record, arrival) = match intact {
            Some(twin) => (twin, None),
            None => {
                let record = Record {
                    folder: free_name(&folder, version.as_ref(), &package.identity)?,
                    version: version.map(String::from),
                    identity: Some(package.identity.clone()),
                    source,
                    commit,
                    entry: Some(package.entry.clone()),
                    dropped: package.dropped.clone(),
                };
                // A killed install may have listed this name without ever making the folder.
                receipt.revisions.retain(|listed| listed.folder != record.folder);
                receipt.revisions.push(record.clone());
                (record, Some(Arrival::stage(writer, package, &receipt)?))
            }
        };
        if activates {
            let replaced = receipt.active.replace(record.folder.clone());
            if change == Change::Updated {
                receipt.previous = replaced;
            }
            receipt.previous.take_if(|previous| *previous == record.folder);
        }
        let activation = (stored.as_ref() != Some(&receipt) || arrival.is_some())
            .then(|| writer.staging.fresh_path());
        activation.iter().try_for_each(|path| receipt.write(path))?;
        Ok(Self { folder, receipt, activates, record, change, arrival, activation })
    }

    pub(super) fn staged_paths(&self) -> Vec<PathBuf> {
        let arriving = self
            .arrival
            .iter()
            .flat_map(|new| new.package.written.iter().chain([&new.hashes, &new.announcement]));
        arriving.chain(&self.activation).cloned().collect()
    }

    /// The plugin's folder and, as they may be new too, those above it.
    pub(super) fn changed_folders(&self) -> Vec<PathBuf> {
        let levels = if self.change == Change::Installed {
            5
        } else {
            usize::from(self.activation.is_some())
        };
        self.folder.ancestors().take(levels).map(Path::to_owned).collect()
    }

    pub(super) fn announce(&self) -> Result<(), StoreError> {
        let Some(new) = &self.arrival else { return Ok(()) };
        disk::create_folders(&self.folder)?;
        disk::rename(&new.announcement, &Receipt::path(&self.folder))
    }

    pub(super) fn move_into_place(&self) -> Result<(), StoreError> {
        let Some(new) = &self.arrival else { return Ok(()) };
        disk::rename(&new.hashes, &Receipt::hashes_path(&self.folder, &self.record.folder))?;
        disk::rename(&new.package.root, &self.folder.join(self.record.folder.as_str()))
    }

    /// The commit point.
    pub(super) fn activate(&self) -> Result<(), StoreError> {
        self.activation
            .iter()
            .try_for_each(|staged| disk::rename(staged, &Receipt::path(&self.folder)))
    }

    pub(super) fn published(self) -> Published {
        let hidden_by = active::hand_placed(&self.folder, &self.receipt)
            .filter(|_| self.activates)
            .map(|_| self.folder.join(LOCAL));
        Published {
            revision: Revision::new(&self.folder, self.record),
            change: self.change,
            hidden_by,
        }
    }
}

impl Arrival {
    fn stage(
        writer: &StoreWriter<'_>,
        package: StagedPackage,
        receipt: &Receipt,
    ) -> Result<Self, StoreError> {
        let (hashes, announcement) = (writer.staging.fresh_path(), writer.staging.fresh_path());
        let json = serde_json::to_vec(&package.files)
            .map_err(std::io::Error::from)
            .doing("write", &hashes)?;
        disk::write(&hashes, &json)?;
        receipt.write(&announcement)?;
        Ok(Self { package, hashes, announcement })
    }
}

/// The receipt to build on, and the one on disk if it can be read.
fn starting_receipt(folder: &Path) -> Result<(Receipt, Option<Receipt>), StoreError> {
    match Receipt::read(folder) {
        Ok(Some(receipt)) => return Ok((receipt.clone(), Some(receipt))),
        Ok(None) | Err(StoreError::DamagedReceipt { .. }) => {}
        Err(error) => return Err(error),
    }
    let mut receipt = Receipt::reconstruct(folder)?;
    // Of another host's folders, only the one that is being replaced becomes ours to sweep.
    receipt.revisions.retain(|record| {
        receipt.active.as_ref() == Some(&record.folder)
            || Receipt::hashes_path(folder, &record.folder).exists()
    });
    Ok((receipt, None))
}

/// Added files do no harm: a plugin's own programs leave caches beside their sources.
fn is_intact(folder: &Path, record: &Record) -> bool {
    let found = Revision::new(folder, record.clone()).verify();
    matches!(found, Ok(Some(found)) if found.changed.is_empty() && found.removed.is_empty())
}

/// The version, or `<version>+<hash>` when that name is taken.
fn free_name(
    folder: &Path,
    version: Option<&Version>,
    identity: &str,
) -> Result<Version, StoreError> {
    let taken = disk::names_in(folder)?;
    let plain = version.filter(|version| !version.as_str().eq_ignore_ascii_case(LOCAL));
    if let Some(version) = plain {
        match taken.iter().find(|name| name.eq_ignore_ascii_case(version.as_str())) {
            None => return Ok(version.clone()),
            Some(name) if name == version.as_str() => {}
            Some(name) => {
                return Err(StoreError::CaseConflict {
                    wanted: version.to_string(),
                    present: name.clone(),
                });
            }
        }
    }
    let (base, hash) = (plain.map_or(LOCAL, Version::as_str), &identity["sha256:".len()..][..8]);
    let names = (0..=taken.len()).filter_map(|copy| {
        let suffix = if copy == 0 { format!("+{hash}") } else { format!("+{hash}.{copy}") };
        let kept = base.len().min(Version::MAX_LENGTH - suffix.len());
        format!("{}{suffix}", &base[..kept]).parse::<Version>().ok()
    });
    let mut free =
        names.filter(|name| !taken.iter().any(|taken| taken.eq_ignore_ascii_case(name.as_str())));
    free.next().ok_or(std::io::ErrorKind::AlreadyExists.into()).doing("name a revision in", folder)
}
