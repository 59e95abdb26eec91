//! The lists that a client asks for, and telling it when one of them has changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use plugwright_mcp::ServerOverview;
use plugwright_registry::Diagnostic;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ServerNotification,
    ToolListChangedNotification,
};
use serde_json::{Value, json};

use crate::catalog::Catalog;
use crate::client::Client;
use crate::request::{Reply, Request, unknown_method};
use crate::session::Session;
use crate::{Expose, codes, commands, menu, prompts, resources, schema};

pub(crate) const SKILLS_EXTENSION: &str = "io.modelcontextprotocol/skills";
/// Background hooks and cancelled requests have no reply at which to report their diagnostics.
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
    Skills,
}

/// A list as the client last saw it.
#[derive(Clone)]
pub(crate) struct SeenList {
    client: Client,
    /// The version of the servers' lists that it was made from.
    version: u64,
    digest: u64,
}

impl List {
    /// Those that have a notification of their own.
    pub(crate) const ANNOUNCED: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub(crate) fn of_method(method: &str) -> Option<Self> {
        match method {
            "tools/list" => Some(Self::Tools),
            "prompts/list" => Some(Self::Prompts),
            "resources/list" => Some(Self::Resources),
            "resources/templates/list" => Some(Self::Templates),
            "skills/list" => Some(Self::Skills),
            _ => None,
        }
    }

    /// The member of the result that holds the items.
    fn key(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
            Self::Skills => "skills",
        }
    }

    pub(crate) fn changed(self) -> ServerNotification {
        match self {
            Self::Tools => ToolListChangedNotification::default().into(),
            Self::Prompts => PromptListChangedNotification::default().into(),
            Self::Resources | Self::Templates | Self::Skills => {
                ResourceListChangedNotification::default().into()
            }
        }
    }

    /// Empty for tools, which come from the router.
    fn cached_items(self, overview: &ServerOverview) -> &[Value] {
        match self {
            Self::Tools => &[],
            Self::Prompts => &overview.prompts,
            Self::Resources => &overview.resources,
            Self::Templates => &overview.resource_templates,
            Self::Skills => &overview.skills,
        }
    }

    fn is_offered_by(self, overview: &ServerOverview) -> bool {
        let capabilities = &overview.capabilities;
        match self {
            Self::Tools => true,
            Self::Prompts => capabilities.contains_key("prompts"),
            Self::Resources | Self::Templates => capabilities.contains_key("resources"),
            Self::Skills => {
                capabilities.get("extensions").is_some_and(|all| all[SKILLS_EXTENSION].is_object())
            }
        }
    }
}

pub(crate) async fn answer(request: &Request, list: List) -> Reply {
    let session = &request.session;
    if session.has_one_server() {
        return answer_for_one_server(request, list).await;
    }
    // The small menu and the commands are ready at once. Servers' prompts are announced later.
    let is_instant = matches!(list, List::Tools | List::Prompts);
    if session.shared.gateway.expose == Expose::All || !is_instant {
        session.router_with_all_servers().await;
    }
    let items = read_and_remember(session, &request.client, list).await;
    if list == List::Resources {
        return resources::list(request).await;
    }
    Ok(json!({ list.key(): items }))
}

async fn answer_for_one_server(request: &Request, list: List) -> Reply {
    let session = &request.session;
    let overview = session.only_overview().await?;
    if !list.is_offered_by(&overview) {
        return Err(unknown_method(&request.raw.method));
    }
    let items = read_and_remember(session, &request.client, list).await;
    let (context, server) = session.only_server().await?;
    let is_cache_enough = request.raw.params["cursor"].is_null()
        && (list != List::Resources || overview.has_all_resources)
        && !session.mcp().is_running(&context, &server).await;
    if list == List::Tools || is_cache_enough {
        return Ok(json!({ list.key(): items }));
    }
    request.relay(&context, &server, request.raw.params.clone()).await
}

/// The items that are known without starting a server. A later change of them is announced.
pub(crate) async fn read_and_remember(
    session: &Session,
    client: &Client,
    list: List,
) -> Vec<Value> {
    let version = session.mcp().tools_version();
    let items = known_items(session, client, list).await;
    let mut hasher = DefaultHasher::new();
    items.hash(&mut hasher);
    let seen = SeenList { client: client.clone(), version, digest: hasher.finish() };
    session.seen_lists.lock().insert(list, seen);
    items
}

async fn known_items(session: &Session, client: &Client, list: List) -> Vec<Value> {
    if list == List::Tools {
        return menu::list(session, client).await;
    }
    let is_merged = !session.has_one_server();
    let mut items = Vec::new();
    if is_merged && list == List::Prompts {
        items = commands::list(&session.context()).await;
    }
    let catalog = Catalog::of(session).await;
    for entry in &catalog.entries {
        let server = &entry.server.item.name;
        for mut item in list.cached_items(&entry.overview).iter().cloned() {
            if is_merged && !merge(&catalog, list, server, &mut item) {
                continue;
            }
            items.push(item);
        }
    }
    items
}

/// Makes a server's item fit for the list of all servers. Returns false if it has to be skipped.
pub(crate) fn merge(catalog: &Catalog, list: List, server: &str, item: &mut Value) -> bool {
    let required: &[&str] = match list {
        List::Tools | List::Prompts => &["name"],
        List::Resources => &["name", "uri"],
        List::Templates => &["name", "uriTemplate"],
        List::Skills => &["uri"],
    };
    if !schema::repair_item(item, required) {
        let message = format!(
            "the server `{server}` lists {} without `{}`, which are skipped",
            list.key(),
            required.join("` or `")
        );
        catalog.context.report(Diagnostic::new(codes::ITEM_SKIPPED, message));
        return false;
    }
    if list == List::Prompts {
        item["name"] =
            prompts::qualified_name(server, item["name"].as_str().unwrap_or_default()).into();
    }
    catalog.make_routable(item.get_mut("uri"), server);
    catalog.make_routable(item.get_mut("uriTemplate"), server);
    true
}

/// Runs for as long as the client is connected or listening.
pub(crate) async fn announce_changes(session: Arc<Session>) {
    let mut epoch = session.shared.epoch.clone();
    epoch.mark_unchanged();
    let mut server_changes = session.mcp().tool_changes();
    loop {
        tokio::select! {
            Ok(()) = epoch.changed() => {
                // The new step lets go of the servers and files of what has been removed.
                session.fresh_router().await;
                for list in List::ANNOUNCED {
                    session.notifier.send(list.changed());
                }
            }
            Some(_) = server_changes.next() => {}
            () = tokio::time::sleep(REPORT_INTERVAL) => {}
        }
        announce_outdated_lists(&session).await;
        session.report();
    }
}

async fn announce_outdated_lists(session: &Session) {
    let seen_lists = session.seen_lists.lock().clone();
    for (list, seen) in seen_lists {
        if seen.version != session.mcp().tools_version() {
            read_and_remember(session, &seen.client, list).await;
            if session.seen_lists.lock().get(&list).is_some_and(|now| now.digest != seen.digest) {
                session.notifier.send(list.changed());
            }
        }
    }
}
