//! Copying packages into staging, and checking that they would load.

use std::sync::atomic::{AtomicUsize, Ordering};

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, Dialect, PackagePath, Version};
use plugwright_marketplace::{MarketplaceSource, PluginSource};
use plugwright_store::{Pins, Publication, Staging};
use rayon::prelude::*;

use super::fetch::{Checkouts, Origin};
use super::unfetched::{lfs_pointers, skipped_submodules};
use super::{Candidate, Content, Selected, Shelves};
use crate::trust::TrustFile;
use crate::{Attempt, ManagerError, PluginsManager, Progress, TrustReview, codes};

/// All that it takes to turn catalog entries into candidates.
pub(crate) struct Workshop<'a> {
    pub(crate) manager: &'a PluginsManager,
    pub(crate) shelves: Shelves<'a>,
    pub(crate) trust: TrustFile,
    pub(super) staging: &'a Staging,
    pub(super) checkouts: Checkouts,
}

impl<'a> Workshop<'a> {
    pub(crate) fn new(
        manager: &'a PluginsManager,
        shelves: Shelves<'a>,
        staging: &'a Staging,
    ) -> Result<Self, ManagerError> {
        let trust = manager.trust_to_change()?;
        Ok(Self { manager, shelves, trust, staging, checkouts: Checkouts::new() })
    }

    /// Answers in the order of `batch`.
    pub(crate) fn stage_all(
        &mut self,
        batch: Vec<Selected>,
    ) -> Vec<Result<Candidate, ManagerError>> {
        let origins = self.fetch_all(&batch);
        let (done, total) = (AtomicUsize::new(0), batch.len());
        let staged = batch.into_par_iter().zip(origins).map(|(selected, origin)| {
            let candidate = origin.and_then(|origin| stage(self, selected, origin));
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            (self.manager.progress)(Progress::Copying { done, total });
            candidate
        });
        staged.collect()
    }

    /// Sets each candidate beside what it would replace: in a project with these pins, or else
    /// for the user. Nothing more is fetched after this.
    pub(crate) fn compare(self, attempts: &mut [Attempt<Candidate>], pins: Option<&Pins>) {
        let candidates = attempts.par_iter_mut().filter_map(|attempt| attempt.result.as_mut().ok());
        candidates.for_each(|candidate| {
            let old = self.manager.revision_in_use(candidate.id(), pins);
            candidate.before = old.and_then(|old| self.manager.before(candidate, old, &self.trust));
            candidate.is_in_project = pins.is_some();
        });
    }
}

fn stage(
    Workshop { manager, staging, trust, .. }: &Workshop<'_>,
    selected: Selected,
    origin: Origin,
) -> Result<Candidate, ManagerError> {
    let (id, entry) = (&selected.id, &selected.entry.manifest);
    let folder = origin.path.under(&origin.boundary);
    if !folder.is_dir() {
        return Err(ManagerError::NotInstallable {
            id: id.to_string(),
            cause: no_folder(&selected, &origin),
        });
    }
    let mut staged = staging.copy_package(&folder, &origin.boundary, entry.clone())?;
    let package = PluginLoader::new(id.clone(), staged.root()).with_entry(Some(entry)).read()?;
    selected.entry.check_manifest(&package.manifest)?;
    (manager.package_check)(&package)?;
    let version = match package.manifest.version.as_deref().map(str::parse::<Version>).transpose() {
        Ok(version) => version,
        Err(error) => {
            let file =
                package.manifest_path.as_ref().map_or("marketplace.json", PackagePath::as_str);
            let said = |code, message: String| {
                Diagnostic::new(code, message).in_file(file).with_hint(error.hint())
            };
            if package.manifest.dialect == Dialect::Codex {
                return Err(said(codes::VERSION_INVALID, error.to_string()).into());
            }
            staged.remark(said(
                codes::VERSION_UNUSABLE,
                format!("{error}, so the revision is named by its content"),
            ));
            None
        }
    };
    if origin.commit.is_some() {
        for warning in skipped_submodules(&origin).into_iter().chain(lfs_pointers(staged.root())) {
            staged.remark(warning);
        }
    }
    let review = TrustReview::of_content(id, staged.identity(), &package.declarations, trust);
    let publication =
        Publication::new(id.clone(), staged, version).with_source(origin.source, origin.commit);
    let candidate = Candidate::new(Content::Staged(Box::new(publication)), package, review)?;
    Ok(Candidate { provenance: Some((selected, origin.pinned)), ..candidate })
}

fn no_folder(selected: &Selected, origin: &Origin) -> String {
    let path = &origin.path;
    match (&selected.entry.source, &selected.shelf.source) {
        (PluginSource::Git { repository, .. }, _) => {
            format!("`{repository}` has no folder `{path}`")
        }
        (_, MarketplaceSource::Git(git)) if !git.sparse_paths().is_empty() => {
            format!("its folder `{path}` is not among the marketplace's sparse paths")
        }
        _ => format!(
            "`{}` names the folder `{path}`, which does not exist",
            selected.shelf.catalog.file().display()
        ),
    }
}
