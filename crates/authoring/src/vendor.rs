//! The other hosts, and where each keeps its files.

use std::fmt;

use plugwright_manifest::Dialect;
use plugwright_manifest::variables::{self, DATA_NAMES, ROOT_NAMES};
use serde::{Deserialize, Serialize};

/// Another host that a plugin can be checked for, or given a manifest for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Vendor {
    /// Codex.
    Codex,
    /// Claude Code.
    Claude,
    /// Cursor.
    Cursor,
}

impl Vendor {
    /// Every vendor, in the order in which their manifests are tried.
    pub const ALL: &[Self] = &[Self::Codex, Self::Claude, Self::Cursor];

    /// Its name in arguments and in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
            Self::Cursor => "cursor",
        }
    }

    /// Gives the variables for the plugin's folders a spelling that this host knows.
    pub(super) fn respell_folders(self, text: &str) -> String {
        let prefix = if self == Self::Cursor { "CURSOR" } else { "CLAUDE" };
        variables::expand(text, |name, _| {
            let folder = [(ROOT_NAMES, "ROOT"), (DATA_NAMES, "DATA")]
                .into_iter()
                .find(|(names, _)| names.contains(&name))?
                .1;
            Some(format!("${{{prefix}_PLUGIN_{folder}}}"))
        })
    }

    pub(super) fn dialect(self) -> Dialect {
        match self {
            Self::Codex => Dialect::Codex,
            Self::Claude => Dialect::Claude,
            Self::Cursor => Dialect::Cursor,
        }
    }

    pub(super) fn manifest(self) -> &'static str {
        match self {
            Self::Codex => ".codex-plugin/plugin.json",
            Self::Claude => ".claude-plugin/plugin.json",
            Self::Cursor => ".cursor-plugin/plugin.json",
        }
    }

    pub(super) fn catalog(self) -> &'static str {
        match self {
            Self::Codex => ".agents/plugins/marketplace.json",
            Self::Claude => ".claude-plugin/marketplace.json",
            Self::Cursor => ".cursor-plugin/marketplace.json",
        }
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dialect().fmt(formatter)
    }
}
