//! MCP servers: who declares them, and how other extensions use them.

use std::sync::Arc;

use async_trait::async_trait;
use plugwright_manifest::{
    AppDeclaration, Hint, McpServerDeclaration, Remedy, ServerClaim, ServerNames,
};
use serde_json::{Map, Value};

use crate::{Contribution, Diagnostic, ExtensionContext, Origin, PluginSummary, Tool, codes};

/// The name of the backend that fronts a host's connectors.
pub const APPS_SERVER: &str = "codex_apps";

/// A server, with the plugin's folders already filled in.
pub type McpServer = Contribution<McpServerDeclaration>;

/// Declares MCP servers. It starts none. A fixed list of contributions is a contributor:
///
/// ```
/// use plugwright_manifest::{HttpServer, McpServerDeclaration, McpTransport};
/// use plugwright_registry::{ExtensionRegistryBuilder, McpServer, McpServerContribution, Origin};
///
/// let mut address = HttpServer::default();
/// address.url = "https://tides.example/mcp".to_owned();
/// let declaration = McpServerDeclaration::new("tides", McpTransport::Http(Box::new(address)));
/// let server = McpServer::new(declaration, Origin::host("built-in"));
/// ExtensionRegistryBuilder::new().add_mcp_servers(vec![McpServerContribution::Server(server)]);
/// ```
#[async_trait]
pub trait McpServerContributor: Send + Sync {
    /// The servers and packages at this step.
    async fn contribute(
        &self,
        context: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic>;
}

/// One thing that a [`McpServerContributor`] offers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum McpServerContribution {
    /// A server of an installed plugin, or of the host.
    Server(McpServer),
    /// A server that other extensions reach through [`McpAccess`]. Its tools are not offered as such.
    Backend(McpServer),
    /// A server of a selected root. It beats an installed one of the same name.
    SelectedPlugin(McpServer),
    /// A selected root that is a plugin, even one with skills alone.
    SelectedPluginPackage(Contribution<PluginSummary>),
}

/// The running side of MCP, which the `mcp` capability provides. Servers start on first use.
#[async_trait]
pub trait McpAccess: Send + Sync {
    /// The tools that a server's policy allows, under the server's own names for them.
    async fn tools(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
    ) -> Result<Arc<[Tool]>, Diagnostic>;

    /// One page of a server's resources.
    async fn resources(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        cursor: Option<&str>,
    ) -> Result<McpResourcePage, Diagnostic>;

    /// The text of one resource.
    async fn read_resource(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        uri: &str,
    ) -> Result<String, Diagnostic>;
}

/// One answer to `resources/list`.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct McpResourcePage {
    /// The resources.
    pub resources: Vec<McpResource>,
    /// Where the next page starts, if there is one.
    pub next_cursor: Option<String>,
}

/// What a server says about one resource.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct McpResource {
    /// Its address.
    pub uri: String,
    /// Its name.
    pub name: String,
    /// What it is.
    pub description: Option<String>,
    /// Its media type.
    pub mime_type: Option<String>,
    /// Further facts.
    #[serde(rename = "_meta")]
    pub meta: Map<String, Value>,
}

#[async_trait]
impl McpServerContributor for Vec<McpServerContribution> {
    async fn contribute(
        &self,
        _: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic> {
        Ok(self.clone())
    }
}

/// An app of a plugin whose connector has tools at this step.
///
/// The plugin's server of the same name is then not offered, so that one service is not offered twice.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoutedApp {
    /// The name that the plugin gives the app.
    pub name: String,
}

impl RoutedApp {
    /// Marks a declared app as routed.
    pub fn new(app: &AppDeclaration) -> Self {
        Self { name: app.name.clone() }
    }
}

/// The contributions of one step, by kind.
#[derive(Default)]
struct ContributedServers {
    selected: Vec<McpServer>,
    installed: Vec<McpServer>,
    backends: Vec<McpServer>,
    packages: Vec<Contribution<PluginSummary>>,
}

/// The enabled servers of one step.
struct ResolvedServers {
    /// One for each name, sorted by it.
    offered: Vec<McpServer>,
    /// Those whose tools an app offers instead, or that `only_server` passes over. Hooks may still call them.
    replaced: Vec<McpServer>,
}

impl ExtensionContext {
    /// The enabled servers whose tools are offered, sorted by name. Untrusted ones are among them.
    ///
    /// A name goes to a trusted server first, then to a selected root's, then to the first. A server
    /// that a [`RoutedApp`] of its plugin replaces is left out.
    pub async fn mcp_servers(&self) -> Vec<McpServer> {
        self.resolved_servers().await.offered.clone()
    }

