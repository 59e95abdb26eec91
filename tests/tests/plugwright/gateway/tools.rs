//! Finding and calling tools.

use plugwright_tests::{eventually, hook, sandbox};
use serde_json::{Value, json};

use super::client::*;

const FIXED: [&str; 5] = ["tool_search", "read_tool", "call_tool", "skill_search", "skill_read"];

#[test]
fn a_tool_is_found_called_and_guarded_under_its_qualified_name() {
    let sandbox = sandbox!();
    let files = [
        (".mcp.json", &*server(&sandbox, "notes", &[])),
        ("hooks/hooks.json", &hook("PreToolUse", GUARD)),
    ];
    install(&sandbox, "notes", &files);
    let mut client = Client::connect(&sandbox, &[]);
    assert_eq!(client.menu(), FIXED);
    client.tool("skill_search", json!({ "query": "anything" }));
    assert_eq!(starts(&sandbox, "notes").len(), 0, "nothing so far needed the server");

    let found = client.search("give back a message");
    assert_eq!(found["tools"][0]["name"], "notes__echo");
    assert_eq!(found["tools"][0]["inputSchema"]["properties"]["message"]["type"], "string");
    assert_eq!(client.echo("notes", "hello"), "hello");
    assert_has(log(&sandbox, "hook"), r#""tool_name":"mcp__notes__echo""#);
    for blocked in [
        client.call("notes__echo", json!({ "message": "secret" })),
        client.tool("notes__echo", json!({ "message": "secret" })),
    ] {
        assert_eq!(blocked["isError"], true);
        assert_has(text(&blocked), "no secrets here");
    }
    assert_eq!(log(&sandbox, "notes").matches("tools/call").count(), 1);

    let mut second = Client::connect(&sandbox, &[]);
    assert_eq!(second.search("notes__sleep")["tools"][0]["name"], "notes__sleep");
    assert_eq!(starts(&sandbox, "notes").len(), 1, "a known list starts nothing");
}

#[test]
fn an_empty_home_has_the_same_menu() {
    let sandbox = sandbox!();
    let mut client = Client::connect(&sandbox, &["--expose", "all"]);
    assert_eq!(client.menu(), FIXED);
    assert_eq!(client.search("skill search goal"), json!({ "tools": [] }));
    assert_eq!(client.ask("prompts/list", Value::Null), json!({ "prompts": [] }));
}

#[test]
fn every_tool_can_be_listed_but_a_hidden_one_is_out_of_reach() {
    let sandbox = sandbox!();
    ["a", "b", "c"].iter().for_each(|name| install_server(&sandbox, name, &[]));
    sandbox.configure("[plugins.\"a@m\".mcp_servers.a]\ndisabled_tools = [\"crash\"]");
    sandbox
        .configure("[plugins.\"c@m\".mcp_servers.c]\nomit_tools_from = [\"direct\", \"deferred\"]");
    let mut client = Client::connect(&sandbox, &["--expose", "all"]);
    let tools = client.ask("tools/list", json!({}))["tools"].take();
    let listed = names(&tools);
    assert_eq!(listed[..6], [&FIXED[..], &["a__echo"]].concat());
    assert_eq!(
        (&tools[5]["title"], &tools[5]["annotations"]),
        (&json!("Echo"), &json!({ "readOnlyHint": true }))
    );
    assert_eq!(text(&client.tool("b__echo", json!({ "message": "hi" }))), "hi");
    for hidden in ["a__crash", "c__echo", "mcp__c__echo"] {
        assert!(
            !listed
                .iter()
                .chain(&names(&client.search(hidden)["tools"]))
                .any(|name| name == hidden)
        );
        assert_has(text(&client.call(hidden, json!({}))), "There is no tool");
        assert_eq!(client.refusal("tools/call", json!({ "name": hidden }))["code"], -32602);
    }
    assert!(
        !log(&sandbox, "a").contains("tools/call") && !log(&sandbox, "c").contains("tools/call")
    );
}

#[test]
fn a_model_s_slips_are_mended_or_named() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let mut client = Client::connect(&sandbox, &[]);
    for (request, answer) in [
        (json!({ "name": "notes__echo", "arguments": r#"{"message": "as text"}"# }), "as text"),
        (json!({ "name": " mcp__notes__echo ", "arguments": { "message": "in full" } }), "in full"),
        (json!({ "name": "tool_search", "arguments": { "query": "echo" } }), "notes__echo"),
        (json!({ "name": "echo" }), "Did you mean `notes__echo`?"),
        (json!({ "name": "notes__ecco" }), "Did you mean `notes__echo`?"),
        (json!({ "name": "call_tool" }), "There is no tool `call_tool`"),
        (json!({ "name": "notes__echo", "message": "astray" }), "under `arguments`"),
        (json!({ "name": "notes__echo", "arguments": [1] }), "must be a JSON object"),
        (json!({ "name": "tool_search" }), "arguments are invalid"),
        (json!({}), "needs the `name`"),
        (json!([7]), "needs the `name`"),
    ] {
        assert_has(text(&client.tool("call_tool", request)), answer);
    }
}

#[test]
fn images_and_data_survive() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let image = json!({
        "type": "image",
        "mimeType": "image/png",
        "data": "AAAA".repeat(500_000),
        "_meta": { "x": 1 },
    });
    let result = json!({
        "content": [image, { "type": "text", "text": "é\n😀" }],
        "structuredContent": { "n": [1.5] },
        "isError": true,
    });
    assert!(
        Client::connect(&sandbox, &[]).call("notes__reply", json!({ "result": result })) == result
    );
}

#[test]
fn calls_run_side_by_side_with_progress_and_cancellation() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let mut client = Client::connect(&sandbox, &[]);
    let sleep = json!({ "name": "notes__sleep", "arguments": { "ms": 600_000 } });
    let slow = client.send(
        "tools/call",
        json!({ "name": "call_tool", "arguments": sleep, "_meta": { "progressToken": "p" } }),
    );
    for step in [1.0, 2.0] {
        let expected =
            json!({ "progress": step, "total": 2.0, "message": "dozing", "progressToken": "p" });
        assert_eq!(client.notification("progress"), expected);
    }
    let echo = |number: u64| json!({ "name": "notes__echo", "arguments": { "message": number.to_string() } });
    let sent =
        Vec::from_iter((0..2000).map(|number| (number, client.send("tools/call", echo(number)))));
    for (number, id) in sent {
        assert_eq!(text(&client.reply(id)["result"]), number.to_string());
    }
    client.notify("notifications/cancelled", json!({ "requestId": slow }));
    eventually("the server is told", || log(&sandbox, "notes").contains("notifications/cancelled"));
    client.ask("ping", Value::Null);
    assert_eq!(client.unread, [""; 0], "a cancelled request has no reply");
}

#[test]
fn a_server_that_fails_or_hangs_costs_only_itself() {
    let sandbox = sandbox!();
    install_server(&sandbox, "good", &[]);
    install_server(&sandbox, "mute", &["--wait-for", "never"]);
    sandbox.configure("[mcp]\nlisting_wait_sec = 600");
    let mut client = Client::connect(&sandbox, &[]);
    assert_eq!(client.echo("good", "first"), "first");
    assert!(!log(&sandbox, "serve").contains("mute"), "the call did not wait for it to time out");
    assert_has(
        text(&client.call("good__crash", json!({ "message": "oops" }))),
        "exited with code 7",
    );
    assert_eq!(text(&client.call("good__rubbish", json!({}))), "done");
    assert_has(log(&sandbox, "serve"), "printed a line that is no MCP message");
}

#[test]
fn a_search_names_the_servers_that_it_lacks() {
    let sandbox = sandbox!();
    install_server(&sandbox, "broken", &["--fail", "no database"]);
    sandbox.install("stranger", &[(".mcp.json", &server(&sandbox, "stranger", &[]))]);
    let mut client = Client::connect(&sandbox, &[]);
    for _ in 0..2 {
        let found = client.search("echo");
        assert_eq!(found["tools"], json!([]));
        assert_has(found["unavailable"][0].to_string(), "no database");
        assert_has(
            found["unavailable"][1].to_string(),
            "has not trusted the plugins of these servers: stranger",
        );
    }
    assert_has(client.echo("stranger", "hello"), "has not trusted");
    assert_eq!(starts(&sandbox, "stranger").len(), 0);
    assert_eq!(log(&sandbox, "serve").matches("no database").count(), 1);
    assert_has(log(&sandbox, "serve"), "plugwright trust stranger@m");
}

#[test]
fn what_a_hook_adds_goes_to_the_model_or_the_user() {
    let sandbox = sandbox!();
    let answer = json!({
        "systemMessage": "for you",
        "continue": false,
        "stopReason": "enough",
        "hookSpecificOutput": { "hookEventName": "PostToolUse", "additionalContext": "for the model" },
    });
    let hooks = hook("PostToolUse", &format!("echo '{answer}'"));
    install(
        &sandbox,
        "notes",
        &[(".mcp.json", &server(&sandbox, "notes", &[])), ("hooks/hooks.json", &hooks)],
    );
    let said = Client::connect(&sandbox, &[]).echo("notes", "hello");
    assert!(
        said.starts_with("hello") && said.contains("for the model") && said.ends_with("enough"),
        "{said}"
    );
    assert!(!said.contains("for you") && log(&sandbox, "serve").contains("for you"));
}

#[test]
fn a_gateway_among_its_own_servers_starts_once() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let script = r#"echo "start $$" >> inner.log; exec "$0" serve --expose all --home "$1""#;
    let inner = json!({
        "inner": { "command": "sh", "args": ["-c", script, env!("CARGO_BIN_EXE_plugwright-test"), sandbox.home()] },
    });
    install(&sandbox, "inner", &[(".mcp.json", &inner.to_string())]);
    sandbox.configure("[mcp]\nlisting_wait_sec = 80");
    for run in 1..=2 {
        let mut client = Client::connect(&sandbox, &["--expose", "all"]);
        assert_eq!(client.echo("inner__notes", "through both"), "through both");
        assert!(!client.menu().iter().any(|name| name.starts_with("inner__inner")));
        assert_eq!(starts(&sandbox, "inner").len(), run);
    }
}
