//! The agent programs that Plugwright works with.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Dialect;

/// Another program that hosts plugins: one to connect to, import from or check a plugin for.
///
/// It is exhaustive on purpose, so that the compiler can name each place that a new one needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CodingAgent {
    /// OpenAI's Codex.
    Codex,
    /// Anthropic's Claude Code.
    Claude,
    /// Cursor.
    Cursor,
    /// Google's Gemini CLI.
    Gemini,
    /// GitHub's Copilot CLI.
    Copilot,
    /// OpenCode.
    OpenCode,
}

struct Facts {
    key: &'static str,
    aliases: &'static [&'static str],
    title: &'static str,
    dialect: Dialect,
    home_folder: &'static str,
    home_variable: Option<&'static str>,
}

impl CodingAgent {
    /// Every agent.
    pub const ALL: &[Self] =
        &[Self::Codex, Self::Claude, Self::Cursor, Self::Gemini, Self::Copilot, Self::OpenCode];
    /// The agents that a plugin can be checked and derived for, in the order in which their manifests are tried.
    pub const WITH_FORMAT: &[Self] = &[Self::Codex, Self::Claude, Self::Cursor];

    /// The agents whose own plugin format is read.
    pub fn with_own_format() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|agent| agent.dialect().rules().key == agent.key())
    }

    fn facts(self) -> Facts {
        match self {
            Self::Codex => Facts {
                key: "codex",
                aliases: &[],
                title: "Codex",
                dialect: Dialect::Codex,
                home_folder: ".codex",
                home_variable: Some("CODEX_HOME"),
            },
            Self::Claude => Facts {
                key: "claude",
                aliases: &["claude-code"],
                title: "Claude Code",
                dialect: Dialect::Claude,
                home_folder: ".claude",
                home_variable: Some("CLAUDE_CONFIG_DIR"),
            },
            Self::Cursor => Facts {
                key: "cursor",
                aliases: &[],
                title: "Cursor",
                dialect: Dialect::Cursor,
                home_folder: ".cursor",
                home_variable: None,
            },
            Self::Gemini => Facts {
                key: "gemini",
                aliases: &["gemini-cli"],
                title: "Gemini CLI",
                dialect: Dialect::Gemini,
                home_folder: ".gemini",
                home_variable: None,
            },
            Self::Copilot => Facts {
                key: "copilot",
                aliases: &["copilot-cli"],
                title: "Copilot CLI",
                dialect: Dialect::Copilot,
                home_folder: ".copilot",
                home_variable: Some("COPILOT_HOME"),
            },
            Self::OpenCode => Facts {
                key: "opencode",
                aliases: &[],
                title: "OpenCode",
                dialect: Dialect::FALLBACK,
                home_folder: ".config/opencode",
                home_variable: None,
            },
        }
    }

    /// The agent with this key or alias, in any letter case.
    pub fn find(name: &str) -> Option<Self> {
        let is_named = |known: &str| known.eq_ignore_ascii_case(name);
        Self::ALL
            .iter()
            .copied()
            .find(|agent| is_named(agent.key()) || agent.aliases().iter().copied().any(is_named))
    }

    /// Its name in arguments and in JSON.
    pub fn key(self) -> &'static str {
        self.facts().key
    }

    /// Other names that arguments may use.
    pub fn aliases(self) -> &'static [&'static str] {
        self.facts().aliases
    }

    /// The format that is read first for it: its own, or else Claude Code's.
    pub fn dialect(self) -> Dialect {
        self.facts().dialect
    }

    /// The usual place of a manifest in that format.
    pub fn manifest(self) -> &'static str {
        self.dialect().rules().manifests.first().unwrap_or(&Dialect::ROOT_MANIFEST)
    }

    /// The usual place of a catalog in that format.
    pub fn catalog(self) -> &'static str {
        self.dialect().rules().catalogs.first().unwrap_or(&Dialect::ROOT_CATALOG)
    }

    /// The folder with its settings, relative to the user's home folder.
    pub fn home_folder(self) -> &'static str {
        self.facts().home_folder
    }

    /// The environment variable that names that folder itself.
    pub fn home_variable(self) -> Option<&'static str> {
        self.facts().home_variable
    }
}

impl fmt::Display for CodingAgent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.facts().title)
    }
}
