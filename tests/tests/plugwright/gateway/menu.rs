//! Menus that strict clients accept, and that can be approved in parts.

use plugwright_tests::sandbox;
use serde_json::json;

use super::client::*;

#[test]
fn read_tool_calls_only_what_is_read_only() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let mut client = Client::connect(&sandbox, &[]);
    let tools = client.ask("tools/list", json!({}))["tools"].take();
    assert_eq!(tools[1]["annotations"], json!({ "readOnlyHint": true }));
    assert_eq!(tools[2]["annotations"], json!({ "readOnlyHint": false, "destructiveHint": true }));
    assert_has(
        text(&client.tool("read_tool", json!({ "name": "notes__crash" }))),
        "is not read-only",
    );
    assert_has(text(&client.tool("read_tool", json!({ "name": "call_tool" }))), "There is no tool");
    assert!(!log(&sandbox, "notes").contains("tools/call"));
    let echo = json!({ "name": "notes__echo", "arguments": { "message": "hello" } });
    assert_eq!(text(&client.tool("read_tool", echo)), "hello");
}

#[test]
fn a_malformed_tool_is_repaired_or_skipped() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &["--extra-tools", &malformed_tools().to_string()]);
    let mut client = Client::connect(&sandbox, &["--server", "notes"]);
    let mut tools = client.ask("tools/list", json!({}))["tools"].as_array().unwrap().clone();
    tools.retain(|tool| tool["name"].as_str().unwrap().starts_with("odd"));
    let object = json!({ "type": "object" });
    let repaired = json!({ "type": "object", "properties": { "a": {}, "b": { "not": {} } }, "required": ["a"] });
    assert_eq!(
        tools,
        [
            json!({ "name": "odd_details", "description": "", "inputSchema": object, "annotations": {} }),
            json!({ "name": "odd_kinds", "description": "", "inputSchema": object }),
            json!({ "name": "odd_members", "description": "", "inputSchema": repaired }),
        ]
    );
    assert_has(log(&sandbox, "serve"), "odd_text");
}

#[test]
fn long_names_fit_with_a_client_s_prefix_and_stay_apart() {
    let sandbox = sandbox!();
    let own_names = ["a", "b"].map(|end| format!("{}_{end}", "long".repeat(9)));
    let extra = json!(own_names.clone().map(|name| json!({ "name": name })));
    install_server(&sandbox, "harbour-master", &["--extra-tools", &extra.to_string()]);
    let mut client = Client::connect(&sandbox, &["--expose", "all"]);
    let mut listed = client.menu();
    assert!(listed.iter().all(|name| format!("mcp__plugwright__{name}").len() <= 64), "{listed:?}");
    listed.retain(|name| name.contains("long"));
    assert_eq!(
        Vec::from_iter(listed.iter().map(|name| text(&client.tool(name, json!({}))))),
        own_names
    );
    let in_full = format!("harbour-master__{}", own_names[0]);
    assert_eq!(text(&client.tool(&in_full, json!({}))), own_names[0]);
}

#[test]
fn a_malformed_resource_is_repaired_or_skipped() {
    let sandbox = sandbox!();
    let sloppy =
        json!({ "uri": "note://a", "name": "a", "_meta": null, "size": "large", "own": 1 });
    install_server(
        &sandbox,
        "notes",
        &["--resources", &json!([sloppy, { "uri": "note://b" }]).to_string()],
    );
    let listed = Client::connect(&sandbox, &[]).ask("resources/list", json!({}));
    assert_eq!(listed["resources"], json!([{ "uri": "note://a", "name": "a", "own": 1 }]));
    assert_has(log(&sandbox, "serve"), "lists resources without `name` or `uri`");
}
