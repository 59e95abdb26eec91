//! What a sandboxed plugin may use beyond its package, its data and the project's text.

mod host;
mod path;

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::host::HostPattern;
pub use self::path::{GrantedPath, PathBase};
use crate::codes;
use crate::syntax::{Fault, Node, Report, is_comment};

/// One of the lists in a `permissions` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermissionKind {
    /// Paths to read.
    Read,
    /// Paths to read and change.
    Write,
    /// Hosts to reach.
    Host,
    /// The user's variables to get.
    Variable,
}

/// One thing that a sandboxed plugin may use. It is shown as `write ~/notes`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Permission {
    /// It reads this file or folder.
    Read(GrantedPath),
    /// It reads and changes this file or folder.
    Write(GrantedPath),
    /// It connects to this host.
    Host(HostPattern),
    /// It gets the user's variable of this name.
    Variable(String),
}

/// A set of permissions, sorted by kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permissions(BTreeSet<Permission>);

/// A text that is not a permission of its kind.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a {what} that can be granted")]
pub struct PermissionError {
    text: String,
    what: &'static str,
    hint: &'static str,
}

impl PermissionError {
    /// What such a permission looks like.
    pub fn hint(&self) -> &'static str {
        self.hint
    }
}

impl PermissionKind {
    /// Every kind, in the order shown.
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Host, Self::Variable];

    /// The key of its list in a `permissions` table.
    pub fn key(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Host => "hosts",
            Self::Variable => "variables",
        }
    }

    /// The word for one permission of this kind, which is also its option of `plugwright allow`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Host => "host",
            Self::Variable => "variable",
        }
    }

    /// Reads one item of its list.
    pub fn parse(self, text: &str) -> Result<Permission, PermissionError> {
        const PATH_HINT: &str = "write `project`, `project/folder`, `~/folder` or an absolute \
                                 path, without `..`, `*` or variables";
        const HOST_HINT: &str = "write `example.com`, `*.example.com` or an IP address, with an \
                                 optional `:port` and without `https://`";
        const VARIABLE_HINT: &str = "write its name, of letters, digits and `_`";
        let text = text.trim();
        let (permission, what, hint) = match self {
            Self::Read => (GrantedPath::parse(text).map(Permission::Read), "path", PATH_HINT),
            Self::Write => (GrantedPath::parse(text).map(Permission::Write), "path", PATH_HINT),
            Self::Host => (HostPattern::parse(text).map(Permission::Host), "host", HOST_HINT),
            Self::Variable => (variable(text), "variable", VARIABLE_HINT),
        };
        permission.ok_or_else(|| PermissionError { text: text.to_owned(), what, hint })
    }

    /// Reads its list in a `permissions` table. Each item is a permission or a fault.
    pub fn read(self, table: &Node) -> impl Iterator<Item = Result<Permission, Fault>> {
        let items = table.get(self.key()).map_or(&[][..], Node::one_or_many);
        items.iter().map(move |item| {
            let text = item.as_text().ok_or_else(|| item.mismatch("a permission", "text"))?;
            self.parse(text).map_err(|error| item.fault(error.to_string()).hint(error.hint))
        })
    }
}

fn variable(name: &str) -> Option<Permission> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_name { Some(Permission::Variable(name.to_owned())) } else { None }
}

impl Permission {
    /// The list that it belongs in.
    pub fn kind(&self) -> PermissionKind {
        match self {
            Self::Read(_) => PermissionKind::Read,
            Self::Write(_) => PermissionKind::Write,
            Self::Host(_) => PermissionKind::Host,
            Self::Variable(_) => PermissionKind::Variable,
        }
    }

    /// The path, host or name, as an item of that list.
    pub fn value(&self) -> String {
        match self {
            Self::Read(path) | Self::Write(path) => path.to_string(),
            Self::Host(host) => host.to_string(),
            Self::Variable(name) => name.clone(),
        }
    }

    /// Reads the form in which a permission is shown.
    pub fn from_shown(text: &str) -> Option<Self> {
        let (word, value) = text.split_once(' ')?;
        PermissionKind::ALL.into_iter().find(|kind| kind.word() == word)?.parse(value).ok()
    }

    /// Whether it allows all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Read(outer), Self::Read(inner))
            | (Self::Write(outer), Self::Read(inner) | Self::Write(inner)) => outer.contains(inner),
            (Self::Host(outer), Self::Host(inner)) => outer.covers(inner),
            _ => self == other,
        }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.kind().word(), self.value())
    }
}

impl Permissions {
    /// Reads a `permissions` table. What cannot be read is reported, and is not granted.
    pub fn read(table: &Node, report: &mut Report<'_>) -> Self {
        let keys = PermissionKind::ALL.map(PermissionKind::key);
        for (key, value) in report.optional(table.expect_map("`permissions`")) {
            if !is_comment(key) && !keys.iter().any(|known| known.eq_ignore_ascii_case(key)) {
                let fault = value.fault(format!("`{key}` is no kind of permission"));
                report.add(codes::FIELD_IGNORED, fault.suggest(key, &keys));
            }
        }
        let items = PermissionKind::ALL.into_iter().flat_map(|kind| kind.read(table));
        items.filter_map(|item| report.keep(codes::FIELD_IGNORED, item)).collect()
    }

    /// What a manifest declares, at its top level or under `extensions.plugwright`.
    pub(crate) fn of_manifest(manifest: &Node, report: &mut Report<'_>) -> Option<Self> {
        let extension = || manifest.get("extensions")?.get("plugwright")?.get("permissions");
        Some(Self::read(manifest.get("permissions").or_else(extension)?, report))
    }

    /// Each permission.
    pub fn iter(&self) -> impl Iterator<Item = &Permission> {
        self.0.iter()
    }

    /// The items of one list of a `permissions` table, such as the names of the variables.
    pub fn values(&self, kind: PermissionKind) -> impl Iterator<Item = String> {
        self.iter().filter(move |one| one.kind() == kind).map(Permission::value)
    }

    /// Whether nothing is granted.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them allows all that `permission` does.
    pub fn covers(&self, permission: &Permission) -> bool {
        self.iter().any(|own| own.covers(permission))
    }

    /// Keeps of one kind only what `limit` allows too. The result never allows more than before.
    pub fn narrow(&mut self, kind: PermissionKind, limit: &Self) {
        // A path outside the project may be a link that leads out of the folder that was granted.
        let may_replace_a_wider_one = |permission: &Permission| match permission {
            Permission::Read(path) | Permission::Write(path) => path.base() == PathBase::Project,
            Permission::Host(_) | Permission::Variable(_) => true,
        };
        let narrower: Vec<_> = limit
            .iter()
            .filter(|part| part.kind() == kind)
            .filter(|part| may_replace_a_wider_one(part) && self.covers(part))
            .cloned()
            .collect();
        self.0.retain(|own| own.kind() != kind || limit.covers(own));
        self.0.extend(narrower);
    }
}

impl FromIterator<Permission> for Permissions {
    fn from_iter<Items: IntoIterator<Item = Permission>>(items: Items) -> Self {
        Self(items.into_iter().collect())
    }
}

impl Extend<Permission> for Permissions {
    fn extend<Items: IntoIterator<Item = Permission>>(&mut self, items: Items) {
        self.0.extend(items);
    }
}
