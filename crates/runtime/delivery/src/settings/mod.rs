//! Plugwright's entries in settings files that belong to the user.

mod document;
mod edit;
mod json;
mod layout;
mod toml;

use std::path::{Path, PathBuf};

use plugwright_manifest::Diagnostic;
use plugwright_manifest::syntax::Fault;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::document::LINES;
use self::edit::Editor;
use self::layout::{Layout, content_of};
pub(crate) use self::toml::to_table;
use crate::report::Report;
use crate::{codes, disk};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A member of an object or, without a name, an element of an array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The plugin that it is for; empty if that is not known.
    pub(crate) plugin: String,
    /// The keys that lead to the object or array.
    pub(crate) container: Vec<String>,
    pub(crate) name: Option<String>,
    pub(crate) value: Value,
}

/// What one settings file should have.
#[derive(Debug, Default)]
pub(crate) struct WantedSettings {
    pub(crate) entries: Vec<Entry>,
    /// Entries that the user pasted for the gateway, which these replace.
    pub(crate) replaced: Vec<Entry>,
    /// What the agent needs in a file that is new.
    pub(crate) seed: &'static str,
}

/// What the ledger knows of one settings file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SettingsRecord {
    pub(crate) entries: Vec<Entry>,
    /// The objects and arrays that were made to hold entries.
    containers: Vec<Vec<String>>,
    /// Whether there was no file.
    is_new: bool,
    /// The text that a missing or blank file was begun with.
    seed: Option<String>,
    /// The file's layout without the entries.
    layout: Layout,
    /// The digests of the texts that this layout holds for. Any other text is someone else's edit.
    digests: Vec<String>,
}

/// One file's edit, ready to be written.
#[derive(Debug)]
pub(crate) struct Edit {
    /// The file behind any link.
    pub(crate) file: PathBuf,
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
    /// The record that holds once the file is written.
    pub(crate) record: SettingsRecord,
}

impl SettingsRecord {
    /// A record that holds both before and after the edit that leads to `next`.
    pub(crate) fn joined_with(&self, next: &Self) -> Self {
        let mut joined = next.clone();
        let entries = self.entries.iter().filter(|entry| !next.entries.contains(entry));
        joined.entries.extend(entries.cloned());
        let containers = self.containers.iter().filter(|path| !next.containers.contains(path));
        joined.containers.extend(containers.cloned());
        if self.layout == next.layout {
            joined.digests.extend(self.digests.iter().cloned());
        }
        joined
    }
}

/// The value of a settings file; null if it is missing or cannot be read.
pub(crate) fn value_of(path: &Path) -> Value {
    let Ok(Some(text)) = read(path) else { return Value::Null };
    let document = document::parse(path, text.trim_start_matches(BYTE_ORDER_MARK));
    document.map(|document| document.value()).unwrap_or_default()
}

/// Works out the file's new text. It writes nothing.
pub(crate) fn plan(
    path: &Path,
    record: &SettingsRecord,
    wanted: &WantedSettings,
    report: &mut Report,
) -> Result<Edit, Diagnostic> {
    let change_count = report.changes.len();
    plan_edit(path, record, wanted, report).map_err(|fault| {
        report.changes.truncate(change_count);
        let message = format!("`{}` is left as it is: {}", path.display(), fault.message);
        Diagnostic::new(codes::AGENT_SETTINGS_UNUSABLE, message)
            .in_file(path.display())
            .at_line(fault.line)
            .with_hint("mend the file, and run the command again")
    })
}

fn plan_edit(
    path: &Path,
    record: &SettingsRecord,
    wanted: &WantedSettings,
    report: &mut Report,
) -> Result<Edit, Fault> {
    let file = disk::resolve(path);
    let old = read(&file)?;
    let whole = old.as_deref().unwrap_or_default();
    // The mark is part of the user's file, so it is written back.
    let text = whole.trim_start_matches(BYTE_ORDER_MARK);
    let mark = &whole[..whole.len() - text.len()];

    let mut record = record.clone();
    if !record.digests.contains(&disk::digest(text)) {
        record.layout = Layout::of(&without_entries(path, text, &record, report)?);
    }
    let is_blank = text.trim().is_empty();
    if is_blank {
        record.is_new = old.is_none();
        record.seed = Some(wanted.seed.to_owned());
    }
    let document = document::parse(path, if is_blank { wanted.seed } else { text })?;
    let mut editor = Editor::new(path, document, &mut record, report);
    editor.apply(wanted)?;
    let new = match editor.finish() {
        None => old.clone(),
        Some(edited) if record.entries.is_empty() => {
            let restored = restore(&edited, &record);
            let is_gone = record.is_new && restored.trim().is_empty();
            if is_gone { None } else { Some(format!("{mark}{restored}")) }
        }
        Some(edited) => Some(format!("{mark}{edited}")),
    };
    if new != old && file.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(Fault::new(0, "it is read-only"));
    }
    let written = new.as_deref().unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK);
    record.digests = vec![disk::digest(written)];
    Ok(Edit { file, old, new, record })
}

/// The text as it would be if Plugwright's entries were taken back now.
fn without_entries(
    path: &Path,
    text: &str,
    record: &SettingsRecord,
    report: &Report,
) -> Result<String, Fault> {
    let mut record = record.clone();
    let mut unreported = Report::new(report.agent, PathBuf::new(), None);
    let mut editor = Editor::new(path, document::parse(path, text)?, &mut record, &mut unreported);
    editor.apply(&WantedSettings::default())?;
    Ok(editor.finish().unwrap_or_else(|| text.to_owned()))
}

/// The text of a file from which the last entry has been taken back.
fn restore(text: &str, record: &SettingsRecord) -> String {
    let is_only_seed =
        record.seed.as_ref().is_some_and(|seed| content_of(seed) == content_of(text));
    let text = if is_only_seed { "" } else { text };
    record.layout.restore(text).unwrap_or_else(|| text.to_owned())
}

/// The text is written back, so it must be UTF-8 exactly.
fn read(path: &Path) -> Result<Option<String>, Fault> {
    let bytes = disk::read(path).map_err(|error| Fault::new(0, error.to_string()))?;
    bytes.map(String::from_utf8).transpose().map_err(|_| Fault::new(0, "it is not UTF-8"))
}
