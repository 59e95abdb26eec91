//! Tools under the names that a client knows them by.
//!
//! Clients add a prefix of their own, so the router's `mcp__` is left off.

use plugwright_turn::{Exposure, ToolRouter, ToolSpec};
use serde_json::{Map, Value, json};

use super::search;
use super::version::Version;

pub(super) const TOOL_SEARCH: &str = "tool_search";
pub(super) const CALL_TOOL: &str = "call_tool";
pub(super) const SKILL_TOOLS: [&str; 2] = ["skill_search", "skill_read"];
const PREFIX: &str = "mcp__";

/// The menu that every client has.
pub(super) fn fixed(router: &ToolRouter) -> Vec<Value> {
    let call_tool = json!({
        "name": CALL_TOOL,
        "description": "Calls a tool that `tool_search` has found, and returns its result.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": { "type": "string", "description": "The tool's name, as `tool_search` gave it." },
                "arguments": {
                    "type": "object",
                    "description": "Its arguments, by its `inputSchema`.",
                    "additionalProperties": true,
                },
            },
            "required": ["name"],
        },
    });
    let skills = SKILL_TOOLS.iter().filter_map(|name| find(router, name));
    [search::tool(), call_tool]
        .into_iter()
        .chain(skills.map(|spec| describe(spec, Version::LATEST)))
        .collect()
}

/// The other tools, less those that `omit_tools_from` keeps off menus.
pub(super) fn all(router: &ToolRouter, version: Version) -> impl Iterator<Item = Value> {
    let listed = router
        .tools()
        .iter()
        .filter(|spec| spec.tool().surfaces.direct && is_behind_menu(router, spec));
    listed.map(move |spec| describe(spec, version))
}

/// The tool that a client may call by this name. Its qualified name serves too.
pub(super) fn find<'a>(router: &'a ToolRouter, name: &str) -> Option<&'a ToolSpec> {
    let offered = |name: &str| {
        router
            .tool(name)
            .filter(|spec| matches!(spec.exposure(), Exposure::Direct | Exposure::Deferred))
    };
    offered(&[PREFIX, name].concat()).or_else(|| offered(name))
}

/// Whether it is one of the tools that the fixed menu leads to.
pub(super) fn is_behind_menu(router: &ToolRouter, spec: &ToolSpec) -> bool {
    let name = name_of(spec);
    ![TOOL_SEARCH, CALL_TOOL].contains(&name)
        && !SKILL_TOOLS.contains(&name)
        && find(router, name).is_some_and(|found| found.name() == spec.name())
}

pub(super) fn name_of(spec: &ToolSpec) -> &str {
    spec.name().strip_prefix(PREFIX).unwrap_or(spec.name())
}

/// A server's `_meta` and `execution` stay behind, since they promise resources and tasks.
pub(super) fn describe(spec: &ToolSpec, version: Version) -> Value {
    let mut tool = Map::from_iter([
        ("name".to_owned(), name_of(spec).into()),
        ("description".to_owned(), spec.description().into()),
        ("inputSchema".to_owned(), spec.input_schema().clone()),
    ]);
    let is_passed = |(key, value): &(&String, &Value)| match key.as_str() {
        "title" => value.is_string(),
        "annotations" => value.is_object(),
        "outputSchema" => value.is_object() && version.allows_output_schema(value),
        _ => false,
    };
    tool.extend(
        spec.tool()
            .details
            .iter()
            .filter(is_passed)
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    tool.into()
}
