//! The files of a plugin, as sources for its copy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::Path;

use plugwright_manifest::PackagePath;

use crate::copy::{FILES, Source};

/// Folders of a linked plugin that can be huge, and that hold nothing which is prepared for an agent.
const BUILD_FOLDERS: &[&str] = &["node_modules", ".venv", "venv", "target", "__pycache__"];

pub(super) struct Tree<'a> {
    pub(super) root: &'a Path,
    /// The files that are prepared for the agent. A link on the way to one is replaced by a folder.
    pub(super) prepared: BTreeSet<&'a str>,
    pub(super) is_linked: bool,
    pub(super) uses_links: bool,
}

/// A file of the plugin, or a link.
#[derive(Debug)]
pub(super) enum Leaf {
    File,
    /// A link to this place in the plugin.
    InnerLink(PackagePath),
    /// A link to the plugin's own file or folder, so that a change there shows at once.
    LiveLink,
}

impl Leaf {
    pub(super) fn source(&self, root: &Path, name: &str, copy: &Path) -> Source {
        match self {
            Self::File => Source::File(root.join(name)),
            Self::InnerLink(target) => Source::Link(target.under(&copy.join(FILES))),
            Self::LiveLink => Source::Link(root.join(name)),
        }
    }
}

impl Tree<'_> {
    /// Every leaf, by its path in the plugin.
    pub(super) fn leaves(&self) -> io::Result<BTreeMap<String, Leaf>> {
        let real_root = dunce::canonicalize(self.root)?;
        let is_live = self.is_linked && self.uses_links;
        let mut leaves = BTreeMap::new();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.root.join(&folder))? {
                let entry = entry?;
                let file_name = entry.file_name();
                let Some(file_name) = file_name.to_str().filter(|name| *name != ".git") else {
                    continue;
                };
                let name = format!("{folder}{file_name}");
                let below = format!("{name}/");
                let kind = entry.file_type()?;
                let holds_prepared = self
                    .prepared
                    .range(below.as_str()..)
                    .next()
                    .is_some_and(|it| it.starts_with(&below));
                let is_build_folder = self.is_linked && BUILD_FOLDERS.contains(&file_name);
                if holds_prepared || (kind.is_dir() && !is_build_folder) {
                    folders.push(below);
                } else if is_live && !kind.is_symlink() {
                    leaves.insert(name, Leaf::LiveLink);
                } else if kind.is_file() {
                    leaves.insert(name, Leaf::File);
                } else if let Ok(target) = dunce::canonicalize(entry.path()) {
                    let leaf = match PackagePath::between(&real_root, &target) {
                        Some(target) if self.uses_links => Leaf::InnerLink(target),
                        None if is_live => Leaf::LiveLink,
                        // The store keeps Node dependencies beside the revision.
                        None if self.uses_links && file_name == "node_modules" => Leaf::LiveLink,
                        Some(_) if target.is_file() => Leaf::File,
                        _ => continue,
                    };
                    leaves.insert(name, leaf);
                }
            }
        }
        Ok(leaves)
    }
}
