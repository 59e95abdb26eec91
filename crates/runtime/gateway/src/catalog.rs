//! What the trusted servers offer besides tools, as far as it is known without starting one.

use std::collections::HashMap;
use std::sync::Arc;

use plugwright_mcp::ServerOverview;
use plugwright_registry::{ExtensionContext, McpServer};
use serde_json::Value;

use crate::routes::Routes;
use crate::session::Session;

/// Follows a URI that an earlier server has too, before the server's name. A suffix keeps the
/// scheme, by which clients recognise apps and skills, and leaves a template a template.
const SERVER_MARK: &str = "#plugwright=";

pub(crate) struct Catalog {
    pub(crate) context: ExtensionContext,
    pub(crate) entries: Vec<Entry>,
    /// The first server that has each URI.
    exact_owners: HashMap<String, String>,
    /// The first server that has each start of a template or folder of a skill.
    prefix_owners: HashMap<String, String>,
    routes: Arc<Routes>,
}

pub(crate) struct Entry {
    pub(crate) server: McpServer,
    pub(crate) overview: Arc<ServerOverview>,
}

/// A resource, a template or a prompt as its server knows it.
pub(crate) struct Target {
    pub(crate) server: McpServer,
    pub(crate) name: String,
}

impl Catalog {
    pub(crate) async fn of(session: &Session) -> Self {
        let router = session.router().await;
        let mut catalog = Self {
            context: router.context().clone(),
            entries: Vec::new(),
            exact_owners: HashMap::new(),
            prefix_owners: HashMap::new(),
            routes: session.notifier.routes.clone(),
        };
        for server in router.context().mcp_servers().await {
            if server.origin.is_trusted
                && let Some(overview) =
                    session.mcp().cached_overview(router.context(), &server).await
            {
                catalog.add(Entry { server, overview });
            }
        }
        for tool in router.tools().iter().map(|spec| spec.tool()) {
            let app = tool.details.get("_meta").and_then(|meta| meta["ui"]["resourceUri"].as_str());
            if let (Some(uri), Some(server)) = (app, &tool.server) {
                catalog.exact_owners.entry(uri.to_owned()).or_insert_with(|| server.clone());
            }
        }
        catalog
    }

    fn add(&mut self, entry: Entry) {
        let server = || entry.server.item.name.clone();
        for uri in strings(&entry.overview.resources, "uri") {
            self.exact_owners.entry(uri.to_owned()).or_insert_with(server);
        }
        for template in strings(&entry.overview.resource_templates, "uriTemplate") {
            let start = template.split_once('{').map_or(template, |(start, _)| start);
            self.prefix_owners.entry(start.to_owned()).or_insert_with(server);
        }
        for skill in strings(&entry.overview.skills, "uri") {
            let folder = skill.strip_suffix("SKILL.md").unwrap_or(skill);
            self.prefix_owners.entry(folder.to_owned()).or_insert_with(server);
        }
        self.entries.push(entry);
    }

    fn owner(&self, uri: &str) -> Option<String> {
        let by_prefix = || {
            let fitting = self.prefix_owners.iter().filter(|(prefix, _)| uri.starts_with(*prefix));
            fitting.max_by_key(|(prefix, _)| prefix.len()).map(|(_, server)| server.clone())
        };
        let listed = self.exact_owners.get(uri).cloned();
        listed.or_else(|| self.routes.resources.server(uri)).or_else(by_prefix)
    }

    /// Changes a URI that `server` gave out, if that is needed for [`locate`](Self::locate) to lead back to it.
    pub(crate) fn make_routable(&self, uri: Option<&mut Value>, server: &str) {
        let Some(Value::String(uri)) = uri else {
            return;
        };
        match self.owner(uri) {
            Some(owner) if owner == server => {}
            Some(_) => uri.extend([SERVER_MARK, server]),
            None => self.routes.resources.insert(uri, server),
        }
    }

    /// The resource or template that a client means.
    pub(crate) async fn locate(&self, address: &str) -> Option<Target> {
        let (uri, owner) = match address.rsplit_once(SERVER_MARK) {
            Some((uri, server)) => (uri, server.to_owned()),
            None => (address, self.owner(address)?),
        };
        let servers = self.context.mcp_servers().await;
        let server = servers.into_iter().find(|server| server.item.name == owner)?;
        Some(Target { server, name: uri.to_owned() })
    }

    pub(crate) fn with_resources(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.overview.capabilities.contains_key("resources"))
    }
}

fn strings<'a>(items: &'a [Value], key: &'a str) -> impl Iterator<Item = &'a str> {
    items.iter().filter_map(move |item| item[key].as_str())
}
