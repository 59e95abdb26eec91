//! What a host knows about connectors.

use std::sync::Arc;

use plugwright_manifest::{ApprovalMode, McpServerDeclaration, ServerPolicy};
use plugwright_registry::{Diagnostic, ExtensionContext, McpServer, Origin, Tool, async_trait};

use crate::APPS_SERVER;

/// Lists the connectors. A fixed [`Directory`] implements this trait:
///
/// ```
/// use plugwright_apps::{Connector, Directory};
/// use plugwright_manifest::{HttpServer, McpServerDeclaration, McpTransport};
///
/// let mut address = HttpServer::default();
/// address.url = "https://apps.example/mcp".to_owned();
/// let mut directory = Directory::default();
/// directory.server = Some(McpServerDeclaration::new("", McpTransport::Http(Box::new(address))));
/// directory.connectors.push(Connector::new("connector_tides"));
/// plugwright_apps::install(&mut plugwright_registry::ExtensionRegistryBuilder::new(), directory);
/// ```
#[async_trait]
pub trait ConnectorDirectory: Send + Sync {
    /// The directory at this step.
    ///
    /// The step's MCP servers depend on the result, so this must not wait for servers or plugins.
    async fn directory(&self, context: &ExtensionContext) -> Result<Directory, Diagnostic>;
}

/// Connectors, and the server that fronts them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Directory {
    /// The fronting server, renamed to [`APPS_SERVER`]. Its tools carry `_meta.connector_id`.
    pub server: Option<McpServerDeclaration>,
    /// The connectors that the host knows. Of two with one id, the first is used.
    pub connectors: Vec<Connector>,
    /// Whether any other connector that the server has tools for is accessible and enabled.
    pub admits_unlisted: bool,
    /// Rules that name tools of any connector.
    pub(crate) tool_rules: ServerPolicy,
    pub(crate) tool_defaults: ToolDefaults,
}

/// Defaults for the tools that no rule names. `None` defers to the next wider table.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ToolDefaults {
    pub(crate) enabled: Option<bool>,
    pub(crate) destructive_enabled: Option<bool>,
    pub(crate) open_world_enabled: Option<bool>,
    pub(crate) approval: Option<ApprovalMode>,
}

/// One connection to an outside service.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Connector {
    /// The id that plugins declare.
    pub id: String,
    /// The name to show. Without one, the server's or else the plugin's is used.
    pub name: Option<String>,
    /// Whether the user's account may use the connector.
    pub is_accessible: bool,
    /// Whether the user has enabled the connector.
    pub is_enabled: bool,
    /// Surfaces on which the connector's tools are not offered: `direct`, `deferred` or `code_mode`.
    pub omit_tools_from: Vec<String>,
    /// The connector's own server, renamed to `app_<id>`. All its tools belong to this connector.
    pub server: Option<McpServerDeclaration>,
    /// Rules that name this connector's tools.
    pub(crate) tool_rules: ServerPolicy,
    pub(crate) tool_defaults: ToolDefaults,
}

#[async_trait]
impl ConnectorDirectory for Directory {
    async fn directory(&self, _: &ExtensionContext) -> Result<Directory, Diagnostic> {
        Ok(self.clone())
    }
}

impl Directory {
    /// The directory of this step, which is empty if apps are off or the host failed to give it.
    pub(crate) async fn of(context: &ExtensionContext) -> Arc<Self> {
        let load = async {
            if !apps_enabled(context) {
                return None;
            }
            let source = context.registry().all::<dyn ConnectorDirectory>().last()?;
            let mut directory = context.attempt(source.directory(context)).await?;
            let mut seen = std::collections::HashSet::new();
            directory.connectors.retain(|connector| seen.insert(connector.id.clone()));
            Some(directory)
        };
        context.step_data().once(async { load.await.unwrap_or_default() }).await
    }

    pub(crate) fn front(&self) -> Option<McpServer> {
        backend(self.server.as_ref()?, APPS_SERVER.to_owned())
    }
}

impl Connector {
    /// An accessible and enabled connector behind the fronting server.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            name: None,
            is_accessible: true,
            is_enabled: true,
            omit_tools_from: Vec::new(),
            server: None,
            tool_rules: ServerPolicy::default(),
            tool_defaults: ToolDefaults::default(),
        }
    }

    pub(crate) fn is_usable(&self) -> bool {
        self.is_accessible && self.is_enabled
    }

    pub(crate) fn own_server(&self) -> Option<McpServer> {
        backend(self.server.as_ref()?, format!("app_{}", self.id))
    }
}

impl ToolDefaults {
    /// Fills each unset value from `wider`.
    pub(crate) fn or(self, wider: Self) -> Self {
        Self {
            enabled: self.enabled.or(wider.enabled),
            destructive_enabled: self.destructive_enabled.or(wider.destructive_enabled),
            open_world_enabled: self.open_world_enabled.or(wider.open_world_enabled),
            approval: self.approval.or(wider.approval),
        }
    }

    /// A tool without annotations counts as destructive and open-world, which are MCP's defaults.
    pub(crate) fn allow(self, tool: &Tool) -> bool {
        let annotations = tool.annotations();
        let is_destructive = annotations.destructive.unwrap_or(annotations.read_only != Some(true));
        let is_open_world = annotations.open_world.unwrap_or(true);
        self.enabled.unwrap_or(true)
            && (!is_destructive || self.destructive_enabled.unwrap_or(true))
            && (!is_open_world || self.open_world_enabled.unwrap_or(true))
    }
}

pub(crate) fn apps_enabled(context: &ExtensionContext) -> bool {
    context.setting(&["features", "apps"]).unwrap_or(true)
}

fn backend(declaration: &McpServerDeclaration, name: String) -> Option<McpServer> {
    if !declaration.policy.is_enabled() {
        return None;
    }
    let mut declaration = declaration.clone();
    declaration.name = name;
    Some(McpServer::new(declaration, Origin::host("apps")))
}
