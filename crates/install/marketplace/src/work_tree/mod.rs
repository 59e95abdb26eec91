//! Folders in a git work tree, as git would store them.
//!
//! Two checkouts of one commit differ with their users' settings and ignored files. A survey finds
//! the corrections that make them equal, with a few git processes for each repository.

mod convert;
mod lfs;
pub(crate) mod repository;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use plugwright_manifest::limits::PACKAGE_BYTES;
use rayon::prelude::*;

pub use self::repository::WorkTreeError;
use self::repository::{Entry, Repository, os_name};
use crate::git::lfs::Pointer;

/// No system allows a longer target for a link.
const MAX_LINK_BYTES: u64 = 4096;

/// How folders on disk differ from a plain checkout of what `git add` would store.
///
/// Uncommitted edits and new files count. Each path is absolute and has no links.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct WorkTreeSurvey {
    /// The files and folders that git ignores.
    pub ignored: HashSet<PathBuf>,
    /// Links that are checked out as plain files, each with its target.
    pub links: HashMap<PathBuf, PathBuf>,
    /// Files that git converts, each with a file that has the right content.
    pub contents: HashMap<PathBuf, PathBuf>,
    /// Files whose executable bit on disk is not the one that git would store.
    pub executable: HashMap<PathBuf, bool>,
    /// Submodules that are not checked out.
    pub empty_submodules: Vec<PathBuf>,
    /// Files in Git LFS of which the work tree has only the pointer.
    pub lfs_pointers: Vec<PathBuf>,
    /// Folders about which git gave no answer, or only a part of one.
    pub faults: Vec<(PathBuf, WorkTreeError)>,
    /// The paths that were asked about, and in which git would store something.
    in_git: HashSet<PathBuf>,
}

/// An entry that is a regular file on disk.
struct PlainFile<'a> {
    entry: &'a Entry,
    metadata: Metadata,
}

impl WorkTreeSurvey {
    /// Surveys `folders`, the repositories nested in them, and whatever their links lead to inside
    /// `boundary`. Converted files are written below `scratch`. No filter is run.
    pub fn of(boundary: &Path, folders: &[PathBuf], scratch: &Path) -> Self {
        let mut survey = Self::default();
        let Ok(boundary) = dunce::canonicalize(boundary) else { return survey };
        let mut surveyed: BTreeMap<Repository, HashSet<PathBuf>> = BTreeMap::new();
        let mut pending = folders.to_vec();
        let mut count = 0;
        while !pending.is_empty() {
            let mut wanted: BTreeMap<Repository, HashSet<PathBuf>> = BTreeMap::new();
            let paths = pending.drain(..).filter_map(|path| last_real_part(&path));
            for path in paths.filter(|path| path.starts_with(&boundary)) {
                if let Some(repository) = Repository::around(&path)
                    && !surveyed.get(&repository).is_some_and(|known| is_below_any(&path, known))
                {
                    wanted.entry(repository).or_default().insert(path);
                }
            }
            for (repository, paths) in wanted {
                count += 1;
                let scratch = scratch.join(count.to_string());
                match survey.add(&repository, &paths, &scratch, &mut pending) {
                    Ok(()) | Err(WorkTreeError::NoRepository) => {}
                    Err(error) => {
                        survey.faults.extend(paths.iter().map(|path| (path.clone(), error.clone())))
                    }
                }
                surveyed.entry(repository).or_default().extend(paths);
            }
        }
        survey
    }

    /// Whether git would store anything of one of the surveyed folders. If not, the folder is
    /// outside every repository or is ignored as a whole, and the survey does not apply to it.
    pub fn is_in_git(&self, folder: &Path) -> bool {
        last_real_part(folder).is_some_and(|folder| self.in_git.contains(&folder))
    }

