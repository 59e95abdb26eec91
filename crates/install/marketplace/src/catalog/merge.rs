//! Offering the entries of all of a marketplace's catalogs.

use std::collections::HashSet;
use std::path::Path;

use plugwright_manifest::{Diagnostic, Dialect};

use super::{Catalog, find};
use crate::codes;
use crate::location::Location;

impl Catalog {
    /// Adds the entries of the other catalogs in the marketplace's folder, which is at `location`.
    ///
    /// A name that an earlier catalog lists, renames or withdraws keeps its meaning there.
    pub(super) fn with_other_catalogs(mut self, location: Location) -> Self {
        let real = |file: &Path| dunce::canonicalize(file).unwrap_or_else(|_| file.to_owned());
        let files: Vec<_> = find::all_in_folder(&self.root).collect();
        if files.len() < 2 {
            return self;
        }
        // One catalog is often a link to another.
        let mut seen = HashSet::from([real(&self.file)]);
        for (dialect, file) in files {
            if file == self.file {
                continue;
            }
            match self.read_other(&file, dialect, location) {
                Ok(other) => {
                    if seen.insert(real(&file)) {
                        self.add_entries(&other);
                    }
                    self.others.push(other);
                }
                Err(cause) => {
                    let message = format!("this catalog is left out: {}", cause.message());
                    let warning = Diagnostic::new(codes::CATALOG_SKIPPED, message);
                    let warning =
                        warning.in_file(file.display()).at_line(cause.line().unwrap_or(0));
                    self.diagnostics.push(warning.with_optional_hint(cause.to_hint()));
                }
            }
        }
        self
    }

    fn read_other(
        &self,
        file: &Path,
        dialect: Dialect,
        location: Location,
    ) -> Result<Self, Diagnostic> {
        find::check_inside(&self.root, file)?;
        let other = Self::read_at(&self.root, file, dialect, location, None)?;
        if self.is_flat || other.is_flat {
            let message = "a flat catalog cannot share a marketplace with another catalog";
            return Err(Diagnostic::new(codes::CATALOG_INVALID, message)
                .with_hint("move the flat one and its archives into a folder of their own"));
        }
        Ok(other)
    }

    fn add_entries(&mut self, other: &Self) {
        for entry in other.plugins.iter().flatten() {
            let is_listed = self.positions.contains_key(&entry.name.to_ascii_lowercase());
            if !is_listed && !self.renames.contains_key(&entry.name) {
                self.skipped.remove(&entry.name);
                self.entries_of(&entry.name).push(entry.clone());
            }
        }
        let mut skipped: Vec<_> = other.skipped.iter().collect();
        skipped.sort_by_key(|(name, _)| *name);
        for (name, cause) in skipped {
            if self.versions(name).is_empty() && !self.skipped.contains_key(name) {
                self.skipped.insert(name.clone(), cause.clone());
                self.diagnostics.push(cause.clone());
            }
        }
        for (old, new) in &other.renames {
            if self.versions(old).is_empty() {
                self.renames.entry(old.clone()).or_insert_with(|| new.clone());
            }
        }
    }
}
