//! The stages of `explain` that need a running host.

use plugwright_tests::{Sandbox, hook, sandbox, skill};
use serde_json::json;

use super::support::*;

/// Asserts how a stage of the last explanation of `name` ends, and a part of what it says.
#[track_caller]
fn check(sandbox: &Sandbox, name: &str, stage: &str, passed: bool, says: &str) {
    let all = sandbox.ok(&["explain", name, "--json"]).json();
    let stages =
        all["explanations"].as_array().unwrap().last().unwrap()["stages"].as_array().unwrap();
    let found = stages.iter().rfind(|found| found["name"] == stage);
    assert!(
        found.is_some_and(|found| found["passed"] == passed && found.to_string().contains(says)),
        "{all:#}"
    );
}

#[test]
fn a_skill_is_whole_shortened_left_out_unlisted_or_ambiguous() {
    let sandbox = sandbox!();
    let quiet = "---\ndescription: Quiet.\ndisable-model-invocation: true\n---\nBody";
    sandbox.install(
        "one",
        &[
            ("skills/file/SKILL.md", &skill(&"Files a note. ".repeat(70))),
            ("skills/quiet/SKILL.md", quiet),
        ],
    );
    sandbox.install("two", &[("skills/file/SKILL.md", &skill("Files too."))]);
    check(&sandbox, "one:file", "catalogued", true, "whole description");
    check(&sandbox, "one:file", "selectable", true, "$one:file");
    check(&sandbox, "$file", "selectable", false, "it fits one:file, two:file");
    check(&sandbox, "quiet", "catalogued", false, "forbids implicit use");
    sandbox
        .ok(&["explain", "one:file", "--context-window", "15000"])
        .says("shortened to")
        .says("`pinned`");
    sandbox.configure("[skills]\nbudget = 10");
    check(&sandbox, "one:file", "catalogued", false, "left out");
}

#[test]
fn a_standalone_skill_is_explained_even_when_it_is_off() {
    let sandbox = sandbox!();
    sandbox.write(".agents/skills/tidy/SKILL.md", skill("Tidies."));
    check(&sandbox, "tidy", "declared", true, "outside any plugin");
    sandbox.run(&["explain", "tidi"]).exits(1).says("did you mean `tidy`?");
    sandbox.configure("[[skills.config]]\nname = \"tidy\"\nenabled = false");
    check(&sandbox, "tidy", "switched-on", false, "[[skills.config]]");
}

#[test]
fn a_tool_is_direct_deferred_hidden_or_absent() {
    let server = "[plugins.\"tides@m\".mcp_servers.tides]";
    for (config, name, stage, passed, says) in [
        ("", "search", "exposed", true, "deferred: tool search is on"),
        ("[tools]\nsearch = false", "tides__search", "exposed", true, "direct: tool search is off"),
        (
            "[tools]\ndirect_only_tool_namespaces = [\"tides\"]",
            "search",
            "exposed",
            true,
            "direct: `direct_only_tool_namespaces`",
        ),
        (
            &format!("{server}\nomit_tools_from = [\"direct\", \"deferred\", \"code_mode\"]"),
            "search",
            "exposed",
            false,
            "hidden: `omit_tools_from`",
        ),
        (
            &format!("{server}\ndisabled_tools = [\"search\"]"),
            "search",
            "allowed",
            false,
            "`disabled_tools`",
        ),
        (
            &format!("{server}\nenabled = false"),
            "mcp__tides__search",
            "switched-on",
            false,
            "turned off",
        ),
        ("", "mcp__tides__serch", "offered", false, "did you mean `search`?"),
        ("", "memories_read", "offered", false, "`memories = true`"),
    ] {
        let sandbox = sandbox!();
        trusted_server(&sandbox, "tides", "");
        sandbox.configure(config);
        check(&sandbox, name, stage, passed, says);
    }
}

#[test]
fn a_server_or_hook_that_could_not_start_says_so() {
    let sandbox = sandbox!();
    let servers = json!({ "mcpServers": { "far": { "command": "no-such-server" } } }).to_string();
    sandbox.install(
        "lacking",
        &[("hooks/hooks.json", &hook("Stop", "no-such-hook")), (".mcp.json", &servers)],
    );
    sandbox.ok(&["trust", "lacking"]);
    check(&sandbox, "stop", "ready", false, "no-such-hook");
    check(&sandbox, "far", "ready", false, "no-such-server");
    check(&sandbox, "mcp__far__any", "ready", false, "no-such-server");
}

#[test]
fn a_hook_that_needs_a_model_is_reviewed_and_named() {
    let sandbox = sandbox!();
    let hooks =
        json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "prompt", "prompt": "Done?" }] }] } });
    sandbox.install("asking", &[("hooks/hooks.json", &hooks.to_string())]);
    sandbox.ok(&["trust", "asking"]).says("asks your model: \"Done?\"");
    check(&sandbox, "stop", "ready", false, "handlers need a model");
    check(&sandbox, "SessionEnd", "declared", false, "no active plugin");
}

#[test]
fn a_plugin_whose_apps_have_no_route_says_so() {
    let sandbox = sandbox!();
    sandbox.install("office", &[(".app.json", r#"{"apps": {"mail": {"id": "connector_mail"}}}"#)]);
    for name in ["office", "mail"] {
        check(&sandbox, name, "routed", false, "[apps.connector_mail]");
    }
}
