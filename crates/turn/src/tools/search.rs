//! Finding tools by name, description and parameters.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use plugwright_manifest::text;
use plugwright_registry::{ExtensionContext, Tool, ToolOutput};
use plugwright_search::{Document, Embedder, Index};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Exposure, ToolRouter, ToolSpec};

pub(super) const TOOL_SEARCH: &str = "tool_search";
const DEFAULT_LIMIT: usize = 8;
const MAX_LIMIT: usize = 50;
const MAX_SOURCES_CHARS: usize = 1024;
const MAX_PARAMETER_DEPTH: usize = 3;

/// Ranks tools for a query, as `tool_search` does.
pub struct ToolIndex(Index);

impl ToolIndex {
    /// Indexes the items of an MCP `tools/list` result.
    pub fn of_listing(tools: &[Value]) -> Self {
        Self(Index::new(tools.iter().map(|tool| {
            let text = |key: &str| tool[key].as_str().unwrap_or_default();
            document(text("name"), text("description"), &tool["inputSchema"])
                .with_detail(text("title"))
        })))
    }

    pub(super) fn of_specs(specs: &[ToolSpec], context: &ExtensionContext) -> Self {
        Self(Index::new(specs.iter().map(spec_document))).with_embedder(embedder(context))
    }

    /// Ranks by meaning as well as by words, whenever `embedder` has an answer.
    #[must_use]
    pub fn with_embedder(self, embedder: Option<Arc<dyn Embedder>>) -> Self {
        Self(self.0.with_embedder(embedder))
    }

    /// The positions of the best tools, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<usize> {
        self.0.search(query, limit).into_iter().map(|hit| hit.position).collect()
    }
}

impl fmt::Debug for ToolIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ToolIndex").finish_non_exhaustive()
    }
}

/// Tells the host's embedder of the tools, so that their vectors are ready for the first search.
pub(super) fn prepare(specs: &[ToolSpec], context: &ExtensionContext) {
    if let Some(embedder) = embedder(context) {
        let passages: Vec<_> = specs.iter().map(|spec| spec_document(spec).passage()).collect();
        embedder.prepare(&passages);
    }
}

fn embedder(context: &ExtensionContext) -> Option<Arc<dyn Embedder>> {
    context.registry().all::<dyn Embedder>().first().cloned()
}

fn spec_document(spec: &ToolSpec) -> Document {
    let tool = spec.tool();
    let mut document = document(&tool.name, &tool.description, &tool.input_schema);
    for detail in tool.server.iter().chain(&tool.keywords) {
        document = document.with_detail(detail);
    }
    document
}

fn document(name: &str, description: &str, schema: &Value) -> Document {
    with_parameters(Document::new(name).with_description(description), schema, MAX_PARAMETER_DEPTH)
}

fn with_parameters(mut document: Document, schema: &Value, levels: usize) -> Document {
    if levels == 0 {
        return document;
    }
    let properties = schema["properties"].as_object().or(schema["items"]["properties"].as_object());
    for (name, property) in properties.into_iter().flatten() {
        let description = property["description"].as_str().unwrap_or_default();
        document = document.with_detail(name).with_detail(description);
        document = with_parameters(document, property, levels - 1);
    }
    document
}

#[derive(Deserialize)]
struct SearchInput {
    query: String,
    limit: Option<usize>,
}

/// The `tool_search` tool, if one of `specs` is deferred and so can be found no other way.
pub(super) fn tool(specs: &[ToolSpec]) -> Option<Tool> {
    let mut deferred = specs.iter().filter(|spec| is_deferred(spec)).map(ToolSpec::tool).peekable();
    deferred.peek()?;
    let mut description =
        "Finds tools that are not on your menu, by what they do. Returns each tool's name and \
        full schema; then call it by that name."
            .to_owned();
    let sources: BTreeSet<_> =
        deferred.map(|tool| tool.server.as_deref().unwrap_or(&tool.name)).collect();
    let sources = text::printable(&Vec::from_iter(sources).join(", ")).into_owned();
    description.extend([" Searches: ", &text::shorten(&sources, MAX_SOURCES_CHARS)]);
    let schema = json!({
        "type": "object",
        "properties": {
            "query": { "type": "string", "description": "What the tool should do, or its name." },
            "limit": { "type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT },
        },
        "required": ["query"],
    });
    let tool = Tool::new(TOOL_SEARCH, description, schema, |context, arguments| async move {
        Ok(search(&context, &arguments))
    });
    Some(tool.direct_only())
}

fn is_deferred(spec: &ToolSpec) -> bool {
    spec.exposure() == Exposure::Deferred
}

fn search(context: &ExtensionContext, arguments: &SearchInput) -> ToolOutput {
    let limit = arguments.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
    let router = ToolRouter::of(context);
    let found = router.iter().flat_map(|router| router.find(&arguments.query, limit, is_deferred));
    let mut tools = Vec::new();
    for spec in found {
        tools.push(json!({
            "name": spec.name(),
            "description": spec.description(),
            "inputSchema": spec.input_schema(),
        }));
    }
    ToolOutput::json(json!({ "tools": tools }))
}
