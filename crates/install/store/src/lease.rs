//! Leases, which keep the files of running plugins from being swept.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use plugwright_manifest::PackagePath;

use crate::claim::Claim;
use crate::error::{Doing, StoreError};
use crate::{PluginStore, disk};

/// Keeps revisions on disk until it is dropped or its process ends.
#[derive(Debug)]
pub struct Lease {
    _claim: Claim,
}

impl PluginStore {
    /// Leases the revisions at `roots`. Paths outside the store are passed over. It never waits.
    ///
    /// A writer may have swept one just before, so check afterwards that each is still active.
    pub fn lease<'a>(
        &self,
        roots: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Lease, StoreError> {
        self.restrict_access();
        let cache = self.cache();
        let lines = roots
            .into_iter()
            .filter_map(|root| Some(format!("{}\n", PackagePath::between(&cache, root)?)));
        Ok(Lease {
            _claim: Claim::new(&self.state("leases"), lines.collect::<String>().as_bytes())?,
        })
    }

    pub(crate) fn leased_revisions(&self) -> Result<HashSet<PathBuf>, StoreError> {
        let (cache, mut held) = (self.cache(), HashSet::new());
        for path in Claim::survey(&self.state("leases"))? {
            let text = match std::fs::read_to_string(&path) {
                Err(error) if disk::is_absent(&error) => continue,
                text => text.doing("read", &path)?,
            };
            held.extend(
                text.lines().filter_map(|line| Some(PackagePath::parse(line).ok()?.under(&cache))),
            );
        }
        Ok(held)
    }
}
