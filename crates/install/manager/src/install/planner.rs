//! Copying packages into staging, and checking that they would load.

use std::sync::atomic::{AtomicUsize, Ordering};

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, PackagePath, Version};
use plugwright_marketplace::{MarketplaceSource, NodeDependencies, PluginSource};
use plugwright_store::{Pins, Publication, Staging};
use rayon::prelude::*;

use super::Installer;
use super::candidate::{Candidate, Content, compare_with_current, revision_in_use};
use super::catalogs::CatalogCache;
use super::fetch::{Checkouts, PackageLocation};
use super::in_git::{GitFolders, ignored_files};
use super::select::SelectedEntry;
use crate::trust::{TrustFile, trust_to_change};
use crate::{Attempt, ManagerError, Progress, TrustReview, codes};

/// Turns catalog entries into the candidates of one plan.
pub(crate) struct InstallPlanner<'a> {
    pub(crate) installer: Installer<'a>,
    pub(crate) catalogs: CatalogCache<'a>,
    pub(crate) trust: TrustFile,
    pub(super) staging: &'a Staging,
    pub(super) checkouts: Checkouts,
    pub(super) git_content: GitContent,
}

/// What is copied of a package in git. Only a lock from an earlier release needs any but the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GitContent {
    /// What git would store, with submodules and LFS files.
    Stored,
    /// The files as they lie on disk. A fetch adds nothing to its commit.
    OnDisk,
    /// The same, but a fetch is like the user's own clone: with LFS files, and by `core.symlinks`.
    AsUsersClone,
}

impl<'a> InstallPlanner<'a> {
    pub(crate) fn new(
        installer: Installer<'a>,
        catalogs: CatalogCache<'a>,
        staging: &'a Staging,
    ) -> Result<Self, ManagerError> {
        let trust = trust_to_change(installer.home)?;
        Ok(Self {
            installer,
            catalogs,
            trust,
            staging,
            checkouts: Checkouts::new(),
            git_content: GitContent::Stored,
        })
    }

    /// Fetches, copies and checks the entries, and returns the results in the order of `batch`.
    pub(crate) fn stage_all(
        &mut self,
        batch: Vec<SelectedEntry>,
    ) -> Vec<Result<Candidate, ManagerError>> {
        let origins = self.fetch_all(&batch);
        let mut in_git = GitFolders::default();
        if self.git_content == GitContent::Stored {
            let packages = batch.iter().zip(&origins);
            in_git = self.survey(
                packages.filter_map(|(selected, origin)| Some((selected, origin.as_ref().ok()?))),
            );
        }
        let done = AtomicUsize::new(0);
        let total = batch.len();
        let staged = batch.into_par_iter().zip(origins).map(|(selected, location)| {
            let candidate = location.and_then(|location| stage(self, selected, location, &in_git));
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            self.installer.home.report(Progress::Copying { done, total });
            candidate
        });
        staged.collect()
    }

    /// Compares each candidate with what it would replace: in a project with these pins, or else
    /// for the user. Nothing more is fetched after this.
    pub(crate) fn compare(self, attempts: &mut [Attempt<Candidate>], pins: Option<&Pins>) {
        let candidates = attempts.par_iter_mut().filter_map(|attempt| attempt.result.as_mut().ok());
        candidates.for_each(|candidate| {
            let old = revision_in_use(self.installer.home, candidate.id(), pins);
            candidate.current =
                old.and_then(|old| compare_with_current(candidate, old, &self.trust));
            candidate.is_in_project = pins.is_some();
            if let Some(old) = candidate.before_promotion() {
                let mut trust = self.trust.clone();
                trust.carry_over(old, &candidate.review);
                let identity = candidate.review.identity();
                candidate.review =
                    TrustReview::of_content(candidate.id(), identity, &candidate.package, &trust);
            }
        });
    }
}

fn stage(
    InstallPlanner { installer, staging, trust, .. }: &InstallPlanner<'_>,
    selected: SelectedEntry,
    location: PackageLocation,
    in_git: &GitFolders,
) -> Result<Candidate, ManagerError> {
    let id = &selected.id;
    let mut entry = selected.entry.manifest.clone();
    for other in selected.marketplace.catalog.entries_for_other_hosts(id.plugin()) {
        entry.add_other(other.clone());
    }
    let folder = location.path.under(&location.boundary);
    let view = in_git.view_of(&location);
    if !view.resolve(&folder).is_ok_and(|real| real.is_dir()) {
        return Err(ManagerError::NotInstallable {
            id: id.to_string(),
            cause: no_folder(&selected, &location),
        });
    }
    let mut staged = staging.copy_package_with(&folder, &location.boundary, entry.clone(), view)?;
    let mut warnings = in_git.check_whole(id, &location, &staged)?;
    let package = PluginLoader::new(id.clone(), staged.root()).with_entry(Some(&entry)).read();
    let ignored = ignored_files(id, &folder, &entry, &staged, package.as_ref().ok());
    // An ignored manifest is the likelier cause, and has a remedy.
    let package = package.map_err(|error| match &ignored {
        Some(needed) if needed.code() == codes::NEEDED_FILE_IGNORED.name() => {
            error.with_hint(format!("{}; {}", needed.message(), needed.hint().unwrap_or_default()))
        }
        _ => error,
    })?;
    warnings.extend(ignored);
    selected.entry.check_manifest(&package.manifest)?;
    installer.check_package(&package)?;
    let version = match package.manifest.version.as_deref().map(str::parse::<Version>).transpose() {
        Ok(version) => version,
        Err(error) => {
            let file =
                package.manifest_path.as_ref().map_or("marketplace.json", PackagePath::as_str);
            let diagnostic = |code, message: String| {
                Diagnostic::new(code, message).in_file(file).with_hint(error.hint())
            };
            if package.manifest.dialect.rules().requires_valid_version {
                return Err(diagnostic(codes::VERSION_INVALID, error.to_string()).into());
            }
            staged.add_diagnostic(diagnostic(
                codes::VERSION_UNUSABLE,
                format!("{error}, so the revision is named by its content"),
            ));
            None
        }
    };
    let review = TrustReview::of_content(id, staged.identity(), &package, trust);
    let dependencies =
        NodeDependencies::find(staged.root(), &staged.paths(), !review.parts().is_empty());
    for warning in location.warnings.iter().chain(&warnings).chain(dependencies.warnings()) {
        staged.add_diagnostic(warning.clone());
    }
    let publication =
        Publication::new(id.clone(), staged, version).with_source(location.source, location.commit);
    let candidate = Candidate::new(Content::Staged(Box::new(publication)), package, review)?;
    Ok(Candidate { provenance: Some((selected, location.pinned)), ..candidate })
}

fn no_folder(selected: &SelectedEntry, location: &PackageLocation) -> String {
    let path = &location.path;
    match (&selected.entry.source, &selected.marketplace.source) {
        (PluginSource::Git { repository, .. }, _) => {
            format!("`{repository}` has no folder `{path}`")
        }
        (_, MarketplaceSource::Git(git)) if !git.sparse_paths().is_empty() => {
            format!("its folder `{path}` is not among the marketplace's sparse paths")
        }
        _ => format!(
            "`{}` names the folder `{path}`, which does not exist",
            selected.marketplace.catalog.file().display()
        ),
    }
}
