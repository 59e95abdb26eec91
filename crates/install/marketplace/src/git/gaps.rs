//! Finding what a folder of a checkout lacks, from its files alone and with no git process.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::text;

use super::lfs::Pointer;

const ATTRIBUTES_FILE: &str = ".gitattributes";
/// How many links one path may pass through, as on Linux.
const MAX_LINK_STEPS: usize = 40;

/// What may be missing, by real path. Git has the last word on each.
#[derive(Default)]
pub(super) struct Gaps {
    /// Git stores no empty folder, so each of these stands for a submodule.
    pub(super) empty_folders: BTreeSet<PathBuf>,
    pub(super) pointers: BTreeMap<PathBuf, Pointer>,
}

struct Search<'a> {
    root: &'a Path,
    gaps: Gaps,
    visited: HashSet<PathBuf>,
    /// Each folder that is still to be listed, and whether a folder above it mentions LFS.
    pending: Vec<(PathBuf, bool)>,
}

impl Gaps {
    /// The gaps on the way to `start`, below it, and behind its links. `root` is a real path.
    pub(super) fn find(root: &Path, start: &Path) -> Self {
        let mut search =
            Search { root, gaps: Self::default(), visited: HashSet::new(), pending: Vec::new() };
        search.follow(start);
        while let Some((folder, uses_lfs)) = search.pending.pop() {
            if search.visited.insert(folder.clone()) {
                search.list(folder, uses_lfs);
            }
        }
        search.gaps
    }

    pub(super) fn is_empty(&self) -> bool {
        self.empty_folders.is_empty() && self.pointers.is_empty()
    }
}

impl Search<'_> {
    fn list(&mut self, folder: PathBuf, mut uses_lfs: bool) {
        let Ok(entries) = fs::read_dir(&folder) else { return };
        let entries: Vec<_> = entries.flatten().collect();
        if entries.is_empty() {
            self.gaps.empty_folders.insert(folder);
            return;
        }
        if entries.iter().any(|entry| entry.file_name() == ATTRIBUTES_FILE) {
            uses_lfs |= mentions_lfs(&folder);
        }
        for entry in entries.iter().filter(|entry| entry.file_name() != ".git") {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.pending.push((entry.path(), uses_lfs)),
                Ok(kind) if kind.is_symlink() => self.follow(&entry.path()),
                Ok(_) if uses_lfs => self.check_file(entry.path()),
                _ => {}
            }
        }
    }

    fn follow(&mut self, path: &Path) {
        let Ok(real) = dunce::canonicalize(path) else {
            if let Some(folder) = last_existing_place(path)
                && self.is_inside(&folder)
                && fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none())
            {
                self.gaps.empty_folders.insert(folder);
            }
            return;
        };
        if !self.is_inside(&real) {
            return;
        }
        let above = real.ancestors().skip(1);
        let uses_lfs = above.take_while(|folder| folder.starts_with(self.root)).any(mentions_lfs);
        if real.is_dir() {
            self.pending.push((real, uses_lfs));
        } else if uses_lfs {
            self.check_file(real);
        }
    }

    fn check_file(&mut self, file: PathBuf) {
        if let Some(pointer) = Pointer::read(&file) {
            self.gaps.pointers.insert(file, pointer);
        }
    }

    fn is_inside(&self, real: &Path) -> bool {
        real.strip_prefix(self.root)
            .is_ok_and(|rest| !rest.iter().any(|part| part.eq_ignore_ascii_case(".git")))
    }
}

/// The real path at which following `path` comes to an end.
fn last_existing_place(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINK_STEPS {
        let present = path.ancestors().find(|place| place.symlink_metadata().is_ok())?;
        if let Ok(real) = dunce::canonicalize(present) {
            return Some(real);
        }
        path = present.parent()?.join(present.read_link().ok()?);
    }
    None
}

fn mentions_lfs(folder: &Path) -> bool {
    let file = folder.join(ATTRIBUTES_FILE);
    // Git does not follow a link here either.
    file.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && fs::read(file).is_ok_and(|bytes| text::decode(&bytes).0.contains("filter=lfs"))
}
