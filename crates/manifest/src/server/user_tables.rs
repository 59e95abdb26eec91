//! The user's tables for servers, such as `[plugins."id".mcp_servers.NAME]`.
//!
//! They are read strictly: a key that is passed over may be a restriction that does not hold.

use std::collections::BTreeMap;

use super::{McpServerDeclaration, ServerOverrides, ServerPolicy};
use crate::syntax::{Fault, Node, Report};
use crate::{Diagnostic, codes, text};

const SERVERS_KEY: &str = "mcp_servers";
/// The name under which a fault that concerns all of a plugin's servers is kept.
const EVERY_SERVER: &str = "*";
const TOOL_KEYS: &[&str] = &["approval_mode", "enabled"];
/// Codex may write these into a config that it shares with us. None of them withholds a tool.
const CODEX_KEYS: &[&str] = &[
    "startup_timeout_sec",
    "startup_timeout_ms",
    "tool_timeout_sec",
    "required",
    "supports_parallel_tool_calls",
];
const CODEX_TOOL_KEYS: &[&str] = &["output_token_limit"];
const SURFACES: &[&str] = &["direct", "deferred", "code_mode"];
/// A shortened tool name keeps at least this much of its server's name.
const MIN_SHORTENED_LENGTH: usize = 16;

impl ServerPolicy {
    /// The tables under `mcp_servers` in a plugin's settings. A faulty one holds its error.
    pub fn read_tables(settings: &Node, report: &Report<'_>) -> BTreeMap<String, Self> {
        let mut policies = BTreeMap::new();
        let tables = settings.get(SERVERS_KEY);
        for (name, table) in tables.map_or(&[][..], Node::pairs) {
            policies.insert(name.clone(), Self::read_table(name, table, report));
        }
        let shape = tables.map_or(Ok(&[][..]), |tables| tables.expect_map("`mcp_servers`"));
        if let Err(fault) = shape.and_then(|_| check_misplaced_keys(settings)) {
            let fault = fault.within("the plugin's servers do not start");
            let policy = policies.entry(EVERY_SERVER.to_owned()).or_default();
            policy.diagnostics.push(report.diagnostic(codes::SERVER_SETTING_INVALID, fault));
        }
        policies
    }

    /// The table for the server `name`. If it is faulty, the policy holds the error.
    pub fn read_table(name: &str, table: &Node, report: &Report<'_>) -> Self {
        let mut policy = Self::parse_strictly(table).unwrap_or_else(|fault| {
            let fault = fault.within(format!("the server `{name}` does not start"));
            Self {
                enabled: table.flag("enabled").ok().flatten(),
                diagnostics: vec![report.diagnostic(codes::SERVER_SETTING_INVALID, fault)],
                ..Self::default()
            }
        });
        let tools = table.get("tools").map_or(&[][..], Node::pairs);
        let tools = tools.iter().map(|(_, tool)| (tool, CODEX_TOOL_KEYS));
        for (node, keys) in tools.chain([(table, CODEX_KEYS)]) {
            for key in keys {
                if let Some(value) = node.get(key) {
                    let fault =
                        value.fault(format!("`{key}` has no effect on the server `{name}`"));
                    policy.diagnostics.push(report.diagnostic(codes::KEY_UNKNOWN, fault));
                }
            }
        }
        policy
    }

    /// Reads a user's table, which may also hold overrides. An unknown key or surface is a fault.
    pub fn parse_strictly(table: &Node) -> Result<Self, Fault> {
        let known = [Self::KEYS, ServerOverrides::KEYS].concat();
        check_keys(table, "its settings", &known, CODEX_KEYS)?;
        let mut policy = Self::parse(table)?;
        policy.overrides = ServerOverrides::parse(table)?;
        if let Some(tools) = table.get("tools") {
            for (name, tool) in tools.expect_map("`tools`")? {
                check_keys(tool, &format!("`tools.{name}`"), TOOL_KEYS, CODEX_TOOL_KEYS)?;
                if let Some(is_enabled) = tool.flag("enabled")? {
                    policy.tool_switches.insert(name.clone(), is_enabled);
                }
            }
        }
        for surface in policy.omit_tools_from.iter().flatten() {
            if !SURFACES.iter().any(|known| letters(known) == letters(surface)) {
                let line = table.line_of("omit_tools_from");
                let fault = Fault::new(line, "`omit_tools_from` names an unknown surface");
                return Err(fault.suggest(surface, SURFACES));
            }
        }
        Ok(policy)
    }
}

