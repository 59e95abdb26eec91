//! `serve --server`: one server under its own names.

use plugwright_tests::{hook, sandbox};
use serde_json::{Value, json};

use super::client::*;
use super::fixture::*;

const ONE: [&str; 2] = ["--server", "tides"];

#[test]
fn it_is_the_server_with_nothing_lost() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    install_server(&sandbox, "notes", &[]);
    let mut client = Client::start(&sandbox, &ONE);
    let introduction = client.initialize("2025-11-25");
    assert_eq!(introduction["serverInfo"], json!({ "name": "tides", "version": "1.0.0" }));
    assert_eq!(introduction["instructions"], "Read the tide table before you sail.");
    assert_eq!(introduction["capabilities"]["tasks"]["list"], json!({}));

    let tools = client.ask("tools/list", json!({}))["tools"].take();
    assert!(!names(&tools).iter().any(|name| ["tool_search", "echo", "poll"].contains(&&**name)));
    let inspect = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "inspect").unwrap();
    assert_eq!(inspect["unknownMember"], 1);

    let arguments: Value =
        serde_json::from_str(r#"{"wei": 100000000000000000001, "rate": 0.1}"#).unwrap();
    let call = json!({ "name": "inspect", "arguments": arguments, "_meta": { "trace": "t" } });
    let result = client.ask("tools/call", call);
    let seen = &result["structuredContent"]["params"];
    assert_eq!(seen["arguments"].to_string(), r#"{"wei":100000000000000000001,"rate":0.1}"#);
    assert_eq!(seen["_meta"]["trace"], "t");
    assert_eq!((&result["_meta"], &result["unknownMember"]), (&json!({ "a/b": 1 }), &json!(2)));

    let missing = client.refusal("resources/read", json!({ "uri": "test://absent" }));
    assert_eq!(missing["data"], json!({ "uri": "test://absent" }));
    assert_eq!(
        client.refusal("tools/call", json!({ "name": "test_missing_capability" }))["code"],
        -32021
    );
    assert_eq!(client.refusal("tools/call", json!({ "name": "notes__echo" }))["code"], -32602);
    assert_eq!(starts(&sandbox, "notes").len(), 0);
}

#[test]
fn a_client_s_start_needs_no_server_whose_lists_are_known() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    let lists = |client: &mut Client| {
        client.ask("logging/setLevel", json!({ "level": "info" }));
        ["tools", "prompts", "resources", "resources/templates", "skills"]
            .map(|kind| client.ask(&format!("{kind}/list"), json!({})))
    };
    let mut first = Client::connect(&sandbox, &ONE);
    let live = lists(&mut first);
    first.close();
    first.exit_code();
    let mut second = Client::connect(&sandbox, &ONE);
    assert_eq!(lists(&mut second), live);
    assert_eq!(starts(&sandbox, "tides").len(), 1);
    second.tool("test_simple_text", json!({}));
    assert_eq!(starts(&sandbox, "tides").len(), 2);
}

#[test]
fn a_plugin_tells_two_servers_of_one_name_apart() {
    let sandbox = sandbox!();
    for plugin in ["east", "west"] {
        install(&sandbox, plugin, &[(".mcp.json", &declaration(&sandbox, "tides", plugin))]);
    }
    for (plugin, label) in [("east", "east"), ("west@m", "west")] {
        let mut client = Client::connect(&sandbox, &["--server", "tides", "--plugin", plugin]);
        let pid = client.tool("inspect", json!({}))["structuredContent"]["pid"].to_string();
        assert_eq!(starts(&sandbox, label), [pid]);
    }
    sandbox
        .run(&["serve", "--server", "tides", "--plugin", "north"])
        .exits(1)
        .says("no active plugin `north`");
    sandbox.run(&["serve", "--server", "absent"]).exits(1).says("an enabled server `absent`");
    sandbox.ok(&["trust", "--revoke", "west"]);
    sandbox
        .run(&["serve", "--server", "tides", "--plugin", "west"])
        .exits(1)
        .says("plugwright trust west@m");
}

#[test]
fn hooks_apply_unless_left_to_the_client_and_policy_always_does() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    install(&sandbox, "guard", &[("hooks/hooks.json", &hook("PreToolUse", GUARD))]);
    sandbox.configure("[plugins.\"notes@m\".mcp_servers.notes]\ndisabled_tools = [\"crash\"]");
    for (options, answer) in [(&[][..], "no secrets here"), (&["--no-hooks"], "a secret")] {
        let mut client = Client::connect(&sandbox, &[&["--server", "notes"], options].concat());
        assert_has(text(&client.tool("echo", json!({ "message": "a secret" }))), answer);
        assert!(!client.menu().contains(&"crash".to_owned()));
        assert_eq!(client.refusal("tools/call", json!({ "name": "crash" }))["code"], -32602);
    }
    assert_eq!(log(&sandbox, "hook").matches("mcp__notes__echo").count(), 1);
}

#[test]
fn a_server_s_input_required_passes_as_it_is() {
    let sandbox = sandbox!();
    let _server = install_remote_fixture(&sandbox, "tides");
    let mut client = Client::start(&sandbox, &ONE);
    let name = json!({ "name": "test_input_required_result_request_state" });
    let mut call = stateless(json!({ "elicitation": {} }), name);
    let interim = client.ask("tools/call", call.clone());
    assert_eq!(interim["requestState"], "confirming");
    call["requestState"] = "confirming".into();
    call["inputResponses"] = json!({ "confirm": accept(json!({ "ok": true })) });
    assert_has(text(&client.ask("tools/call", call)), "state-ok");
}
