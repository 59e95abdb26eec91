//! The last checks of a plan, under the writer lock: another writer may have been here meanwhile.

use std::collections::HashMap;

use plugwright_manifest::{Diagnostic, LoadScope, PluginId};
use plugwright_store::Pins;

use super::{Candidate, Content};
use crate::load::Located;
use crate::trust::TrustFile;
use crate::{ManagerError, PartChanges, PluginsManager, TrustReview, codes};

impl PluginsManager {
    /// Refuses to switch off the running parts of a trusted revision in passing.
    pub(super) fn check_consent(
        &self,
        new: &Candidate,
        pins: Option<&Pins>,
        trust: &TrustFile,
    ) -> Result<(), ManagerError> {
        let id = new.id();
        let guard = || {
            let located = Located::stored(id.clone(), self.revision_in_use(id, pins)?);
            let package = self.read_package(&located, LoadScope::AllCapabilities).ok()?;
            let old = TrustReview::of_folder(&located, &package.declarations, trust);
            old.guards_against(&new.review, trust).then_some(ManagerError::ConsentNeeded {
                id: id.to_string(),
                active: located.revision()?.name().to_owned(),
                changes: PartChanges::between(old.parts(), new.review.parts()),
            })
        };
        let is_settled =
            !trust.knows(id.as_str()) || trust.contains(id.as_str(), new.review.identity());
        if is_settled { Ok(()) } else { guard().map_or(Ok(()), Err) }
    }
}

pub(super) fn check_presence(candidate: &Candidate) -> Result<(), ManagerError> {
    match &candidate.content {
        Content::Stored(revision) if !revision.root().is_dir() => Err(overtaken(candidate.id())),
        _ => Ok(()),
    }
}

pub(super) fn overtaken(id: &PluginId) -> ManagerError {
    Diagnostic::new(codes::OVERTAKEN, format!("another process has changed `{id}` meanwhile"))
        .with_hint("run the command again")
        .into()
}

/// Versions were chosen together. When one plugin may not move, nor may those that counted on it.
pub(super) fn spread_refusals(batch: &mut [(&Candidate, Option<ManagerError>)]) {
    let key = |candidate: &Candidate, id: &PluginId| (candidate.is_in_project, id.clone());
    let mut related = HashMap::<_, Vec<usize>>::new();
    for (position, (candidate, _)) in batch.iter().enumerate() {
        let others = candidate.requirements.iter().map(|needed| &needed.plugin);
        for id in others.chain(&candidate.needed_by).chain([candidate.id()]) {
            related.entry(key(candidate, id)).or_default().push(position);
        }
    }
    let mut refused: Vec<_> =
        batch.iter().filter(|(_, no)| no.is_some()).map(|(one, _)| *one).collect();
    while let Some(stuck) = refused.pop() {
        let needs = stuck.before.iter().flat_map(|before| &before.requirements);
        let ids = needs.map(|needed| &needed.plugin).chain([stuck.id()]);
        for position in ids.filter_map(|id| related.get(&key(stuck, id))).flatten() {
            let (other, verdict) = &mut batch[*position];
            if let Some(cause) = obstacle(stuck, other).filter(|_| verdict.is_none()) {
                *verdict = Some(ManagerError::NotInstallable { id: other.id().to_string(), cause });
                refused.push(other);
            }
        }
    }
}

fn obstacle(stuck: &Candidate, other: &Candidate) -> Option<String> {
    let (id, before) = (stuck.id(), stuck.before.as_ref());
    if !other.is_new() && other.diff().is_none() {
        return None;
    }
    let lacks = other.requirements.iter().find(|needed| {
        needed.plugin == *id && before.is_none_or(|before| !needed.accepts(&before.version))
    });
    let breaks = before
        .into_iter()
        .flat_map(|before| &before.requirements)
        .find(|needed| needed.plugin == *other.id() && !needed.accepts(&other.version));
    let is_unwanted = other.needed_by.as_ref() == Some(id);
    let lacks = lacks.map(|needed| format!("it needs `{needed}`, which was refused"));
    let breaks = || breaks.map(|needed| format!("`{id}` stays as it is, and needs `{needed}`"));
    lacks
        .or_else(breaks)
        .or_else(|| is_unwanted.then(|| format!("it is wanted for `{id}`, which was refused")))
}
