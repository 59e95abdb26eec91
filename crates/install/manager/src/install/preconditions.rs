//! The last checks of a plan, under the writer lock: another writer may have been here meanwhile.

use std::collections::HashMap;

use plugwright_manifest::{Diagnostic, LoadScope, PluginId};

use super::Additions;
use super::candidate::{Candidate, Content, revision_in_use};
use crate::home::Home;
use crate::locate::{Admission, Located, read_package};
use crate::project::Project;
use crate::trust::TrustFile;
use crate::{Attempt, ManagerError, PluginsConfig, TrustReview, codes};

/// The state of the home that the candidates are checked against.
pub(super) struct Preconditions<'a> {
    pub(super) home: &'a Home,
    pub(super) config: &'a PluginsConfig,
    pub(super) project: Option<&'a Project>,
    pub(super) additions: &'a Additions,
    pub(super) trust: &'a TrustFile,
}

impl Preconditions<'_> {
    /// Turns the candidates that may not be installed after all into failures.
    pub(super) fn enforce(&self, attempts: &mut [Attempt<Candidate>]) {
        let mut for_user = Admission::new(self.home, self.config);
        let mut for_project =
            self.project.map(|project| Admission::new(self.home, &project.config));
        let mut refused = Vec::new();
        for attempt in attempts.iter_mut() {
            let Ok(candidate) = &attempt.result else { continue };
            let admission = match &mut for_project {
                Some(admission) if candidate.is_in_project => admission,
                _ => &mut for_user,
            };
            if let Err(error) = self.check(candidate, admission) {
                refuse(attempt, error, &mut refused);
            }
        }
        propagate_refusals(attempts, refused);
    }

    fn check(
        &self,
        candidate: &Candidate,
        admission: &mut Admission<'_>,
    ) -> Result<(), ManagerError> {
        let id = candidate.id();
        admission.check(id, &Default::default())?;
        let is_arriving = candidate.needed_by.is_some() || self.additions.plugins.contains(id);
        // An update must not bring back what has been removed since it was planned.
        let is_removed = !candidate.is_in_project
            && !is_arriving
            && !self.config.plugins.contains_key(id.as_str());
        let is_swept =
            matches!(&candidate.content, Content::Stored(revision) if !revision.root().is_dir());
        if is_removed || is_swept {
            return Err(overtaken(id));
        }
        self.missing_consent(candidate).map_or(Ok(()), Err)
    }

    /// The refusal, if an untrusted candidate would replace a trusted revision with running parts.
    fn missing_consent(&self, new: &Candidate) -> Option<ManagerError> {
        let id = new.id();
        if !self.trust.knows(id.as_str()) || self.trust.contains(id.as_str(), new.review.identity())
        {
            return None;
        }
        let pins = if new.is_in_project { self.project.map(|project| &project.pins) } else { None };
        let located = Located::stored(id.clone(), revision_in_use(self.home, id, pins)?);
        let package = read_package(&located, LoadScope::AllCapabilities).ok()?;
        let old = TrustReview::of_folder(&located, &package, self.trust);
        if !old.needs_consent_for(&new.review, self.trust) {
            return None;
        }
        Some(ManagerError::ConsentNeeded {
            id: id.to_string(),
            active: located.revision()?.name().to_owned(),
            changes: old.changes_to(&new.review),
        })
    }
}

pub(super) fn overtaken(id: &PluginId) -> ManagerError {
    Diagnostic::new(codes::OVERTAKEN, format!("another process has changed `{id}` meanwhile"))
        .with_hint("run the command again")
        .into()
}

/// Fails an attempt, and moves its candidate to `refused`.
fn refuse(attempt: &mut Attempt<Candidate>, error: ManagerError, refused: &mut Vec<Candidate>) {
    if let Ok(candidate) = std::mem::replace(&mut attempt.result, Err(error)) {
        refused.push(candidate);
    }
}

/// Versions were chosen together. When one plugin may not move, nor may those that counted on it.
fn propagate_refusals(attempts: &mut [Attempt<Candidate>], mut queue: Vec<Candidate>) {
    let key = |candidate: &Candidate, id: &PluginId| (candidate.is_in_project, id.clone());
    let mut related = HashMap::<_, Vec<usize>>::new();
    for (position, attempt) in attempts.iter().enumerate() {
        let Ok(candidate) = &attempt.result else { continue };
        let others = candidate.requirements.iter().map(|needed| &needed.plugin);
        for id in others.chain(&candidate.needed_by).chain([candidate.id()]) {
            related.entry(key(candidate, id)).or_default().push(position);
        }
    }
    while let Some(refused) = queue.pop() {
        let requirements = refused.current.iter().flat_map(|current| &current.requirements);
        let ids = requirements.map(|needed| &needed.plugin).chain([refused.id()]);
        for &position in ids.filter_map(|id| related.get(&key(&refused, id))).flatten() {
            if let Ok(other) = &attempts[position].result
                && let Some(cause) = obstacle(&refused, other)
            {
                let error = ManagerError::NotInstallable { id: other.id().to_string(), cause };
                refuse(&mut attempts[position], error, &mut queue);
            }
        }
    }
}

/// Why `other` cannot move while `refused` stays as it is.
fn obstacle(refused: &Candidate, other: &Candidate) -> Option<String> {
    let id = refused.id();
    let current = refused.current.as_ref();
    if !other.is_new() && other.diff().is_none() {
        return None;
    }
    if let Some(needed) = other.requirements.iter().find(|needed| {
        needed.plugin == *id && current.is_none_or(|current| !needed.accepts(&current.version))
    }) {
        return Some(format!("it needs `{needed}`, which was refused"));
    }
    let mut kept = current.into_iter().flat_map(|current| &current.requirements);
    if let Some(needed) =
        kept.find(|needed| needed.plugin == *other.id() && !needed.accepts(&other.version))
    {
        return Some(format!("`{id}` stays as it is, and needs `{needed}`"));
    }
    if other.needed_by.as_ref() == Some(id) {
        return Some(format!("it is wanted for `{id}`, which was refused"));
    }
    None
}
