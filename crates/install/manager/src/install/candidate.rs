//! One package of a plan, and the revision that it would replace.

use std::path::Path;

use plugwright_loaders::Package;
use plugwright_manifest::{Diagnostic, EntryManifest, LoadScope, PluginId, Version};
use plugwright_marketplace::{PluginSource, Requirement};
use plugwright_store::{FileList, Pins, Publication, Revision, StoreError};

use super::diff::RevisionDiff;
use super::select::SelectedEntry;
use crate::home::Home;
use crate::load::version_of;
use crate::locate::{Located, read_package};
use crate::trust::TrustFile;
use crate::{ManagerError, PartChanges, TrustReview};

/// One package of a plan.
#[derive(Debug)]
pub struct Candidate {
    pub(crate) content: Content,
    pub(crate) package: Package,
    pub(crate) review: TrustReview,
    pub(crate) version: Version,
    pub(crate) requirements: Vec<Requirement>,
    /// Its entry, and the source that gives these files again. Only a fetched package has them.
    pub(crate) provenance: Option<(SelectedEntry, PluginSource)>,
    pub(crate) needed_by: Option<PluginId>,
    pub(crate) held_back: Option<String>,
    pub(crate) is_in_project: bool,
    pub(crate) is_asked_for: bool,
    pub(crate) current: Option<CurrentRevision>,
    pub(crate) has_consent: bool,
    /// Whether nothing may be downloaded for it.
    pub(crate) is_offline: bool,
}

#[derive(Debug)]
pub(crate) enum Content {
    Staged(Box<Publication>),
    /// A revision that the store has already.
    Stored(Box<Revision>),
    /// The previous revision, which is to become active again.
    Previous(Box<Revision>),
}

/// The revision that is in use until the plan is committed.
#[derive(Debug)]
pub(crate) struct CurrentRevision {
    pub(crate) revision: Revision,
    pub(crate) version: Version,
    pub(crate) requirements: Vec<Requirement>,
    /// `None` if it is the candidate's own content.
    pub(crate) diff: Option<RevisionDiff>,
    /// Whether it is trusted and has running parts, while the candidate is not trusted.
    pub(crate) needs_consent: bool,
    /// Its review, if the candidate is the same package at another stage, and so shares its trust.
    pub(crate) before_promotion: Option<TrustReview>,
}

impl Candidate {
    pub(crate) fn new(
        content: Content,
        package: Package,
        review: TrustReview,
    ) -> Result<Self, ManagerError> {
        Ok(Self {
            version: version_of(package.manifest.version.as_deref()),
            requirements: Requirement::of_manifest(review.id(), &package.manifest)?,
            content,
            package,
            review,
            provenance: None,
            needed_by: None,
            held_back: None,
            is_in_project: false,
            is_asked_for: true,
            current: None,
            has_consent: false,
            is_offline: false,
        })
    }

    /// The plugin.
    pub fn id(&self) -> &PluginId {
        self.review.id()
    }

    /// What the package declares.
    pub fn package(&self) -> &Package {
        &self.package
    }

    /// The folder with its files, which lasts as long as the plan.
    pub fn root(&self) -> &Path {
        match &self.content {
            Content::Staged(publication) => publication.package().root(),
            Content::Stored(revision) | Content::Previous(revision) => revision.root(),
        }
    }

    /// The commit that its files are from, if they came from git.
    pub fn commit(&self) -> Option<&str> {
        if let Content::Stored(revision) | Content::Previous(revision) = &self.content {
            return revision.commit();
        }
        match self.provenance.as_ref()? {
            (_, PluginSource::Git { repository, .. }) => repository.revision().name(),
            (selected, PluginSource::Local(_)) => selected.marketplace.commit(),
            _ => None,
        }
    }

    /// What its copy leaves out or lacks, such as files that git ignores.
    pub fn omissions(&self) -> &[Diagnostic] {
        match &self.content {
            Content::Staged(publication) => publication.package().diagnostics(),
            Content::Stored(_) | Content::Previous(_) => &[],
        }
    }

    /// The revision that is in use until the plan is committed.
    pub fn revision_in_use(&self) -> Option<&Revision> {
        Some(&self.current.as_ref()?.revision)
    }

    /// What trusting the package would let run.
    pub fn review(&self) -> &TrustReview {
        &self.review
    }

    /// Whether the plugin was asked for, or is needed by one that was. A project's plan also has the
    /// rest of that project, which consent to the plugins named should not cover.
    pub fn is_asked_for(&self) -> bool {
        self.is_asked_for
    }

