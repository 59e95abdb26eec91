//! `Edit(pattern)` and its kin, whose patterns are those of `.gitignore`.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::Call;

const PATCH_HEADERS: &[&str] =
    &["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub(super) struct PathRule {
    base: Base,
    glob: GlobMatcher,
}

enum Base {
    FileSystem,
    Home,
    Project,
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
        } else if pattern.contains('/') && !pattern.starts_with("**/") {
            (Base::Project, pattern.trim_start_matches("./").trim_start_matches('/').to_owned())
        } else {
            (Base::Anywhere, format!("**/{pattern}"))
        };
        if pattern.starts_with('!') || pattern.split('/').any(|part| part == "..") {
            return Err("a path pattern cannot start with `!` or hold `..`".to_owned());
        }
        let glob = GlobBuilder::new(&glob)
            .literal_separator(true)
            .build()
            .map_err(|error| error.kind().to_string())?;
        Ok(Self { base, glob: glob.compile_matcher() })
    }

    pub(super) fn accepts(&self, call: &Call<'_>) -> bool {
        let named = ["file_path", "notebook_path", "path"]
            .into_iter()
            .filter_map(|name| call.input[name].as_str());
        let patches =
            [call.input, &call.input["command"], &call.input["input"], &call.input["patch"]];
        let lines = patches.into_iter().filter_map(|patch| patch.as_str()).flat_map(str::lines);
        let patched = lines
            .filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
        let project = normalised(call.folder);
        named
            .chain(patched.map(str::trim))
            .any(|path| self.holds(&normalised(&project.join(path)), &project))
    }

    fn holds(&self, path: &Path, project: &Path) -> bool {
        let from_the_top = || path.ancestors().last().and_then(|top| path.strip_prefix(top).ok());
        let relative = match self.base {
            Base::FileSystem => from_the_top(),
            Base::Home => std::env::home_dir().and_then(|home| path.strip_prefix(home).ok()),
            Base::Project => path.strip_prefix(project).ok(),
            Base::Anywhere => path.strip_prefix(project).ok().or_else(from_the_top),
        };
        // A pattern that names a folder covers all that is in it.
        relative.is_some_and(|path| {
            path.ancestors().any(|part| !part.as_os_str().is_empty() && self.glob.is_match(part))
        })
    }
}

/// Resolves `.` and `..` without the disk, since the file may not exist yet.
fn normalised(path: &Path) -> PathBuf {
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
