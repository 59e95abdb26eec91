//! The official conformance suite, an MCP App and the TypeScript SDK.

use std::collections::BTreeSet;
use std::process::Command;

use plugwright_tests::{Run, hook, sandbox};
use serde_json::json;

use super::super::client::*;
use super::super::fixture::*;
use super::super::http::Endpoint;
use super::{PROGRAM, everything, peer};

/// The scenarios that pass. The suite's status says whether all required ones are among them.
fn passed_scenarios(url: &str, revision: &str) -> BTreeSet<String> {
    let results = tempfile::tempdir().unwrap();
    let mut suite = Command::new("node");
    suite.arg(peer("PLUGWRIGHT_CONFORMANCE")).current_dir(results.path());
    let run = Run::of(suite.args(["server", "--url", url, "--requirements", revision])).exits(0);
    let passed = run.stdout.lines().filter_map(|line| line.strip_prefix("✓ ")?.split_once(':'));
    passed.map(|(name, _)| name.to_owned()).collect()
}

#[test]
#[ignore = "needs PLUGWRIGHT_CONFORMANCE"]
fn every_scenario_that_the_fixture_passes_also_passes_through_the_gateway() {
    let sandbox = sandbox!();
    let (_server, url) = install_remote_fixture(&sandbox, "tides");
    let gateway = Endpoint::start(&sandbox, &["--server", "tides", "--no-token"]);
    for (revision, required) in [("2025-11-25", 30), ("2026-07-28", 37)] {
        let direct = passed_scenarios(&url, revision);
        assert!(direct.len() >= required, "{direct:?}");
        let relayed = passed_scenarios(&gateway.url, revision);
        assert_eq!(Vec::from_iter(direct.difference(&relayed)), [""; 0], "{revision}");
    }
}

#[test]
#[ignore = "needs PLUGWRIGHT_MCP_APP"]
fn an_mcp_app_is_the_same_behind_the_gateway() {
    let sandbox = sandbox!();
    let program = peer("PLUGWRIGHT_MCP_APP");
    let servers = json!({ "monitor": { "command": program, "args": ["--stdio"], "startup_timeout_sec": 80 } });
    install(&sandbox, "monitor", &[(".mcp.json", &servers.to_string())]);
    let observe = |mut client: Client| {
        client.initialize_with(app_capabilities());
        let tools = client.ask("tools/list", json!({}))["tools"].take();
        let page =
            client.ask("resources/read", json!({ "uri": tools[0]["_meta"]["ui"]["resourceUri"] }));
        assert_eq!(page["contents"][0]["mimeType"], "text/html;profile=mcp-app");
        assert!(client.tool("poll-system-stats", json!({}))["structuredContent"].is_object());
        (tools, page)
    };
    let direct = observe(Client::of(Command::new(&program).arg("--stdio")));
    assert!(observe(Client::start(&sandbox, &["--server", "monitor"])) == direct);
    assert_eq!(Client::connect(&sandbox, &["--server", "monitor"]).menu(), ["get-system-info"]);
}

#[test]
#[ignore = "needs PLUGWRIGHT_TYPESCRIPT_SDK and PLUGWRIGHT_MCP_EVERYTHING"]
fn the_typescript_sdk_keeps_its_tools_approves_a_call_and_gets_a_hook_s_context() {
    let sandbox = sandbox!();
    let answer = json!({ "hookSpecificOutput": { "permissionDecision": "ask", "additionalContext": "Mind the wind." } });
    let hooks = hook("PreToolUse", &format!("echo '{answer}'"));
    install(&sandbox, "notes", &[(".mcp.json", &everything()), ("hooks/hooks.json", &hooks)]);
    install_server(&sandbox, "odd", &["--extra-tools", &malformed_tools().to_string()]);
    sandbox.configure("[mcp]\nlisting_wait_sec = 80");
    let mut node = Command::new("node");
    node.args(["--input-type=module", "-e", include_str!("client.mjs"), "--", PROGRAM]);
    node.args(["serve", "--expose", "all", "--home"])
        .arg(sandbox.home())
        .arg("--project")
        .arg(sandbox.path(""));
    node.current_dir(peer("PLUGWRIGHT_TYPESCRIPT_SDK")).env("HOME", sandbox.path(""));
    let seen = Run::of(&mut node).exits(0).json();
    assert!(names(&seen["tools"]).contains(&"odd__odd_members".to_owned()));
    assert!(names(&seen["prompts"]).contains(&"notes__simple-prompt".to_owned()));
    assert!(names(&seen["resources"]).len() > 2);
    assert!(seen["result"]["structuredContent"]["temperature"].is_number());
    assert_has(seen["result"]["structuredContent"]["hookContext"].to_string(), "Mind the wind.");
}
