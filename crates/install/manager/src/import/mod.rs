//! Taking over another host's marketplaces and enabled plugins. Its home is only ever read.

mod claude;
mod codex;
mod data;
mod settings;
mod take_over;

use std::fmt;
use std::path::{Path, PathBuf};

use plugwright_manifest::Diagnostic;
use plugwright_marketplace::MarketplaceSource;
use serde_json::{Map, Value};

pub use self::take_over::Imported;
use crate::{ManagerError, codes};

/// A host whose home can be imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OtherHost {
    /// OpenAI's Codex.
    Codex,
    /// Anthropic's Claude Code.
    Claude,
}

/// What another host's home holds, for [`PluginsManager::import`](crate::PluginsManager::import).
#[derive(Clone, Debug, Default)]
pub struct Import {
    marketplaces: Vec<(String, Result<MarketplaceSource, Diagnostic>)>,
    plugins: Vec<ForeignPlugin>,
    diagnostics: Vec<Diagnostic>,
}

/// A plugin that the other host has enabled.
#[derive(Clone)]
struct ForeignPlugin {
    id: String,
    /// That host's installed copy.
    copy: Option<PathBuf>,
    /// The data folders that it has there.
    data: Vec<PathBuf>,
    /// Its `options` and `mcp_servers`, as our config spells them.
    settings: Map<String, Value>,
    disabled_skills: Vec<String>,
}

impl OtherHost {
    /// Where it keeps its state: `CODEX_HOME` or `CLAUDE_CONFIG_DIR`, else in the user's home folder.
    pub fn default_home(self) -> Option<PathBuf> {
        let (variable, folder) = match self {
            Self::Codex => ("CODEX_HOME", ".codex"),
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
        };
        let chosen = std::env::var_os(variable).filter(|path| !path.is_empty());
        chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(folder)))
    }
}

impl Import {
    /// Reads the `home` of `host`. It fetches nothing and writes nothing.
    pub fn read(host: OtherHost, home: &Path) -> Result<Self, ManagerError> {
        let Some(home) = std::path::absolute(home).ok().filter(|home| home.is_dir()) else {
            let error = Diagnostic::new(
                codes::IMPORT_FAILED,
                format!("{host} has no home at `{}`", home.display()),
            );
            return Err(error.with_hint("give its folder with `--from`").into());
        };
        match host {
            OtherHost::Codex => codex::read(&home),
            OtherHost::Claude => claude::read(&home),
        }
        .map_err(ManagerError::from)
    }

    /// Each marketplace's name, and its source or why that cannot be used.
    pub fn marketplaces(
        &self,
    ) -> impl Iterator<Item = (&str, Result<&MarketplaceSource, &Diagnostic>)> {
        self.marketplaces.iter().map(|(name, source)| (name.as_str(), source.as_ref()))
    }

    /// The ids of the plugins that are enabled there.
    pub fn plugins(&self) -> impl Iterator<Item = &str> {
        self.plugins.iter().map(|plugin| plugin.id.as_str())
    }

    /// What is left out, and why.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

fn left_out(name: &str, cause: impl fmt::Display) -> Diagnostic {
    Diagnostic::new(codes::IMPORT_LEFT_OUT, format!("`{name}` is left out: {cause}"))
}

impl fmt::Display for OtherHost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Codex => "Codex",
            Self::Claude => "Claude Code",
        })
    }
}

/// Leaves the settings out, since an option may be a secret.
impl fmt::Debug for ForeignPlugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ForeignPlugin").field("id", &self.id).finish_non_exhaustive()
    }
}
