//! `tool_search`, which here covers every tool and says which servers it could not search.

use plugwright_manifest::text;
use plugwright_mcp::codes as mcp;
use plugwright_registry::{Diagnostic, ExtensionContext, ToolOutput, codes as registry};
use plugwright_turn::{ToolRouter, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::catalog::Catalog;
use crate::request::Request;
use crate::{menu, names};

const DEFAULT_LIMIT: usize = 8;
const MAX_LIMIT: usize = 50;
const MAX_INSTRUCTIONS_CHARS: usize = 4000;
const MAX_NOTES: usize = 8;
const MAX_NOTE_CHARS: usize = 400;

#[derive(Deserialize)]
struct Arguments {
    query: String,
    limit: Option<usize>,
}

pub(crate) fn tool() -> Value {
    json!({
        "name": menu::TOOL_SEARCH,
        "description": "Finds the tools of the user's plugins, by what they do. Returns each tool's name and \
            full schema; then run one with `read_tool` or `call_tool`.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "What the tool should do, or its name." },
                "limit": { "type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT },
            },
            "required": ["query"],
        },
        "annotations": { "readOnlyHint": true },
    })
}

pub(crate) async fn run(request: &Request, arguments: &Value) -> ToolOutput {
    let Arguments { query, limit } = match Arguments::deserialize(arguments) {
        Ok(arguments) => arguments,
        Err(error) => return ToolOutput::error(format!("The arguments are invalid: {error}")),
    };
    let limit = limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
    let session = &request.session;
    let router = session.router_with_all_servers().await;
    let diagnostics = session.report();

    let unsearched = router.tools().iter().filter(|spec| !is_searched(&router, spec)).count();
    let mut found = router.search(&query, limit + unsearched);
    if let Some(named) = names::find(&router, query.trim()) {
        found.retain(|spec| spec.name() != named.name());
        found.insert(0, named);
    }
    found.retain(|spec| is_searched(&router, spec));
    found.truncate(limit);
    let mut tools = Vec::from_iter(
        found.iter().filter_map(|spec| menu::describe_in_router(&router, spec, &request.client)),
    );
    for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
        // These are of use to a client, and only cost a model tokens.
        tool.retain(|key, _| key != "icons" && key != "execution");
    }
    let mut result = json!({ "tools": tools });
    for entry in Catalog::of(session).await.entries {
        let server = &entry.server.item.name;
        if let Some(instructions) = &entry.overview.instructions
            && found.iter().any(|spec| spec.tool().server.as_ref() == Some(server))
        {
            result["instructions"][server] =
                text::shorten(instructions, MAX_INSTRUCTIONS_CHARS).into();
        }
    }
    let notes = unavailable(router.context(), &diagnostics).await;
    if !notes.is_empty() {
        result["unavailable"] = notes.into();
    }
    ToolOutput::json(result)
}

/// Whether a model may find this tool.
pub(crate) fn is_searched(router: &ToolRouter, spec: &ToolSpec) -> bool {
    menu::is_behind_menu(router, spec) && !menu::is_for_apps_only(spec.tool())
}

/// Few users see a server's stderr, so the model is told why tools are absent and can pass it on.
pub(crate) async fn unavailable(
    context: &ExtensionContext,
    diagnostics: &[Diagnostic],
) -> Vec<String> {
    let failures = diagnostics.iter().filter(|diagnostic| keeps_tools_away(diagnostic));
    let mut notes = Vec::from_iter(failures.take(MAX_NOTES).map(|failure| match failure.hint() {
        Some(hint) => format!("{} (for the user: {hint})", failure.message()),
        None => failure.message().to_owned(),
    }));
    let servers = context.mcp_servers().await;
    let untrusted = servers.iter().filter(|server| !server.origin.is_trusted);
    let names = Vec::from_iter(untrusted.map(|server| server.item.name.as_str())).join(", ");
    if !names.is_empty() {
        notes.push(format!("the user has not trusted the plugins of these servers: {names}"));
    }
    let shown = |note: &String| text::printable(&text::shorten(note, MAX_NOTE_CHARS)).into_owned();
    notes.iter().map(shown).collect()
}

fn keeps_tools_away(diagnostic: &Diagnostic) -> bool {
    let causes = [
        mcp::SERVER_FAILED,
        mcp::SERVER_SLOW,
        mcp::SERVER_INVALID,
        mcp::TIMED_OUT,
        mcp::REQUEST_FAILED,
        mcp::LOGIN_REQUIRED,
        registry::VARIABLE_MISSING,
        registry::PROCESS_FAILED,
    ];
    causes.iter().any(|code| code.name() == diagnostic.code())
}
