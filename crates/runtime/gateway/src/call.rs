//! Sending a client's call through the router, and shaping what comes back.

use std::sync::atomic::{AtomicU64, Ordering};

use plugwright_mcp::{McpPeer, Relay};
use plugwright_registry::{CallProgress, Diagnostic, ToolOutput};
use plugwright_turn::{CallResult, CallStatus, ToolRouter, ToolSpec};
use rmcp::ErrorData;
use serde_json::{Map, Value, json};

use crate::catalog::Catalog;
use crate::menu::{HOOK_CONTEXT_KEY, RUN_CODE, ToolHooks};
use crate::request::{Request, server_error};
use crate::session::Session;
use crate::version::text_block;
use crate::{codes, tasks};

/// Errors that ask something of the client, so that a model could do nothing with their text: a
/// missing capability, and an address that the user must visit first.
const ERRORS_FOR_THE_CLIENT: [i32; 2] = [-32021, -32042];

pub(crate) async fn execute(
    request: &Request,
    router: &ToolRouter,
    spec: &ToolSpec,
    arguments: Value,
) -> Result<ToolOutput, ErrorData> {
    let session = &request.session;
    let context = router.context();
    let tool = spec.tool();
    let server_name = tool.server.as_deref().unwrap_or_default();
    let mut extra = Map::new();
    for (key, value) in request.raw.params.as_object().into_iter().flatten() {
        if key != "name" && key != "arguments" {
            extra.insert(key.clone(), value.clone());
        }
    }

    let mut relay = Relay::new().with_peer(request.peer.clone());
    if may_pass_interim_results(request, router, spec).await {
        relay = relay.passing_interim_results();
    } else {
        extra.remove("task");
    }
    let relay = relay.with_call(server_name, &tool.name, extra);
    let relayed = match context.mcp_server(server_name).await {
        Some(server) => {
            session.apply_log_level(context, &server).await;
            relay.run(router.call(spec.name(), arguments)).await
        }
        // A request's progress must only grow, and each call of a script counts from its own zero.
        None if spec.name() == RUN_CODE => {
            let peer = request.peer.clone();
            let reports = AtomicU64::new(1);
            let forward = move |inner: CallProgress| {
                let progress = reports.fetch_add(1, Ordering::Relaxed);
                let params = json!({ "progress": progress, "message": inner.message });
                peer.notify("", "notifications/progress", params);
            };
            relay.run(router.with_progress(forward).call(RUN_CODE, arguments)).await
        }
        // An app's tool reaches its server under another name, so the relay does not cover it.
        None => {
            let peer = request.peer.clone();
            let forward =
                move |progress| peer.notify("", "notifications/progress", json!(progress));
            relay.run(router.with_progress(forward).call(spec.name(), arguments)).await
        }
    };

    if let Some(error) = relayed.error
        && (session.has_one_server() || ERRORS_FOR_THE_CLIENT.contains(&error.code))
        // A hook may have replaced the failure's text.
        && !ToolHooks::of(context).await.after_failure
        && relayed.output.fragments.is_empty()
    {
        return Err(server_error(error));
    }
    let mut output = with_hook_context(session, relayed.output);
    if let Some(id) = tasks::created_id(&output.extra) {
        session.notifier.routes.tasks.insert(id, server_name);
    }
    let is_link = |block: &Value| block["type"] == "resource_link";
    if !session.has_one_server() && output.content.iter().any(is_link) {
        let catalog = Catalog::of(session).await;
        for link in output.content.iter_mut().filter(|block| is_link(block)) {
            catalog.make_routable(link.get_mut("uri"), server_name);
        }
    }
    Ok(output)
}

/// Whether the client may get a server's `input_required` or task, and continue the call itself.
///
/// Otherwise the call is driven to its end here, so that hooks and approval see it once and whole.
async fn may_pass_interim_results(request: &Request, router: &ToolRouter, spec: &ToolSpec) -> bool {
    let is_approved_each_time = spec.tool().needs_approval && !spec.tool().remembers_approval;
    let can_continue = if request.client.is_stateless() {
        !is_approved_each_time
    } else {
        request.raw.params["task"].is_object()
    };
    // A script would take an interim result for the answer.
    can_continue && spec.name() != RUN_CODE && !ToolHooks::of(router.context()).await.any()
}

fn with_hook_context(session: &Session, result: CallResult) -> ToolOutput {
    let CallResult {
        status, mut output, fragments, system_messages, stop_reason, objection, ..
    } = result;
    for message in system_messages {
        let diagnostic = Diagnostic::new(codes::HOOK_MESSAGE, format!("a hook says: {message}"));
        (session.shared.gateway.reporter)(&diagnostic);
    }
    let mut additions = Vec::from_iter(fragments.iter().map(|fragment| fragment.text().to_owned()));
    if status == CallStatus::Blocked {
        // A step remembers that a guard did not load, and the cause may be gone by the next call.
        session.discard_router();
    } else if let Some(reason) = stop_reason {
        additions.push(format!("A hook asks you to stop here: {reason}"));
    }
    if additions.is_empty() && objection.is_none() {
        return output;
    }

    // An objection is in the content already, as its last block.
    let had_content = output.content.len() > usize::from(objection.is_some());
    if let Some(data) = &output.structured_content
        && (!had_content || !data.is_object())
    {
        output.content.insert(0, text_block(data.to_string()));
    }
    output.content.extend(additions.iter().cloned().map(text_block));
    // Some clients show their model the data alone, if there is any.
    if let Some(reason) = objection {
        additions.push(format!("A hook objects to this result: {reason}"));
    }
    match &mut output.structured_content {
        Some(Value::Object(data)) => {
            data.insert(HOOK_CONTEXT_KEY.to_owned(), additions.join("\n").into());
        }
        other => *other = None,
    }
    output
}
