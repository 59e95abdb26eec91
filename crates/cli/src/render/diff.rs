//! What changes between two revisions, in words.

use plugwright::manager::{Candidate, FileDiff, PartChange, RevisionDiff};

use super::text::{count, is_folder_name, running_parts, version_at};

/// More files than this are counted, and listed only in JSON.
const FILES_SHOWN: usize = 20;

const NO_VERSION: &str = "no version";

/// The version in use, with its commit.
pub(crate) fn old_version(candidate: &Candidate) -> String {
    let old = candidate.revision_in_use();
    let version = old.map(|old| old.version()).filter(|version| !is_folder_name(version));
    version_at(version, old.and_then(|old| old.commit())).unwrap_or(NO_VERSION.to_owned())
}

/// The version that would replace it.
pub(crate) fn new_version(candidate: &Candidate) -> String {
    let version = candidate.package().manifest.version.as_deref();
    version_at(version, candidate.commit()).unwrap_or(NO_VERSION.to_owned())
}

/// `1.0.0 -> 1.1.0`.
pub(crate) fn versions(candidate: &Candidate) -> String {
    match (old_version(candidate), new_version(candidate)) {
        (from, to) if from != to => format!("{from} -> {to}"),
        (_, to) if to == NO_VERSION => "with other content".to_owned(),
        (_, to) => format!("{to}, with other content"),
    }
}

/// A unified diff for a person to read.
pub(crate) fn unified(files: &[FileDiff]) -> Vec<String> {
    let mut lines = Vec::new();
    for file in files {
        let note = file.note.map(|note| format!("; {note}")).unwrap_or_default();
        lines.push(String::new());
        // A line of a file starts with a sign or a space, so none can pass for this heading.
        lines.push(format!("=== {} ({}, {}{note})", visible(&file.path), file.kind, file.change));
        lines.extend(file.lines.iter().map(|line| visible(line)));
    }
    if !files.is_empty() {
        lines.push(String::new());
    }
    lines
}

/// The text with an escape for each character that a terminal would obey or would not show, since
/// a reviewer must see that it is there.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => shown.push_str("    "),
            ' '..='~' => shown.push(character),
            // Hangul's fillers are letters that show nothing.
            '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' => {
                shown.extend(character.escape_unicode());
            }
            _ if character.is_alphabetic() => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

/// New commands and addresses come first, then the other parts, then the files.
pub(crate) fn lines(diff: &RevisionDiff) -> Vec<String> {
    let runs = [running_parts("  + ", &diff.runs.added), running_parts("  - ", &diff.runs.removed)];
    [runs.concat(), parts_and_files(diff)].concat()
}

/// All but the commands and addresses.
pub(crate) fn parts_and_files(diff: &RevisionDiff) -> Vec<String> {
    let mut lines = Vec::new();
    let is_shown = |kind: &str, name: &str| {
        let mut shown = diff.runs.added.iter().chain(&diff.runs.removed);
        shown.any(|part| part.kind == kind && part.name.split(' ').next() == Some(name))
    };
    for part in diff.parts.iter().filter(|part| !is_shown(part.kind.as_str(), &part.name)) {
        let sign = match part.change {
            PartChange::Added => '+',
            PartChange::Removed => '-',
            _ => '~',
        };
        lines.push(format!("  {sign} {:7}  {}", part.kind, part.name));
    }
    let files = [('+', &diff.files.added), ('~', &diff.files.changed), ('-', &diff.files.removed)];
    let files = files.iter().flat_map(|(sign, paths)| paths.iter().map(move |path| (sign, path)));
    let total = files.clone().count();
    lines.extend(files.take(FILES_SHOWN).map(|(sign, path)| format!("  {sign} file     {path}")));
    if total > FILES_SHOWN {
        lines.push(format!("    and {}", count(total - FILES_SHOWN, "more file")));
    }
    if total == 0 {
        lines.push("  ~ its catalog entry".to_owned());
    }
    lines
}
