//! Freeing what nothing needs any more.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;

use crate::project::MANIFEST;
use crate::{ManagerError, PluginsManager};

/// One thing that was deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Freed {
    /// `project` (its pins), `revision`, `marketplace` (its copy) or `staging`.
    pub kind: &'static str,
    /// The project's folder, the plugin's id and revision, or the marketplace's name.
    pub name: String,
    /// The size of its files.
    pub bytes: u64,
}

impl PluginsManager {
    /// Drops the pins of projects that are gone. Then deletes the revisions that are not active,
    /// previous, pinned or leased, and copies of marketplaces that are no longer configured.
    pub fn collect_garbage(&self) -> Result<Vec<Freed>, ManagerError> {
        let (staging, mut freed) = (self.store.staging()?, Vec::new());
        let mut note = |kind, name: String, bytes| freed.push(Freed { kind, name, bytes });
        if staging.reclaimed() > 0 {
            note("staging", "interrupted commands".to_owned(), staging.reclaimed());
        }
        let _checkouts = self.lock_checkouts()?;
        let transaction = self.begin(&staging)?;
        for pins in self.store.all_pins()?.iter().filter(|pins| is_gone(pins.project())) {
            let bytes = staging.discard_counting(&self.store.project_state(pins.project()))?;
            note("project", pins.project().display().to_string(), bytes);
        }
        for swept in transaction.writer.collect(&self.store.plugins()?)? {
            note("revision", format!("{} {}", swept.id, swept.revision), swept.bytes);
        }
        let sources = self.sources(&transaction.config);
        let copies = fs::read_dir(self.home().join("marketplaces")).into_iter().flatten().flatten();
        let mut copies: Vec<_> = copies.map(|entry| entry.path()).collect();
        copies.sort();
        for copy in copies {
            let name = copy.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let is_ours =
                [".git", ".plugwright-address"].iter().any(|sign| copy.join(sign).exists());
            if is_ours
                && !sources.by_name.contains_key(&name)
                && !transaction.config.reads_from(&copy)
            {
                note("marketplace", name, staging.discard_counting(&copy)?);
            }
        }
        Ok(freed)
    }
}

/// A project that merely cannot be read is not gone.
fn is_gone(project: &Path) -> bool {
    let absent = [ErrorKind::NotFound, ErrorKind::NotADirectory];
    project.join(MANIFEST).symlink_metadata().is_err_and(|error| absent.contains(&error.kind()))
}
