//! Adding submodules and LFS files to a checkout, for one package at a time.
//!
//! A fetch leaves both out. So a marketplace costs no more than its own commit, and a part that
//! cannot be fetched fails only the packages that contain it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, PackagePath, text};

use super::command::{Git, git_in};
use super::gaps::Gaps;
use super::lfs::{self, LfsFile};
use super::measure::Budget;
use super::submodule::Submodule;
use super::{GitError, GitSource};
use crate::{Fetcher, codes};

/// Submodules of one package, nested ones included. Each costs a fetch.
const MAX_SUBMODULES: usize = 100;

/// A folder that [`GitSource::fetch`] has filled, and that no other process uses.
#[derive(Debug)]
pub struct GitCheckout {
    root: PathBuf,
    source: GitSource,
    /// The submodules that have been fetched, by their folders.
    submodules: HashMap<PathBuf, GitSource>,
    /// The submodules that could not be fetched, which are not tried again for the next package.
    failures: HashMap<PathBuf, GitError>,
}

/// The work on one package.
struct Completion<'a> {
    checkout: &'a mut GitCheckout,
    fetcher: &'a Fetcher,
    progress: &'a (dyn Fn(&str) + Sync),
    budget: Budget,
    warnings: Vec<Diagnostic>,
}

impl GitCheckout {
    /// The checkout of `source` in `folder`.
    pub fn new(source: GitSource, folder: &Path) -> Self {
        let root = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        Self { root, source, submodules: HashMap::new(), failures: HashMap::new() }
    }

    /// Whether the package at `path` surely lacks no submodule and no LFS file. This only reads.
    pub fn is_complete(&self, path: &PackagePath) -> bool {
        Gaps::find(&self.root, &path.under(&self.root)).is_empty()
    }

    /// Whether the commit has a link on the way to one of `paths`, or anywhere below one. Git is
    /// asked, since with `core.symlinks` off it writes a link as a plain file.
    pub fn has_link_in(&self, paths: &[PackagePath]) -> Result<bool, GitError> {
        let output = git_in(&self.root).args(["ls-files", "--stage", "-z"]).output();
        let output = output.map_err(|error| GitError::Unavailable(error.to_string()))?;
        if !output.status.success() {
            return Err(self.source.failure("its list of files cannot be read"));
        }
        // `<mode> <object> <stage>\t<path>`
        let listing = String::from_utf8_lossy(&output.stdout);
        let links = listing.split('\0').filter(|record| record.starts_with("120000 "));
        let mut links = links.filter_map(|record| Some(Path::new(record.split_once('\t')?.1)));
        let paths: HashSet<_> = paths.iter().map(|path| Path::new(path.as_str())).collect();
        let on_the_way: HashSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
        Ok(links.any(|link| {
            on_the_way.contains(link) || link.ancestors().any(|folder| paths.contains(folder))
        }))
    }

