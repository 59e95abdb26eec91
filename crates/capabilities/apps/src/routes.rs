//! Finds the connectors that can be used at a step, and the tools of each.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures::future::{OptionFuture, join_all};
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, Tool};

use crate::{Connector, Directory, codes};

/// The connectors of one step that are accessible and enabled, and have a server.
pub(crate) struct Routes {
    /// By id.
    pub(crate) open: BTreeMap<String, Open>,
    pub(crate) front: Option<Arc<Source>>,
}

pub(crate) struct Open {
    pub(crate) name: Option<String>,
    pub(crate) omit_tools_from: Vec<String>,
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
        Self { open, front }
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
        let mark = |key: &str| {
            tool.details
                .get("_meta")?
                .get(key)?
                .as_str()
                .map(str::trim)
                .filter(|mark| !mark.is_empty())
        };
        let Some(id) = mark("connector_id") else {
            unmarked += 1;
            continue;
        };
        if directory.admits_unlisted && !listed.contains(id) && !open.contains_key(id) {
            open.insert(id.to_owned(), Open::new(&Connector::new(id), front));
        }
        if let Some(connector) = open.get_mut(id) {
            connector.name =
                connector.name.take().or_else(|| mark("connector_name").map(str::to_owned));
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
