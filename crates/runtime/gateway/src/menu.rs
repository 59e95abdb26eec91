//! The tools that a client is shown.

use plugwright_manifest::hook_event::{POST_TOOL_USE, POST_TOOL_USE_FAILURE, PRE_TOOL_USE};
use plugwright_registry::{Diagnostic, ExtensionContext, Tool};
use plugwright_turn::{CallLayer, ToolRouter, ToolSpec};
use serde_json::{Map, Value, json};

use crate::catalog::Catalog;
use crate::client::Client;
use crate::session::Session;
use crate::{Expose, names, schema, search};

pub(crate) const TOOL_SEARCH: &str = "tool_search";
pub(crate) const CALL_TOOL: &str = "call_tool";
pub(crate) const READ_TOOL: &str = "read_tool";
/// It is on the menu if the host has code mode, and that is on.
pub(crate) const RUN_CODE: &str = "run_code";
pub(crate) const SKILL_TOOLS: [&str; 2] = ["skill_search", "skill_read"];
/// The member of `structuredContent` that repeats what hooks have added to a result.
pub(crate) const HOOK_CONTEXT_KEY: &str = "hookContext";

/// Which hooks listen to calls.
#[derive(Clone, Copy)]
pub(crate) struct ToolHooks {
    pub(crate) before: bool,
    pub(crate) after_success: bool,
    pub(crate) after_failure: bool,
}

impl ToolHooks {
    pub(crate) async fn of(context: &ExtensionContext) -> Self {
        // A layer can replace a result as a hook can, so nothing of a server's may pass it by.
        let has_layers = !context.registry().all::<dyn CallLayer>().is_empty();
        Self {
            before: context.is_intercepted(PRE_TOOL_USE).await,
            after_success: has_layers || context.is_intercepted(POST_TOOL_USE).await,
            after_failure: has_layers || context.is_intercepted(POST_TOOL_USE_FAILURE).await,
        }
    }

    pub(crate) fn any(self) -> bool {
        self.before || self.after_success || self.after_failure
    }
}

/// The answer to `tools/list`. It starts no server.
pub(crate) async fn list(session: &Session, client: &Client) -> Vec<Value> {
    let router = session.fresh_router().await;
    let context = router.context();
    let mut tools = Vec::new();
    if session.has_one_server() {
        for spec in router.tools().iter().filter(|spec| session.is_of_only_server(spec)) {
            if is_listed(spec, client)
                && let Some(description) = describe(context, spec.tool(), &spec.tool().name, client)
            {
                tools.push(description);
            }
        }
    } else {
        tools = fixed(&router, client);
        if session.shared.gateway.expose == Expose::All {
            tools.extend(list_all(session, &router, client).await);
        }
    }
    if !tools.iter().any(|tool| tool.get("outputSchema").or(tool.get("execution")).is_some()) {
        return tools;
    }
    let hooks = ToolHooks::of(context).await;
    for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
        fit_to_hooks(tool, hooks);
    }
    tools
}

async fn list_all(session: &Session, router: &ToolRouter, client: &Client) -> Vec<Value> {
    let catalog = Catalog::of(session).await;
    let mut tools = Vec::new();
    for spec in router.tools() {
        if is_behind_menu(router, spec)
            && is_listed(spec, client)
            && let Some(mut tool) = describe_in_router(router, spec, client)
        {
            let server = spec.tool().server.as_deref().unwrap_or_default();
            catalog.make_routable(tool.pointer_mut("/_meta/ui/resourceUri"), server);
            tools.push(tool);
        }
    }
    tools
}

/// A client that shows apps keeps their own tools from its model. Any other would not.
fn is_listed(spec: &ToolSpec, client: &Client) -> bool {
    spec.tool().surfaces.direct && (client.shows_apps() || !is_for_apps_only(spec.tool()))
}

fn fit_to_hooks(tool: &mut Map<String, Value>, hooks: ToolHooks) {
    if hooks.any() {
        // A task's result is fetched apart from its call, where no hook would see it.
        tool.shift_remove("execution");
    }
    if hooks.after_success {
        // A hook may replace a result with text, which a client that holds a schema would refuse.
        tool.shift_remove("outputSchema");
    } else if hooks.before
        && let Some(schema) = tool.get_mut("outputSchema")
    {
        if schema["type"] == "object" {
            schema["properties"][HOOK_CONTEXT_KEY] = json!({ "type": "string" });
        } else {
            tool.shift_remove("outputSchema");
        }
    }
}

/// The menu that every client of the whole gateway has.
fn fixed(router: &ToolRouter, client: &Client) -> Vec<Value> {
    let input_schema = json!({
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
    });
    let read_tool = json!({
        "name": READ_TOOL,
        "description": "Calls a tool that `tool_search` has found with `readOnlyHint`, and returns its \
            result. Prefer it to `call_tool` for such a tool.",
        "inputSchema": input_schema,
        "annotations": { "readOnlyHint": true },
    });
    let call_tool = json!({
        "name": CALL_TOOL,
        "description": "Calls any tool that `tool_search` has found, and returns its result.",
        "inputSchema": input_schema,
        "annotations": { "readOnlyHint": false, "destructiveHint": true },
    });
    let mut tools = vec![search::tool(), read_tool, call_tool];
    let of_host =
        SKILL_TOOLS.iter().chain(&[RUN_CODE]).filter_map(|name| names::find(router, name));
    tools.extend(of_host.filter_map(|spec| describe_in_router(router, spec, client)));
    tools
}

/// Whether it is one of the tools that the fixed menu leads to.
pub(crate) fn is_behind_menu(router: &ToolRouter, spec: &ToolSpec) -> bool {
    let name = spec.name();
    names::is_offered(spec)
        && ![TOOL_SEARCH, READ_TOOL, CALL_TOOL, RUN_CODE].contains(&name)
        && !SKILL_TOOLS.contains(&name)
        && !names::is_shadowed(router, spec)
}

/// Whether only the user interface of an MCP App may call it.
pub(crate) fn is_for_apps_only(tool: &Tool) -> bool {
    let visibility = tool.details.get("_meta").and_then(|meta| meta["ui"]["visibility"].as_array());
    visibility.is_some_and(|callers| !callers.iter().any(|caller| caller == "model"))
}

/// Describes a tool under its name in the whole gateway.
pub(crate) fn describe_in_router(
    router: &ToolRouter,
    spec: &ToolSpec,
    client: &Client,
) -> Option<Value> {
    let mut description = describe(router.context(), spec.tool(), &names::name_of(spec), client)?;
    description["description"] = spec.description().into();
    Some(description)
}

/// `None`, and a diagnostic, for a tool whose schema cannot be repaired.
fn describe(context: &ExtensionContext, tool: &Tool, name: &str, client: &Client) -> Option<Value> {
    let Some(input_schema) = schema::repair(&tool.input_schema) else {
        let message = format!("the tool `{name}` is skipped, because its input is not an object");
        context.report(Diagnostic::new(plugwright_mcp::codes::TOOL_SKIPPED, message));
        return None;
    };
    let mut description = Map::from_iter([
        ("name".to_owned(), name.into()),
        ("description".to_owned(), tool.description.as_str().into()),
        ("inputSchema".to_owned(), input_schema),
    ]);
    for (key, value) in schema::sound_details(&tool.details, client.is_stateless()) {
        description.entry(key).or_insert(value);
    }
    Some(description.into())
}
