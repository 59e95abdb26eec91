//! Changes to a TOML file, kept as a list so that they can be made again over a hand edit.

mod document;

use std::collections::HashSet;

use plugwright_manifest::Diagnostic;
use plugwright_store::{Readers, Replacement, StoreWriter};
use toml_edit::Value;

use self::document::Document;
use super::TomlFile;
use crate::ManagerError;

/// How often a file may turn out to have changed before the command gives up.
const MAX_ATTEMPTS: usize = 5;

#[derive(Default)]
pub(crate) struct ConfigEditor {
    edits: Vec<Edit>,
}

enum Edit {
    Set { path: Vec<String>, key: String, value: Box<Value> },
    Unset { path: Vec<String>, key: String },
    Remove { section: String, names: HashSet<String> },
    SkillRule { name: String, enabled: bool },
}

impl ConfigEditor {
    /// Sets `key` in the table at `path`, which is made at the end of the file if need be.
    pub(crate) fn set(&mut self, path: &[&str], key: &str, value: impl Into<Value>) {
        let value = Box::new(value.into());
        self.edits.push(Edit::Set { path: owned(path), key: key.to_owned(), value });
    }

    /// Removes `key` from the table at `path`.
    pub(crate) fn unset(&mut self, path: &[&str], key: &str) {
        self.edits.push(Edit::Unset { path: owned(path), key: key.to_owned() });
    }

    /// Removes these entries of a top-level table. The comments above them stay.
    pub(crate) fn remove<'a>(&mut self, section: &str, names: impl IntoIterator<Item = &'a str>) {
        let names = names.into_iter().map(str::to_owned).collect();
        self.edits.push(Edit::Remove { section: section.to_owned(), names });
    }

    /// Sets the rule under `[[skills.config]]` for this skill, so that no later rule overrides it.
    pub(crate) fn set_skill_rule(&mut self, name: &str, enabled: bool) {
        self.edits.push(Edit::SkillRule { name: name.to_owned(), enabled });
    }

    /// Makes the changes in `file` and saves it, if `check` accepts the result. When somebody has
    /// saved the file since it was read, the changes are made again over their version.
    ///
    /// Returns the file as it then is, or `None` if `file` needs no change.
    pub(crate) fn save(
        &self,
        writer: &StoreWriter<'_>,
        file: &TomlFile,
        readers: Readers,
        check: impl Fn(&TomlFile) -> Result<(), Diagnostic>,
    ) -> Result<Option<TomlFile>, ManagerError> {
        let mut reread = None;
        for _ in 0..MAX_ATTEMPTS {
            let current = reread.as_ref().unwrap_or(file);
            let Some(text) = self.apply(current)? else { return Ok(reread) };
            let edited = current.with_text(&text)?;
            check(&edited)?;
            if current.replace_with(writer, &edited, readers)? == Replacement::Done {
                return Ok(Some(edited));
            }
            reread = Some(TomlFile::read(&file.path)?);
        }
        Err(ManagerError::EditedMeanwhile { path: file.path.clone() })
    }

    /// The new text, or `None` if nothing changes.
    fn apply(&self, file: &TomlFile) -> Result<Option<String>, Diagnostic> {
        let mut document = Document::new(file)?;
        for edit in &self.edits {
            match edit {
                Edit::Set { path, key, value } => document.set(path, key, (**value).clone()),
                Edit::Unset { path, key } => document.unset(path, key),
                Edit::Remove { section, names } => document.remove(section, names),
                Edit::SkillRule { name, enabled } => document.set_skill_rule(name, *enabled),
            }
        }
        Ok(document.finish())
    }
}

fn owned(path: &[&str]) -> Vec<String> {
    path.iter().map(|part| (*part).to_owned()).collect()
}
