//! What Codex, Claude Code and Cursor would make of a plugin.
//!
//! Plugwright reads leniently and they do not, so their rules are applied to files as written.

pub(super) mod catalog;
mod claude;
mod codex;
mod codex_commands;
mod codex_skills;
mod cursor;
pub(super) mod hooks;
mod judge;
pub(super) mod servers;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

use plugwright_manifest::Diagnostic;
use serde::Serialize;

use self::catalog::HostCatalog;
use self::judge::Judge;
use super::Vendor;
use super::validate::plugin::{Subject, View};

/// What another host would make of one plugin.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HostVerdict {
    /// The host.
    pub host: Vendor,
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
    pub(super) fn refused(host: Vendor, diagnostics: Vec<Diagnostic>) -> Self {
        let (skills, commands, mcp_servers, hooks) = Default::default();
        Self { host, installs: false, skills, commands, mcp_servers, hooks, diagnostics }
    }
}

/// `views` are Plugwright's own readings, which tell what the plugin is meant to have.
pub(super) fn verdict(
    host: &HostCatalog<'_>,
    subject: &Subject<'_>,
    views: &[View<'_>],
) -> HostVerdict {
    let entry = match host.admit(subject.entries) {
        Ok(entry) => entry,
        Err(diagnostics) => return HostVerdict::refused(host.vendor, diagnostics),
    };
    let mut judge = Judge::new(host.vendor, subject, entry);
    let read = match host.vendor {
        _ if views.iter().any(|view| view.reading.found.service.is_some()) => {
            Err(judge.refusal("it does not run service plugins"))
        }
        Vendor::Codex => codex::read(&mut judge),
        Vendor::Claude => claude::read(&mut judge),
        Vendor::Cursor => cursor::read(&mut judge),
    };
    match read {
        Ok(()) => judge.conclude(views),
        Err(refusal) => HostVerdict::refused(host.vendor, vec![subject.placed(refusal, entry)]),
    }
}
