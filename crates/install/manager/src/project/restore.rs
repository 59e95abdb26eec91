//! Getting exactly the revisions that a lock names.

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, EntryManifest, PluginId};
use plugwright_marketplace::PluginSource;
use plugwright_store::Revision;

use super::{LOCK, LockedPlugin};
use crate::install::{Content, Selected, Workshop};
use crate::load::check_stage;
use crate::{Attempt, Candidate, ManagerError, codes};

impl Workshop<'_> {
    /// Takes from the store what it has, and fetches the rest. With `repair`, damage counts as absence.
    pub(super) fn restore(
        &mut self,
        batch: &[(&PluginId, &LockedPlugin)],
        repair: bool,
    ) -> Vec<Attempt<Candidate>> {
        let manager = self.manager;
        let (mut answers, mut waiting, mut selections) = (Vec::new(), Vec::new(), Vec::new());
        for &(id, locked) in batch {
            let stored = manager.store.revision(id, &locked.identity).ok().flatten();
            let stored = stored.filter(|stored| !repair || is_whole(stored));
            if let Some(Ok(found)) = stored.map(|one| manager.candidate_for(id, one, &self.trust)) {
                answers.push((id, Ok(found)));
                continue;
            }
            match self.select_locked(id, locked) {
                Ok((selected, listed)) => {
                    selections.push(selected);
                    waiting.push((id, locked, listed));
                }
                Err(error) => answers.push((id, Err(error))),
            }
        }
        for ((id, locked, listed), staged) in waiting.into_iter().zip(self.stage_all(selections)) {
            answers.push((id, staged.and_then(|candidate| as_locked(candidate, locked, &listed))));
        }
        answers.sort_by_key(|(id, _)| *id);
        answers.into_iter().map(|(id, result)| Attempt { name: id.to_string(), result }).collect()
    }

    /// The entry as it was locked, and what the marketplace itself says of the package.
    ///
    /// The marketplace vouches for the source, so a lock cannot bring in what policy keeps out.
    fn select_locked(
        &mut self,
        id: &PluginId,
        locked: &LockedPlugin,
    ) -> Result<(Selected, EntryManifest), ManagerError> {
        let shelf = self.shelves.at(id.marketplace(), locked.commit.as_deref())?;
        let (is_flat, source) = (shelf.catalog.is_flat(), locked.source(shelf.catalog.root()));
        let source =
            source.map_err(|error| moved(id, &format!("its source is invalid: {error}")))?;
        let mut entries = self.shelves.select(id, shelf)?.into_iter();
        let mut selected = entries
            .find(|one| !is_flat || one.entry.version.as_deref() == Some(locked.version.as_str()))
            .ok_or_else(|| moved(id, &format!("its catalog no longer lists {}", locked.version)))?;
        check_stage(id, selected.entry.stage, self.shelves.stage)?;
        let (listed, entry) = (selected.entry.manifest.clone(), &mut selected.entry);
        if !is_flat {
            if !source.has_origin_of(&entry.source) {
                return Err(moved(
                    id,
                    &format!("its catalog has it at `{}`, not `{source}`", entry.source),
                ));
            }
            if !matches!(source, PluginSource::Local(_)) {
                entry.source = source.with_credentials_of(&entry.source);
            }
            entry.manifest = locked.entry.clone().unwrap_or_else(|| listed.clone());
        }
        Ok((selected, listed))
    }
}

fn is_whole(revision: &Revision) -> bool {
    matches!(revision.verify(), Ok(Some(found)) if found.changed.is_empty() && found.removed.is_empty())
}

fn as_locked(
    mut candidate: Candidate,
    locked: &LockedPlugin,
    listed: &EntryManifest,
) -> Result<Candidate, ManagerError> {
    let (id, identity) = (candidate.id(), candidate.review.identity());
    if identity != locked.identity {
        let cause = format!("its source now gives {identity}, not {}", locked.identity);
        return Err(moved(id, &cause));
    }
    // An entry can declare servers and hooks, which a project's files may not.
    if let Content::Staged(staged) = &candidate.content
        && locked.entry.as_ref().is_some_and(|entry| entry != listed)
    {
        let loader =
            PluginLoader::new(id.clone(), staged.package().root()).with_entry(Some(listed));
        let (ours, theirs) = (&candidate.package.declarations, loader.read()?.declarations);
        if (&ours.mcp_servers, &ours.hooks) != (&theirs.mcp_servers, &theirs.hooks) {
            return Err(moved(id, "its catalog entry now declares other servers or hooks"));
        }
    }
    // The lock has its entry already.
    candidate.provenance = None;
    Ok(candidate)
}

fn moved(id: &PluginId, cause: &str) -> ManagerError {
    Diagnostic::new(codes::LOCK_UNMET, format!("`{id}` cannot be had as `{LOCK}` pins it: {cause}"))
        .with_hint(format!("`plugwright update {id}` locks what is on offer now"))
        .into()
}
