//! The names of agents: `/root`, `/root/review`, `/root/review/links`.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ControlError;
use crate::error::quoted;

const ROOT: &str = "/root";
const MAX_NAME_BYTES: usize = 64;

/// An agent's place in its tree. The thread that the host started is `/root`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TaskPath(Arc<str>);

impl TaskPath {
    pub(crate) fn root() -> Self {
        Self(ROOT.into())
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is `/root`.
    pub fn is_root(&self) -> bool {
        self.as_str() == ROOT
    }

    /// The agent that spawned this one.
    pub fn parent(&self) -> Option<Self> {
        let (parent, _) = self.0.rsplit_once('/')?;
        if parent.is_empty() { None } else { Some(Self(parent.into())) }
    }

    /// Whether this is `ancestor` or one of its descendants.
    pub(crate) fn is_within(&self, ancestor: &Self) -> bool {
        let rest = self.0.strip_prefix(ancestor.as_str());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub(crate) fn child(&self, name: &str) -> Result<Self, ControlError> {
        let plain = name.trim().to_ascii_lowercase();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if !(1..=MAX_NAME_BYTES).contains(&plain.len())
            || !plain.chars().all(is_allowed)
            || plain == "root"
        {
            return Err(ControlError::TaskName(quoted(name)));
        }
        Ok(Self(format!("{self}/{plain}").into()))
    }

    /// The path that `target` names from here. No task is called `root`, so `root/a` is absolute.
    pub(crate) fn resolve(&self, target: &str) -> Option<Self> {
        let target = target.trim().to_ascii_lowercase();
        if target.is_empty() {
            return None;
        }
        let is_absolute = target.starts_with('/') || target.split('/').next() == Some("root");
        let start = if is_absolute { "" } else { self.as_str() };
        let mut names = Vec::new();
        for name in start.split('/').chain(target.split('/')) {
            match name {
                "" | "." => {}
                ".." => {
                    names.pop()?;
                }
                name => names.push(name),
            }
        }
        if names.is_empty() {
            return Some(Self::root());
        }
        Some(Self(format!("/{}", names.join("/")).into()))
    }
}

impl TryFrom<String> for TaskPath {
    type Error = ControlError;

    fn try_from(path: String) -> Result<Self, ControlError> {
        let mut names = path.split('/');
        if (names.next(), names.next()) != (Some(""), Some("root")) {
            return Err(ControlError::UnknownAgent(quoted(&path)));
        }
        names.try_fold(Self::root(), |parent, name| parent.child(name))
    }
}

impl fmt::Display for TaskPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
