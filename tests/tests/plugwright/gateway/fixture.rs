//! Plugins with the fixture server, which has every feature of MCP.

use std::process::{Command, Stdio};

use plugwright_tests::Sandbox;
use serde_json::{Value, json};

use super::client::{Client, install};

const SCRIPT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/plugwright/gateway/fixture/server.py");

/// A `.mcp.json` with the fixture under this name. It calls itself `label`, and logs to `<label>.log`.
pub(super) fn declaration(sandbox: &Sandbox, name: &str, label: &str) -> String {
    let env = json!({ "FIXTURE_NAME": label, "FIXTURE_LOG": sandbox.path(format!("{label}.log")) });
    json!({ name: { "command": python(), "args": ["-B", SCRIPT], "env": env } }).to_string()
}

/// Installs and trusts a plugin with the fixture under the same name.
pub(super) fn install_fixture(sandbox: &Sandbox, name: &str) {
    install(sandbox, name, &[(".mcp.json", &declaration(sandbox, name, name))]);
}

/// Starts the fixture on HTTP, and installs a plugin for it. Returns its process and its address.
pub(super) fn install_remote_fixture(sandbox: &Sandbox, name: &str) -> (Client, String) {
    let mut process =
        Client::of(Command::new(python()).args(["-B", SCRIPT, "--http"]).stderr(Stdio::null()));
    let url = process.wait_for(|_| true)["url"].as_str().unwrap().to_owned();
    install(
        sandbox,
        name,
        &[(".mcp.json", &json!({ name: { "type": "http", "url": url } }).to_string())],
    );
    (process, url)
}

/// The interpreter itself, since a version manager's shim needs the user's home.
fn python() -> String {
    let found = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    String::from_utf8(found.unwrap().stdout).unwrap().trim().to_owned()
}

/// Parameters as a client of 2026-07-28 with these capabilities sends them.
pub(super) fn stateless(capabilities: Value, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    params
}

/// The capabilities of a client that shows MCP Apps.
pub(super) fn app_capabilities() -> Value {
    json!({ "extensions": { "io.modelcontextprotocol/ui": { "mimeTypes": ["text/html;profile=mcp-app"] } } })
}

pub(super) fn accept(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}
