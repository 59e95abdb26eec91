//! Reading a project's files, and writing them and its pins under the writer lock.

use std::path::{Path, PathBuf};

use plugwright_manifest::Diagnostic;
use plugwright_store::{Pins, Readers, Replacement, StoreWriter, require_utf8};

use super::lock::{LockedPlugin, ProjectLock};
use super::manifest::ProjectManifest;
use super::{LOCK, SyncState, digest, pins_to_sync};
use crate::config::{ConfigEditor, TomlFile};
use crate::home::{Home, MANIFEST};
use crate::{ManagerError, PluginsConfig, codes};

/// The part of a plan that concerns a project.
#[derive(Debug)]
pub(crate) struct ProjectPlan {
    root: PathBuf,
    may_write_lock: bool,
}

/// A project as its files have it now.
pub(crate) struct Project {
    pub(crate) root: PathBuf,
    pub(crate) manifest: ProjectManifest,
    pub(crate) lock: ProjectLock,
    pub(crate) pins: Pins,
    /// The user's config, with these files over it.
    pub(crate) config: PluginsConfig,
    pub(crate) manifest_file: TomlFile,
    lock_file: TomlFile,
    /// The lock as it is on disk.
    saved_lock: ProjectLock,
    /// The pins as they are on disk.
    saved_pins: Pins,
    may_write_lock: bool,
}

impl ProjectPlan {
    pub(crate) fn new(project: Project, may_write_lock: bool) -> Self {
        Self { root: project.root, may_write_lock }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Reads the project again, so that what another writer has added meanwhile is kept.
    pub(crate) fn open(self, home: &Home) -> Result<Project, ManagerError> {
        Ok(Project { may_write_lock: self.may_write_lock, ..Project::read(home, &self.root)? })
    }
}

impl Project {
    pub(crate) fn read(home: &Home, root: &Path) -> Result<Self, ManagerError> {
        require_utf8(root)?;
        let manifest_file = TomlFile::read(&root.join(MANIFEST))?;
        let lock_file = TomlFile::read(&root.join(LOCK))?;
        let manifest = ProjectManifest::parse(&manifest_file)?;
        let lock = ProjectLock::parse(&lock_file)?;
        let pins = pins_to_sync(home, root)?;
        let mut config = home.user_config()?;
        if let Some(fault) =
            config.apply_project(root, &manifest, pins.clone(), false).into_iter().next()
        {
            return Err(fault.into());
        }
        Ok(Self {
            root: root.to_owned(),
            saved_lock: lock.clone(),
            saved_pins: pins.clone(),
            manifest,
            lock,
            pins,
            config,
            manifest_file,
            lock_file,
            may_write_lock: true,
        })
    }

    pub(crate) fn edit_manifest(
        &mut self,
        writer: &StoreWriter<'_>,
        editor: ConfigEditor,
    ) -> Result<(), ManagerError> {
        let check = |edited: &TomlFile| {
            ProjectManifest::parse(edited)?;
            refuse_link(edited)
        };
        if let Some(saved) = editor.save(writer, &self.manifest_file, Readers::Anyone, check)? {
            self.manifest = ProjectManifest::parse(&saved)?;
            self.manifest_file = saved;
        }
        Ok(())
    }

    /// Drops what is no longer needed, and writes the lock and then the pins: the commit point.
    pub(crate) fn write_lock_and_pins(
        &mut self,
        writer: &StoreWriter<'_>,
    ) -> Result<(), ManagerError> {
        let needed = self.lock.closure(self.manifest.wanted().map(|(id, _)| id));
        self.lock.0.retain(|id, _| needed.contains(id));
        self.pins.revisions.retain(|id, _| needed.contains(id));
        if self.may_write_lock && (self.lock != self.saved_lock || !self.lock_file.path.exists()) {
            refuse_link(&self.lock_file)?;
            let edited = self.lock_file.with_text(&self.lock.text())?;
            // The whole lock is rewritten, so there is no way to keep a part of somebody's edit.
            if self.lock_file.replace_with(writer, &edited, Readers::Anyone)?
                == Replacement::Conflict
            {
                return Err(ManagerError::EditedMeanwhile { path: edited.path });
            }
            self.lock_file = edited;
        }
        let is_pinned = |(id, locked): (_, &LockedPlugin)| {
            self.pins.revisions.get(id) == Some(&locked.identity)
        };
        let mut synced = SyncState {
            manifest: self.manifest_file.text.clone(),
            lock: digest(&self.lock_file.text),
            is_complete: self.lock.mismatch(&self.manifest).is_none()
                && self.lock.0.iter().all(is_pinned),
            ..SyncState::of(&self.pins)
        };
        synced
            .switches
            .retain(|id, _| needed.contains(id) || self.manifest.plugins.contains_key(id));
        synced.store_in(&mut self.pins);
        if self.pins != self.saved_pins {
            let mut moved = self.saved_pins.revisions.clone();
            moved.retain(|id, identity| self.pins.revisions.get(id) != Some(identity));
            let ids: Vec<_> = moved.keys().cloned().collect();
            self.pins.previous.extend(moved);
            writer.set_pins(&self.pins)?;
            // Sweeping is housekeeping: if it fails, `gc` tries again.
            let _ = writer.collect(&ids);
        }
        Ok(())
    }
}

/// A checkout is somebody else's work, so a link in it must not steer a write.
fn refuse_link(file: &TomlFile) -> Result<(), Diagnostic> {
    if file.path.is_symlink() {
        let message = format!("`{}` is a link, so it is not written", file.path.display());
        let error = Diagnostic::new(codes::PROJECT_INVALID, message);
        return Err(error.with_hint("put the file itself in its place"));
    }
    Ok(())
}
