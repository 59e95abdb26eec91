//! `Edit(pattern)` and its kin, whose patterns are those of `.gitignore`.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use super::{Call, Match};

/// Each folder of a path is tried, so the cost grows with the square of its length.
const MAX_PATH_BYTES: usize = 4096;

pub(super) struct PathRule {
    base: Base,
    glob: GlobSet,
}

enum Base {
    FileSystem,
    Home,
    Project,
    /// Claude Code starts at the agent's folder. The project counts too, so that a guard still
    /// holds after the agent has changed folder.
    CurrentFolder,
    /// The project, or the file system for a file outside it.
    Anywhere,
}

impl PathRule {
    pub(super) fn new(pattern: &str) -> Result<Self, String> {
        let pattern = pattern.trim_end_matches('/');
        let (base, glob) = if let Some(rest) = pattern.strip_prefix("//") {
            (Base::FileSystem, rest.to_owned())
        } else if let Some(rest) = pattern.strip_prefix("~/") {
            (Base::Home, rest.to_owned())
        } else if let Some(rest) = pattern.strip_prefix('/') {
            (Base::Project, rest.to_owned())
        } else if pattern.contains('/') && !pattern.starts_with("**/") {
            (Base::CurrentFolder, pattern.trim_start_matches("./").to_owned())
        } else {
            (Base::Anywhere, format!("**/{pattern}"))
        };
        if pattern.starts_with('!') || pattern.split('/').any(|part| part == "..") {
            return Err("a path pattern cannot start with `!` or hold `..`".to_owned());
        }
        let glob = GlobBuilder::new(&glob)
            .literal_separator(true)
            .case_insensitive(cfg!(any(windows, target_os = "macos")))
            .build()
            .and_then(|glob| GlobSet::new([glob]))
            .map_err(|error| error.kind().to_string())?;
        Ok(Self { base, glob })
    }

    pub(super) fn evaluate(&self, call: &Call<'_>) -> Match {
        // A guard must not be skipped because nobody has said where the home is.
        if call.home.is_none() && matches!(self.base, Base::Home) {
            return Match::Maybe;
        }
        let folder = call.project.join(call.folder);
        let bases: Vec<_> = self.bases(call, &folder).iter().flat_map(spellings).collect();
        let evaluate_path = |path: &str| {
            if path.len() > MAX_PATH_BYTES {
                return Match::Maybe;
            }
            let path = match (path.strip_prefix("~/"), call.home) {
                (Some(rest), Some(home)) => home.join(rest),
                (Some(_), None) => return Match::Maybe,
                (None, _) => folder.join(path),
            };
            Match::from(spellings(&path).iter().any(|path| self.matches(path, &bases)))
        };
        paths(call.input).into_iter().map(evaluate_path).max().unwrap_or(Match::Maybe)
    }

    /// The folders that the pattern may start at.
    fn bases(&self, call: &Call<'_>, folder: &Path) -> Vec<PathBuf> {
        let project = call.project;
        // A host that does not name its project runs its hooks wherever the agent has gone.
        let repository = project.ancestors().find(|folder| folder.join(".git").exists());
        let projects = std::iter::once(project).chain(repository).map(Path::to_owned);
        match self.base {
            Base::FileSystem => Vec::new(),
            Base::Home => call.home.map(Path::to_owned).into_iter().collect(),
            Base::Project => projects.collect(),
            Base::CurrentFolder => projects.chain([folder.to_owned()]).collect(),
            Base::Anywhere => vec![project.to_owned()],
        }
    }

    fn matches(&self, path: &Path, bases: &[PathBuf]) -> bool {
        let mut relative: Vec<_> = bases.iter().filter_map(|base| below(path, base)).collect();
        if relative.is_empty() && matches!(self.base, Base::FileSystem | Base::Anywhere) {
            relative.extend(path.ancestors().last().and_then(|top| below(path, top)));
        }
        // A pattern that names a folder covers all that is in it.
        let mut parts = relative.iter().flat_map(|path| path.ancestors());
        parts.any(|part| !part.as_os_str().is_empty() && self.glob.is_match(part))
    }
}

/// The files that a call names, itself or in a patch.
pub(crate) fn paths(input: &Value) -> Vec<&str> {
    let named = ["file_path", "notebook_path", "path"].map(|name| &input[name]);
    let words = input["command"].as_array().into_iter().flatten();
    let patches = [input, &input["command"], &input["input"], &input["patch"]];
    let lines = patches.into_iter().chain(words).filter_map(Value::as_str).flat_map(str::lines);
    let patched = lines.filter_map(|line| {
        crate::patch::HEADERS
            .iter()
            .find_map(|header| line.trim().strip_prefix(header))
            .map(str::trim)
    });
    named.into_iter().filter_map(Value::as_str).chain(patched).collect()
}

fn below(path: &Path, base: &Path) -> Option<PathBuf> {
    path.strip_prefix(base).ok().map(Path::to_owned)
}

/// The path as it is written, and with the links in it followed.
fn spellings(path: impl AsRef<Path>) -> Vec<PathBuf> {
    let path = path.as_ref();
    let written = normalized(path);
    let followed = [path, &written].map(|path| {
        let follow = |part: &Path| Some(part.canonicalize().ok()?.join(below(path, part)?));
        path.ancestors().find_map(follow).map(|path| normalized(&path))
    });
    followed.into_iter().flatten().chain([written]).collect()
}

/// Resolves `.` and `..` without the disk, since the file may not exist yet.
fn normalized(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(clean.pop()),
            Component::CurDir => {}
            other => clean.push(other),
        }
    }
    clean
}
