//! What a host says about a thread.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use plugwright_manifest::SelectedCapabilityRoot;
use serde_json::{Map, Value};

use crate::McpServer;

/// The settings of one thread. A step keeps those that it was taken with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadSettings {
    /// The thread's id. A resumed thread has the id that it had before.
    pub id: String,
    /// Who started it.
    pub source: ThreadSource,
    /// The project folder on the host.
    pub working_folder: PathBuf,
    /// What its model can do.
    pub model: ModelInfo,
    /// The folders that it reads in place.
    pub roots: Vec<SelectedCapabilityRoot>,
    /// The ids of those roots whose servers, hooks and services may run.
    pub trusted_roots: BTreeSet<String>,
    /// The only tools that it may use; `None` means all.
    ///
    /// An entry is a qualified name, with or without `mcp__`, or an alias. Those of a subagent are
    /// qualified names alone. A resumed thread has no more tools than it was saved with.
    pub allowed_tools: Option<Arc<BTreeSet<String>>>,
    /// The host's name for how freely it acts. Hooks get it as `permission_mode`.
    pub permission_mode: String,
    /// Settings laid over those of every [`ConfigContributor`](crate::ConfigContributor).
    /// [`check`](Self::check) refuses those that cannot hold for one thread.
    pub config: Map<String, Value>,
    /// The only MCP server whose tools it is offered; `None` means all. Hooks can still call others.
    pub only_server: Option<ServerSelector>,
}

/// Whether the servers, hooks and services of a selected root may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Its skills are offered, and nothing of it is started or contacted.
    Untrusted,
    /// They may run.
    Trusted,
}

/// Names one MCP server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerSelector {
    /// The server's name.
    pub name: String,
    /// The id or the name of its plugin, which tells servers of one name apart.
    pub plugin: Option<String>,
}

impl ServerSelector {
    pub(crate) fn matches(&self, server: &McpServer) -> bool {
        let origin = &server.origin;
        server.item.name == self.name
            && self
                .plugin
                .as_ref()
                .is_none_or(|plugin| [&origin.plugin, &origin.name].contains(&plugin))
    }
}

/// Who started a thread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThreadSource {
    /// The host.
    #[default]
    Host,
    /// Another thread.
    #[non_exhaustive]
    SubAgent {
        /// That thread's id.
        parent: String,
        /// 1 for a child of a thread that the host started.
        depth: u32,
        /// The name of its agent role.
        role: Option<String>,
    },
}

impl ThreadSource {
    /// A child of the thread `parent`, from its parts.
    pub fn sub_agent(parent: impl Into<String>, depth: u32, role: Option<String>) -> Self {
        Self::SubAgent { parent: parent.into(), depth, role }
    }
}

/// What a thread's model can do, and what it wants to be told.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelInfo {
    /// Its name, for hooks and subagents.
    pub name: Option<String>,
    /// How hard it is asked to think.
    pub reasoning_effort: Option<String>,
    /// Its context window in tokens, from which budgets are taken.
    pub context_window: Option<u64>,
    /// Whether it finds tools through `tool_search`. If not, every tool is on its menu.
    pub searches_tools: bool,
    /// How it calls tools.
    pub tool_mode: ToolMode,
    /// Whether it is told how plugins and apps work.
    pub wants_guidance: bool,
}

/// How a model calls tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ToolMode {
    /// By function calls alone.
    #[default]
    Direct,
    /// By function calls, or from scripts that the host runs.
    CodeMode,
    /// From scripts wherever a tool allows that.
    CodeModeOnly,
}

impl ThreadSettings {
    /// A thread of the host in the current folder, with no roots and no restriction.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            source: ThreadSource::Host,
            working_folder: std::env::current_dir().unwrap_or_default(),
            model: ModelInfo::default(),
            roots: Vec::new(),
            trusted_roots: BTreeSet::new(),
            allowed_tools: None,
            permission_mode: "default".to_owned(),
            config: Map::new(),
            only_server: None,
        }
    }

    /// Selects a root.
    #[must_use]
    pub fn with_root(mut self, root: SelectedCapabilityRoot, trust: Trust) -> Self {
        if trust == Trust::Trusted {
            self.trusted_roots.insert(root.id.clone());
        }
        self.roots.push(root);
        self
    }
}

impl Default for ModelInfo {
    fn default() -> Self {
        Self {
            name: None,
            reasoning_effort: None,
            context_window: None,
            searches_tools: true,
            tool_mode: ToolMode::Direct,
            wants_guidance: true,
        }
    }
}
