//! Qualified names that every model accepts: short, stable and unique.

use std::collections::{HashMap, HashSet};

use plugwright_registry::Tool;

use super::search::TOOL_SEARCH;

const LONGEST: usize = 64;
const PREFIX: &str = "mcp__";

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Whether a tool without a server may have exactly this name.
pub(crate) fn is_free_name(name: &str) -> bool {
    (1..=LONGEST).contains(&name.len()) && name.chars().all(is_allowed) && !is_reserved(name)
}

pub(super) fn is_reserved(name: &str) -> bool {
    name.starts_with(PREFIX) || name == TOOL_SEARCH
}

/// The name before anything is replaced or cut.
pub(super) fn literal(tool: &Tool) -> String {
    joined(tool.server.as_deref(), &tool.name)
}

/// A qualified name as the gateway shows it.
pub(crate) fn without_prefix(name: &str) -> &str {
    name.strip_prefix(PREFIX).unwrap_or(name)
}

/// The other names of the tool with this qualified name, Codex's spelling among them.
pub(super) fn aliases(qualified: &str, tool: &Tool) -> Vec<String> {
    let literal = literal(tool);
    let codex = literal.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let mut seen = HashSet::from([qualified.to_owned()]);
    let all = tool.aliases.iter().cloned().chain([literal, codex]);
    all.filter(|alias| seen.insert(alias.clone())).collect()
}

/// One name for each tool. The result does not depend on their order.
///
/// A name that needed no change is never taken by one that did.
pub(super) fn qualify(tools: &[&Tool]) -> Vec<String> {
    let claims: Vec<_> = tools
        .iter()
        .map(|tool| literal(tool))
        .map(|name| (cleaned(&name), name.chars().all(is_allowed)))
        .collect();
    let mut rivals = HashMap::<&str, (usize, usize)>::new();
    for (name, is_literal) in &claims {
        let (all, literal) = rivals.entry(name).or_default();
        *all += 1;
        *literal += usize::from(*is_literal);
    }
    let name = |(tool, (name, is_literal)): (&&Tool, &(String, bool))| {
        let (all, literal) = rivals[name.as_str()];
        let is_unique = all == 1 || (*is_literal && literal == 1);
        let is_usable =
            (1..=LONGEST).contains(&name.len()) && (tool.server.is_some() || !is_reserved(name));
        if is_unique && is_usable { name.clone() } else { tool.hashed_name() }
    };
    tools.iter().zip(&claims).map(name).collect()
}

fn joined(server: Option<&str>, name: &str) -> String {
    server.map_or_else(|| name.to_owned(), |server| format!("{PREFIX}{server}__{name}"))
}

fn cleaned(text: &str) -> String {
    text.chars().map(|c| if is_allowed(c) { c } else { '_' }).collect()
}
