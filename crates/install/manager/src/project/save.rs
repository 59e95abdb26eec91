//! Reading a project's files, and writing them and its pins under the writer lock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, PluginId};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::{Change, Pins, Readers, Replacement, StoreWriter, require_utf8};

use super::lock::Lock;
use super::manifest::{Manifest, write_marketplace};
use super::{LOCK, LockedPlugin, MANIFEST, Synced, digest};
use crate::config::{ConfigEditor, TomlFile};
use crate::install::Additions;
use crate::{Candidate, ManagerError, PluginsConfig, PluginsManager, codes};

/// The part of a plan that concerns a project.
#[derive(Debug)]
pub(crate) struct ProjectPlan {
    root: PathBuf,
    may_write_lock: bool,
}

/// A project as its files have it now.
pub(crate) struct Project {
    root: PathBuf,
    pub(super) manifest: Manifest,
    pub(super) lock: Lock,
    pub(crate) pins: Pins,
    /// The user's config, with these files over it.
    pub(crate) config: PluginsConfig,
    pub(super) manifest_file: TomlFile,
    lock_file: TomlFile,
    /// The lock and pins as they are on disk.
    saved: (Lock, Pins),
    may_write_lock: bool,
}

impl ProjectPlan {
    pub(super) fn new(project: Project, may_write_lock: bool) -> Self {
        Self { root: project.root, may_write_lock }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Reads the project again, so that what another writer has added meanwhile is kept.
    pub(crate) fn open(self, manager: &PluginsManager) -> Result<Project, ManagerError> {
        Ok(Project { may_write_lock: self.may_write_lock, ..Project::read(manager, &self.root)? })
    }
}

impl Project {
    pub(super) fn read(manager: &PluginsManager, root: &Path) -> Result<Self, ManagerError> {
        require_utf8(root)?;
        let manifest_file = TomlFile::read(&root.join(MANIFEST))?;
        let lock_file = TomlFile::read(&root.join(LOCK))?;
        let (manifest, lock) = (Manifest::parse(&manifest_file)?, Lock::parse(&lock_file)?);
        let pins = manager.pins_to_sync(root)?;
        let mut config = manager.user_config()?;
        if let Some(fault) = config.lay(root, &manifest, pins.clone(), false).into_iter().next() {
            return Err(fault.into());
        }
        let (root, saved) = (root.to_owned(), (lock.clone(), pins.clone()));
        Ok(Self {
            root,
            manifest,
            lock,
            pins,
            config,
            manifest_file,
            lock_file,
            saved,
            may_write_lock: true,
        })
    }

    pub(crate) fn lock_entry(&self, candidate: &Candidate) -> Option<LockedPlugin> {
        let marketplace = self.manifest.address_of(candidate.id().marketplace());
        Some(LockedPlugin { marketplace, ..LockedPlugin::of(candidate)? })
    }

    /// Says how the pin has changed, if it has.
    pub(crate) fn pin(
        &mut self,
        id: &PluginId,
        identity: &str,
        entry: Option<LockedPlugin>,
    ) -> Option<Change> {
        self.lock.0.extend(entry.map(|entry| (id.clone(), entry)));
        match self.pins.revisions.insert(id.clone(), identity.to_owned()) {
            None => Some(Change::Installed),
            Some(old) => (old != identity).then_some(Change::Updated),
        }
    }

    /// Names the added plugins and their marketplaces in `plugwright.toml`, and writes all.
    pub(crate) fn save(
        mut self,
        writer: &StoreWriter<'_>,
        additions: &Additions,
        added: Vec<&LoadedPlugin>,
    ) -> Result<(), ManagerError> {
        if added.is_empty() && !self.manifest_file.path.exists() {
            return Ok(());
        }
        let ids = || added.iter().filter_map(|plugin| plugin.id.as_ref());
        let mut editor = ConfigEditor::default();
        let needed = self.lock.closure(ids());
        let mut unnamed: BTreeSet<_> = needed.iter().map(PluginId::marketplace).collect();
        unnamed.retain(|name| !self.manifest.marketplaces.contains_key(*name));
        for name in &unnamed {
            if let Some(Ok(source)) = self.config.marketplaces.get(*name) {
                write_marketplace(&mut editor, &self.root, name, source);
            }
        }
        let mut synced = Synced::of(&self.pins);
        for (id, plugin) in ids().zip(&added) {
            let pin = self.manifest.plugins.get(id).and_then(|wish| wish.range.as_ref());
            additions.write(&mut editor, plugin, pin);
            synced.switches.remove(id);
        }
        synced.keep_in(&mut self.pins);
        self.edit_manifest(writer, editor)?;
        for (id, locked) in
            self.lock.0.iter_mut().filter(|(id, _)| unnamed.contains(id.marketplace()))
        {
            locked.marketplace = self.manifest.address_of(id.marketplace());
        }
        self.settle(writer)
    }

    pub(super) fn edit_manifest(
        &mut self,
        writer: &StoreWriter<'_>,
        editor: ConfigEditor,
    ) -> Result<(), ManagerError> {
        let check = |edited: &TomlFile| {
            Manifest::parse(edited)?;
            refuse_link(edited)
        };
        if let Some(saved) = editor.save(writer, &self.manifest_file, Readers::Anyone, check)? {
            self.manifest = Manifest::parse(&saved)?;
            self.manifest_file = saved;
        }
        Ok(())
    }

    /// Drops what is no longer needed, and writes the lock and then the pins: the commit point.
    pub(super) fn settle(&mut self, writer: &StoreWriter<'_>) -> Result<(), ManagerError> {
        let needed = self.lock.closure(self.manifest.wanted().map(|(id, _)| id));
        self.lock.0.retain(|id, _| needed.contains(id));
        self.pins.revisions.retain(|id, _| needed.contains(id));
        if self.may_write_lock && (self.lock != self.saved.0 || !self.lock_file.path.exists()) {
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
        let mut synced = Synced {
            manifest: self.manifest_file.text.clone(),
            lock: digest(&self.lock_file.text),
            is_complete: self.lock.mismatch(&self.manifest).is_none()
                && self.lock.0.iter().all(is_pinned),
            ..Synced::of(&self.pins)
        };
        synced
            .switches
            .retain(|id, _| needed.contains(id) || self.manifest.plugins.contains_key(id));
        synced.keep_in(&mut self.pins);
        if self.pins != self.saved.1 {
            writer.set_pins(&self.pins)?;
            let old = self.saved.1.revisions.iter();
            let left = old.filter(|(id, identity)| self.pins.revisions.get(*id) != Some(identity));
            // Sweeping is housekeeping: if it fails, `gc` tries again.
            let _ = writer.collect(&left.map(|(id, _)| id.clone()).collect::<Vec<_>>());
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
