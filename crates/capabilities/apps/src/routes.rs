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
    pub(crate) open: BTreeMap<String, Open>,
    pub(crate) front: Option<Arc<Source>>,
    /// The ids of those that a table under another of their names switches off.
    pub(crate) disabled_by_name: HashSet<String>,
}

pub(crate) struct Open {
    pub(crate) name: Option<String>,
    pub(crate) omit_tools_from: Vec<String>,
    pub(crate) tool_rules: ServerPolicy,
    pub(crate) tool_defaults: ToolDefaults,
    pub(crate) source: Arc<Source>,
    /// Which of the source's tools are this connector's.
    pub(crate) positions: Vec<usize>,
}

/// A server and its answer.
pub(crate) struct Source {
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
        let front = directory.front().filter(|_| directory.admits_unlisted || !fronted.is_empty());
        let own: Vec<_> = own
            .into_iter()
            .filter_map(|connector| Some((connector, connector.own_server()?)))
            .collect();
        let (front, sources) = futures::join!(
            OptionFuture::from(front.map(|server| Source::ask(context, server))),
            join_all(
                own.iter()
                    .map(|(_, server)| Source::ask(context, server.clone()))
                    .collect::<Vec<_>>()
            ),
        );
        let mut open = BTreeMap::new();
        if let Some(front) = &front {
            open.extend(
                fronted.iter().map(|connector| (connector.id.clone(), Open::new(connector, front))),
            );
            share_out(context, &directory, front, &mut open);
        }
        for ((connector, _), source) in own.iter().zip(&sources) {
            let positions = (0..source.listed().len()).collect();
            open.insert(connector.id.clone(), Open { positions, ..Open::new(connector, source) });
        }
        let mut routes = Self { open, front, disabled_by_name: HashSet::new() };
        if !routes.open.is_empty() {
            routes.apply_tables_by_name(&directory, &context.provided::<AppDeclaration>().await);
        }
        routes
    }

    /// A table whose key is no connector's id is meant for the connectors that go by that name.
    fn apply_tables_by_name(
        &mut self,
        directory: &Directory,
        declared: &[Contribution<AppDeclaration>],
    ) {
        let fronted = self.front.iter().flat_map(|front| front.listed());
        let mut ids: HashSet<_> = fronted.filter_map(|tool| mark(tool, "connector_id")).collect();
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
fn share_out(
    context: &ExtensionContext,
    directory: &Directory,
    front: &Arc<Source>,
    open: &mut BTreeMap<String, Open>,
) {
    let listed: HashSet<_> =
        directory.connectors.iter().map(|connector| connector.id.as_str()).collect();
    let mut unmarked = 0;
    for (position, tool) in front.listed().iter().enumerate() {
        let Some(id) = mark(tool, "connector_id") else {
            unmarked += 1;
            continue;
        };
        if directory.admits_unlisted && !listed.contains(id) && !open.contains_key(id) {
            open.insert(id.to_owned(), Open::new(&Connector::new(id), front));
        }
        if let Some(connector) = open.get_mut(id) {
            connector.name =
                connector.name.take().or_else(|| mark(tool, "connector_name").map(str::to_owned));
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

fn mark<'a>(tool: &'a Tool, key: &str) -> Option<&'a str> {
    let mark = tool.details.get("_meta")?.get(key)?.as_str();
    mark.map(str::trim).filter(|mark| !mark.is_empty())
}

impl Open {
    fn new(connector: &Connector, source: &Arc<Source>) -> Self {
        let omitted = source
            .server
            .item
            .policy
            .omit_tools_from
            .iter()
            .flatten()
            .chain(&connector.omit_tools_from);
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

impl Source {
    async fn ask(context: &ExtensionContext, server: McpServer) -> Arc<Self> {
        let failed = |cause: &str| {
            Diagnostic::new(
                codes::SERVER_FAILED,
                format!("the server `{}` did not list its tools: {cause}", server.item.name),
            )
        };
        let tools = match context.mcp() {
            Some(mcp) => {
                let tools = mcp.tools(context, &server).await;
                tools.map_err(|cause| {
                    failed(cause.message()).with_optional_hint(cause.hint().map(str::to_owned))
                })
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
