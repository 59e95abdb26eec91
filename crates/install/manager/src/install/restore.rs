//! Getting exactly the revisions that a lock names.

use plugwright_loaders::PluginLoader;
use plugwright_manifest::{Diagnostic, EntryManifest, PluginId, Remedy};
use plugwright_marketplace::PluginSource;

use super::candidate::{Candidate, Content, stored_candidate};
use super::planner::{GitContent, InstallPlanner};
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
        let identities: Vec<_> =
            waiting.iter().map(|(_, locked, _)| locked.identity.as_str()).collect();
        let all_staged = self.stage_locked(selections, &identities);
        for ((id, locked, listed), staged) in waiting.into_iter().zip(all_staged) {
            results.push((id, staged.and_then(|candidate| as_locked(candidate, locked, &listed))));
        }
        results.sort_by_key(|(id, _)| *id);
        results.into_iter().map(|(id, result)| Attempt { name: id.to_string(), result }).collect()
    }

    /// Stages packages that are to have these identities.
    ///
    /// Earlier releases locked a package as it lay on disk: with its ignored files and the user's
    /// line endings, and without submodules and LFS files. If only that gives the locked identity,
    /// that is what the project uses until it updates the plugin.
    fn stage_locked(
        &mut self,
        batch: Vec<SelectedEntry>,
        identities: &[&str],
    ) -> Vec<Result<Candidate, ManagerError>> {
        let is_locked = |position: usize, staged: &Result<Candidate, ManagerError>| {
            staged.as_ref().is_ok_and(|found| found.review.identity() == identities[position])
        };
        let may_be_in_git = |selected: &SelectedEntry| {
            matches!(selected.entry.source, PluginSource::Local(_) | PluginSource::Git { .. })
        };
        let mut results = self.stage_all(batch.clone());
        let completed = std::mem::take(&mut self.checkouts);
        for content in [GitContent::OnDisk, GitContent::AsUsersClone] {
            let unmet: Vec<_> = (0..batch.len())
                .filter(|&at| may_be_in_git(&batch[at]) && !is_locked(at, &results[at]))
                .collect();
            self.git_content = content;
            let all_staged = self.stage_all(unmet.iter().map(|&at| batch[at].clone()).collect());
            for (position, staged) in unmet.into_iter().zip(all_staged) {
                if is_locked(position, &staged) {
                    results[position] = staged;
                }
            }
        }
        self.git_content = GitContent::Stored;
        self.checkouts = completed;
        results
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
        let mut omissions = candidate.omissions().iter();
        if let Some(gap) = omissions.find(|gap| gap.code() == codes::WORK_TREE_INCOMPLETE.name()) {
            let error = lock_unmet(id, gap.message()).to_diagnostic();
            return Err(error.with_optional_hint(gap.to_hint()).into());
        }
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
        .with_hint(
            Remedy::Update { plugin: id.to_string() }.worded("{} locks what is on offer now"),
        )
        .into()
}
