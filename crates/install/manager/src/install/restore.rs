//! Getting exactly the revisions that a lock names.

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, EntryManifest, PluginId};
use plugwright_marketplace::PluginSource;

use super::candidate::{Candidate, Content, stored_candidate};
use super::planner::InstallPlanner;
use super::select::SelectedEntry;
use crate::locate::check_stage;
use crate::project::{LOCK, LockedPlugin};
use crate::{Attempt, ManagerError, codes};

impl InstallPlanner<'_> {
    /// Takes from the store what it has, and fetches the rest. With `repair`, damage counts as absence.
    pub(super) fn restore(
        &mut self,
        batch: &[(&PluginId, &LockedPlugin)],
        repair: bool,
    ) -> Vec<Attempt<Candidate>> {
        let mut results = Vec::new();
        let mut waiting = Vec::new();
        let mut selections = Vec::new();
        for &(id, locked) in batch {
            let stored = self.installer.home.store.revision(id, &locked.identity).ok().flatten();
            let stored = stored.filter(|stored| !repair || stored.is_intact());
            if let Some(Ok(found)) = stored.map(|item| stored_candidate(id, item, &self.trust)) {
                results.push((id, Ok(found)));
                continue;
            }
            match self.select_locked(id, locked) {
                Ok((selected, listed)) => {
                    selections.push(selected);
                    waiting.push((id, locked, listed));
                }
                Err(error) => results.push((id, Err(error))),
            }
        }
        let all_staged = self.stage_all(selections.clone());
        for (((id, locked, listed), staged), selected) in
            waiting.into_iter().zip(all_staged).zip(selections)
        {
            let staged = self.as_first_locked(staged, selected, locked);
            results.push((id, staged.and_then(|candidate| as_locked(candidate, locked, &listed))));
        }
        results.sort_by_key(|(id, _)| *id);
        results.into_iter().map(|(id, result)| Attempt { name: id.to_string(), result }).collect()
    }

    /// Earlier releases locked a package without its submodules and LFS files. If only that gives
    /// the locked identity, that is what the project uses until it updates the plugin.
    fn as_first_locked(
        &mut self,
        staged: Result<Candidate, ManagerError>,
        selected: SelectedEntry,
        locked: &LockedPlugin,
    ) -> Result<Candidate, ManagerError> {
        let is_locked = |candidate: &Candidate| candidate.review.identity() == locked.identity;
        if staged.as_ref().is_ok_and(is_locked) || !self.may_have_been_completed(&selected) {
            return staged;
        }
        let completed = std::mem::take(&mut self.checkouts);
        self.completes_checkouts = false;
        let incomplete = self.stage_all(vec![selected]).into_iter().flatten().find(is_locked);
        self.completes_checkouts = true;
        self.checkouts = completed;
        incomplete.map_or(staged, Ok)
    }

    /// The entry as it was locked, and what the marketplace itself says of the package.
    ///
    /// The marketplace vouches for the source, so a lock cannot bring in what policy keeps out.
    fn select_locked(
        &mut self,
        id: &PluginId,
        locked: &LockedPlugin,
    ) -> Result<(SelectedEntry, EntryManifest), ManagerError> {
        let marketplace = self.catalogs.as_locked(id.marketplace(), locked)?;
        let is_flat = marketplace.catalog.is_flat();
        let source = locked.source(marketplace.catalog.root());
        let source =
            source.map_err(|error| lock_unmet(id, &format!("its source is invalid: {error}")))?;
        let mut entries = self.catalogs.select(id, marketplace)?.into_iter();
        let mut selected = entries
            .find(|item| !is_flat || item.entry.version.as_deref() == Some(locked.version.as_str()))
            .ok_or_else(|| {
                lock_unmet(id, &format!("its catalog no longer lists {}", locked.version))
            })?;
        check_stage(id, selected.entry.stage, self.catalogs.stage)?;
        let listed = selected.entry.manifest.clone();
        let entry = &mut selected.entry;
        if !is_flat {
            if !source.has_origin_of(&entry.source) {
                return Err(lock_unmet(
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

fn as_locked(
    mut candidate: Candidate,
    locked: &LockedPlugin,
    listed: &EntryManifest,
) -> Result<Candidate, ManagerError> {
    let id = candidate.id();
    let identity = candidate.review.identity();
    if identity != locked.identity {
        let cause = format!("its source now gives {identity}, not {}", locked.identity);
        return Err(lock_unmet(id, &cause));
    }
    // An entry can declare servers and hooks, which a project's files may not.
    if let Content::Staged(staged) = &candidate.content
        && locked.entry.as_ref().is_some_and(|entry| entry != listed)
    {
        let loader =
            PluginLoader::new(id.clone(), staged.package().root()).with_entry(Some(listed));
        let ours = &candidate.package.declarations;
        let theirs = loader.read()?.declarations;
        if (&ours.mcp_servers, &ours.hooks) != (&theirs.mcp_servers, &theirs.hooks) {
            return Err(lock_unmet(id, "its catalog entry now declares other servers or hooks"));
        }
    }
    // The lock has its entry already.
    candidate.provenance = None;
    Ok(candidate)
}

fn lock_unmet(id: &PluginId, cause: &str) -> ManagerError {
    Diagnostic::new(codes::LOCK_UNMET, format!("`{id}` cannot be had as `{LOCK}` pins it: {cause}"))
        .with_hint(format!("`plugwright update {id}` locks what is on offer now"))
        .into()
}
