//! Paths inside a package, independent of any operating system.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A `/`-separated path that cannot leave its package. The root is the empty path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PackagePath(String);

/// Why a text is not a path inside a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// It starts at a root or a Windows drive.
    #[error("it is absolute")]
    Absolute,
    /// It has a `..` part.
    #[error("it has a `..` part")]
    ParentPart,
    /// It has a character that means something else on some system.
    #[error("it has a backslash, a colon or a control character")]
    Character,
}

impl PackagePath {
    /// The package's root.
    pub const ROOT: Self = Self(String::new());

    /// Normalises a relative path that a file declares, with or without a leading `./`.
    pub fn parse(text: &str) -> Result<Self, PathError> {
        let drive = matches!(text.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
        if drive || text.starts_with(['/', '\\']) || text.starts_with("~/") {
            return Err(PathError::Absolute);
        }
        if text.split(['/', '\\']).any(|part| part == "..") {
            return Err(PathError::ParentPart);
        }
        if text.contains(|c: char| c == '\\' || c == ':' || c.is_control()) {
            return Err(PathError::Character);
        }
        let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        Ok(Self(parts.join("/")))
    }

    /// A path that the program itself spells out.
    pub(crate) fn known(text: &'static str) -> Self {
        Self(text.to_owned())
    }

    /// The entry `name` of this folder, or `None` if `name` is not one plain part.
    pub fn child(&self, name: &str) -> Option<Self> {
        if !is_plain_part(name.as_bytes()) {
            return None;
        }
        Some(Self(if self.is_root() { name.to_owned() } else { [&self.0, name].join("/") }))
    }

    /// The folder that holds this path. The root has none.
    pub fn parent(&self) -> Option<Self> {
        if self.is_root() {
            return None;
        }
        Some(Self(self.0.rsplit_once('/').map_or("", |(parent, _)| parent).to_owned()))
    }

    /// The last part; empty for the root.
    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// The parts, from the root down.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('/')
    }

    /// Whether this is the package's root.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The rest of this path below `folder`, compared by parts.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if folder.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// The path as text, without a leading `./`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Where this path lies in a package at `root` on this machine.
    pub fn under(&self, root: &Path) -> PathBuf {
        let mut path = PathBuf::with_capacity(root.as_os_str().len() + self.0.len() + 1);
        path.push(root);
        if cfg!(windows) || self.is_root() {
            path.extend(self.parts())
        } else {
            path.push(&self.0)
        }
        path
    }

    /// The reverse of [`under`](Self::under): `None` if `path` is not inside `root`.
    pub fn between(root: &Path, path: &Path) -> Option<Self> {
        let mut parts = path.strip_prefix(root).ok()?.iter();
        parts.try_fold(Self::ROOT, |folder, part| folder.child(part.to_str()?))
    }
}

fn is_plain_part(name: &[u8]) -> bool {
    let separates = |byte: &u8| *byte == b'/' || cfg!(windows) && matches!(byte, b'\\' | b':');
    !matches!(name, b"" | b"." | b"..") && !name.iter().any(separates)
}

impl TryFrom<String> for PackagePath {
    type Error = PathError;

    /// Accepts only what [`as_str`](Self::as_str) gives.
    fn try_from(text: String) -> Result<Self, PathError> {
        let normal =
            text.is_empty() || text.as_bytes().split(|byte| *byte == b'/').all(is_plain_part);
        if normal { Ok(Self(text)) } else { Err(PathError::ParentPart) }
    }
}

impl fmt::Display for PackagePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(if self.is_root() { "." } else { &self.0 })
    }
}
