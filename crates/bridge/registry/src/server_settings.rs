//! The user's tables for servers that the install line does not apply itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugwright_manifest::syntax::{Node, Report, parse_json};
use plugwright_manifest::{McpServerDeclaration, ServerPolicy, codes};
use serde_json::Value;

use crate::{Diagnostic, ExtensionContext, McpServer};

const CONFIG_FILE: &str = "config.toml";

impl ExtensionContext {
    /// Applies `[plugins."<root's id>".mcp_servers]` to the servers of selected roots.
    pub(crate) fn apply_root_tables(&self, servers: &mut [McpServer]) {
        let mut by_root = BTreeMap::<_, Vec<_>>::new();
        for server in servers {
            by_root.entry(server.origin.plugin.clone()).or_default().push(server);
        }
        for (root, servers) in by_root {
            let Some(settings) = self.setting_tree(&["plugins", &root]) else { continue };
            let tables = ServerPolicy::read_tables(
                &settings,
                &Report::new(CONFIG_FILE, "", &mut Vec::new()),
            );
            let mut declared: Vec<_> =
                servers.iter().map(|server| (*server.item).clone()).collect();
            McpServerDeclaration::apply_tables(&mut declared, &servers[0].origin.name, &tables);
            for (server, declared) in servers.into_iter().zip(declared) {
                server.item = Arc::new(declared);
            }
        }
    }

    /// Applies each `[mcp_servers.NAME]` to the servers of that name, whichever plugin has them.
    ///
    /// A table with a `command` or a `url` defines a server of another host that shares the config.
    pub(crate) fn apply_named_tables(&self, servers: &mut [McpServer]) {
        let Some(tables) = self.setting_tree(&["mcp_servers"]) else { return };
        for (name, table) in tables.pairs() {
            if table.get("command").is_some() || table.get("url").is_some() {
                continue;
            }
            let policy = ServerPolicy::read_table(
                name,
                table,
                &Report::new(CONFIG_FILE, "", &mut Vec::new()),
            );
            let has_exact_match = servers.iter().any(|server| server.item.name == *name);
            let mut is_matched = false;
            for server in servers.iter_mut() {
                if server.item.name == *name
                    || !has_exact_match && server.item.goes_by(&server.origin.name, name)
                {
                    let own = &mut Arc::make_mut(&mut server.item).policy;
                    own.narrow(&policy);
                    if !policy.is_enabled() {
                        own.enabled = Some(false);
                    }
                    is_matched = true;
                }
            }
            if !is_matched {
                let message = format!(
                    "no active plugin has a server `{name}`, so `[mcp_servers.{name}]` has no effect"
                );
                let unmatched = Diagnostic::new(codes::RULE_UNMATCHED, message);
                self.report(unmatched.with_hint("correct its name in `config.toml`, or remove it"));
            }
        }
    }

    fn setting_tree(&self, path: &[&str]) -> Option<Node> {
        let (mut tree, _) = parse_json(&self.setting::<Value>(path)?.to_string()).ok()?;
        tree.forget_lines();
        Some(tree)
    }
}