    /// Surveys `paths` of one repository, and adds the places to which they lead to `pending`.
    fn add(
        &mut self,
        repository: &Repository,
        paths: &HashSet<PathBuf>,
        scratch: &Path,
        pending: &mut Vec<PathBuf>,
    ) -> Result<(), WorkTreeError> {
        let scope = common_ancestor(paths).unwrap_or(&repository.top);
        let (entries, ignored) =
            rayon::join(|| repository.entries(scope), || repository.ignored(scope));
        let mut entries = entries?;
        entries.retain(|entry| is_below_any(&entry.path, paths));
        // A `.gitignore` alone only keeps a folder for what it ignores, such as build output.
        let counts = |path: &PathBuf| !path.ends_with(".gitignore") || paths.contains(path);
        for entry in entries.iter().filter(|entry| counts(&entry.path)) {
            let asked = entry.path.ancestors().filter(|path| paths.contains(*path));
            self.in_git.extend(asked.map(Path::to_owned));
        }
        // Git lists an ignored folder, but not what is in it.
        self.ignored.extend(paths.iter().filter(|path| !self.in_git.contains(*path)).cloned());
        if entries.is_empty() {
            return Ok(());
        }
        self.ignored.extend(ignored?);

        let on_disk: Vec<_> = entries
            .par_iter()
            .filter_map(|entry| Some((entry, entry.path.symlink_metadata().ok()?)))
            .collect();
        let mut files = Vec::new();
        for (entry, metadata) in on_disk {
            if metadata.is_file() {
                files.push(PlainFile { entry, metadata });
            } else if metadata.is_symlink() {
                let target = fs::read_link(&entry.path)?;
                pending.push(entry.path.with_file_name(target));
            } else if Repository::is_top(&entry.path) {
                pending.push(entry.path.clone());
            } else if entry.has_mode(Entry::SUBMODULE) && entry.path.read_dir()?.next().is_none() {
                self.empty_submodules.push(entry.path.clone());
            }
        }
        self.add_files(repository, &files, scratch, pending)
    }

    fn add_files(
        &mut self,
        repository: &Repository,
        files: &[PlainFile<'_>],
        scratch: &Path,
        pending: &mut Vec<PathBuf>,
    ) -> Result<(), WorkTreeError> {
        let entries: Vec<_> = files.iter().map(|file| file.entry).collect();
        let (attributes, settings) =
            rayon::join(|| repository.attributes(&entries), || repository.settings());
        let settings = settings?;
        let mut with_content = Vec::new();
        for (file, attributes) in files.iter().zip(attributes?) {
            let path = &file.entry.path;
            if let Some(target) = file.link_target(settings.has_links) {
                pending.push(path.with_file_name(&target));
                self.links.insert(path.clone(), target);
                continue;
            }
            let is_executable = file.entry.has_mode(Entry::EXECUTABLE);
            if !settings.has_executable_bits && is_executable != has_executable_bit(&file.metadata)
            {
                self.executable.insert(path.clone(), is_executable);
            }
            if attributes.is_in_lfs {
                if Pointer::read(path).is_some() {
                    self.lfs_pointers.push(path.clone());
                }
            } else if file.metadata.len() <= PACKAGE_BYTES {
                with_content.push((file.entry, attributes));
            }
        }
        let doubtful = with_content
            .into_par_iter()
            .filter(|(entry, attributes)| convert::may_differ(&entry.path, *attributes));
        let doubtful: Vec<_> = doubtful.map(|(entry, _)| entry).collect();
        if !doubtful.is_empty() {
            self.contents.extend(convert::convert(repository, &settings, &doubtful, scratch)?);
        }
        Ok(())
    }
}

impl PlainFile<'_> {
    /// Without `core.symlinks`, git checks a link out as a file that holds its target.
    fn link_target(&self, has_links: bool) -> Option<PathBuf> {
        if !self.entry.has_mode(Entry::LINK) || self.metadata.len() > MAX_LINK_BYTES {
            return None;
        }
        let path = &self.entry.path;
        let target = PathBuf::from(os_name(&fs::read(path).ok()?)?);
        // With links, either the setting has changed since, or a real file has replaced the link.
        let is_replaced = has_links
            && (self.metadata.len() == 0
                || path.with_file_name(&target).symlink_metadata().is_err());
        if is_replaced { None } else { Some(target) }
    }
}

/// The real path of `path` or, if it cannot be followed to its end, of as much as can be.
fn last_real_part(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|part| dunce::canonicalize(part).ok())
}

fn is_below_any(path: &Path, folders: &HashSet<PathBuf>) -> bool {
    path.ancestors().any(|ancestor| folders.contains(ancestor))
}

fn common_ancestor(paths: &HashSet<PathBuf>) -> Option<&Path> {
    let mut candidates = paths.iter().next()?.ancestors();
    candidates.find(|ancestor| paths.iter().all(|path| path.starts_with(ancestor)))
}

#[cfg(unix)]
pub(crate) fn has_executable_bit(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
pub(crate) fn has_executable_bit(_: &Metadata) -> bool {
    false
}
