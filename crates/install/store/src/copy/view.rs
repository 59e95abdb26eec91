//! Where a package is to be copied differently from how it lies on disk.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

/// Linux gives up on a path after this many links.
const MAX_LINKS: usize = 40;

/// Corrections to a source folder, so that every checkout of it gives the same copy.
///
/// Each key is an absolute path without links. The default corrects nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourceView {
    /// Files and folders that are left out.
    pub ignored: HashSet<PathBuf>,
    /// Plain files that stand for links, each with its target.
    pub links: HashMap<PathBuf, PathBuf>,
    /// Files whose content is taken from another file.
    pub contents: HashMap<PathBuf, PathBuf>,
    /// Files whose executable bit is not the one on disk.
    pub executable: HashMap<PathBuf, bool>,
}

impl SourceView {
    /// The canonical form of `path`, following real links and those of this view.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        if self.links.is_empty() {
            return dunce::canonicalize(path);
        }
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let existing = path.ancestors().find_map(|start| {
                Some((dunce::canonicalize(start).ok()?, path.strip_prefix(start).ok()?))
            });
            let (real, rest) = existing.ok_or(io::ErrorKind::NotFound)?;
            let Some(target) = self.links.get(&real) else { return dunce::canonicalize(&path) };
            let mut followed = real.with_file_name(target);
            followed.extend(rest);
            path = followed;
        }
        Err(io::Error::other("it has too many levels of links"))
    }

    /// Whether the way from `link` to `target` enters anything that is ignored.
    pub(super) fn ignores_target(&self, link: &Path, target: &Path) -> bool {
        let mut entered = target.ancestors().take_while(|folder| !link.starts_with(folder));
        entered.any(|path| self.ignored.contains(path))
    }
}
