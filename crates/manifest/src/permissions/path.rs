//! A path in a permission, which means the same on every machine.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Where a [`GrantedPath`] starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PathBase {
    /// The folder that the agent works in: `project`.
    Project,
    /// The user's home: `~`.
    Home,
    /// The root of the file system.
    Root,
}

/// A file or folder, such as `project/docs`, `~/notes` or `/srv/data`. It never holds `..`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GrantedPath {
    base: PathBase,
    names: Vec<String>,
}

impl GrantedPath {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (start, rest) = text.split_once('/').unwrap_or((text, ""));
        let base = match start {
            "project" | "${CLAUDE_PROJECT_DIR}" => PathBase::Project,
            "~" | "${HOME}" => PathBase::Home,
            "" => PathBase::Root,
            _ => return None,
        };
        let names = rest.split('/').filter(|name| !matches!(*name, "" | "."));
        let names: Vec<_> = names.map(str::to_owned).collect();
        let is_plain = |name: &String| {
            name != ".."
                && !name.contains("${")
                && !name.contains(|c: char| c == '*' || c.is_control())
        };
        let is_whole_disk = base == PathBase::Root && names.is_empty();
        if names.iter().all(is_plain) && !is_whole_disk { Some(Self { base, names }) } else { None }
    }

    /// Where it starts.
    pub fn base(&self) -> PathBase {
        self.base
    }

    /// The names that lead from there to the file or folder.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub(super) fn contains(&self, other: &Self) -> bool {
        self.base == other.base && other.names.starts_with(&self.names)
    }
}

impl fmt::Display for GrantedPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self.base {
            PathBase::Project => "project",
            PathBase::Home => "~",
            PathBase::Root => "",
        })?;
        self.names.iter().try_for_each(|name| write!(formatter, "/{name}"))
    }
}
