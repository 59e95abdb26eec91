//! MCP servers: who declares them, and how other extensions use them.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use plugwright_manifest::McpServerDeclaration;
use serde_json::{Map, Value};

use crate::{Contribution, Diagnostic, ExtensionContext, PluginSummary, Tool, codes};

/// The name of the backend that fronts a host's connectors.
#[doc(hidden)]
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
    /// What there is for this step.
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

/// The contributions of one step, with each name given to one server.
#[derive(Default)]
struct Binding {
    servers: Vec<McpServer>,
    backends: Vec<McpServer>,
    packages: Vec<Contribution<PluginSummary>>,
}

impl ExtensionContext {
    /// The enabled servers whose tools are offered, sorted by name. Untrusted ones are among them.
    ///
    /// A name goes to a trusted server first, then to a selected root's, then to the first.
    pub async fn mcp_servers(&self) -> Vec<McpServer> {
        self.binding().await.servers.clone()
    }

    /// The enabled server of this name, which may be a [backend](McpServerContribution::Backend).
    pub async fn mcp_server(&self, name: &str) -> Option<McpServer> {
        let binding = self.binding().await;
        let all = binding.backends.iter().chain(&binding.servers);
        let named =
            all.filter(|server| server.item.name == name && server.item.policy.is_enabled());
        named.min_by_key(|server| !server.origin.is_trusted).cloned()
    }

    /// The way to use those servers, if the host has installed one.
    pub fn mcp(&self) -> Option<&dyn McpAccess> {
        self.registry().all::<dyn McpAccess>().first().map(Arc::as_ref)
    }

    /// Every active plugin: the selected ones, then those of each [`Provider`](crate::Provider).
    pub async fn plugins(&self) -> Vec<Contribution<PluginSummary>> {
        let (binding, provided) = futures::join!(self.binding(), self.provided::<PluginSummary>());
        binding.packages.iter().chain(provided.iter()).cloned().collect()
    }

    async fn binding(&self) -> Arc<Binding> {
        self.step_data().once(self.bind()).await
    }

    async fn bind(&self) -> Binding {
        let contributors = self.registry().all::<dyn McpServerContributor>().iter();
        let asked = contributors.map(|contributor| contributor.contribute(self)).collect();
        let (mut binding, mut claims) = (Binding::default(), Vec::new());
        for contribution in self.attempt_all(asked).await.into_iter().flatten() {
            match contribution {
                McpServerContribution::SelectedPlugin(server) => {
                    claims.push((!server.origin.is_trusted, 0, server))
                }
                McpServerContribution::Server(server) => {
                    claims.push((!server.origin.is_trusted, 1, server))
                }
                McpServerContribution::Backend(server) => binding.backends.push(server),
                McpServerContribution::SelectedPluginPackage(package) => {
                    binding.packages.push(package)
                }
            }
        }
        claims.sort_by_key(|(is_untrusted, rank, _)| (*is_untrusted, *rank));
        let mut winners = BTreeMap::new();
        for (_, _, server) in
            claims.into_iter().filter(|(_, _, server)| server.item.policy.is_enabled())
        {
            let winner = winners.entry(server.item.name.clone()).or_insert_with(|| server.clone());
            if winner.item != server.item {
                let (name, loser, winner) =
                    (&server.item.name, &server.origin.plugin, &winner.origin.plugin);
                let message =
                    format!("the server `{name}` of `{loser}` gives way to that of `{winner}`");
                self.report(Diagnostic::new(codes::SERVER_REPLACED, message));
            }
        }
        Binding { servers: winners.into_values().collect(), ..binding }
    }
}