    /// The plugin that needs this one, if this one was not named.
    pub fn needed_by(&self) -> Option<&PluginId> {
        self.needed_by.as_ref()
    }

    /// Why this version is not the latest that the marketplace has.
    pub fn held_back(&self) -> Option<&str> {
        self.held_back.as_deref()
    }

    /// Whether no revision of the plugin is in use so far.
    pub fn is_new(&self) -> bool {
        self.current.is_none()
    }

    /// How it differs from the revision in use; `None` if it is new, or is that revision.
    pub fn diff(&self) -> Option<&RevisionDiff> {
        self.current.as_ref()?.diff.as_ref()
    }

    /// If it would replace a trusted revision that has running parts, how those differ.
    /// It is then installed only with [`consent`](Self::consent).
    pub fn changes_needing_consent(&self) -> Option<&PartChanges> {
        Some(&self.current.as_ref().filter(|current| current.needs_consent)?.diff.as_ref()?.runs)
    }

    /// Chooses whether [`consent`](Self::consent) puts it in the sandbox.
    pub fn choose_sandbox(&mut self, is_on: bool) -> Result<(), ManagerError> {
        self.review.choose_sandbox(is_on)
    }

    /// Trusts the package, as part of the commit.
    pub fn consent(&mut self) {
        self.has_consent = true;
    }

    /// The review of the revision in use, if this is that package at another stage.
    pub(super) fn before_promotion(&self) -> Option<&TrustReview> {
        self.current.as_ref()?.before_promotion.as_ref()
    }

    fn entry(&self) -> Option<&EntryManifest> {
        match &self.content {
            Content::Staged(publication) => Some(publication.package().entry()),
            Content::Stored(revision) | Content::Previous(revision) => revision.entry(),
        }
    }

    pub(super) fn files(&self) -> Result<FileList, StoreError> {
        match &self.content {
            Content::Staged(publication) => Ok(publication.package().files()),
            Content::Stored(revision) | Content::Previous(revision) => revision.files(),
        }
    }
}

/// A candidate for a revision that the store has.
pub(crate) fn stored_candidate(
    id: &PluginId,
    revision: Revision,
    trust: &TrustFile,
) -> Result<Candidate, ManagerError> {
    let located = Located::stored(id.clone(), revision.clone());
    let package = read_package(&located, LoadScope::AllCapabilities)?;
    let review = TrustReview::of_folder(&located, &package, trust);
    Candidate::new(Content::Stored(Box::new(revision)), package, review)
}

/// What is in use of `id`: in a project its pin, and else the user's active revision.
pub(crate) fn revision_in_use(home: &Home, id: &PluginId, pins: Option<&Pins>) -> Option<Revision> {
    let pinned = pins.and_then(|pins| home.store.revision(id, pins.revisions.get(id)?).ok()?);
    pinned.or_else(|| home.store.active(id).ok()?)
}

/// Compares a candidate with `old`. One that cannot be loaded is as good as none.
pub(crate) fn compare_with_current(
    new: &Candidate,
    old: Revision,
    trust: &TrustFile,
) -> Option<CurrentRevision> {
    let is_same = match &new.content {
        Content::Stored(revision) if revision.root() == old.root() => true,
        _ => old.identity() == Some(new.review.identity()),
    };
    if is_same {
        let version = new.version.clone();
        let requirements = new.requirements.clone();
        return Some(CurrentRevision {
            revision: old,
            version,
            requirements,
            diff: None,
            needs_consent: false,
            before_promotion: None,
        });
    }
    let new_files = new.files().ok()?;
    let is_promotion = old.entry().zip(new.entry()).is_some_and(|(old_entry, new_entry)| {
        old_entry.differs_only_in_stage(new_entry)
            && old.identity() == Some(&new_files.identity_with(old_entry))
    });
    let files = old.files().ok()?.changes_to(&new_files);
    let located = Located::stored(new.id().clone(), old.clone());
    let package = read_package(&located, LoadScope::AllCapabilities).ok()?;
    let review = TrustReview::of_folder(&located, &package, trust);
    Some(CurrentRevision {
        revision: old,
        version: version_of(package.manifest.version.as_deref()),
        requirements: Requirement::of_manifest(new.id(), &package.manifest).unwrap_or_default(),
        diff: Some(RevisionDiff::between(
            &package,
            &new.package,
            review.changes_to(&new.review),
            files,
        )),
        needs_consent: !is_promotion && review.needs_consent_for(&new.review, trust),
        before_promotion: if is_promotion { Some(review) } else { None },
    })
}
