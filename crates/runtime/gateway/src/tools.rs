//! `tools/call`.

use std::sync::Mutex;

use plugwright_manifest::text;
use plugwright_mcp::CallProgress;
use plugwright_registry::{Diagnostic, ToolOutput};
use plugwright_turn::{CallResult, CallStatus, ToolRouter};
use serde_json::{Value, json};

use super::menu::{self, CALL_TOOL, SKILL_TOOLS, TOOL_SEARCH};
use super::rpc::{self, Error};
use super::session::Session;
use super::version::text_block;
use super::view::View;
use super::{codes, lock, search};

pub(super) async fn call(session: &Session, mut parameters: Value) -> Result<ToolOutput, Error> {
    let (arguments, token) =
        (parameters["arguments"].take(), &parameters["_meta"]["progressToken"]);
    let name = rpc::text(&parameters, "name")?;
    let calling = async {
        match name {
            // The model chose this name, so it is the model that is told what is wrong with it.
            CALL_TOOL => {
                Ok(forward(&session.view, arguments).await.unwrap_or_else(ToolOutput::error))
            }
            _ => run(&session.view, name, arguments)
                .await
                .map_err(|why| Error::new(Error::INVALID_PARAMETERS, why)),
        }
    };
    match rpc::is_id(token) {
        true => {
            plugwright_mcp::with_progress(progress_sender(session, token.clone()), calling).await
        }
        false => calling.await,
    }
}

async fn forward(view: &View, mut request: Value) -> Result<ToolOutput, String> {
    let arguments = match request.get_mut("arguments").map(Value::take).unwrap_or_default() {
        // Models often write an object of no fixed shape as a string.
        Value::String(text) if text.trim().is_empty() => Value::Null,
        Value::String(text) if rpc::count_values(text.as_bytes()) > rpc::MAX_VALUES => {
            return Err(format!("`arguments` may have at most {} values.", rpc::MAX_VALUES));
        }
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        arguments => arguments,
    };
    let name = request["name"].as_str().ok_or("`call_tool` needs the `name` of a tool.")?;
    // Running the tool without them would drop what the model meant to say.
    let mut keys = request.as_object().into_iter().flat_map(|members| members.keys());
    if let Some(stray) =
        keys.find(|key| arguments.is_null() && !["name", "arguments"].contains(&key.as_str()))
    {
        return Err(format!(
            "`call_tool` has no `{}`. Put the tool's own under `arguments`.",
            text::shorten(stray, 64)
        ));
    }
    run(view, name.trim(), arguments).await
}

/// Fails only if there is no such tool.
async fn run(view: &View, name: &str, arguments: Value) -> Result<ToolOutput, String> {
    let mut router = match name {
        TOOL_SEARCH => return Ok(Box::pin(search::run(view, &arguments)).await),
        _ if SKILL_TOOLS.contains(&name) => Box::pin(view.afresh()).await,
        _ => view.current().await,
    };
    if menu::find(&router, name).is_none() {
        router = Box::pin(view.until(|router| menu::find(router, name).is_some())).await;
    }
    match menu::find(&router, name) {
        Some(spec) => Ok(output_of(view, router.call(spec.name(), arguments).await)),
        None => Err(Box::pin(unknown(view, &router, name)).await),
    }
}

fn output_of(view: &View, mut result: CallResult) -> ToolOutput {
    // A step remembers that a guard did not load, and the cause may have passed by the next call.
    if result.status == CallStatus::Blocked {
        view.discard_router();
    }
    for message in result.system_messages.drain(..) {
        (view.reporter)(&Diagnostic::new(codes::HOOK_MESSAGE, format!("a hook says: {message}")));
    }
    // A call that was blocked has the reason already.
    let stop = result.stop_reason.take().filter(|_| result.status != CallStatus::Blocked);
    let mut output = result.into_output();
    output
        .content
        .extend(stop.map(|reason| text_block(format!("A hook asks you to stop here: {reason}"))));
    output
}

async fn unknown(view: &View, router: &ToolRouter, name: &str) -> String {
    let offered = || router.tools().iter().filter(|spec| menu::is_behind_menu(router, spec));
    let by_own_name = offered().find(|spec| spec.tool().name == name).map(menu::name_of);
    let advice = match by_own_name.or_else(|| text::closest(name, offered().map(menu::name_of))) {
        Some(near) => format!("Did you mean `{near}`?"),
        None => "Find tools with `tool_search`.".to_owned(),
    };
    let notes = search::unavailable(router.context(), &view.report()).await;
    let notes = String::from_iter(notes.iter().map(|note| format!("\nUnavailable: {note}")));
    format!("There is no tool `{}`. {advice}{notes}", text::shorten(name, 128))
}

/// Progress must grow, though a hook's MCP call and the tool's own each count from the start.
fn progress_sender(
    session: &Session,
    token: Value,
) -> impl Fn(CallProgress) + Send + Sync + 'static {
    let (outbox, furthest) = (session.outbox.clone(), Mutex::new(f64::NEG_INFINITY));
    move |progress| {
        let mut furthest = lock(&furthest);
        if progress.progress > *furthest && !outbox.is_full() {
            *furthest = progress.progress;
            let mut parameters = json!(progress);
            parameters["progressToken"] = token.clone();
            outbox.send(&rpc::notification("notifications/progress", parameters));
        }
    }
}
