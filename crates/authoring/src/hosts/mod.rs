//! What Codex, Claude Code and Cursor would make of a plugin.
//!
//! Plugwright reads leniently and they do not, so their rules are applied to files as written.
//! The rules are those of Codex 0.177.3 and Claude Code 2.1.358, and of Cursor's documentation.

pub(super) mod catalog;
mod checker;
mod claude;
mod claude_files;
mod claude_names;
mod claude_schema;
mod codex;
mod codex_commands;
mod codex_skills;
mod cursor;
pub(super) mod hooks;
pub(super) mod servers;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

use plugwright_manifest::{CodingAgent, Diagnostic};
use serde::Serialize;

use self::catalog::HostCatalog;
use self::checker::CompatChecker;
use super::validate::plugin::{Target, View};

/// What another host would make of one plugin.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HostVerdict {
    /// The host.
    pub host: CodingAgent,
    /// Whether it would install the plugin.
    pub installs: bool,
    /// The skills that it would load, without the plugin's name in front.
    pub skills: BTreeSet<String>,
    /// The commands that it would load or turn into skills, named in the same way.
    pub commands: BTreeSet<String>,
    /// The MCP servers that it would load.
    pub mcp_servers: BTreeSet<String>,
    /// How many hook handlers it would load for each event.
    pub hooks: BTreeMap<String, usize>,
    /// What it would refuse or lose. A fault of the whole catalog is told once, with the catalog.
    pub diagnostics: Vec<Diagnostic>,
}

impl HostVerdict {
    pub(super) fn refused(host: CodingAgent, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            host,
            installs: false,
            skills: BTreeSet::new(),
            commands: BTreeSet::new(),
            mcp_servers: BTreeSet::new(),
            hooks: BTreeMap::new(),
            diagnostics,
        }
    }
}

/// `views` are Plugwright's own readings of the plugin, which tell what the plugin is meant to have.
pub(super) fn verdict(
    catalog: &HostCatalog<'_>,
    target: &Target<'_>,
    views: &[View<'_>],
) -> HostVerdict {
    let entry = match catalog.select_entry(target.entries) {
        Ok(entry) => entry,
        Err(diagnostics) => return HostVerdict::refused(catalog.host, diagnostics),
    };
    let mut checker = CompatChecker::new(catalog.host, target, entry);
    let read = match catalog.host {
        _ if views.iter().any(|view| view.parsed.declarations.service.is_some()) => {
            Err(checker.refusal("it does not run service plugins"))
        }
        CodingAgent::Codex => codex::read(&mut checker),
        CodingAgent::Claude => claude::read(&mut checker),
        CodingAgent::Cursor => cursor::read(&mut checker),
        CodingAgent::Gemini | CodingAgent::Copilot | CodingAgent::OpenCode => {
            Err(checker.refusal("its rules are not known"))
        }
    };
    match read {
        Ok(()) => checker.finish(views),
        Err(refusal) => HostVerdict::refused(catalog.host, vec![target.locate(refusal, entry)]),
    }
}
