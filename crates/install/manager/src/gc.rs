//! Freeing what nothing needs any more.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use plugwright_manifest::{Diagnostic, Severity};
use plugwright_store::LockMode;
use serde::Serialize;

use crate::home::{Home, MANIFEST};
use crate::keyword::keyword_enum;
use crate::marketplaces::ownership;
use crate::{ManagerError, codes};

keyword_enum! {
    /// What a [`Freed`] was.
    FreedKind {
        /// The pins of a project that is gone.
        Project = "project",
        Revision = "revision",
        /// The copy of a marketplace that is not configured.
        Marketplace = "marketplace",
        /// The leftovers of interrupted commands.
        Staging = "staging",
    }
}

/// One thing that was deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Freed {
    /// What sort of thing was deleted.
    pub kind: FreedKind,
    /// The project's folder, the plugin's id and revision, or the marketplace's name.
    pub name: String,
    /// The size of its files.
    pub bytes: u64,
}

pub(crate) fn collect_garbage(home: &Home) -> Result<Vec<Freed>, ManagerError> {
    let staging = home.store.staging()?;
    let mut freed = Vec::new();
    let mut note = |kind, name: String, bytes| freed.push(Freed { kind, name, bytes });
    if staging.reclaimed() > 0 {
        note(FreedKind::Staging, "interrupted commands".to_owned(), staging.reclaimed());
    }
    let _checkouts = home.lock_checkouts(LockMode::Exclusive)?;
    let transaction = home.begin(&staging)?;
    let projects = home.store.scan_pins()?.readable;
    for pins in projects.iter().filter(|pins| presence(pins.project()) == Presence::Gone) {
        let bytes = staging.discard_counting(&home.store.project_state(pins.project()))?;
        note(FreedKind::Project, pins.project().display().to_string(), bytes);
    }
    // A plugin that has left its project was kept only for going back to the earlier lock.
    for mut pins in home.store.scan_pins()?.readable {
        let count = pins.previous.len();
        pins.previous.retain(|id, _| pins.revisions.contains_key(id));
        if pins.previous.len() < count {
            transaction.writer.set_pins(&pins)?;
        }
    }
    for swept in transaction.writer.collect(&home.store.plugins()?)? {
        note(FreedKind::Revision, format!("{} {}", swept.id, swept.revision), swept.bytes);
    }
    // A section of the config that cannot be read may name any marketplace.
    let mut diagnostics = transaction.config.diagnostics().iter();
    if diagnostics.any(|diagnostic| diagnostic.severity() == Severity::Error) {
        return Ok(freed);
    }
    let sources = home.sources(&transaction.config);
    let copies = fs::read_dir(home.path().join("marketplaces")).into_iter().flatten().flatten();
    let mut copies: Vec<_> = copies.map(|entry| entry.path()).collect();
    copies.sort();
    for copy in copies {
        let name = copy.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !sources.by_name.contains_key(&name)
            && !transaction.writer.is_protected(&copy)
            && ownership::is_untouched_copy(&copy)
        {
            note(FreedKind::Marketplace, name, staging.discard_counting(&copy)?);
        }
    }
    Ok(freed)
}

pub(crate) fn doubtful_pins(home: &Home) -> Result<Vec<Diagnostic>, ManagerError> {
    let scan = home.store.scan_pins()?;
    let mut diagnostics = Vec::new();
    for (folder, fault) in &scan.faults {
        let message = format!("no revision is deleted, because {fault}");
        let forget = format!("if the project is gone, delete `{}`", folder.display());
        let hint = match fault.hint() {
            Some(repair) => format!("{repair}; {forget}"),
            None => forget,
        };
        diagnostics.push(Diagnostic::new(codes::PINS_KEPT, message).with_hint(hint));
    }
    for project in scan.readable.iter().map(|pins| pins.project()) {
        if presence(project) == Presence::Unreachable {
            let message = format!(
                "the project `{}` cannot be reached, so its revisions are kept",
                project.display()
            );
            let state = home.store.project_state(project);
            let hint = format!("if it is gone for good, delete `{}`", state.display());
            diagnostics.push(Diagnostic::new(codes::PINS_KEPT, message).with_hint(hint));
        }
    }
    Ok(diagnostics)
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
