//! The lines that change between the revision in use and a candidate.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use plugwright_manifest::EntryManifest;
use serde::Serialize;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, capture_diff_slices_deadline, group_diff_ops};

use super::{Candidate, PartChange};
use crate::keyword::keyword_enum;

/// A larger file is named and not compared.
const MAX_FILE_BYTES: u64 = 4 << 20;
const CONTEXT_LINES: usize = 3;
/// After this long, the rest of a plugin's differences are still right, but not the shortest.
const SEARCH_TIME: Duration = Duration::from_secs(2);
const ENTRY_NAME: &str = "(catalog entry)";
const SCRIPT_EXTENSIONS: &[&str] = &[
    "bash", "bat", "cjs", "cmd", "cts", "fish", "go", "js", "jsx", "lua", "mjs", "mts", "php",
    "pl", "ps1", "psm1", "py", "rb", "rs", "sh", "ts", "tsx", "zsh",
];
const DECLARATION_EXTENSIONS: &[&str] = &["json", "jsonc", "toml", "yaml", "yml"];

keyword_enum! {
    /// What a changed file is. A diff lists its files in this order.
    FileKind {
        /// Executable, in a language that runs, or named by one of the plugin's commands.
        Script = "script",
        /// A manifest or another file of settings, or the plugin's catalog entry.
        Declaration = "declaration",
        Other = "other",
    }
}

/// One file that is not the same in two revisions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FileDiff {
    /// Its path in the plugin, or `(catalog entry)`.
    pub path: String,
    /// What sort of file it is.
    pub kind: FileKind,
    /// What happened to it.
    pub change: PartChange,
    /// What the lines do not show: that it is binary, too large, or has another mode.
    pub note: Option<&'static str>,
    /// The hunks of a unified diff, without line feeds. They are the plugin's text, not escaped.
    pub lines: Vec<String>,
}

/// One side of a comparison. A file that a revision lacks is an empty one.
#[derive(Default)]
struct Side {
    bytes: Vec<u8>,
    is_executable: bool,
    /// Why `bytes` is not its content.
    fault: Option<&'static str>,
}

impl Candidate {
    /// Reads the files that differ from the revision in use, or all files of a new plugin, and
    /// compares them line by line. Scripts come first.
    pub fn file_diffs(&self) -> Vec<FileDiff> {
        let old = self.current.as_ref().map(|current| &current.revision);
        let files = match self.diff() {
            Some(diff) => diff.files.clone(),
            None if self.is_new() => {
                plugwright_store::FileList::default().changes_to(&self.files().unwrap_or_default())
            }
            None => return Vec::new(),
        };
        let deadline = Instant::now() + SEARCH_TIME;
        let mut diffs = Vec::new();
        for (change, paths) in [
            (PartChange::Added, files.added),
            (PartChange::Changed, files.changed),
            (PartChange::Removed, files.removed),
        ] {
            for path in paths {
                let before = match old {
                    Some(old) if change != PartChange::Added => Side::read(&old.root().join(&path)),
                    _ => Side::default(),
                };
                let after = match change {
                    PartChange::Removed => Side::default(),
                    _ => Side::read(&self.root().join(&path)),
                };
                let kind = self.kind_of(&path, &before, &after);
                diffs.push(FileDiff::between(path, kind, change, &before, &after, deadline));
            }
        }
        if let (Some(old), Some((selected, _))) = (old, &self.provenance) {
            let mut entry = selected.entry.manifest.clone();
            for other in selected.marketplace.catalog.entries_for_other_hosts(self.id().plugin()) {
                entry.add_other(other.clone());
            }
            let before = old.entry().map(Side::of_entry).unwrap_or_default();
            let after = Side::of_entry(&entry);
            if before.bytes != after.bytes {
                let name = ENTRY_NAME.to_owned();
                let kind = FileKind::Declaration;
                let change = PartChange::Changed;
                diffs.push(FileDiff::between(name, kind, change, &before, &after, deadline));
            }
        }
        diffs.sort_by(|one, other| (one.kind, &one.path).cmp(&(other.kind, &other.path)));
        diffs
    }

    fn kind_of(&self, path: &str, before: &Side, after: &Side) -> FileKind {
        let extension = path.rsplit_once('.').map(|(_, end)| end.to_ascii_lowercase());
        let extension = extension.unwrap_or_default();
        let runs = |side: &Side| side.is_executable || side.bytes.starts_with(b"#!");
        let is_named = self.review.parts().iter().any(|part| part.runs.contains(path));
        if runs(before) || runs(after) || is_named || SCRIPT_EXTENSIONS.contains(&&*extension) {
            FileKind::Script
        } else if DECLARATION_EXTENSIONS.contains(&&*extension) {
            FileKind::Declaration
        } else {
            FileKind::Other
        }
    }
}

impl FileDiff {
    fn between(
        path: String,
        kind: FileKind,
        change: PartChange,
        before: &Side,
        after: &Side,
        deadline: Instant,
    ) -> Self {
        let mut diff = Self { path, kind, change, note: after.fault, lines: Vec::new() };
        if after.fault.is_some() {
            return diff;
        }
        if after.is_binary() {
            diff.note = Some("binary, so its content is not shown");
            return diff;
        }
        // What cannot be read of the old file must not hide the new one.
        let mut old = &before.bytes[..];
        if before.fault.is_some() || before.is_binary() {
            old = &[];
            diff.note = Some("the old content is not shown");
        } else if after.is_executable && !before.is_executable {
            diff.note = Some("now executable");
        } else if before.is_executable && !after.is_executable && change == PartChange::Changed {
            diff.note = Some("no longer executable");
        }
        diff.lines = hunks(old, &after.bytes, deadline);
        diff
    }
}

impl Side {
    fn read(path: &Path) -> Self {
        let unreadable = Self { fault: Some("it cannot be read"), ..Self::default() };
        let Some(metadata) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
            return unreadable;
        };
        #[cfg(unix)]
        let is_executable = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
        #[cfg(not(unix))]
        let is_executable = false;
        if metadata.len() > MAX_FILE_BYTES {
            let fault = Some("over 4 MiB, so its content is not shown");
            return Self { bytes: Vec::new(), is_executable, fault };
        }
        fs::read(path).map_or(unreadable, |bytes| Self { bytes, is_executable, fault: None })
    }

    fn of_entry(entry: &EntryManifest) -> Self {
        // The entry holds its fields as one line of JSON, which only a tree prints apart.
        let text = serde_json::to_string(entry).unwrap_or_default();
        let tree: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        Self { bytes: format!("{tree:#}\n").into_bytes(), ..Self::default() }
    }

    /// A shell runs a script that has a stray NUL in it, so that alone must not hide a file.
    fn is_binary(&self) -> bool {
        !self.bytes.starts_with(b"#!")
            && self.bytes.contains(&0)
            && str::from_utf8(&self.bytes).is_err()
    }
}

fn hunks(old: &[u8], new: &[u8], deadline: Instant) -> Vec<String> {
    let old: Vec<_> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let new: Vec<_> = new.split_inclusive(|byte| *byte == b'\n').collect();
    let operations = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let mut lines = Vec::new();
    for hunk in group_diff_ops(operations, CONTEXT_LINES) {
        lines.push(UnifiedHunkHeader::new(&hunk).to_string());
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            let line: &[u8] = change.value();
            let text = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line));
            lines.push(format!("{}{text}", change.tag()));
            if !line.ends_with(b"\n") {
                lines.push("\\ No newline at end of file".to_owned());
            }
        }
    }
    lines
}
