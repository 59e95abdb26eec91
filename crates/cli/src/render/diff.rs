//! What changes between two revisions, in words.

use plugwright::manager::{PartChange, RevisionDiff};

use super::text::{count, running_parts};

/// More files than this are counted, and listed only in JSON.
const FILES_SHOWN: usize = 20;

/// `1.0.0 -> 1.1.0`.
pub(crate) fn versions(diff: &RevisionDiff) -> String {
    match (&diff.from, &diff.to) {
        (Some(from), Some(to)) if from == to => format!("{to}, with other content"),
        (None, None) => "with other content".to_owned(),
        (from, to) => {
            let [from, to] = [from, to].map(|version| version.as_deref().unwrap_or("no version"));
            format!("{from} -> {to}")
        }
    }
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
