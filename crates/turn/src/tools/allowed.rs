//! Which tools a thread's `allowed_tools` name.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use plugwright_registry::{Diagnostic, ThreadSettings, ThreadSource, Tool};

use super::names;
use super::search::TOOL_SEARCH;
use crate::codes;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct AllowedTools {
    entries: Arc<BTreeSet<String>>,
    /// A subagent's entries are the qualified names of its parent's tools. Read as aliases, they
    /// could give it a tool that the parent lacked.
    is_inherited: bool,
}

/// The result of matching the entries against one tool set.
#[derive(Default)]
pub(super) struct AllowedNames {
    /// The qualified names of the tools that may be used.
    pub(super) names: HashSet<String>,
    /// One for each entry that names no tool.
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl AllowedTools {
    /// `None` if the thread may use all tools.
    pub(super) fn of(settings: &ThreadSettings) -> Option<Self> {
        let is_inherited = matches!(settings.source, ThreadSource::SubAgent { .. });
        Some(Self { entries: settings.allowed_tools.clone()?, is_inherited })
    }

    /// An entry that is one tool's qualified name never stands for another tool as an alias.
    pub(super) fn select(&self, tools: &[(String, &Tool)]) -> AllowedNames {
        let qualified: HashSet<&str> = tools.iter().map(|(name, _)| name.as_str()).collect();
        let mut by_alias = HashMap::<String, Vec<&str>>::new();
        if !self.is_inherited {
            for (name, tool) in tools {
                let short = names::without_prefix(name).to_owned();
                for alias in names::aliases(name, tool).into_iter().chain([short]) {
                    by_alias.entry(alias).or_default().push(name);
                }
            }
        }
        let mut allowed = AllowedNames::default();
        for entry in self.entries.iter() {
            if qualified.contains(entry.as_str()) {
                allowed.names.insert(entry.clone());
            } else if let Some(matches) = by_alias.get(entry) {
                allowed.names.extend(matches.iter().map(|name| (*name).to_owned()));
            } else if !self.is_inherited && entry != TOOL_SEARCH {
                allowed.diagnostics.push(unknown(entry, tools));
            }
        }
        allowed
    }
}

/// Reports an unmatched entry. A bare tool name never matches, since any server could offer it.
fn unknown(entry: &str, tools: &[(String, &Tool)]) -> Diagnostic {
    let message = format!("`allowed_tools` has `{entry}`, which names no tool of this step");
    let meant = tools.iter().find(|(_, tool)| tool.name == entry);
    Diagnostic::new(codes::ALLOWED_TOOL_UNKNOWN, message)
        .with_optional_hint(meant.map(|(name, _)| format!("did you mean `{name}`?")))
}
