//! Tasks, which only the client that started them may see.

use plugwright_manifest::text;
use rmcp::ErrorData;
use serde_json::{Map, Value, json};

use crate::request::{Reply, Request, unknown_method};

/// A server's list is read for no more pages than this.
const MAX_PAGES: usize = 100;

/// The id of the task that these members of a call's result announce, in either version's form.
pub(crate) fn created_id(members: &Map<String, Value>) -> Option<&str> {
    if members.get("resultType").is_some_and(|kind| kind == "task") {
        return members.get("taskId")?.as_str();
    }
    members.get("task")?["taskId"].as_str()
}

pub(crate) async fn answer(request: &Request) -> Reply {
    if request.raw.method == "tasks/list" {
        return list(request).await;
    }
    let session = &request.session;
    let id = request.raw.string("taskId")?;
    let owner = session.notifier.routes.tasks.server(id);
    // Without a session, a task outlives the gateway, and knowing its id is the right to it.
    let is_open = request.client.is_stateless() && !session.shared.shares_processes;
    if owner.is_none() && is_open && session.has_one_server() {
        let (context, server) = session.only_server().await?;
        return request.relay(&context, &server, request.raw.params.clone()).await;
    }
    let context = session.router().await.context().clone();
    if let Some(owner) = owner
        && let Some(server) = context.mcp_server(&owner).await
    {
        return request.relay(&context, &server, request.raw.params.clone()).await;
    }
    let reason = format!("there is no task `{}`", text::shorten(id, 128));
    Err(ErrorData::invalid_params(reason, None))
}

async fn list(request: &Request) -> Reply {
    if request.client.is_stateless() {
        return Err(unknown_method(&request.raw.method));
    }
    let routes = &request.session.notifier.routes.tasks;
    let context = request.session.router().await.context().clone();
    let mut tasks = Vec::new();
    for server in context.mcp_servers().await {
        let name = &server.item.name;
        if !routes.has_server(name) {
            continue;
        }
        let is_own = |task: &&Value| {
            let owner = task["taskId"].as_str().and_then(|id| routes.server(id));
            owner.as_ref() == Some(name)
        };
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            // A server that cannot list its tasks must not hide those of the others.
            let Ok(page) = request.relay(&context, &server, params).await else {
                break;
            };
            tasks.extend(page["tasks"].as_array().into_iter().flatten().filter(is_own).cloned());
            let Some(cursor) = page["nextCursor"].as_str() else {
                break;
            };
            params = json!({ "cursor": cursor });
        }
    }
    Ok(json!({ "tasks": tasks }))
}
