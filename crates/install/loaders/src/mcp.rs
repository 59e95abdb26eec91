//! The MCP loader: fills in the plugin's folders, and applies the user's settings to each server.

use std::path::Path;

use plugwright_manifest::{Diagnostic, McpServerDeclaration};

use crate::PluginLoader;

/// Adds to `diagnostics` what is wrong with those settings.
pub(crate) fn load(
    loader: &PluginLoader<'_>,
    plugin_name: &str,
    mut servers: Vec<McpServerDeclaration>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<McpServerDeclaration> {
    for server in &mut servers {
        let data_root = loader.data_root.as_deref().map(Path::to_string_lossy);
        server.bind_roots(&loader.root.to_string_lossy(), data_root.as_deref());
    }
    if let Some(tables) = loader.server_policies {
        McpServerDeclaration::apply_tables(&mut servers, plugin_name, tables);
    }
    for diagnostic in servers.iter().flat_map(|server| &server.policy.diagnostics) {
        if !diagnostics.contains(diagnostic) {
            diagnostics.push(diagnostic.clone());
        }
    }
    servers
}
