//! A host with only the features `host-core` and `mcp`. `cargo xtask features` runs this.
#![cfg(all(unix, not(feature = "host")))]

use plugwright::Host;
use plugwright::manifest::SelectedCapabilityRoot;
use plugwright::registry::Trust;
use serde_json::json;

const SERVER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/examples/many_users/plugins/desk/desk.py");

/// The names of the tools, and the diagnostics, of a plugin with a hook and both kinds of server.
async fn offered(requirements: &str) -> (Vec<String>, String) {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("requirements.toml"), requirements).unwrap();
    let plugin = tempfile::tempdir().unwrap();
    let manifest = json!({
        "name": "kit",
        "hooks": { "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "true" }] }] } },
        "mcpServers": {
            "local": { "command": "python3", "args": [SERVER, "serve"] },
            "remote": { "type": "http", "url": "https://tides.invalid/mcp" },
        },
    });
    std::fs::create_dir(plugin.path().join(".claude-plugin")).unwrap();
    std::fs::write(plugin.path().join(".claude-plugin/plugin.json"), manifest.to_string()).unwrap();

    let host = Host::open(home.path()).unwrap();
    let root = SelectedCapabilityRoot::new("kit", "local", plugin.path().to_string_lossy());
    let settings = host.thread_settings().with_root(root, Trust::Trusted);
    let thread = host.start_thread_with(settings).await.unwrap();
    let tools = thread.router().await.tools().iter().map(|tool| tool.name().to_owned()).collect();
    host.shut_down().await;
    (tools, format!("{:?}", thread.take_diagnostics()))
}

#[tokio::test]
async fn a_stdio_server_runs_and_what_cannot_is_named() {
    let (tools, diagnostics) = offered("").await;
    assert!(tools.contains(&"mcp__local__read".to_owned()), "{diagnostics}");
    assert!(diagnostics.contains("the hooks of `kit` do not run"), "{diagnostics}");
    assert!(diagnostics.contains("built without HTTP servers"), "{diagnostics}");
}

#[tokio::test]
async fn a_policy_that_requires_the_sandbox_holds_without_one() {
    let (tools, diagnostics) = offered("[sandbox]\nrequired = true\n").await;
    assert_eq!(tools, [""; 0]);
    assert!(diagnostics.contains("only in a sandbox"), "{diagnostics}");
}
