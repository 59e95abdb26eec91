//! Making staged packages the active revisions. A batch shares its flushes.

mod plan;

use std::collections::HashMap;
use std::path::PathBuf;

use plugwright_manifest::{PluginId, Version};
use rayon::prelude::*;
use serde::Serialize;

use self::plan::Plan;
use crate::disk::{self, Flush, FlushSeries};
use crate::{Revision, StagedPackage, StoreError, StoreWriter};

/// A staged package, and the plugin whose revision it is to become.
#[derive(Debug)]
pub struct Publication {
    id: PluginId,
    package: StagedPackage,
    version: Option<Version>,
    source: Option<String>,
    commit: Option<String>,
    activates: bool,
}

impl Publication {
    /// Without a version, the revision's folder is `local+<hash>`.
    pub fn new(id: PluginId, package: StagedPackage, version: Option<Version>) -> Self {
        Self { id, package, version, source: None, commit: None, activates: true }
    }

    /// The plugin.
    pub fn id(&self) -> &PluginId {
        &self.id
    }

    /// The package.
    pub fn package(&self) -> &StagedPackage {
        &self.package
    }

    /// Leaves the active revision as it is. [Pin](StoreWriter::set_pins) the new one before the
    /// writer is dropped, or the next may sweep it.
    #[must_use]
    pub fn without_activating(self) -> Self {
        Self { activates: false, ..self }
    }

    /// Records where the package came from.
    #[must_use]
    pub fn with_source(self, source: String, commit: Option<String>) -> Self {
        Self { source: Some(source), commit, ..self }
    }
}

/// What publishing did to a plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    /// It had no active revision.
    Installed,
    /// Another revision was active.
    Updated,
    /// This revision was active, but its files had been changed.
    Repaired,
    /// This revision was active already.
    Unchanged,
}

/// A revision that is now in the store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Published {
    /// The revision.
    pub revision: Revision,
    /// What changed.
    pub change: Change,
    /// A hand-placed `local` folder that is loaded in its place.
    pub hidden_by: Option<PathBuf>,
}

impl StoreWriter<'_> {
    /// Publishes a batch with distinct ids, and returns the results in the same order. A plugin
    /// that fails does not stop the others.
    pub fn publish(&self, batch: Vec<Publication>) -> Vec<Result<Published, StoreError>> {
        tracing::debug!(packages = batch.len(), "publishing");
        let mut case_index = CaseIndex::default();
        let checked: Vec<_> = batch
            .into_iter()
            .map(|item| case_index.insert(self, &item.id).map(|()| item))
            .collect();
        let mut plans: Vec<_> =
            checked.into_par_iter().map(|item| Plan::stage(self, item?)).collect();
        let mut series = FlushSeries::default();
        flush(&mut series, &mut plans, Plan::staged_paths);
        // The receipt lists a folder before it exists, so that no folder of ours is ever unlisted.
        advance(&mut plans, Plan::list_in_receipt);
        flush(&mut series, &mut plans, Plan::changed_folders);
        for step in [Plan::move_into_place, Plan::activate] {
            advance(&mut plans, step);
            flush(&mut series, &mut plans, |plan| {
                plan.changed_folders().into_iter().take(1).collect()
            });
        }
        // Sweeping is housekeeping: if it fails, the next write to that plugin tries again.
        if let Ok(retained) = self.retained() {
            for plan in plans.iter().flatten().filter(|plan| plan.activates) {
                let _ = self.sweep(&plan.folder, &plan.receipt, &retained);
            }
        }
        plans.into_iter().map(|plan| plan.map(Plan::published)).collect()
    }
}

fn advance(plans: &mut [Result<Plan, StoreError>], step: fn(&Plan) -> Result<(), StoreError>) {
    for plan in plans {
        if let Ok(Err(error)) = plan.as_ref().map(step) {
            *plan = Err(error);
        }
    }
}

fn flush(
    series: &mut FlushSeries,
    plans: &mut [Result<Plan, StoreError>],
    paths: fn(&Plan) -> Vec<PathBuf>,
) {
    if let Err(error) = series.run(Flush::of(plans.iter().flatten().flat_map(paths))) {
        for plan in plans.iter_mut().filter(|plan| plan.is_ok()) {
            *plan = Err(error.clone());
        }
    }
}

/// The names in each folder of the cache, by their lower-case form.
#[derive(Default)]
struct CaseIndex(HashMap<PathBuf, HashMap<String, String>>);

impl CaseIndex {
    /// Adds the folders of `id`, unless a name differs only in case from one that is present.
    fn insert(&mut self, writer: &StoreWriter<'_>, id: &PluginId) -> Result<(), StoreError> {
        let cache = writer.store.cache();
        for (folder, name) in
            [(cache.clone(), id.marketplace()), (cache.join(id.marketplace()), id.plugin())]
        {
            if !self.0.contains_key(&folder) {
                let names = disk::names_in(&folder)?
                    .into_iter()
                    .map(|name| (name.to_ascii_lowercase(), name));
                self.0.insert(folder.clone(), names.collect());
            }
            let names = self.0.entry(folder).or_default();
            let present = names.entry(name.to_ascii_lowercase()).or_insert(name.to_owned());
            if present != name {
                return Err(StoreError::CaseConflict {
                    wanted: name.to_owned(),
                    present: present.clone(),
                });
            }
        }
        Ok(())
    }
}
