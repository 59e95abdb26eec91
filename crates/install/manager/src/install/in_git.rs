//! Copying a package that lies in git as git would store it, and saying what that leaves out.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use plugwright_loaders::{Package, PluginLoader};
use plugwright_manifest::{Diagnostic, EntryManifest, PackagePath, PluginId, Remedy};
use plugwright_marketplace::{
    GitError, MarketplaceSource, PluginSource, WorkTreeSurvey, abbreviate,
};
use plugwright_store::{SourceView, StagedPackage};
use rayon::prelude::*;

use super::fetch::PackageLocation;
use super::planner::InstallPlanner;
use super::select::SelectedEntry;
use crate::{ManagerError, Progress, codes};

/// What git says of the packages of a batch, by their marketplace or checkout.
#[derive(Default)]
pub(super) struct GitFolders {
    by_boundary: HashMap<PathBuf, Surveyed>,
    /// For a package that is not in git.
    unchanged: SourceView,
}

struct Surveyed {
    view: SourceView,
    /// What remains of the survey besides the view.
    survey: WorkTreeSurvey,
    lfs_error: Option<GitError>,
}

impl InstallPlanner<'_> {
    pub(super) fn survey<'b>(
        &self,
        packages: impl Iterator<Item = (&'b SelectedEntry, &'b PackageLocation)>,
    ) -> GitFolders {
        let mut folders = HashMap::<_, Vec<_>>::new();
        for (selected, location) in packages {
            // A download is not in git, even if the home lies in a work tree or it has a `.git`.
            let is_fetched = location.commit.is_some();
            let is_users_folder = matches!(
                (&selected.marketplace.source, &location.pinned),
                (MarketplaceSource::Folder(_), PluginSource::Local(_))
            );
            if is_fetched || is_users_folder {
                let folder = location.path.under(&location.boundary);
                folders.entry((&location.boundary, is_fetched)).or_default().push(folder);
            }
        }
        let surveyed = folders.into_par_iter().map(|((boundary, is_fetched), folders)| {
            (boundary.clone(), self.survey_within(boundary, &folders, is_fetched))
        });
        GitFolders { by_boundary: surveyed.collect(), unchanged: SourceView::default() }
    }

    fn survey_within(&self, boundary: &Path, folders: &[PathBuf], is_fetched: bool) -> Surveyed {
        let mut survey = WorkTreeSurvey::of(boundary, folders, &self.staging.fresh_path());
        let mut lfs_error = None;
        if is_fetched {
            // The fetch has filled these in, or has said why not.
            survey.empty_submodules.clear();
            survey.lfs_pointers.clear();
        } else {
            let source = boundary.display().to_string();
            let report = |detail: &str| {
                self.installer.home.report(Progress::Fetching { source: &source, detail });
            };
            let fetcher = self.installer.marketplaces.fetcher;
            let fetcher = if self.catalogs.is_offline { None } else { Some(fetcher) };
            lfs_error =
                survey.fill_lfs_pointers(fetcher, &self.staging.fresh_path(), &report).err();
        }
        let mut view = SourceView::default();
        view.ignored = std::mem::take(&mut survey.ignored);
        view.links = std::mem::take(&mut survey.links);
        view.contents = std::mem::take(&mut survey.contents);
        view.executable = std::mem::take(&mut survey.executable);
        Surveyed { view, survey, lfs_error }
    }
}

impl GitFolders {
    /// The corrections with which a package is copied.
    pub(super) fn view_of(&self, location: &PackageLocation) -> &SourceView {
        let folder = location.path.under(&location.boundary);
        match self.by_boundary.get(&location.boundary) {
            Some(Surveyed { view, survey, .. }) if survey.is_in_git(&folder) => view,
            _ => &self.unchanged,
        }
    }

