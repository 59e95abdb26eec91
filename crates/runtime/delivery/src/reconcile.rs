//! Makes an agent's folder hold what was rendered for it, in an order that survives a kill.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::Diagnostic;

use crate::copy::{self, PluginCopy};
use crate::ledger::{CopyRecord, Ledger, Ledgers};
use crate::placement::{Planner, Step, quoted};
use crate::render::Rendered;
use crate::report::{Action, Report};
use crate::settings::{self, WantedSettings};
use crate::{DeliveryError, codes, disk, team};

/// How often a settings file is read and edited afresh when another program writes it meanwhile.
const MAX_EDIT_ATTEMPTS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    /// Report every difference, and write nothing.
    Inspect,
    /// Mend every difference.
    Repair,
    /// Write what the home's change calls for, and trust the ledger for the rest.
    Follow,
}

pub(crate) struct Reconciler<'a> {
    pub(crate) ledgers: &'a Ledgers,
    /// The folder of this agent's copies.
    pub(crate) copies: &'a Path,
    /// The ledger as it is on the disk; `None` for a new connection.
    pub(crate) saved: Option<Ledger>,
    pub(crate) ledger: Ledger,
    pub(crate) mode: Mode,
    pub(crate) report: &'a mut Report,
}

impl Reconciler<'_> {
    pub(crate) fn run(mut self, rendered: &Rendered) -> Result<(), DeliveryError> {
        self.check_project_bounds(rendered)?;
        let was_interrupted = self.ledger.is_interrupted;
        if self.saved.as_ref().is_none_or(|saved| saved.is_leaving != self.ledger.is_leaving) {
            self.ledger.is_interrupted = true;
            self.save()?;
        }
        if self.mode != Mode::Inspect
            && self.ledger.is_leaving
            && let Some(root) = &self.ledger.connection.project
        {
            team::set(root, self.ledger.connection.agent, false)?;
        }
        self.update_copies(&rendered.copies)?;

        let planner = Planner {
            is_thorough: self.mode != Mode::Follow || was_interrupted,
            clears_staging: self.mode != Mode::Inspect && was_interrupted,
            copies: self.copies,
            report: self.report,
            indexes: BTreeMap::new(),
        };
        let plan = planner.plan(&self.ledger.claims, &rendered.placements);
        if self.mode != Mode::Inspect && !plan.steps.is_empty() {
            for claim in &plan.claims {
                self.claim_folders(&claim.path);
            }
            self.ledger.claims.extend(plan.claims.iter().cloned());
            self.ledger.is_interrupted = true;
            self.save()?;
            plan.steps.iter().try_for_each(Step::apply)?;
            let written = plan.steps.iter().filter_map(Step::written_file).map(Path::to_owned);
            disk::flush(&written.collect::<Vec<_>>())?;
        }
        self.ledger.claims = plan.claims;

        let nothing = WantedSettings::default();
        let files = self.ledger.settings.keys().chain(rendered.settings.keys());
        for path in files.cloned().collect::<BTreeSet<_>>() {
            if self.mode != Mode::Inspect && was_interrupted {
                disk::clear_staging(&disk::resolve(&path));
            }
            self.update_settings(&path, rendered.settings.get(&path).unwrap_or(&nothing))?;
        }
        if self.mode == Mode::Inspect {
            return Ok(());
        }
        if self.ledger.is_interrupted {
            self.remove_empty_folders();
        }
        self.ledger.is_interrupted = false;
        self.ledger.has_linked_plugins = rendered.has_linked_plugins;
        if self.ledger.is_leaving && !self.report.has_errors() {
            return Ok(self.ledgers.remove(&self.ledger.connection)?);
        }
        self.save()
    }

    fn save(&mut self) -> Result<(), DeliveryError> {
        if self.mode != Mode::Inspect && self.saved.as_ref() != Some(&self.ledger) {
            self.ledgers.save(&self.ledger)?;
            self.saved = Some(self.ledger.clone());
        }
        Ok(())
    }

    /// A checkout can hold links, and must not steer a write to the user's other files.
    fn check_project_bounds(&self, rendered: &Rendered) -> Result<(), DeliveryError> {
        let Some(project) = &self.ledger.connection.project else { return Ok(()) };
        let claims = rendered.placements.iter().map(|placement| &placement.claim);
        let mut paths: BTreeSet<_> = claims.filter_map(|claim| claim.path.parent()).collect();
        paths.extend(rendered.settings.keys().map(PathBuf::as_path));
        match paths.into_iter().find(|path| !disk::resolve(path).starts_with(project)) {
            Some(outside) => Err(DeliveryError::OutsideProject(outside.to_owned())),
            None => Ok(()),
        }
    }

    fn update_copies(&mut self, copies: &[PluginCopy]) -> Result<(), DeliveryError> {
        let (complete, new): (Vec<_>, Vec<_>) =
            copies.iter().partition(|copy| copy::is_complete(&copy.folder));
        if self.mode != Mode::Inspect {
            let indexes = new.iter().map(|copy| copy.write()).collect::<Result<Vec<_>, _>>()?;
            let mut written = Vec::new();
            for (copy, index) in new.iter().zip(&indexes) {
                written.extend(index.keys().map(|name| copy.folder.join(name)));
            }
            disk::flush(&written)?;
            for (copy, index) in new.iter().zip(&indexes) {
                copy::seal(&copy.folder, index)?;
            }
        }
        let mut old_copies = std::mem::take(&mut self.ledger.copies);
        for copy in copies {
            let record = CopyRecord { folder: copy.folder.clone(), is_trusted: copy.is_trusted };
            if old_copies.get(&copy.plugin) != Some(&record) {
                self.report.renewed.push(copy.plugin.clone());
            }
            match old_copies.remove(&copy.plugin) {
                Some(old) if old != record => self.keep_edits(&old, Some(copy))?,
                Some(_) if new.iter().any(|new| new.folder == copy.folder) => {
                    self.report.change(Action::Add, &copy.folder, None);
                }
                _ => {}
            }
            self.ledger.copies.insert(copy.plugin.clone(), record);
        }
        for old in old_copies.values() {
            self.keep_edits(old, None)?;
        }
        if self.mode != Mode::Follow {
            complete.into_iter().try_for_each(|copy| self.check_copy(copy))?;
        }
        Ok(())
    }

    /// An edit through a delivered link lands in the copy, and moves on to the plugin's next copy.
    fn keep_edits(
        &mut self,
        old: &CopyRecord,
        next: Option<&PluginCopy>,
    ) -> Result<(), DeliveryError> {
        // A file from a trusted copy may run things, which an untrusted plugin must not.
        let next = next.filter(|next| next.is_trusted || !old.is_trusted);
        for name in copy::edited_files(&old.folder) {
            let edited = old.folder.join(&name);
            match next.filter(|next| next.files.contains_key(&name)) {
                Some(next) => {
                    let moved = next.folder.join(&name);
                    if self.mode != Mode::Inspect {
                        copy::copy_file(&edited, &moved)?;
                    }
                    self.report.edited(&quoted(&moved), &moved);
                }
                None => {
                    let message = format!(
                        "an edited file is no longer delivered, and is kept as {}",
                        quoted(&edited)
                    );
                    let diagnostic = Diagnostic::new(codes::DELIVERY_EDITED, message);
                    self.report.diagnostics.push(diagnostic.in_file(edited.display()));
                }
            }
        }
        Ok(())
    }

    fn check_copy(&mut self, copy: &PluginCopy) -> Result<(), DeliveryError> {
        for name in copy::edited_files(&copy.folder) {
            let path = copy.folder.join(name);
            self.report.edited(&quoted(&path), &path);
        }
        for name in copy.missing_files() {
            self.report.change(Action::Add, &copy.folder.join(name), None);
            if self.mode == Mode::Repair {
                copy.restore(name)?;
            }
        }
        Ok(())
    }

    fn update_settings(
        &mut self,
        path: &Path,
        wanted: &WantedSettings,
    ) -> Result<(), DeliveryError> {
        let record = self.ledger.settings.get(path).cloned().unwrap_or_default();
        let is_current = record.entries == wanted.entries && wanted.replaced.is_empty();
        let change_count = self.report.changes.len();
        let diagnostic_count = self.report.diagnostics.len();
        for _ in 0..MAX_EDIT_ATTEMPTS {
            self.report.changes.truncate(change_count);
            self.report.diagnostics.truncate(diagnostic_count);
            let edit = settings::plan(path, &record, wanted, self.report);
            // A fault in a file that this command has no change for is left to `status`.
            if is_current && self.mode == Mode::Follow {
                self.report.diagnostics.truncate(diagnostic_count);
            }
            let edit = match edit {
                Ok(edit) => edit,
                Err(_) if is_current && self.mode == Mode::Follow => return Ok(()),
                Err(diagnostic) => {
                    self.report.diagnostics.push(diagnostic);
                    return Ok(());
                }
            };
            if self.mode != Mode::Inspect && edit.new != edit.old {
                self.claim_folders(&edit.file);
                self.ledger.settings.insert(path.to_owned(), record.joined_with(&edit.record));
                self.ledger.is_interrupted = true;
                self.save()?;
                if !disk::replace_if_unchanged(
                    &edit.file,
                    edit.old.as_deref(),
                    edit.new.as_deref(),
                )? {
                    continue;
                }
            }
            if edit.record.entries.is_empty() {
                self.ledger.settings.remove(path);
            } else {
                self.ledger.settings.insert(path.to_owned(), edit.record);
            }
            return Ok(());
        }
        Err(DeliveryError::Contended(path.to_owned()))
    }

    fn claim_folders(&mut self, path: &Path) {
        let missing = path.ancestors().skip(1).take_while(|folder| !disk::is_present(folder));
        self.ledger.folders.extend(missing.map(Path::to_owned));
    }

    fn remove_empty_folders(&mut self) {
        for folder in self.ledger.folders.iter().rev() {
            // This fails for a folder that has something in it, as it should.
            let _ = fs::remove_dir(folder);
        }
        self.ledger.folders.retain(|folder| folder.is_dir());
    }
}
