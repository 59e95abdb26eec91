//! The home changes while a client is connected.

use plugwright_tests::{eventually, hook, sandbox};
use serde_json::json;

use super::client::*;

#[test]
fn installs_and_trust_hold_from_the_next_call_and_are_announced() {
    let sandbox = sandbox!();
    let mut client = Client::connect(&sandbox, &[]);
    sandbox.install(
        "notes",
        &[(".mcp.json", &server(&sandbox, "notes", &[])), ("commands/file.md", "File it.")],
    );
    client.notification("tools/list_changed");
    client.notification("prompts/list_changed");
    assert_eq!(names(&client.ask("prompts/list", json!({}))["prompts"]), ["notes:file"]);
    assert_has(client.echo("notes", "a secret"), "There is no tool");

    sandbox.ok(&["trust", "notes"]);
    assert_eq!(client.echo("notes", "a secret"), "a secret");
    install(&sandbox, "guard", &[("hooks/hooks.json", &hook("PreToolUse", GUARD))]);
    assert_has(client.echo("notes", "a secret"), "no secrets here");
    sandbox.ok(&["trust", "--revoke", "notes"]);
    assert_has(client.echo("notes", "hello"), "There is no tool");
    let [pid] = &starts(&sandbox, "notes")[..] else { panic!("the server was not shared") };
    eventually("the untrusted server stops", || !is_alive(pid));
}

#[test]
fn an_update_or_removal_lets_a_running_call_finish_and_then_stops_its_server() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let mut client = Client::connect(&sandbox, &["--expose", "all"]);
    let slow = client.send(
        "tools/call",
        json!({
            "name": "notes__sleep",
            "arguments": { "ms": 2000 },
            "_meta": { "progressToken": 1 },
        }),
    );
    client.notification("progress");
    sandbox.publish(
        "notes",
        "2.0.0",
        &[(".mcp.json", &server(&sandbox, "notes", &["--extra-tools", r#"[{"name": "new"}]"#]))],
    );
    sandbox.ok(&["add", "notes", "--trust"]);
    assert!(client.menu().contains(&"notes__new".to_owned()));
    assert_eq!(text(&client.reply(slow)["result"]), "slept");
    sandbox.ok(&["remove", "notes"]);
    eventually("both servers stop unasked", || {
        !starts(&sandbox, "notes").iter().any(|pid| is_alive(pid))
    });
    assert_eq!(client.menu().len(), 5);
}

#[test]
fn a_server_s_new_tool_is_announced() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let mut client = Client::connect(&sandbox, &["--expose", "all"]);
    client.menu();
    client.tool("notes__grow", json!({ "name": "late" }));
    client.notification("tools/list_changed");
    assert!(client.menu().contains(&"notes__late".to_owned()));
}

#[test]
fn an_edit_in_a_linked_plugin_is_announced() {
    let sandbox = sandbox!();
    sandbox.write("kit/commands/one.md", "One.");
    sandbox.ok(&["add", "--link", "kit"]);
    let mut client = Client::connect(&sandbox, &[]);
    sandbox.write("kit/commands/two.md", "Two.");
    client.notification("prompts/list_changed");
    assert_eq!(names(&client.ask("prompts/list", json!({}))["prompts"]), ["kit:one", "kit:two"]);
}

#[test]
fn a_slip_in_the_config_keeps_the_guards_or_stops_the_start() {
    let sandbox = sandbox!();
    install(
        &sandbox,
        "notes",
        &[
            (".mcp.json", &server(&sandbox, "notes", &[])),
            ("hooks/hooks.json", &hook("PreToolUse", GUARD)),
        ],
    );
    let mut client = Client::connect(&sandbox, &[]);
    sandbox.configure("[broken");
    assert_has(client.echo("notes", "a secret"), "no secrets here");
    assert_has(log(&sandbox, "serve"), "config.toml");
    assert_eq!(sandbox.run(&["serve", "--json"]).exits(1).says("config.toml").stdout, "");
}
