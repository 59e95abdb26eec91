//! From a host's name for an MCP tool to the names that matchers are written with.
//!
//! Hosts replace characters in a name and cut it, and most join server and tool with a character
//! that both may contain. So a name is looked up among the plugins' servers before it is split.

use plugwright_registry::HookEvent;

use super::McpNaming;
use crate::tool_names::{MCP_PREFIX, text};

/// No provider takes a longer name, and each place at which one may be split costs a copy of it.
const MAX_SPLIT_LENGTH: usize = 256;

/// An MCP server of a plugin.
#[derive(Clone, Debug)]
pub struct PluginServer {
    /// The plugin's name, without its marketplace.
    pub plugin: String,
    /// The server's name in the plugin.
    pub name: String,
    /// Its tools' names, as far as they are known without starting it.
    pub tools: Vec<String>,
}

impl PluginServer {
    /// What a host's settings may call the server.
    fn entry_names(&self, naming: McpNaming) -> Vec<String> {
        let Self { plugin, name, .. } = self;
        if naming.names_plugin {
            vec![format!("plugin_{plugin}_{name}")]
        } else {
            vec![format!("{plugin}-{name}"), name.clone()]
        }
    }

    fn common_names(&self, tool: &str) -> [String; 2] {
        let Self { plugin, name, .. } = self;
        let in_claude = format!("{MCP_PREFIX}plugin_{plugin}_{name}__{tool}");
        let is_replaced = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        [in_claude.replace(is_replaced, "_"), format!("{MCP_PREFIX}{name}__{tool}")]
    }
}

/// The call's names, likeliest first. There are none if it is no MCP call.
pub(super) fn common_names(
    event: &HookEvent,
    naming: McpNaming,
    servers: &[PluginServer],
) -> Vec<String> {
    let name = text(event, "tool_name").unwrap_or_default();
    if let Some(entry) = text(event, "mcp_server_name") {
        return of_named_server(
            entry,
            text(event, "mcp_tool_name").unwrap_or(name),
            naming,
            servers,
        );
    }
    let Some(unprefixed) = name.strip_prefix(naming.prefix) else { return Vec::new() };
    let is_cut = name.len() == naming.max_length;
    let listed = of_listed_tools(unprefixed, naming, is_cut, servers);
    if !listed.is_empty() {
        return listed;
    }
    let mut names = of_known_servers(unprefixed, naming, servers);
    // A server of the user's own may have any name, also one that starts like a plugin's.
    for (position, separator) in unprefixed.match_indices(naming.separator) {
        if position > MAX_SPLIT_LENGTH {
            break;
        }
        let tool = &unprefixed[position + separator.len()..];
        names.push(format!("{MCP_PREFIX}{}__{tool}", &unprefixed[..position]));
    }
    names
}

/// For a host that names the server and the tool apart, and exactly.
fn of_named_server(
    entry: &str,
    tool: &str,
    naming: McpNaming,
    servers: &[PluginServer],
) -> Vec<String> {
    let is_named = |server: &&PluginServer| {
        server.entry_names(naming).iter().any(|name| fold(name) == fold(entry))
    };
    let mut names: Vec<_> =
        servers.iter().filter(is_named).flat_map(|server| server.common_names(tool)).collect();
    names.push(format!("{MCP_PREFIX}{entry}__{tool}"));
    names
}

fn of_listed_tools(
    name: &str,
    naming: McpNaming,
    is_cut: bool,
    servers: &[PluginServer],
) -> Vec<String> {
    let name = fold(name);
    let mut names = Vec::new();
    for server in servers {
        for entry in server.entry_names(naming) {
            for tool in &server.tools {
                let whole = fold(&format!("{entry}{}{tool}", naming.separator));
                if whole == name || is_cut && whole.starts_with(&name) {
                    names.extend(server.common_names(tool));
                }
            }
        }
    }
    names
}

/// For a tool that no cached list has.
fn of_known_servers(name: &str, naming: McpNaming, servers: &[PluginServer]) -> Vec<String> {
    let folded = fold(name);
    let mut names = Vec::new();
    for server in servers {
        for entry in server.entry_names(naming) {
            let start = fold(&format!("{entry}{}", naming.separator));
            if !folded.starts_with(&start) {
                continue;
            }
            let tool: String = name.chars().skip(start.len()).collect();
            names.extend(server.common_names(&tool));
            // Codex 0.177 writes each hyphen as an underscore.
            if tool.contains('_') {
                names.extend(server.common_names(&tool.replace('_', "-")));
            }
        }
    }
    names
}

/// The name with `_` for each character that some host replaces.
fn fold(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
