//! Says whether one app can be reached, and if not, why.

use std::fmt;

use plugwright_manifest::AppDeclaration;
use plugwright_registry::{Diagnostic, ExtensionContext};

use crate::Directory;
use crate::directory::apps_enabled;
use crate::routes::{ListedServer, Routes};

/// Whether an app can be reached. `Display` gives a phrase for a person.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// The app can be reached.
    #[non_exhaustive]
    Open {
        /// The MCP server that has the app's tools.
        server: String,
        /// The number of tools.
        tools: usize,
    },
    /// The config disables all apps.
    AppsOff,
    /// No server fronts the app's connector.
    NoServer,
    /// Neither the directory nor the server knows the app's connector.
    Unknown,
    /// The user's account may not use the app's connector.
    NotAccessible,
    /// The app's connector is disabled.
    Disabled,
    /// The app's server did not list its tools.
    ServerFailed(Diagnostic),
}

/// Says why a declared app has or lacks a route at this step. This may list a server's tools.
pub async fn route(context: &ExtensionContext, app: &AppDeclaration) -> Route {
    let directory = Directory::of(context).await;
    let routes = Routes::of(context).await;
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
        _ if !apps_enabled(context) => Route::AppsOff,
        _ if routes.disabled_by_name.contains(&app.connector_id) => Route::Disabled,
        Some(connector) if !connector.is_enabled => Route::Disabled,
        Some(connector) if !connector.is_accessible => Route::NotAccessible,
        None if directory.front().is_some() => match routes.front.as_deref() {
            Some(ListedServer { tools: Err(failure), .. }) if directory.admits_unlisted => {
                Route::ServerFailed(failure.clone())
            }
            _ => Route::Unknown,
        },
        _ => Route::NoServer,
    }
}

impl Route {
    /// Whether the app can be reached.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open { .. })
    }

    /// What would make the app reachable.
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
