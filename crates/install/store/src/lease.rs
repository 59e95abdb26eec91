//! Leases, which keep the files of running plugins from being swept.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use plugwright_manifest::{PackagePath, text};

use crate::owner_lock::OwnerLock;
use crate::{PluginStore, StoreError, disk};

/// Keeps revisions on disk until it is dropped or its process ends.
#[derive(Debug)]
pub struct Lease {
    _owner_lock: OwnerLock,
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
        let inside = roots.into_iter().filter_map(|root| PackagePath::between(&cache, root));
        let lines: String = inside.map(|root| format!("{root}\n")).collect();
        Ok(Lease { _owner_lock: OwnerLock::new(&self.state("leases"), lines.as_bytes())? })
    }

    pub(crate) fn leased_revisions(&self) -> Result<HashSet<PathBuf>, StoreError> {
        let cache = self.cache();
        let mut leased = HashSet::new();
        for path in OwnerLock::scan(&self.state("leases"))? {
            let Some(bytes) = disk::read(&path)? else { continue };
            let (text, _) = text::decode(&bytes);
            let roots = text.lines().filter_map(|line| PackagePath::parse(line).ok());
            leased.extend(roots.map(|root| root.under(&cache)));
        }
        Ok(leased)
    }
}
