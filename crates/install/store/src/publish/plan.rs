//! The steps that publish one package.

use std::path::{Path, PathBuf};

use plugwright_manifest::Version;

use super::{Change, Publication, Published};
use crate::active::{self, LOCAL};
use crate::error::{IoContext, StoreError};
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
    new_revision: Option<NewRevision>,
    /// The staged final receipt; `None` if the present one is right.
    final_receipt: Option<PathBuf>,
}

/// The staged files of a new folder.
struct NewRevision {
    package: StagedPackage,
    hashes: PathBuf,
    /// The receipt that lists the new folder, and does not make it active yet.
    interim_receipt: PathBuf,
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
        let existing = receipt.with_identity(&folder, &package.identity);
        let intact =
            existing.cloned().filter(|record| Revision::new(&folder, record.clone()).is_intact());
        let change = match &intact {
            Some(_) if !activates => Change::Unchanged,
            None if !activates && existing.is_some() => Change::Repaired,
            None if !activates => Change::Installed,
            Some(existing) if is_active(existing) => Change::Unchanged,
            _ if was_active => Change::Repaired,
            _ if receipt.active.is_some() => Change::Updated,
            _ => Change::Installed,
        };
        let (record, new_revision) = match intact {
            Some(mut existing) => {
                // The same files may come from a folder in which others are left out now.
                existing.dropped = package.dropped;
                for listed in &mut receipt.revisions {
                    if listed.folder == existing.folder {
                        listed.clone_from(&existing);
                    }
                }
                (existing, None)
            }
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
                (record, Some(NewRevision::stage(writer, package, &receipt)?))
            }
        };
        if activates {
            let replaced = receipt.active.replace(record.folder.clone());
            if change == Change::Updated {
                receipt.previous = replaced;
            }
            receipt.previous.take_if(|previous| *previous == record.folder);
        }
        let mut final_receipt = None;
        if stored.as_ref() != Some(&receipt) || new_revision.is_some() {
            let path = writer.staging.fresh_path();
            disk::write_json(&path, &receipt)?;
            final_receipt = Some(path);
        }
        Ok(Self { folder, receipt, activates, record, change, new_revision, final_receipt })
    }

    pub(super) fn staged_paths(&self) -> Vec<PathBuf> {
        let arriving = self
            .new_revision
            .iter()
            .flat_map(|new| new.package.written.iter().chain([&new.hashes, &new.interim_receipt]));
        arriving.chain(&self.final_receipt).cloned().collect()
    }

    /// The plugin's folder and, as they may be new too, those above it.
    pub(super) fn changed_folders(&self) -> Vec<PathBuf> {
        let levels = if self.change == Change::Installed {
            5
        } else {
            usize::from(self.final_receipt.is_some())
        };
        self.folder.ancestors().take(levels).map(Path::to_owned).collect()
    }

    pub(super) fn list_in_receipt(&self) -> Result<(), StoreError> {
        let Some(new) = &self.new_revision else { return Ok(()) };
        disk::create_folders(&self.folder)?;
        disk::rename(&new.interim_receipt, &Receipt::path(&self.folder))
    }

    pub(super) fn move_into_place(&self) -> Result<(), StoreError> {
        let Some(new) = &self.new_revision else { return Ok(()) };
        disk::rename(&new.hashes, &Receipt::hashes_path(&self.folder, &self.record.folder))?;
        disk::rename(&new.package.root, &self.folder.join(self.record.folder.as_str()))
    }

    /// The commit point.
    pub(super) fn activate(&self) -> Result<(), StoreError> {
        let Some(staged) = &self.final_receipt else { return Ok(()) };
        disk::rename(staged, &Receipt::path(&self.folder))
    }

    pub(super) fn published(self) -> Published {
        let is_hidden =
            self.activates && active::hand_placed(&self.folder, &self.receipt).is_some();
        let hidden_by = if is_hidden { Some(self.folder.join(LOCAL)) } else { None };
        Published {
            revision: Revision::new(&self.folder, self.record),
            change: self.change,
            hidden_by,
        }
    }
}

impl NewRevision {
    fn stage(
        writer: &StoreWriter<'_>,
        package: StagedPackage,
        receipt: &Receipt,
    ) -> Result<Self, StoreError> {
        let hashes = writer.staging.fresh_path();
        let interim_receipt = writer.staging.fresh_path();
        disk::write_json(&hashes, &package.files)?;
        disk::write_json(&interim_receipt, receipt)?;
        Ok(Self { package, hashes, interim_receipt })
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
    let base = plain.map_or(LOCAL, Version::as_str);
    let hash = &identity["sha256:".len()..][..8];
    let names = (0..=taken.len()).filter_map(|copy| {
        let suffix = if copy == 0 { format!("+{hash}") } else { format!("+{hash}.{copy}") };
        let kept = base.len().min(Version::MAX_LENGTH - suffix.len());
        format!("{}{suffix}", &base[..kept]).parse::<Version>().ok()
    });
    let mut free =
        names.filter(|name| !taken.iter().any(|taken| taken.eq_ignore_ascii_case(name.as_str())));
    free.next()
        .ok_or(std::io::ErrorKind::AlreadyExists.into())
        .context("name a revision in", folder)
}