    /// Warns of whatever makes this copy of a package differ from other people's, and refuses one
    /// that would have pointers in place of its files.
    pub(super) fn check_whole(
        &self,
        id: &PluginId,
        location: &PackageLocation,
        staged: &StagedPackage,
    ) -> Result<Vec<Diagnostic>, ManagerError> {
        let mut warnings = Vec::new();
        let Some(Surveyed { view, survey, lfs_error }) = self.by_boundary.get(&location.boundary)
        else {
            return Ok(warnings);
        };
        let Ok(folder) = view.resolve(&location.path.under(&location.boundary)) else {
            return Ok(warnings);
        };
        let inside = |path: &PathBuf| PackagePath::between(&folder, path);
        // A link may have brought in a pointer from outside the folder.
        let is_pointer = |path: &Path| {
            view.resolve(&folder.join(path)).is_ok_and(|real| survey.lfs_pointers.contains(&real))
        };
        if !survey.lfs_pointers.is_empty()
            && let Some(path) = staged.paths().iter().find(|path| is_pointer(Path::new(path)))
        {
            let cause = lfs_error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
            let message = format!("`{id}` has only the Git LFS pointer of `{path}`{cause}");
            let hint = format!("install git-lfs, and run `git lfs pull` in `{}`", folder.display());
            return Err(Diagnostic::new(codes::FETCH_FAILED, message).with_hint(hint).into());
        }
        for path in survey.empty_submodules.iter().filter_map(inside) {
            let message = format!("the git submodule `{path}` is not checked out");
            let hint = format!(
                "run `git submodule update --init --recursive` in `{}`, and try again",
                location.boundary.display()
            );
            warnings.push(Diagnostic::new(codes::WORK_TREE_INCOMPLETE, message).with_hint(hint));
        }
        if let Some((path, cause)) = survey.faults.iter().find(|(path, _)| inside(path).is_some()) {
            let message = format!(
                "git cannot say what it would store, so files are copied as they lie on disk: {cause}"
            );
            let hint =
                format!("make sure that `git add --dry-run .` works in `{}`", path.display());
            warnings.push(Diagnostic::new(codes::WORK_TREE_INCOMPLETE, message).with_hint(hint));
        }
        Ok(warnings)
    }
}

/// Names the ignored files that the copy of `folder` lacks. `package` is what the copy declares.
pub(super) fn ignored_files(
    id: &PluginId,
    folder: &Path,
    entry: &EntryManifest,
    staged: &StagedPackage,
    package: Option<&Package>,
) -> Option<Diagnostic> {
    if staged.ignored().is_empty() {
        return None;
    }
    let names: Vec<_> = staged.ignored().iter().map(|path| format!("`{path}`")).collect();
    let left_out = format!("what git ignores is not installed: {}", abbreviate(&names));
    let whole = PluginLoader::new(id.clone(), folder).with_entry(Some(entry)).read().ok();
    let Some(need) = whole.and_then(|whole| need_for_ignored(&whole, package, folder, staged))
    else {
        return Some(Diagnostic::new(codes::FILES_IGNORED, left_out));
    };
    let hint = Remedy::LinkFolder { folder: folder.display().to_string() }
        .worded("use the folder in place with {}")
        + ", or track those files with `git add --force`";
    let message = format!("{need}, and {left_out}");
    Some(Diagnostic::new(codes::NEEDED_FILE_IGNORED, message).with_hint(hint))
}

/// Says what the `whole` folder declares that its `copy` lacks or cannot run.
fn need_for_ignored(
    whole: &Package,
    copy: Option<&Package>,
    folder: &Path,
    staged: &StagedPackage,
) -> Option<String> {
    let is_ignored = |path: &PackagePath| {
        let mut ignored = staged.ignored().iter();
        ignored.any(|ignored| Path::new(path.as_str()).starts_with(ignored))
    };
    if let Some(manifest) = whole.manifest_path.as_ref().filter(|path| is_ignored(path)) {
        return Some(format!("its manifest is `{manifest}`"));
    }
    let parts = whole.running_parts();
    for part in &parts {
        let is_needed = |path: &PackagePath| is_ignored(path) && path.under(folder).exists();
        if let Some(path) = paths_in(&part.runs, folder).find(is_needed) {
            return Some(format!("the {} `{}` needs `{path}`", part.kind, part.name));
        }
    }
    let counts = |package: &Package| {
        let declared = &package.declarations;
        [declared.skills.len(), declared.agents.len(), package.running_parts().len()]
    };
    if copy.map(counts) == Some(counts(whole)) {
        return None;
    }
    Some("some of its parts are declared in ignored files".to_owned())
}

/// The paths in `folder` that the words of a command could name, as in `${PLUGIN_ROOT}/dist/a.js`.
fn paths_in(command: &str, folder: &Path) -> impl Iterator<Item = PackagePath> {
    let words = command.split(|c: char| c.is_whitespace() || "\"'`=;&|(),<>{}".contains(c));
    words.filter_map(move |word| {
        let below_variable = word.strip_prefix('$').and_then(|rest| rest.split_once('/'));
        let relative = below_variable.map_or(word, |(_, rest)| rest).trim_start_matches('/');
        let path = PackagePath::parse(relative).ok()?;
        // A bare word, as in `npm run build`, does not mean the folder of that name.
        if word.contains('/') || path.under(folder).is_file() { Some(path) } else { None }
    })
}
