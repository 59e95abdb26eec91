//! Paths and `skill://` addresses, as text.

use std::path::Path;

use plugwright_registry::{Authority, Skill};

pub(crate) const MAIN_FILE: &str = "SKILL.md";
pub(crate) const SEPARATORS: &[char] = if cfg!(windows) { &['/', '\\'] } else { &['/'] };

/// What the catalog calls a locator of this authority.
pub(crate) fn label(authority: Authority) -> &'static str {
    match authority {
        Authority::Host => "file",
        Authority::Executor => "executor package",
        Authority::Orchestrator => "orchestrator package",
        _ => "custom resource",
    }
}

/// Removes `.`, `..` and doubled separators, without touching the disk.
pub(crate) fn normalised(locator: &str) -> String {
    let start =
        locator.find("://").map_or(usize::from(locator.starts_with('/')), |scheme| scheme + 3);
    let (head, path) = locator.split_at(start);
    let mut parts = Vec::new();
    for part in path.split(SEPARATORS) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    [head, &parts.join("/")].concat()
}

/// A lookup key that is the same for a skill's folder and its `SKILL.md`, however they are spelt.
pub(crate) fn key(locator: &str) -> String {
    let mut key = normalised(locator);
    key.truncate(package(&key).len());
    key
}

/// The key of a path on this machine, with its links followed. An address has none.
pub(crate) fn real_key(path: &str) -> Option<String> {
    if !Path::new(path).is_absolute() {
        return None;
    }
    let real = dunce::canonicalize(path).ok()?;
    Some(key(real.to_str()?))
}

/// The locator without a final `SKILL.md`.
pub(crate) fn package(locator: &str) -> &str {
    match locator.rsplit_once(SEPARATORS) {
        Some((folder, file)) if file.eq_ignore_ascii_case(MAIN_FILE) => folder,
        _ => locator,
    }
}

/// The folder above, unless that would be a bare scheme or nothing.
pub(crate) fn parent(locator: &str) -> Option<&str> {
    let (parent, _) = locator.rsplit_once(SEPARATORS)?;
    if parent.is_empty() || parent.ends_with(":/") { None } else { Some(parent) }
}

/// The folder that a skill's supporting files are relative to.
pub(crate) fn folder(skill: &Skill) -> &str {
    let main = skill.package.as_ref().map_or(MAIN_FILE, |(_, main)| main.name());
    // Commands that are declared in one manifest are told apart by `#<name>`.
    let without_name = skill.locator.strip_suffix(&skill.name);
    let locator = without_name.and_then(|rest| rest.strip_suffix('#')).unwrap_or(&skill.locator);
    match locator.rsplit_once(SEPARATORS) {
        Some((folder, file)) if file == main => folder,
        _ => locator.trim_end_matches('/'),
    }
}

pub(crate) fn main_resource(skill: &Skill) -> String {
    let main = skill.package.as_ref().map_or(MAIN_FILE, |(_, main)| main.name());
    [folder(skill), main].join("/")
}

/// The root of a skill's plugin, in the form of its locator.
pub(crate) fn root(skill: &Skill) -> Option<&str> {
    let (_, main) = skill.package.as_ref()?;
    main.parts().skip(1).try_fold(folder(skill), |folder, _| parent(folder))
}

/// The rest of `locator` below `folder`.
pub(crate) fn below<'a>(locator: &'a str, folder: &str) -> Option<&'a str> {
    locator.strip_prefix(folder)?.strip_prefix(SEPARATORS)
}
