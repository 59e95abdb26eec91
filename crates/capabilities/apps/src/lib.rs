//! Routes the apps that plugins declare to a host's connectors, and offers the connectors' tools.
//!
//! Invariant: a tool is offered only if its connector is accessible and enabled. A plugin names a
//! connector but never an address, so only the host decides what is contacted.
//!
#![doc = include_str!("../README.md")]

mod config;
mod directory;
mod names;
mod route;
mod routes;
mod tools;

use std::sync::Arc;

use plugwright_manifest::AppDeclaration;
use plugwright_registry::{
    ContextContributor, Contribution, Diagnostic, ExtensionContext, ExtensionRegistryBuilder,
    Fragment, McpServerContribution, McpServerContributor, Provider, Role, RoutedApp, Section,
    UsableApp, async_trait,
};

pub use crate::config::{ConfigDirectory, has_route};
pub use crate::directory::{Connector, ConnectorDirectory, Directory};
pub use crate::route::{Route, route};
use crate::routes::Routes;

/// The name of the MCP server that fronts the connectors.
pub const APPS_SERVER: &str = plugwright_registry::APPS_SERVER;

/// The diagnostics of this crate.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        SETTING_INVALID = Warning "app-setting-invalid" "A setting under `[apps]` is unusable, so what it governs is off.";
        SETTING_UNKNOWN = Warning "app-setting-unknown" "A key under `[apps]` is meant for Codex, and has no effect here.";
        SERVER_FAILED = Warning "app-server-failed" "The server of a connector did not list its tools.";
        TOOLS_UNMARKED = Note "app-tools-unmarked" "Tools of the apps server name no connector, so they are not offered.";
    }
}

const INSTRUCTIONS: &str = "An app is a connection to an outside service that the user has set up. You use it through \
    its tools, which are named `mcp__<app>__<tool>`.\n\
    - They may be on your menu or behind `tool_search`; search by the app's name or by the task.\n\
    - The user may name an app, or link to it as `[$name](app://id)`. Use one unasked only where the request clearly \
    needs it.\n\
    - If an app has no tools here, it is not connected. Say so, and do not guess at its data.";

/// Adds the connectors' servers and tools, [`UsableApp`], [`RoutedApp`] and `apps.instructions`.
pub fn install(
    builder: &mut ExtensionRegistryBuilder,
    directory: impl ConnectorDirectory + 'static,
) {
    builder
        .add::<dyn ConnectorDirectory>(Arc::new(directory))
        .add_mcp_servers(Apps)
        .add_provider::<UsableApp>(Apps)
        .add_provider::<RoutedApp>(Apps)
        .add_context(Apps)
        .add_tools(tools::ConnectorTools::default());
}

struct Apps;

#[async_trait]
impl McpServerContributor for Apps {
    async fn contribute(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic> {
        let directory = Directory::of(context).await;
        let usable = directory.connectors.iter().filter(|connector| connector.is_usable());
        let own = usable.filter_map(Connector::own_server);
        Ok(directory.front().into_iter().chain(own).map(McpServerContribution::Backend).collect())
    }
}

#[async_trait]
impl Provider<UsableApp> for Apps {
    async fn provide(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<Contribution<UsableApp>>, Diagnostic> {
        let (routes, declared) =
            futures::join!(Routes::of(context), context.provided::<AppDeclaration>());
        let usable = declared.iter().filter_map(|app| {
            let open = routes.open.get(&app.item.connector_id)?;
            let name = open.name.as_ref().unwrap_or(&app.item.name);
            let usable = UsableApp::new(name, &app.item.connector_id);
            Some(Contribution::new(usable, app.origin.clone()))
        });
        Ok(usable.collect())
    }
}

#[async_trait]
impl Provider<RoutedApp> for Apps {
    async fn provide(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<Contribution<RoutedApp>>, Diagnostic> {
        let (routes, declared) =
            futures::join!(Routes::of(context), context.provided::<AppDeclaration>());
        let routed = declared.iter().filter(|app| {
            routes.open.get(&app.item.connector_id).is_some_and(|open| !open.positions.is_empty())
        });
        let routed =
            routed.map(|app| Contribution::new(RoutedApp::new(&app.item), app.origin.clone()));
        Ok(routed.collect())
    }
}

#[async_trait]
impl ContextContributor for Apps {
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        let is_wanted = context.settings().model.wants_guidance
            && context.setting(&["apps", "include_instructions"]).unwrap_or(true);
        if !is_wanted || Routes::of(context).await.open.is_empty() {
            return Ok(Vec::new());
        }
        let kind = "apps.instructions";
        let fragment = |body| Fragment::new(Role::Developer, kind, "apps_instructions", body);
        let withdrawal = fragment("No app is connected any more.");
        Ok(vec![Section::new(kind, fragment(INSTRUCTIONS)).with_withdrawal(withdrawal)])
    }
}
