//! The folder in which a plugin keeps its own data: finding, purging and importing it.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use plugwright_manifest::PluginId;
use sha2::{Digest, Sha256};

use crate::disk::{self, Flush};
use crate::error::IoContext;
use crate::{PluginStore, StoreError, StoreWriter};

/// The folder in which Codex keeps the data of servers in the Agent Plugins format.
const AGENT_PLUGINS: &str = "agent-plugins";

impl PluginStore {
    /// The plugin's own data folder, which survives updates.
    ///
    /// In a home that Codex made it is Codex's folder, unless ours has something in it.
    pub fn data_root(&self, id: &PluginId) -> PathBuf {
        let own = self.own_data_root(id);
        match self.codex_data_roots(id).into_iter().next() {
            Some(from_codex) if !disk::has_entries(&own) => from_codex,
            _ => own,
        }
    }

    fn own_data_root(&self, id: &PluginId) -> PathBuf {
        self.under(["plugins", "data", id.marketplace(), id.plugin()])
    }

    /// The data folders that Codex has made for a plugin in this home. A plugin in the Agent Plugins
    /// format may have two: one for its servers, and one for its hooks.
    pub fn codex_data_roots(&self, id: &PluginId) -> Vec<PathBuf> {
        let data = self.under(["plugins", "data"]);
        let folders = self.data_folders.get_or_init(|| self.list_codex_data(&data));
        if folders.is_empty() {
            return Vec::new();
        }
        let digest = Sha256::digest(format!("{}\0{}", id.marketplace(), id.plugin()));
        let mut roots = vec![
            data.join(AGENT_PLUGINS).join(hex::encode(digest)),
            data.join(format!("{}-{}", id.plugin(), id.marketplace())),
        ];
        roots.retain(|root| folders.contains(root) && root.is_dir());
        roots
    }

    fn list_codex_data(&self, data: &Path) -> HashSet<PathBuf> {
        let mut folders = HashSet::new();
        for name in disk::names_in(data).unwrap_or_default() {
            let folder = data.join(&name);
            if name == AGENT_PLUGINS {
                let digests = disk::names_in(&folder).unwrap_or_default();
                folders.extend(digests.iter().map(|digest| folder.join(digest)));
            // Named like a marketplace, it holds the data of all that marketplace's plugins.
            } else if name.contains('-') && !self.cache().join(&name).exists() {
                folders.insert(folder);
            }
        }
        folders
    }
}

impl StoreWriter<'_> {
    /// Deletes the plugin's own data, and nothing through a link. Codex's folders stay, since their
    /// names can fit several plugins, and so does a [protected](Self::protect) folder.
    pub fn purge_data(&self, id: &PluginId) -> Result<(), StoreError> {
        let root = self.store.own_data_root(id);
        let is_behind_link = root.parent().is_some_and(Path::is_symlink);
        if is_behind_link || (!root.is_symlink() && self.is_protected(&root)) {
            return Ok(());
        }
        self.staging.discard(&root)
    }

    /// Gives a plugin that has no data a copy of the folders `sources`, merged, in one step.
    ///
    /// Returns the files that were left out: those that an earlier source has too, and special
    /// files. `None` means that the plugin has data already, and nothing was done.
    pub fn import_data(
        &self,
        id: &PluginId,
        sources: &[PathBuf],
    ) -> Result<Option<Vec<PathBuf>>, StoreError> {
        if disk::has_entries(&self.store.data_root(id)) {
            return Ok(None);
        }
        let staged = self.staging.fresh_path();
        disk::create_folders(&staged)?;
        let mut copy = DataCopy {
            target: self.store.own_data_root(id),
            written: vec![staged.clone()],
            left_out: Vec::new(),
        };
        for source in sources {
            copy.add_tree(source, &staged)?;
        }
        Flush::of(copy.written).run()?;
        let parent = copy.target.parent().unwrap_or(&copy.target);
        disk::create_folders(parent)?;
        // Both steps fail, rightly, if the plugin has written something meanwhile.
        let _ = fs::remove_dir(&copy.target);
        disk::rename(&staged, &copy.target)?;
        Flush::of([parent.to_owned()]).run()?;
        Ok(Some(copy.left_out))
    }
}

/// Unlike a package, data is copied as it is: with its links, modes and `.git`, at any size.
struct DataCopy {
    /// Where the copy will lie in the end.
    target: PathBuf,
    written: Vec<PathBuf>,
    left_out: Vec<PathBuf>,
}

impl DataCopy {
    fn add_tree(&mut self, source: &Path, staged: &Path) -> Result<(), StoreError> {
        let mut pending = vec![PathBuf::new()];
        while let Some(relative) = pending.pop() {
            let folder = source.join(&relative);
            for entry in fs::read_dir(&folder).context("list", &folder)? {
                let entry = entry.context("list", &folder)?;
                let from = entry.path();
                let relative = relative.join(entry.file_name());
                let to = staged.join(&relative);
                let kind = entry.file_type().context("read", &from)?;
                let present = to.symlink_metadata().ok();
                if kind.is_dir() && present.as_ref().is_none_or(fs::Metadata::is_dir) {
                    disk::create_folders(&to)?;
                    self.written.push(to);
                    pending.push(relative);
                } else if present.is_none() && kind.is_file() {
                    disk::step("copy", &from, || fs::copy(&from, &to))?;
                    self.written.push(to);
                } else if present.is_none() && kind.is_symlink() {
                    disk::step("copy", &from, || self.copy_link(source, &from, &to))?;
                } else {
                    self.left_out.push(from);
                }
            }
        }
        Ok(())
    }

    /// An absolute link into `source` is turned to the copy, so that the other home is not written.
    fn copy_link(&self, source: &Path, from: &Path, to: &Path) -> io::Result<()> {
        let mut destination = from.read_link()?;
        if let Ok(inside) = destination.strip_prefix(source) {
            destination = self.target.join(inside);
        }
        #[cfg(unix)]
        return std::os::unix::fs::symlink(destination, to);
        #[cfg(windows)]
        if from.is_dir() {
            std::os::windows::fs::symlink_dir(destination, to)
        } else {
            std::os::windows::fs::symlink_file(destination, to)
        }
    }
}
