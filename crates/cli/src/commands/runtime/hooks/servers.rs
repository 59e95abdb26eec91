//! The plugins' MCP servers, by which a host's name for a tool is traced to its plugin.

use plugwright::Host;
use plugwright::hooks::PluginServer;
use plugwright::manager::PluginsManager;
use plugwright::registry::{ExtensionContext, McpServer};

/// Every active plugin's servers, with the tools that are cached. No server is started.
pub(super) async fn of_plugins(
    manager: &PluginsManager,
    host: &Host,
    step: &ExtensionContext,
) -> Vec<PluginServer> {
    let bound = step.mcp_servers().await;
    // If the home does not load, the hooks report that and deny the guarded calls.
    let Ok(snapshot) = manager.snapshot() else { return Vec::new() };
    let mut servers = Vec::new();
    for plugin in snapshot.outcome().active_plugins() {
        for declared in plugin.mcp_servers.iter().chain(&plugin.replaced_servers) {
            let is_declared = |server: &&McpServer| {
                server.origin.plugin == plugin.config_name && server.item.name == declared.name
            };
            let tools = match bound.iter().find(is_declared) {
                Some(server) => cached_tools(host, step, server).await,
                None => Vec::new(),
            };
            let name = declared.name.clone();
            servers.push(PluginServer { plugin: plugin.namespace().to_owned(), name, tools });
        }
    }
    servers
}

async fn cached_tools(host: &Host, step: &ExtensionContext, server: &McpServer) -> Vec<String> {
    if host.mcp().cached_overview(step, server).await.is_some()
        && let Some(access) = step.mcp()
        && let Ok(tools) = access.tools(step, server).await
    {
        return tools.iter().map(|tool| tool.name.clone()).collect();
    }
    Vec::new()
}
