//! Freeing what nothing needs any more.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use plugwright_manifest::{Diagnostic, Severity};
use plugwright_store::LockMode;
use serde::Serialize;

use crate::marketplaces::ownership;
use crate::project::MANIFEST;
use crate::{ManagerError, PluginsManager, codes};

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
    ///
    /// What is in doubt stays; [`doubtful_pins`](Self::doubtful_pins) says why.
    pub fn collect_garbage(&self) -> Result<Vec<Freed>, ManagerError> {
        let (staging, mut freed) = (self.store.staging()?, Vec::new());
        let mut note = |kind, name: String, bytes| freed.push(Freed { kind, name, bytes });
        if staging.reclaimed() > 0 {
            note("staging", "interrupted commands".to_owned(), staging.reclaimed());
        }
        let _checkouts = self.lock_checkouts(LockMode::Exclusive)?;
        let transaction = self.begin(&staging)?;
        let projects = self.store.survey_pins()?.readable;
        for pins in projects.iter().filter(|pins| presence(pins.project()) == Presence::Gone) {
            let bytes = staging.discard_counting(&self.store.project_state(pins.project()))?;
            note("project", pins.project().display().to_string(), bytes);
        }
        for swept in transaction.writer.collect(&self.store.plugins()?)? {
            note("revision", format!("{} {}", swept.id, swept.revision), swept.bytes);
        }
        // A section of the config that cannot be read may name any marketplace.
        let mut diagnostics = transaction.config.diagnostics().iter();
        if diagnostics.any(|diagnostic| diagnostic.severity() == Severity::Error) {
            return Ok(freed);
        }
        let sources = self.sources(&transaction.config);
        let copies = fs::read_dir(self.home().join("marketplaces")).into_iter().flatten().flatten();
        let mut copies: Vec<_> = copies.map(|entry| entry.path()).collect();
        copies.sort();
        for copy in copies {
            let name = copy.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if !sources.by_name.contains_key(&name)
                && !transaction.writer.is_protected(&copy)
                && ownership::is_untouched_copy(&copy)
            {
                note("marketplace", name, staging.discard_counting(&copy)?);
            }
        }
        Ok(freed)
    }

    /// The projects for which revisions are kept in doubt: their pins cannot be read, or their
    /// folder cannot be reached.
    pub fn doubtful_pins(&self) -> Result<Vec<Diagnostic>, ManagerError> {
        let survey = self.store.survey_pins()?;
        let mut diagnostics = Vec::new();
        for (folder, fault) in &survey.faults {
            let message = format!("no revision is deleted, because {fault}");
            let forget = format!("if the project is gone, delete `{}`", folder.display());
            let hint = match fault.hint() {
                Some(repair) => format!("{repair}; {forget}"),
                None => forget,
            };
            diagnostics.push(Diagnostic::new(codes::PINS_KEPT, message).with_hint(hint));
        }
        for project in survey.readable.iter().map(|pins| pins.project()) {
            if presence(project) == Presence::Unreachable {
                let message = format!(
                    "the project `{}` cannot be reached, so its revisions are kept",
                    project.display()
                );
                let state = self.store.project_state(project);
                let hint = format!("if it is gone for good, delete `{}`", state.display());
                diagnostics.push(Diagnostic::new(codes::PINS_KEPT, message).with_hint(hint));
            }
        }
        Ok(diagnostics)
    }
}

#[derive(PartialEq)]
enum Presence {
    Present,
    Gone,
    Unreachable,
}

/// A project is gone if its manifest or its folder is missing from among other files. A drive that
/// is not mounted looks different: it leaves an empty folder, a dangling link, or no parent at all.
fn presence(project: &Path) -> Presence {
    let is_missing = |path: &Path| {
        path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
    };
    let has_entries =
        |folder: &Path| fs::read_dir(folder).is_ok_and(|mut all| all.next().is_some());
    let manifest = project.join(MANIFEST);
    if manifest.symlink_metadata().is_ok() {
        Presence::Present
    } else if project.is_file()
        || (is_missing(&manifest) && has_entries(project))
        || (is_missing(project) && project.parent().is_some_and(has_entries))
    {
        Presence::Gone
    } else {
        Presence::Unreachable
    }
}
