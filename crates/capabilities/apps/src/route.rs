//! Which connectors can be used at a step, and why the others cannot.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use futures::future::{OptionFuture, join_all};
use plugwright_manifest::AppDeclaration;
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, Tool};

use crate::directory::are_on;
use crate::{Connector, Directory, codes};

/// Whether an app can be reached. `Display` gives a phrase for a person.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// It can.
    Open {
        /// The MCP server that has its tools.
        server: String,
        /// How many those are.
        tools: usize,
    },
    /// Config has switched all apps off.
    AppsOff,
    /// No server fronts its connector.
    NoServer,
    /// Neither the directory nor the server knows its connector.
    Unknown,
    /// The user's account may not use its connector.
    NotAccessible,
    /// Its connector is switched off.
    Disabled,
    /// Its server did not list its tools.
    ServerFailed(Diagnostic),
}

/// Says why a declared app has or lacks a route at this step. This may list a server's tools.
pub async fn route(context: &ExtensionContext, app: &AppDeclaration) -> Route {
    let (directory, routes) = (Directory::of(context).await, Routes::of(context).await);
    if let Some(open) = routes.open.get(&app.connector_id) {
        return match &open.source.tools {
            Ok(_) => Route::Open {
                server: open.source.server.item.name.clone(),
                tools: open.positions.len(),
            },
            Err(failure) => Route::ServerFailed(failure.clone()),
        };
    }
    match directory.connectors.iter().find(|connector| connector.id == app.connector_id) {
        _ if !are_on(context) => Route::AppsOff,
        Some(connector) if !connector.is_enabled => Route::Disabled,
        Some(connector) if !connector.is_accessible => Route::NotAccessible,
        None if directory.front().is_some() => {
            let failure = routes
                .front
                .as_ref()
                .filter(|_| directory.admits_unlisted)
                .and_then(|front| front.tools.clone().err());
            failure.map_or(Route::Unknown, Route::ServerFailed)
        }
        _ => Route::NoServer,
    }
}

impl Route {
    /// Whether the app can be reached.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open { .. })
    }

    /// What would open it.
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Open { .. } => None,
            Self::AppsOff => Some("set `apps = true` under `[features]`"),
            Self::NoServer => Some("set `url` under `[apps]`, or under `[apps.<connector id>]`"),
            Self::Unknown | Self::NotAccessible => {
                Some("connect it with the server's provider, and check `[apps.<connector id>]`")
            }
            Self::Disabled => Some("set `enabled = true` under `[apps.<connector id>]`"),
            Self::ServerFailed(failure) => failure.hint(),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self {
            Self::Open { server, tools: 1 } => {
                return write!(formatter, "routed through `{server}`, with 1 tool");
            }
            Self::Open { server, tools } => {
                return write!(formatter, "routed through `{server}`, with {tools} tools");
            }
            Self::AppsOff => "apps are switched off",
            Self::NoServer => "no server fronts its connector",
            Self::Unknown => "its connector is not in the directory",
            Self::NotAccessible => "its connector is not accessible",
            Self::Disabled => "its connector is disabled",
            Self::ServerFailed(failure) => failure.message(),
        };
        write!(formatter, "no route: {cause}")
    }
}

/// The connectors of one step that are accessible and enabled, and have a server.
pub(crate) struct Routes {
    /// By id.
    pub(crate) open: BTreeMap<String, Open>,
    front: Option<Arc<Source>>,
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