    /// Fetches the submodules and LFS files of the package at `path`, within the limits of a
    /// package. Returns a warning for each submodule that git would not fetch either.
    pub fn complete(
        &mut self,
        fetcher: &Fetcher,
        path: &PackagePath,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Vec<Diagnostic>, GitError> {
        let mut completion = Completion::new(self, fetcher, progress);
        let pointers = completion.fetch_submodules(path, &mut Err)?;
        completion.fetch_lfs_files(pointers)?;
        Ok(completion.warnings)
    }

    /// Fetches the LFS files of the package at `path`, and none of its submodules.
    pub fn fetch_lfs_files(
        &mut self,
        fetcher: &Fetcher,
        path: &PackagePath,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<(), GitError> {
        let pointers = Gaps::find(&self.root, &path.under(&self.root)).pointers;
        Completion::new(self, fetcher, progress).fetch_lfs_files(pointers)
    }

    /// Fetches what it can of the submodules at or below `path`, so that they can be searched.
    /// Returns the failures. The folder of such a submodule stays empty.
    pub fn fetch_submodules(
        &mut self,
        fetcher: &Fetcher,
        path: &PackagePath,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Vec<GitError> {
        let mut failures = Vec::new();
        let fetched =
            Completion::new(self, fetcher, progress).fetch_submodules(path, &mut |error| {
                failures.push(error);
                Ok(())
            });
        failures.extend(fetched.err());
        failures
    }

    /// The folder and source of the innermost repository that contains `path`.
    fn repository_of(&self, path: &Path) -> (&Path, &GitSource) {
        let mut above = path.ancestors().skip(1);
        match above.find_map(|folder| self.submodules.get_key_value(folder)) {
            Some((folder, source)) => (folder, source),
            None => (&self.root, &self.source),
        }
    }
}

impl<'a> Completion<'a> {
    fn new(
        checkout: &'a mut GitCheckout,
        fetcher: &'a Fetcher,
        progress: &'a (dyn Fn(&str) + Sync),
    ) -> Self {
        Self { checkout, fetcher, progress, budget: Budget::PACKAGE, warnings: Vec::new() }
    }

    /// Returns the LFS pointers that are there in the end. `on_failure` may stop the work.
    fn fetch_submodules(
        &mut self,
        path: &PackagePath,
        on_failure: &mut dyn FnMut(GitError) -> Result<(), GitError>,
    ) -> Result<BTreeMap<PathBuf, lfs::Pointer>, GitError> {
        let start = path.under(&self.checkout.root);
        let mut seen = HashSet::new();
        loop {
            let Gaps { mut empty_folders, pointers } = Gaps::find(&self.checkout.root, &start);
            empty_folders.retain(|folder| seen.insert(folder.clone()));
            if seen.len() > MAX_SUBMODULES {
                return Err(self.checkout.source.too_large(format!("{MAX_SUBMODULES} submodules")));
            }
            if empty_folders.is_empty() {
                return Ok(pointers);
            }
            // A submodule may bring submodules, links and pointers of its own, so look again.
            for folder in empty_folders {
                if let Err(cause) = self.fetch_submodule(&folder) {
                    let path = shown(&self.checkout.root, &folder);
                    on_failure(GitError::Submodule { path, cause: Box::new(cause) })?;
                }
            }
        }
    }

    fn fetch_submodule(&mut self, folder: &Path) -> Result<(), GitError> {
        if let Some(failure) = self.checkout.failures.get(folder) {
            return Err(failure.clone());
        }
        let (parent_folder, parent) = self.checkout.repository_of(folder);
        let git = Git::new(parent, self.fetcher, parent_folder, self.progress);
        let source = match Submodule::read(&git, &slashed(parent_folder, folder))? {
            Submodule::At(source) => source,
            Submodule::Skipped { cause, hint } => {
                let path = shown(&self.checkout.root, folder);
                let message = format!("the git submodule `{path}` is not fetched: {cause}");
                let warning = Diagnostic::new(codes::SUBMODULE_SKIPPED, message);
                self.warnings.push(warning.with_hint(hint));
                return Ok(());
            }
        };
        if let Err(error) =
            source.fetch_within(self.fetcher, folder, self.progress, &mut self.budget)
        {
            // The folder must be empty again, or the next package would take it for complete.
            fs::remove_dir_all(folder)
                .and_then(|()| fs::create_dir(folder))
                .map_err(|error| source.failure(error))?;
            // Another package may have more of its budget left.
            if !matches!(error, GitError::TooLarge { .. }) {
                self.checkout.failures.insert(folder.to_owned(), error.clone());
            }
            return Err(error);
        }
        self.checkout.submodules.insert(folder.to_owned(), source);
        Ok(())
    }

    fn fetch_lfs_files(
        &mut self,
        pointers: BTreeMap<PathBuf, lfs::Pointer>,
    ) -> Result<(), GitError> {
        let mut by_repository = BTreeMap::new();
        for (path, pointer) in pointers {
            let (folder, source) = self.checkout.repository_of(&path);
            let (_, files) = by_repository.entry(folder).or_insert((source, Vec::new()));
            files.push(LfsFile { shown: shown(&self.checkout.root, &path), path, pointer });
        }
        for (folder, (source, files)) in by_repository {
            let git = Git::new(source, self.fetcher, folder, self.progress);
            lfs::fetch_tracked(&git, self.fetcher, files, &mut self.budget)?;
        }
        Ok(())
    }
}

/// `path` as git names it in the repository at `folder`.
pub(super) fn slashed(folder: &Path, path: &Path) -> String {
    let relative = path.strip_prefix(folder).unwrap_or(path);
    relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn shown(root: &Path, path: &Path) -> String {
    text::printable(&slashed(root, path)).into_owned()
}
