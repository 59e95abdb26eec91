//! Finding what an interpreter needs when it lies outside the system's folders.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

/// A start script may run any of these by name.
const INTERPRETERS: &[&str] = &[
    "python3", "python", "node", "deno", "bun", "ruby", "perl", "php", "java", "npx", "uv", "uvx",
];
/// What lies beside a `bin` and belongs to its programs. `share` and `etc` may hold a user's data.
const BESIDE_BIN: &[&str] = &["bin", "lib", "lib64", "libexec", "conf", "pyvenv.cfg"];
const MAX_LINKS: usize = 16;

/// The files and folders from which `program` and the usual interpreters on the `PATH` run.
pub(crate) fn paths(program: Option<&Path>, homes: &[PathBuf]) -> BTreeSet<PathBuf> {
    let names = INTERPRETERS
        .iter()
        .map(|name| (*name).to_owned())
        .chain(program.and_then(named_interpreter));
    let programs =
        names.filter_map(|name| which::which(name).ok()).chain(program.map(Path::to_owned));
    let spellings = programs.flat_map(|program| {
        let links = std::iter::successors(Some(program.clone()), |link| {
            Some(normalize(&link.parent()?.join(fs::read_link(link).ok()?)))
        });
        links.take(MAX_LINKS).chain(fs::canonicalize(program))
    });
    spellings
        .flat_map(|file| installation(&file, homes))
        .filter(|path| path.is_absolute() && path.exists())
        .collect()
}

fn installation(file: &Path, homes: &[PathBuf]) -> Vec<PathBuf> {
    let folder = file.parent().unwrap_or(file);
    let prefix = folder.parent().unwrap_or(folder);
    // `~/bin` and `~/.local/bin` are the user's own collections, not one tool's.
    let is_shared =
        homes.iter().any(|home| home.starts_with(prefix) || prefix == home.join(".local"));
    match folder.file_name().and_then(|name| name.to_str()) {
        // A version manager, such as pyenv, keeps its versions and itself beside its shims.
        Some("shims") if !is_shared => vec![prefix.to_owned()],
        Some("bin") if !is_shared => BESIDE_BIN.iter().map(|name| prefix.join(name)).collect(),
        _ => vec![file.to_owned()],
    }
}

/// The program in a script's `#!` line.
fn named_interpreter(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let mut words = std::str::from_utf8(line).ok()?.split_whitespace();
    words
        .find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))
        .map(str::to_owned)
}

/// The path without `..`, whatever links it has.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normalized, component| {
        match component {
            Component::ParentDir => drop(normalized.pop()),
            other => normalized.push(other),
        }
        normalized
    })
}
