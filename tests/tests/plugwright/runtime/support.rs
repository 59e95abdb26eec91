//! Plugins with real servers and hooks.

use std::fs::File;

use plugwright_tests::{Run, Sandbox};
use serde_json::{Value, json};

pub(super) const SERVER: &str = include_str!("server.sh");

/// The declaration of `server.sh`, which logs to `marks/<name>`.
pub(super) fn server(sandbox: &Sandbox, name: &str, manner: &str) -> Value {
    sandbox.write("marks/.keep", "");
    let arguments = ["${CLAUDE_PLUGIN_ROOT}/server.sh", name, manner];
    json!({ "command": "sh", "args": arguments, "env": { "MARKS": sandbox.path("marks") } })
}

/// Installs a plugin with these servers, untrusted.
pub(super) fn install_servers(sandbox: &Sandbox, plugin: &str, servers: Value) {
    sandbox.install(
        plugin,
        &[("server.sh", SERVER), (".mcp.json", &json!({ "mcpServers": servers }).to_string())],
    );
}

/// Installs and trusts a plugin with one server of its own name.
pub(super) fn trusted_server(sandbox: &Sandbox, name: &str, manner: &str) {
    install_servers(sandbox, name, json!({ name: server(sandbox, name, manner) }));
    sandbox.ok(&["trust", name]);
}

/// Installs and trusts a plugin whose one hook runs this script.
pub(super) fn trusted_hook(
    sandbox: &Sandbox,
    plugin: &str,
    event: &str,
    matcher: &str,
    script: &str,
) {
    let handler = json!({ "type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/hook.sh" });
    let hooks = json!({ "hooks": { event: [{ "matcher": matcher, "hooks": [handler] }] } });
    sandbox.install(plugin, &[("hook.sh", script), ("hooks/hooks.json", &hooks.to_string())]);
    sandbox.ok(&["trust", plugin]);
}

/// What a server has logged.
pub(super) fn marks(sandbox: &Sandbox, server: &str) -> String {
    std::fs::read_to_string(sandbox.path("marks").join(server)).unwrap_or_default()
}

pub(super) fn piped(sandbox: &Sandbox, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
    sandbox.write("stdin", input);
    Run::of(sandbox.command(arguments).stdin(File::open(sandbox.path("stdin")).unwrap()))
}

/// One text member of each object in a list.
pub(super) fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}
