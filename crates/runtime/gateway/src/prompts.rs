//! Telling a server's prompt from a plugin's command.

use serde_json::json;

use crate::catalog::{Catalog, Target};
use crate::commands;
use crate::request::{Reply, Request};

const SEPARATOR: &str = "__";

pub(crate) fn qualified_name(server: &str, prompt: &str) -> String {
    [server, SEPARATOR, prompt].concat()
}

pub(crate) async fn get(request: &Request) -> Reply {
    let session = &request.session;
    let name = request.raw.string("name")?;
    let mut catalog = Catalog::of(session).await;
    if find(&catalog, name).is_none() {
        let command = commands::get(&session.context(), &request.raw).await;
        if command.is_ok() || !name.contains(SEPARATOR) {
            return command;
        }
        session.router_with_all_servers().await;
        catalog = Catalog::of(session).await;
    }
    let Some(target) = find(&catalog, name) else {
        return commands::get(&session.context(), &request.raw).await;
    };
    let mut params = request.raw.params.clone();
    params["name"] = target.name.into();
    request.relay(&catalog.context, &target.server, params).await
}

pub(crate) async fn complete(request: &Request) -> Reply {
    let catalog = Catalog::of(&request.session).await;
    let name = request.raw.params["ref"]["name"].as_str().unwrap_or_default();
    // A command's arguments are free text.
    let Some(target) = find(&catalog, name) else {
        return Ok(json!({ "completion": { "values": [] } }));
    };
    let mut params = request.raw.params.clone();
    params["ref"]["name"] = target.name.into();
    request.relay(&catalog.context, &target.server, params).await
}

fn find(catalog: &Catalog, qualified: &str) -> Option<Target> {
    catalog.entries.iter().find_map(|entry| {
        let name = qualified.strip_prefix(&entry.server.item.name)?.strip_prefix(SEPARATOR)?;
        entry.overview.prompts.iter().find(|prompt| prompt["name"] == name)?;
        Some(Target { server: entry.server.clone(), name: name.to_owned() })
    })
}
