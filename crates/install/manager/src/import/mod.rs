//! Taking over another host's marketplaces and enabled plugins. Its home is only ever read.

mod apply;
mod claude;
mod codex;
mod cursor;
mod data;
mod files;
mod gemini;
mod personal;
mod settings;

use std::fmt;
use std::path::{Path, PathBuf};

use plugwright_manifest::{CodingAgent, Diagnostic, PluginId};
use plugwright_marketplace::MarketplaceSource;
use serde_json::{Map, Value};

pub use self::apply::Imported;
pub(crate) use self::apply::apply_import;
use crate::{ManagerError, codes};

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
    /// Whether it comes from no marketplace, so that the copy is all there is.
    is_unlisted: bool,
}

impl Import {
    /// The agents whose homes can be imported.
    pub const AGENTS: &[CodingAgent] =
        &[CodingAgent::Codex, CodingAgent::Claude, CodingAgent::Cursor, CodingAgent::Gemini];

    /// Where `agent` keeps its state: the folder that its variable names, or else its usual one.
    pub fn default_home(agent: CodingAgent) -> Option<PathBuf> {
        let folder_in = |variable| std::env::var_os(variable).filter(|path| !path.is_empty());
        if let Some(chosen) = agent.home_variable().and_then(folder_in) {
            return Some(chosen.into());
        }
        let parent = if agent == CodingAgent::Gemini { folder_in("GEMINI_CLI_HOME") } else { None };
        Some(parent.map(PathBuf::from).or_else(std::env::home_dir)?.join(agent.home_folder()))
    }

    /// Reads the `home` of `host`. It fetches nothing and writes nothing.
    pub fn read(host: CodingAgent, home: &Path) -> Result<Self, ManagerError> {
        let Some(home) = std::path::absolute(home).ok().filter(|home| home.is_dir()) else {
            let error = Diagnostic::new(
                codes::IMPORT_FAILED,
                format!("{host} has no home at `{}`", home.display()),
            );
            return Err(error.with_hint("give its folder with `--from`").into());
        };
        match host {
            CodingAgent::Codex => codex::read(&home),
            CodingAgent::Claude => claude::read(&home),
            CodingAgent::Cursor => Ok(cursor::read(&home)),
            CodingAgent::Gemini => gemini::read(&home),
            CodingAgent::Copilot | CodingAgent::OpenCode => Err(Diagnostic::new(
                codes::IMPORT_FAILED,
                format!("the home of {host} cannot be imported"),
            )),
        }
        .map_err(ManagerError::from)
    }

    /// Adds a plugin that the agent loads from `folder`, as `<folder's name>@<agent>`.
    fn add_unlisted(&mut self, agent: CodingAgent, name: &str, folder: PathBuf) {
        match PluginId::new(name, agent.key()) {
            Ok(id) => self.plugins.push(ForeignPlugin {
                id: id.into(),
                copy: Some(folder),
                data: Vec::new(),
                settings: Map::new(),
                disabled_skills: Vec::new(),
                is_unlisted: true,
            }),
            Err(error) => self.diagnostics.push(left_out(name, error)),
        }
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

/// Leaves the settings out, since an option may be a secret.
impl fmt::Debug for ForeignPlugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ForeignPlugin").field("id", &self.id).finish_non_exhaustive()
    }
}
