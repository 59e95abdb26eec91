//! Qualified names that every model accepts: short, stable and unique.

use std::collections::{HashMap, HashSet};

use plugwright_registry::Tool;

use super::search::TOOL_SEARCH;

const MAX_NAME_BYTES: usize = 64;
const PREFIX: &str = "mcp__";

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Whether a tool without a server may have exactly this name.
pub(crate) fn is_valid_dynamic_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_allowed) && !is_reserved(name)
}

pub(super) fn is_reserved(name: &str) -> bool {
    name.starts_with(PREFIX) || name == TOOL_SEARCH
}

/// The name before anything is replaced or cut.
pub(super) fn literal(tool: &Tool) -> String {
    match &tool.server {
        Some(server) => format!("{PREFIX}{server}__{}", tool.name),
        None => tool.name.clone(),
    }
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
    let literals: Vec<_> = tools.iter().map(|tool| literal(tool)).collect();
    let mut literal_counts = HashMap::<&str, usize>::new();
    let mut sanitized_counts = HashMap::<String, usize>::new();
    for name in &literals {
        *literal_counts.entry(name).or_default() += 1;
        *sanitized_counts.entry(sanitize(name)).or_default() += 1;
    }
    let qualified = tools.iter().zip(&literals).map(|(tool, literal)| {
        let name = sanitize(literal);
        let count =
            if name == *literal { literal_counts[name.as_str()] } else { sanitized_counts[&name] };
        let is_usable = (1..=MAX_NAME_BYTES).contains(&name.len())
            && (tool.server.is_some() || !is_reserved(&name));
        if count == 1 && is_usable { name } else { tool.hashed_name() }
    });
    qualified.collect()
}

fn sanitize(text: &str) -> String {
    text.chars().map(|c| if is_allowed(c) { c } else { '_' }).collect()
}
