//! Recording installed candidates in a project's files.

use std::collections::BTreeSet;
use std::path::Path;

use plugwright_manifest::{PackagePath, PluginId};
use plugwright_marketplace::MarketplaceSource;
use plugwright_outcome::LoadedPlugin;
use plugwright_store::{Change, StoreWriter};
use serde_json::json;

use super::Additions;
use super::candidate::Candidate;
use super::catalogs::PACKAGE_KEY;
use crate::ManagerError;
use crate::config::{ConfigEditor, source};
use crate::project::{LockedPlugin, Project, SyncState, write_marketplace};

impl Project {
    /// `None` for a package that was not fetched, of which the lock knows already.
    pub(super) fn lock_entry(&self, candidate: &Candidate) -> Option<LockedPlugin> {
        let (selected, pinned) = candidate.provenance.as_ref()?;
        let marketplace = &selected.marketplace;
        let mut source = json!(pinned);
        // A repository inside the marketplace lies elsewhere on a teammate's machine.
        let url = source["url"].as_str().map(Path::new);
        if let Some(inside) =
            url.and_then(|url| PackagePath::between(marketplace.catalog.root(), url))
        {
            source["url"] = json!(format!("./{}", inside.as_str()));
        }
        if let Some(package) = marketplace.package_pin() {
            source[PACKAGE_KEY] = json!(package);
        }
        let has_history = matches!(marketplace.source, MarketplaceSource::Git(_))
            || marketplace.catalog.is_flat();
        let needs = candidate.requirements.iter().map(|needed| needed.plugin.clone());
        Some(LockedPlugin {
            version: candidate.version.clone(),
            identity: candidate.review.identity().to_owned(),
            marketplace: self.manifest.address_of(candidate.id().marketplace()),
            commit: marketplace.commit().map(str::to_owned),
            source,
            entry: if has_history { None } else { Some(selected.entry.manifest.clone()) },
            dependencies: needs.collect::<BTreeSet<_>>().into_iter().collect(),
        })
    }

    /// Pins and locks a revision. Returns how the pin has changed, if it has.
    pub(super) fn pin(
        &mut self,
        id: &PluginId,
        identity: &str,
        entry: Option<LockedPlugin>,
    ) -> Option<Change> {
        if let Some(entry) = entry {
            self.lock.0.insert(id.clone(), entry);
        }
        match self.pins.revisions.insert(id.clone(), identity.to_owned()) {
            None => Some(Change::Installed),
            Some(old) if old == identity => None,
            Some(_) => Some(Change::Updated),
        }
    }

    /// Names the added plugins and their marketplaces in `plugwright.toml`, and writes all.
    pub(super) fn save(
        mut self,
        writer: &StoreWriter<'_>,
        additions: &Additions,
        added: Vec<&LoadedPlugin>,
    ) -> Result<(), ManagerError> {
        if added.is_empty() && !self.manifest_file.path.exists() {
            return Ok(());
        }
        let ids = || added.iter().filter_map(|plugin| plugin.id.as_ref());
        let mut editor = ConfigEditor::default();
        let needed = self.lock.closure(ids());
        let mut unnamed: BTreeSet<_> = needed.iter().map(PluginId::marketplace).collect();
        unnamed.retain(|name| !self.manifest.marketplaces.contains_key(*name));
        for name in &unnamed {
            if let Some(Ok(source)) = self.config.marketplaces.get(*name) {
                write_marketplace(&mut editor, &self.root, name, source);
                if additions.source.as_ref().is_some_and(|new| new.marketplace().name == *name) {
                    source::set_auto_removed(&mut editor, name, true);
                }
            }
        }
        let mut synced = SyncState::of(&self.pins);
        for (id, plugin) in ids().zip(&added) {
            let pin = self.manifest.plugins.get(id).and_then(|request| request.range.as_ref());
            additions.write(&mut editor, plugin, pin);
            synced.switches.remove(id);
        }
        synced.store_in(&mut self.pins);
        self.edit_manifest(writer, editor)?;
        for (id, locked) in
            self.lock.0.iter_mut().filter(|(id, _)| unnamed.contains(id.marketplace()))
        {
            locked.marketplace = self.manifest.address_of(id.marketplace());
        }
        self.write_lock_and_pins(writer)
    }
}