    /// The enabled server of this name, which may be a [backend](McpServerContribution::Backend),
    /// or one that an app replaces.
    pub async fn mcp_server(&self, name: &str) -> Option<McpServer> {
        let contributed = self.contributed_servers().await;
        let resolved = self.resolved_servers().await;
        let all = contributed.backends.iter().chain(&resolved.offered).chain(&resolved.replaced);
        let named =
            all.filter(|server| server.item.name == name && server.item.policy.is_enabled());
        named.min_by_key(|server| !server.origin.is_trusted).cloned()
    }

    /// Whether the plugin's app of this name is routed, and so stands in for its server.
    ///
    /// This lists the connectors' tools only if the plugin has such an app.
    pub async fn is_replaced_by_app(&self, server: &McpServer) -> bool {
        let is_matching_app = |name: &str, origin: &Origin| {
            name == server.item.name
                && origin.plugin == server.origin.plugin
                && origin.is_selected == server.origin.is_selected
        };
        let declared = self.provided::<AppDeclaration>().await;
        if !declared.iter().any(|app| is_matching_app(&app.item.name, &app.origin)) {
            return false;
        }
        let routed = self.provided::<RoutedApp>().await;
        routed.iter().any(|app| is_matching_app(&app.item.name, &app.origin))
    }

    /// The way to use those servers, if the host has installed one.
    pub fn mcp(&self) -> Option<&dyn McpAccess> {
        self.registry().all::<dyn McpAccess>().first().map(Arc::as_ref)
    }

    /// Every active plugin: the selected ones, then those of each [`Provider`](crate::Provider).
    pub async fn plugins(&self) -> Vec<Contribution<PluginSummary>> {
        let (contributed, provided) =
            futures::join!(self.contributed_servers(), self.provided::<PluginSummary>());
        contributed.packages.iter().chain(provided.iter()).cloned().collect()
    }

    async fn contributed_servers(&self) -> Arc<ContributedServers> {
        self.step_data().once(self.gather_servers()).await
    }

    async fn gather_servers(&self) -> ContributedServers {
        let contributors = self.registry().all::<dyn McpServerContributor>().iter();
        let pending: Vec<_> = contributors.map(|one| self.attempt(one.contribute(self))).collect();
        let mut contributed = ContributedServers::default();
        for contribution in crate::join::join_all(pending).await.into_iter().flatten().flatten() {
            match contribution {
                McpServerContribution::SelectedPlugin(server) => contributed.selected.push(server),
                McpServerContribution::Server(server) => contributed.installed.push(server),
                McpServerContribution::Backend(server) => contributed.backends.push(server),
                McpServerContribution::SelectedPluginPackage(package) => {
                    contributed.packages.push(package)
                }
            }
        }
        contributed
    }

    async fn resolved_servers(&self) -> Arc<ResolvedServers> {
        self.step_data().once(self.resolve_servers()).await
    }

    async fn resolve_servers(&self) -> ResolvedServers {
        let contributed = self.contributed_servers().await;
        let mut servers = contributed.selected.clone();
        self.apply_root_tables(&mut servers);
        servers.extend_from_slice(&contributed.installed);
        self.apply_named_tables(&mut servers);
        servers.retain(|server| server.item.policy.is_enabled());

        let mut replaced = Vec::new();
        // Selected roots come first, so that they win among servers that are trusted alike.
        let mut claims = Vec::new();
        for server in &servers {
            let only_server = self.settings().only_server.as_ref();
            let is_passed_over = only_server.is_some_and(|only| !only.matches(server));
            if is_passed_over || self.is_replaced_by_app(server).await {
                replaced.push(server.clone());
            } else {
                let is_trusted = server.origin.is_trusted;
                claims.push(ServerClaim { server: &server.item, is_trusted, owner: server });
            }
        }
        let names = ServerNames::assign(claims);
        for claim in &names.shadowed {
            let name = claim.server.name.as_str();
            let loser = &claim.owner.origin.plugin;
            let winner = &names.winners[name].owner.origin.plugin;
            let message =
                format!("the server `{name}` of `{loser}` gives way to that of `{winner}`");
            let mut replaced = Diagnostic::new(codes::SERVER_REPLACED, message);
            // Only an installed plugin has an id that `disable` takes.
            if winner.parse::<plugwright_manifest::PluginId>().is_ok() {
                let fix = Hint::from("to use this one, ")
                    + Remedy::DisableServer {
                        plugin: winner.to_string(),
                        server: name.to_string(),
                    }
                    .run();
                replaced = replaced.with_hint(fix);
            }
            self.report(replaced);
        }
        let offered = names.winners.into_values().map(|claim| claim.owner.clone()).collect();
        ResolvedServers { offered, replaced }
    }
}
