//! `tools/call`: finding the tool that a client means.

use plugwright_manifest::text;
use plugwright_registry::{Approval, Tool, ToolOutput};
use plugwright_turn::{ToolRouter, ToolSpec};
use rmcp::ErrorData;
use serde_json::Value;

use crate::call::execute;
use crate::menu::{self, CALL_TOOL, READ_TOOL, RUN_CODE, SKILL_TOOLS, TOOL_SEARCH};
use crate::request::{Reply, Request};
use crate::session::Session;
use crate::{approval, message, names, search, version};

/// Claude Code's mark for a tool that a person must confirm each time.
const INTERACTION_KEY: &str = "anthropic/requiresUserInteraction";

/// The input of `call_tool` and `read_tool`.
struct InnerCall {
    name: String,
    arguments: Value,
}

pub(crate) async fn call(mut request: Request) -> Reply {
    let arguments = request.raw.params["arguments"].take();
    let name = request.raw.string("name")?;
    let output = match name {
        _ if request.session.has_one_server() => {
            call_by_own_name(&request, name, arguments).await?
        }
        TOOL_SEARCH => search::run(&request, &arguments).await,
        CALL_TOOL | READ_TOOL => call_indirectly(&request, name, arguments).await?,
        _ => call_directly(&request, name, arguments).await?,
    };
    Ok(version::call_result(&request.client.version, output))
}

async fn call_by_own_name(
    request: &Request,
    name: &str,
    arguments: Value,
) -> Result<ToolOutput, ErrorData> {
    let session = &request.session;
    let is_meant = |spec: &&ToolSpec| spec.tool().name == name && session.is_of_only_server(spec);
    let mut router = session.router().await;
    if !router.tools().iter().any(|spec| is_meant(&spec)) {
        session.only_overview().await?;
        router = session.router().await;
    }
    let Some(spec) = router.tools().iter().find(is_meant) else {
        let reason = format!("There is no tool `{}`.", text::shorten(name, 128));
        return Err(ErrorData::invalid_params(reason, None));
    };
    execute(request, &router, spec, arguments).await
}

async fn call_directly(
    request: &Request,
    name: &str,
    arguments: Value,
) -> Result<ToolOutput, ErrorData> {
    let router = router_with(&request.session, name).await;
    let mut spec = names::find(&router, name);
    if spec.is_none() && request.client.shows_apps() {
        spec = find_for_app(&router, name);
    }
    let Some(spec) = spec else {
        let reason = explain_unknown(&request.session, &router, name).await;
        return Err(ErrorData::invalid_params(reason, None));
    };
    execute(request, &router, spec, arguments).await
}

/// An app knows its server's tools by their own names. Such a name serves if it is unambiguous.
fn find_for_app<'a>(router: &'a ToolRouter, name: &str) -> Option<&'a ToolSpec> {
    let offered = || router.tools().iter().filter(|spec| names::is_offered(spec));
    let has_app = |server: &Option<String>| {
        offered().any(|spec| spec.tool().server == *server && meta(spec.tool(), "ui").is_some())
    };
    let mut fitting =
        offered().filter(|spec| spec.tool().name == name && has_app(&spec.tool().server));
    match (fitting.next(), fitting.next()) {
        (only, None) => only,
        (_, Some(_)) => None,
    }
}

/// The model chose the inner name, so a mistake becomes a result that the model reads.
async fn call_indirectly(
    request: &Request,
    outer: &str,
    input: Value,
) -> Result<ToolOutput, ErrorData> {
    let InnerCall { name, arguments } = match InnerCall::parse(outer, input) {
        Ok(call) => call,
        Err(reason) => return Ok(ToolOutput::error(reason)),
    };
    if name == TOOL_SEARCH {
        return Ok(search::run(request, &arguments).await);
    }
    let router = router_with(&request.session, &name).await;
    let Some(spec) =
        names::find(&router, &name).filter(|spec| !menu::is_for_apps_only(spec.tool()))
    else {
        return Ok(ToolOutput::error(explain_unknown(&request.session, &router, &name).await));
    };
    if outer == READ_TOOL && spec.tool().annotations().read_only != Some(true) {
        return Ok(ToolOutput::error(format!("`{name}` is not read-only. Use `call_tool`.")));
    }
    // The client sees only the outer tool, so it cannot honour this mark itself.
    if meta(spec.tool(), INTERACTION_KEY).is_some_and(|mark| *mark == true) {
        let cause = "Its server wants a person to confirm each call.";
        let refusal = match approval::ask(&request.peer, spec.name(), cause, &arguments).await {
            Some(Approval::Denied(reason)) => Some(reason),
            Some(_) => None,
            None => Some("a person must confirm it, and this client cannot be asked".to_owned()),
        };
        if let Some(reason) = refusal {
            return Ok(ToolOutput::error(format!("The call of `{name}` was denied: {reason}")));
        }
    }
    execute(request, &router, spec, arguments).await
}

fn meta<'a>(tool: &'a Tool, key: &str) -> Option<&'a Value> {
    tool.details.get("_meta")?.get(key)
}

/// A router that has this tool, if any server does.
async fn router_with(session: &Session, name: &str) -> ToolRouter {
    if SKILL_TOOLS.contains(&name) {
        return session.fresh_router().await;
    }
    let router = session.router().await;
    if names::find(&router, name).is_some() {
        // A script may call any tool, so every server's must be known.
        return if name == RUN_CODE { session.router_with_all_servers().await } else { router };
    }
    session.router_when(|router| names::find(router, name).is_some()).await
}

impl InnerCall {
    fn parse(outer: &str, mut input: Value) -> Result<Self, String> {
        let arguments = match input.get_mut("arguments").map(Value::take).unwrap_or_default() {
            // Models often write an object of no fixed shape as a string.
            Value::String(text) if text.trim().is_empty() => Value::Null,
            Value::String(text) if message::count_values(text.as_bytes()) > message::MAX_VALUES => {
                return Err(format!(
                    "`arguments` may have at most {} values.",
                    message::MAX_VALUES
                ));
            }
            Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
            arguments => arguments,
        };
        let Some(name) = input["name"].as_str() else {
            return Err(format!("`{outer}` needs the `name` of a tool."));
        };
        // Running the tool without the stray members would drop what the model meant to say.
        let mut keys = input.as_object().into_iter().flat_map(|members| members.keys());
        if arguments.is_null()
            && let Some(stray) = keys.find(|key| !["name", "arguments"].contains(&key.as_str()))
        {
            let stray = text::shorten(stray, 64);
            return Err(format!(
                "`{outer}` has no `{stray}`. Put the tool's own under `arguments`."
            ));
        }
        Ok(Self { name: name.trim().to_owned(), arguments })
    }
}

async fn explain_unknown(session: &Session, router: &ToolRouter, name: &str) -> String {
    let offered =
        Vec::from_iter(router.tools().iter().filter(|spec| search::is_searched(router, spec)));
    let known_names = Vec::from_iter(offered.iter().map(|spec| names::name_of(spec)));
    let closest = match offered.iter().position(|spec| spec.tool().name == name) {
        Some(position) => Some(&*known_names[position]),
        None => text::closest(name, known_names.iter().map(|name| &**name)),
    };
    let advice = match closest {
        Some(closest) => format!("Did you mean `{closest}`?"),
        None => "Find tools with `tool_search`.".to_owned(),
    };
    let notes = search::unavailable(router.context(), &session.report()).await;
    let notes = String::from_iter(notes.iter().map(|note| format!("\nUnavailable: {note}")));
    format!("There is no tool `{}`. {advice}{notes}", text::shorten(name, 128))
}
