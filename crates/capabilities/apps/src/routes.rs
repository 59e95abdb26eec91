//! Finds the connectors that can be used at a step, and the tools of each.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures::future::{OptionFuture, join_all};
use plugwright_manifest::{AppDeclaration, ServerPolicy};
use plugwright_registry::{Contribution, Diagnostic, ExtensionContext, McpServer, Tool};

use crate::directory::ToolDefaults;
use crate::names::is_name_of;
use crate::{Connector, Directory, codes};

/// The connectors of one step that are accessible and enabled, and have a server.
pub(crate) struct Routes {
    /// By id.
    pub(crate) open: BTreeMap<String, OpenConnector>,
    pub(crate) front: Option<Arc<ListedServer>>,
    /// The ids of connectors that are disabled by a table keyed by one of their other names.
    pub(crate) disabled_by_name: HashSet<String>,
}

pub(crate) struct OpenConnector {
    pub(crate) name: Option<String>,
    pub(crate) omit_tools_from: Vec<String>,
    pub(crate) tool_rules: ServerPolicy,
    pub(crate) tool_defaults: ToolDefaults,
    pub(crate) source: Arc<ListedServer>,
    /// Which of the source's tools are this connector's.
    pub(crate) positions: Vec<usize>,
}

/// A server and the result of listing its tools.
pub(crate) struct ListedServer {
    pub(crate) server: McpServer,
    pub(crate) tools: Result<Arc<[Tool]>, Diagnostic>,
}

impl Routes {
    pub(crate) async fn of(context: &ExtensionContext) -> Arc<Self> {
        context.step_data().once(Self::find(context)).await
    }

    async fn find(context: &ExtensionContext) -> Self {
        let directory = Directory::of(context).await;
        let usable = directory.connectors.iter().filter(|connector| connector.is_usable());
        let (own, fronted): (Vec<_>, Vec<_>) =
            usable.partition(|connector| connector.server.is_some());
        let needs_front = directory.admits_unlisted || !fronted.is_empty();
        let front = if needs_front { directory.front() } else { None };
        let own: Vec<_> = own
            .into_iter()
            .filter_map(|connector| Some((connector, connector.own_server()?)))
            .collect();
        let requests: Vec<_> =
            own.iter().map(|(_, server)| ListedServer::load(context, server.clone())).collect();
        let front = OptionFuture::from(front.map(|server| ListedServer::load(context, server)));
        let (front, sources) = futures::join!(front, join_all(requests));
        let mut open = BTreeMap::new();
        if let Some(front) = &front {
            for connector in fronted {
                open.insert(connector.id.clone(), OpenConnector::new(connector, front));
            }
            assign_tools(context, &directory, front, &mut open);
        }
        for ((connector, _), source) in own.iter().zip(&sources) {
            let positions = (0..source.listed().len()).collect();
            open.insert(
                connector.id.clone(),
                OpenConnector { positions, ..OpenConnector::new(connector, source) },
            );
        }
        let mut routes = Self { open, front, disabled_by_name: HashSet::new() };
        if !routes.open.is_empty() {
            routes.apply_tables_by_name(&directory, &context.provided::<AppDeclaration>().await);
        }
        routes
    }

    /// Applies each table whose key is not a connector's id to the connectors with that name.
    fn apply_tables_by_name(
        &mut self,
        directory: &Directory,
        declared: &[Contribution<AppDeclaration>],
    ) {
        let fronted = self.front.iter().flat_map(|front| front.listed());
        let mut ids: HashSet<_> =
            fronted.filter_map(|tool| meta_text(tool, "connector_id")).collect();
        ids.extend(declared.iter().map(|app| app.item.connector_id.as_str()));
        for table in &directory.connectors {
            if table.server.is_some() || ids.contains(table.id.as_str()) {
                continue;
            }
            let mut is_matched = false;
            for (id, open) in &mut self.open {
                if *id == table.id || !is_name_of(&table.id, id, open.name.as_deref(), declared) {
                    continue;
                }
                is_matched = true;
                open.tool_rules.narrow(&table.tool_rules);
                open.tool_defaults = open.tool_defaults.or(table.tool_defaults);
                open.omit_tools_from.extend_from_slice(&table.omit_tools_from);
                if !table.is_usable() {
                    self.disabled_by_name.insert(id.clone());
                }
            }
            if is_matched {
                self.open.remove(&table.id);
            }
        }
        self.open.retain(|id, _| !self.disabled_by_name.contains(id));
    }
}

/// Gives each tool of the fronting server to the connector that it is marked with.
fn assign_tools(
    context: &ExtensionContext,
    directory: &Directory,
    front: &Arc<ListedServer>,
    open: &mut BTreeMap<String, OpenConnector>,
) {
    let listed: HashSet<_> =
        directory.connectors.iter().map(|connector| connector.id.as_str()).collect();
    let mut unmarked = 0;
    for (position, tool) in front.listed().iter().enumerate() {
        let Some(id) = meta_text(tool, "connector_id") else {
            unmarked += 1;
            continue;
        };
        if directory.admits_unlisted && !listed.contains(id) && !open.contains_key(id) {
            open.insert(id.to_owned(), OpenConnector::new(&Connector::new(id), front));
        }
        if let Some(connector) = open.get_mut(id) {
            connector.name = connector
                .name
                .take()
                .or_else(|| meta_text(tool, "connector_name").map(str::to_owned));
            connector.positions.push(position);
        }
    }
    if unmarked > 0 {
        let message = format!(
            "the apps server's tools without `_meta.connector_id` are not offered: {unmarked}"
        );
        let hint = "if it serves one connector, move `url` under `[apps.<connector id>]`";
        context.report(Diagnostic::new(codes::TOOLS_UNMARKED, message).with_hint(hint));
    }
}

fn meta_text<'a>(tool: &'a Tool, key: &str) -> Option<&'a str> {
    let meta_text = tool.details.get("_meta")?.get(key)?.as_str();
    meta_text.map(str::trim).filter(|meta_text| !meta_text.is_empty())
}

impl OpenConnector {
    fn new(connector: &Connector, source: &Arc<ListedServer>) -> Self {
        let of_server = source.server.item.policy.omit_tools_from.iter().flatten();
        let omitted = of_server.chain(&connector.omit_tools_from);
        Self {
            name: connector.name.clone(),
            omit_tools_from: omitted.cloned().collect(),
            tool_rules: connector.tool_rules.clone(),
            tool_defaults: connector.tool_defaults,
            source: source.clone(),
            positions: Vec::new(),
        }
    }
}

impl ListedServer {
    async fn load(context: &ExtensionContext, server: McpServer) -> Arc<Self> {
        let failed = |cause: &str| {
            let name = &server.item.name;
            let message = format!("the server `{name}` did not list its tools: {cause}");
            Diagnostic::new(codes::SERVER_FAILED, message)
        };
        let tools = match context.mcp() {
            Some(mcp) => {
                let tools = mcp.tools(context, &server).await;
                tools.map_err(|cause| failed(cause.message()).with_optional_hint(cause.to_hint()))
            }
            None => Err(failed("this host has no MCP client")),
        };
        if let Err(failure) = &tools {
            context.report(failure.clone());
        }
        Arc::new(Self { server, tools })
    }

    pub(crate) fn listed(&self) -> &[Tool] {
        self.tools.as_deref().unwrap_or_default()
    }
}
