//! `tool_search`, which here covers every tool and says which servers it could not search.

use plugwright_manifest::text;
use plugwright_registry::{Diagnostic, ExtensionContext, ToolOutput};
use serde::Deserialize;
use serde_json::{Value, json};

use super::menu;
use super::version::Version;
use super::view::View;

const DEFAULT_LIMIT: usize = 8;
const HIGHEST_LIMIT: usize = 50;
/// The router may also find the tools of the fixed menu, which are dropped.
const SPARE: usize = 4;
const NOTES: usize = 8;
const NOTE_CHARACTERS: usize = 400;

#[derive(Deserialize)]
struct Arguments {
    query: String,
    limit: Option<usize>,
}

pub(super) fn tool() -> Value {
    json!({
        "name": menu::TOOL_SEARCH,
        "description": "Finds the tools of the user's plugins, by what they do. Returns each tool's name and \
            full schema; then run one with `call_tool`.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "What the tool should do, or its name." },
                "limit": { "type": "integer", "minimum": 1, "maximum": HIGHEST_LIMIT, "default": DEFAULT_LIMIT },
            },
            "required": ["query"],
        },
        "annotations": { "readOnlyHint": true },
    })
}

pub(super) async fn run(view: &View, arguments: &Value) -> ToolOutput {
    let Arguments { query, limit } = match Arguments::deserialize(arguments) {
        Ok(arguments) => arguments,
        Err(error) => return ToolOutput::error(format!("The arguments are invalid: {error}")),
    };
    let limit = limit.unwrap_or(DEFAULT_LIMIT).clamp(1, HIGHEST_LIMIT);
    let router = view.with_every_server().await;
    let skipped = view.report();

    let named = menu::find(&router, query.trim());
    let ranked = router.search(&query, limit + SPARE).into_iter();
    let found = named
        .into_iter()
        .chain(ranked.filter(|spec| named.is_none_or(|named| named.name() != spec.name())));
    let found = found.filter(|spec| menu::is_behind_menu(&router, spec)).take(limit);
    let mut result =
        json!({ "tools": Vec::from_iter(found.map(|spec| menu::describe(spec, Version::LATEST))) });
    let notes = unavailable(router.context(), &skipped).await;
    if !notes.is_empty() {
        result["unavailable"] = notes.into();
    }
    ToolOutput::json(result)
}

/// Few users see a server's stderr, so the model is told why tools are absent and can pass it on.
pub(super) async fn unavailable(context: &ExtensionContext, skipped: &[Diagnostic]) -> Vec<String> {
    let keeps_tools_away = |said: &&Diagnostic| {
        use plugwright_mcp::codes as mcp;
        use plugwright_registry::codes as registry;
        let failures = [
            mcp::SERVER_FAILED,
            mcp::SERVER_SLOW,
            mcp::SERVER_INVALID,
            mcp::TIMED_OUT,
            mcp::REQUEST_FAILED,
        ];
        let needs = [mcp::LOGIN_REQUIRED, registry::VARIABLE_MISSING, registry::PROCESS_FAILED];
        failures.iter().chain(&needs).any(|code| code.name() == said.code())
    };
    let failed = skipped.iter().filter(keeps_tools_away).map(|said| match said.hint() {
        Some(hint) => format!("{} (for the user: {hint})", said.message()),
        None => said.message().to_owned(),
    });
    let servers = context.mcp_servers().await;
    let untrusted = servers.iter().filter(|server| !server.origin.is_trusted);
    let untrusted = Vec::from_iter(untrusted.map(|server| server.item.name.as_str()));
    let untrusted = (!untrusted.is_empty()).then(|| {
        format!("the user has not trusted the plugins of these servers: {}", untrusted.join(", "))
    });
    let shown = |note: String| text::printable(&text::shorten(&note, NOTE_CHARACTERS)).into_owned();
    failed.take(NOTES).chain(untrusted).map(shown).collect()
}
