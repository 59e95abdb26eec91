//! Absolute paths by an environment's convention, whatever the host's is.

use std::fmt;

use plugwright_manifest::PackagePath;

use crate::EnvironmentError;

/// How an environment writes its paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum PathStyle {
    /// `/srv/plugin`.
    Posix,
    /// `C:\srv\plugin` or `\\server\share\plugin`, in any letter case.
    Windows,
}

impl PathStyle {
    /// The convention of this machine.
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::Posix };

    fn separators(self) -> &'static [char] {
        match self {
            Self::Posix => &['/'],
            Self::Windows => &['\\', '/'],
        }
    }

    fn is_same(self, a: &str, b: &str) -> bool {
        a == b || self == Self::Windows && a.to_lowercase() == b.to_lowercase()
    }
}

impl fmt::Display for PathStyle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Posix => "POSIX",
            Self::Windows => "Windows",
        })
    }
}

/// An absolute path in some environment, with no `.` or `..` left in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EnvironmentPath {
    text: String,
    /// The length of `/`, `C:\` or `\\server\share\`.
    anchor: usize,
    style: PathStyle,
}

impl EnvironmentPath {
    /// Reads an absolute path. `..` is resolved as text, without looking for links.
    pub fn parse(style: PathStyle, text: &str) -> Result<Self, EnvironmentError> {
        let split = match style {
            _ if text.contains('\0') => None,
            PathStyle::Posix => text.strip_prefix('/').map(|rest| ("/".to_owned(), rest)),
            PathStyle::Windows => windows_anchor(text),
        };
        let (anchor, rest) =
            split.ok_or_else(|| EnvironmentError::NotAbsolute { path: text.to_owned(), style })?;
        Ok(Self { anchor: anchor.len(), text: anchor, style }.follow(rest))
    }

    pub(crate) fn top(style: PathStyle) -> Self {
        let text = if style == PathStyle::Posix { "/" } else { "C:\\" };
        Self { text: text.to_owned(), anchor: text.len(), style }
    }

    /// Where `text` leads from this folder. An absolute `text` stands for itself.
    pub fn resolve(&self, text: &str) -> Result<Self, EnvironmentError> {
        let is_separator = |c| self.style.separators().contains(&c);
        // `C:x` depends on a working folder for each drive, which only that machine knows.
        let is_anchored = self.style == PathStyle::Windows
            && (text.get(1..2) == Some(":")
                || text.chars().take(2).filter(|c| is_separator(*c)).count() == 2);
        Self::parse(self.style, text).or_else(|error| {
            let mut start = self.clone();
            if is_anchored || text.contains('\0') {
                return Err(error);
            } else if text.starts_with(is_separator) {
                start.text.truncate(start.anchor);
            }
            Ok(start.follow(text))
        })
    }

    /// Where `path` lies in a package at this folder, or `None` if one of its names would mean
    /// something else by this convention.
    pub fn join(&self, path: &PackagePath) -> Option<Self> {
        let is_odd = |part: &str| {
            part.contains('\0')
                || self.style == PathStyle::Windows
                    && (part.contains(['\\', ':']) || part.trim_matches(['.', ' ']).is_empty())
        };
        if path.parts().any(is_odd) { None } else { Some(self.clone().follow(path.as_str())) }
    }

    /// The rest of this path below `root`, compared by components.
    pub fn below(&self, root: &Self) -> Option<PackagePath> {
        let mut parts = self.parts();
        let is_below = self.style == root.style
            && self.style.is_same(self.anchor(), root.anchor())
            && root
                .parts()
                .all(|part| parts.next().is_some_and(|own| self.style.is_same(own, part)));
        if !is_below {
            return None;
        }
        PackagePath::try_from(parts.collect::<Vec<_>>().join("/")).ok()
    }

    /// The last component; empty at the top.
    pub fn name(&self) -> &str {
        self.parts().next_back().unwrap_or_default()
    }

    /// The convention that it follows.
    pub fn style(&self) -> PathStyle {
        self.style
    }

    /// The path as its environment writes it.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        if self.text.len() > self.anchor { Some(self.clone().follow("..")) } else { None }
    }

    pub(crate) fn anchor(&self) -> &str {
        &self.text[..self.anchor]
    }

    pub(crate) fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.text[self.anchor..].split_terminator(self.style.separators()[0])
    }

    pub(crate) fn follow(mut self, relative: &str) -> Self {
        let separators = self.style.separators();
        for part in relative.split(separators) {
            match part {
                "" | "." => {}
                ".." => {
                    let last = self.text.rfind(separators[0]).unwrap_or_default();
                    self.text.truncate(last.max(self.anchor));
                }
                _ => {
                    if self.text.len() > self.anchor {
                        self.text.push(separators[0]);
                    }
                    self.text.push_str(part);
                }
            }
        }
        self
    }
}

fn windows_anchor(text: &str) -> Option<(String, &str)> {
    let separators = PathStyle::Windows.separators();
    let share = text.strip_prefix(r"\\?\UNC\");
    let text = text.strip_prefix(r"\\?\").unwrap_or(text);
    if let [letter, b':', b'\\' | b'/', ..] = text.as_bytes()
        && letter.is_ascii_alphabetic()
    {
        return Some((format!("{}:\\", letter.to_ascii_uppercase() as char), &text[3..]));
    }
    let share = share.or_else(|| text.strip_prefix(separators)?.strip_prefix(separators))?;
    let mut parts = share.splitn(3, separators);
    let mut name = || parts.next().filter(|name| !matches!(*name, "" | "." | ".." | "?"));
    let anchor = format!(r"\\{}\{}\", name()?, name()?);
    Some((anchor, parts.next().unwrap_or_default()))
}

impl fmt::Display for EnvironmentPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.text)
    }
}