impl McpServerDeclaration {
    /// Whether `name` is one that a listing, a tool's name or a hook shows for this server.
    /// `plugin` is the name in its plugin's manifest.
    pub fn goes_by(&self, plugin: &str, name: &str) -> bool {
        let own = normalized(&self.name);
        let name = normalized(name);
        let bare = name.strip_prefix("mcp__").unwrap_or(&name);
        let bare = bare.strip_suffix("__").unwrap_or(bare);
        let in_plugin = format!("{}_{own}", normalized(plugin));
        name == own
            || bare == own
            || bare == in_plugin
            || bare.strip_prefix("plugin_") == Some(&in_plugin)
            || bare.len() >= MIN_SHORTENED_LENGTH && own.starts_with(bare)
    }

    /// Lays the user's tables over the servers of one plugin.
    pub fn apply_tables(
        servers: &mut [Self],
        plugin: &str,
        tables: &BTreeMap<String, ServerPolicy>,
    ) {
        let mut policies: Vec<_> =
            servers.iter().map(|server| tables.get(&server.name).cloned()).collect();
        let mut unmatched = Vec::new();
        for (name, table) in tables {
            if servers.iter().any(|server| server.name == *name) {
                continue;
            }
            let mut is_matched = false;
            for (server, policy) in servers.iter().zip(&mut policies) {
                if name == EVERY_SERVER || server.goes_by(plugin, name) {
                    policy.get_or_insert_default().narrow(table);
                    is_matched = true;
                }
            }
            if !is_matched {
                let message = format!(
                    "`{plugin}` has no server `{name}`, so the table for it under `mcp_servers` has no effect"
                );
                let hint = text::did_you_mean(name, servers.iter().map(|server| &*server.name))
                    .unwrap_or_else(|| "correct its name, or remove it".to_owned());
                unmatched.push(Diagnostic::new(codes::RULE_UNMATCHED, message).with_hint(hint));
            }
        }
        for (server, policy) in servers.iter_mut().zip(policies) {
            if let Some(policy) = policy {
                server.policy.overlay(&policy);
            }
        }
        // Once is enough, on a server whose diagnostics a host will show.
        if let Some(server) = servers.iter_mut().find(|server| server.policy.is_enabled()) {
            server.policy.diagnostics.extend(unmatched);
        }
    }
}

fn check_keys(table: &Node, what: &str, known: &[&str], tolerated: &[&str]) -> Result<(), Fault> {
    for (key, value) in table.expect_map(what)? {
        if !known.iter().chain(tolerated).any(|known| known.eq_ignore_ascii_case(key)) {
            let fault = value.fault(format!("unknown key `{}` in {what}", text::shorten(key, 80)));
            return Err(fault.suggest(key, known));
        }
    }
    Ok(())
}

/// Finds a misspelt `mcp_servers`, and a server's key that stands in its plugin's own table.
fn check_misplaced_keys(settings: &Node) -> Result<(), Fault> {
    let switches = ["enabled", "disabled"];
    // Most tables hold only a switch, and a load checks one table for every plugin.
    for (key, value) in settings.pairs().iter().filter(|(key, _)| !switches.contains(&&**key)) {
        let is_servers_key = text::closest(&letters(key), ["mcpservers"]).is_some();
        if is_servers_key && !key.eq_ignore_ascii_case(SERVERS_KEY) {
            return Err(value.fault(format!("unknown key `{key}`")).hint("write `mcp_servers`"));
        }
        let mut tool_keys = ServerPolicy::KEYS.iter().filter(|known| !switches.contains(known));
        if tool_keys.any(|known| letters(known) == letters(key)) {
            let fault = value.fault(format!("`{key}` is a setting of a server, not of a plugin"));
            return Err(fault.hint("move it to the table `mcp_servers.<server>` of the plugin"));
        }
    }
    Ok(())
}

/// The name in lower case, with `_` for all but letters and digits.
fn normalized(name: &str) -> String {
    name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn letters(key: &str) -> String {
    normalized(key).replace('_', "")
}
