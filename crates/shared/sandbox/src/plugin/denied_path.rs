//! Recognising a denied path in the text of a failure. The kernel does not report its refusals.

use std::path::{Path, PathBuf};

use plugwright_manifest::PermissionKind;

use crate::refusal::Refusal;
use crate::view::{Access, View, Writing, real_path};

const MAX_FAILURES: usize = 8;
const MAX_LINE_BYTES: usize = 8 << 10;
const SYMPTOMS: &[(&str, Symptom)] = &[
    ("read-only file system", Symptom::ReadOnly),
    ("permission denied", Symptom::Denied),
    ("operation not permitted", Symptom::Denied),
    ("no such file", Symptom::Missing),
    ("directory nonexistent", Symptom::Missing),
];
const QUOTES: &[(char, char)] = &[('\'', '\''), ('‘', '’'), ('"', '"'), ('`', '`')];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Symptom {
    ReadOnly,
    Denied,
    /// Under bubblewrap, what is hidden is not there.
    Missing,
}

/// One line that says that a path could not be used.
#[derive(Debug)]
pub(super) struct Failure {
    path: PathBuf,
    symptom: Symptom,
    speaks_of_creating: bool,
}

pub(super) fn failures(text: &str) -> Vec<Failure> {
    let lines = text.lines().filter(|line| line.len() <= MAX_LINE_BYTES);
    lines.filter_map(Failure::read).take(MAX_FAILURES).collect()
}

impl Failure {
    fn read(line: &str) -> Option<Self> {
        let lower = line.to_ascii_lowercase();
        let (start, symptom) =
            SYMPTOMS.iter().find_map(|(words, symptom)| Some((lower.find(words)?, *symptom)))?;
        let (before, after) = line.split_at(start);
        let path = quoted(after).or_else(|| quoted(before)).or_else(|| last_field(before))?;
        let speaks_of_creating =
            ["creat", "mkdir", "touch"].iter().any(|word| lower.contains(word));
        Some(Self { path: path.into(), symptom, speaks_of_creating })
    }

    /// `None` if the sandbox is not what stood in the way.
    pub(super) fn refusal(&self, view: &View) -> Option<Refusal> {
        let path = match &view.project {
            Some(project) if self.symptom != Symptom::Missing => {
                real_path(&project.join(&self.path))?
            }
            _ => real_path(&self.path)?,
        };
        let is_hidden = view.access(&path) == Access::Hidden;
        let is_write = match self.symptom {
            Symptom::ReadOnly => true,
            Symptom::Denied => !is_hidden || !path.exists() || self.speaks_of_creating,
            Symptom::Missing if is_hidden && self.speaks_of_creating => true,
            Symptom::Missing if is_hidden && path.exists() => false,
            Symptom::Missing => return None,
        };
        if is_write && matches!(view.writing(&path), Writing::Own | Writing::Granted) {
            return None;
        }
        if !view.can_be_granted(&path) || (is_write && view.is_protected(&path)) {
            return Some(Refusal::protected(&path));
        }
        let kind = if is_write { PermissionKind::Write } else { PermissionKind::Read };
        let permission = kind.parse(&to_grant(view, &path)?).ok()?;
        Some(Refusal::suspected(&path, permission))
    }
}

/// The path as a permission names it. For a new file, that is its folder.
fn to_grant(view: &View, path: &Path) -> Option<String> {
    if view.project.as_ref().is_some_and(|project| path.starts_with(project)) {
        return Some("project".to_owned());
    }
    let folder = path.parent()?;
    let is_too_wide = folder.parent().is_none() || Some(folder) == view.user_home.as_deref();
    let path = if path.exists() || is_too_wide { path } else { folder };
    match view.user_home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => Some(format!("~/{}", rest.to_str()?)),
        None => Some(path.to_str()?.to_owned()),
    }
}

/// As in `EROFS: read-only file system, open '/a/b'`.
fn quoted(text: &str) -> Option<&str> {
    QUOTES.iter().find_map(|&(opening, closing)| {
        let (before, _) = text.rsplit_once(closing)?;
        Some(before.rsplit_once(opening)?.1)
    })
}

/// As in `sh: 1: cannot create /a/b: `.
fn last_field(text: &str) -> Option<&str> {
    let field = text.strip_suffix(": ")?.rsplit(": ").next()?;
    match field.find(" /") {
        Some(space) if !field.starts_with('/') => Some(&field[space + 1..]),
        _ if field.starts_with('/') => Some(field),
        _ => field.rsplit(' ').next(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_found_in_the_words_of_common_tools() {
        for (line, path) in [
            ("cat: /h/my notes: No such file or directory", Some("/h/my notes")),
            ("/p/hook.sh: line 3: out.txt: Read-only file system", Some("out.txt")),
            ("/bin/sh: 1: cannot create /h/a: Permission denied", Some("/h/a")),
            ("touch: cannot touch ‘/h/a’: Permission denied", Some("/h/a")),
            ("Error: EROFS: read-only file system, open '/h/a'", Some("/h/a")),
            ("PermissionError: [Errno 13] Permission denied: '/h/a'", Some("/h/a")),
            ("open /h/a: permission denied", Some("/h/a")),
            ("Permission denied (publickey).", None),
            ("cannot parse '/h/a'", None),
        ] {
            let found = Failure::read(line).map(|failure| failure.path);
            assert_eq!(found, path.map(PathBuf::from), "{line}");
        }
    }
}
