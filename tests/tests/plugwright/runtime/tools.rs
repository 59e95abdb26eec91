//! `tools list`, `tools search` and `tools call`.

use plugwright_tests::sandbox;
use serde_json::{Value, json};

use super::support::*;

#[test]
fn a_tool_is_listed_found_and_called_and_the_second_listing_starts_nothing() {
    let sandbox = sandbox!();
    trusted_server(&sandbox, "tides", "");
    sandbox.ok(&["tools", "list"]).says("mcp__tides__search").says("deferred");
    let found = sandbox.ok(&["tools", "search", "a tide table", "--json"]).json();
    assert_eq!(
        (&found["tools"][0]["name"], &found["tools"][0]["inputSchema"]),
        (&json!("mcp__tides__search"), &json!({ "type": "object" }))
    );
    assert_eq!(marks(&sandbox, "tides").matches("start").count(), 1);

    sandbox.write("input.json", "\u{feff}{\r\n\"text\": \"Dover\"}\r\n");
    for input in [r#"{"text": "Dover"}"#, "@input.json", "-"] {
        let run = piped(
            &sandbox,
            &["tools", "call", "mcp__tides__search", "--input", input],
            sandbox.read("input.json"),
        );
        assert_eq!(run.exits(0).stdout, "tides found Dover\n");
    }
    sandbox
        .ok(&["tools", "call", "tool_search", "--input", r#"{"query": "tides"}"#])
        .says("mcp__tides__search");
}

#[test]
fn a_call_that_fails_exits_with_1_and_says_why() {
    let sandbox = sandbox!();
    trusted_server(&sandbox, "tides", "");
    let call = |name: &str, input: &str| {
        sandbox.run(&["tools", "call", name, "--input", input, "--json"]).exits(1)
    };
    assert_eq!(call("mcp__tides__fail", "{}").says("it went wrong").json()["status"], "failed");
    for slip in ["mcp__tides__serch", "mcp__tidez__search", "tides__search", "search"] {
        call(slip, "{}").says("Did you mean `mcp__tides__search`?");
    }
    call("mcp__tides__search", "{text: 1}").says("not valid JSON");
    call("mcp__tides__search", "[1]").says("must be a JSON object");
    call("mcp__tides__search", "@absent").says("does not exist");
    call("mcp__tides__search", "-").says("the input is empty");
}

#[test]
fn a_hook_blocks_a_call_before_the_server_hears_of_it() {
    let sandbox = sandbox!();
    trusted_server(&sandbox, "tides", "");
    trusted_hook(&sandbox, "guard", "PreToolUse", "mcp__tides__.*", "echo not today >&2; exit 2");
    sandbox.run(&["tools", "call", "mcp__tides__search"]).exits(1).says("not today");
    assert!(!marks(&sandbox, "tides").contains("call"));
}

#[test]
fn a_call_that_needs_a_persons_word_is_denied_without_a_terminal_or_yes() {
    for is_hook in [true, false] {
        let sandbox = sandbox!();
        trusted_server(&sandbox, "tides", "");
        if is_hook {
            let ask = r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'"#;
            trusted_hook(&sandbox, "guard", "PreToolUse", "", ask);
        } else {
            sandbox.configure(
                "[plugins.\"tides@m\".mcp_servers.tides]\ntools.search.approval_mode = \"prompt\"",
            );
        }
        let denied = sandbox.run(&["tools", "call", "mcp__tides__search", "--json"]).exits(1);
        assert_eq!(denied.says("add `--yes`").json()["status"], "denied");
        assert!(!marks(&sandbox, "tides").contains("call"));
        sandbox.ok(&["tools", "call", "mcp__tides__search", "--yes"]).says("tides found");
    }
}

#[test]
fn yes_does_not_overrule_a_block() {
    let sandbox = sandbox!();
    trusted_server(&sandbox, "tides", "");
    trusted_hook(&sandbox, "guard", "PreToolUse", "", "echo not today >&2; exit 2");
    sandbox.run(&["tools", "call", "mcp__tides__search", "--yes"]).exits(1).says("not today");
}

#[test]
fn a_listing_in_a_file_is_searched_with_one_line_for_each_query() {
    let sandbox = sandbox!();
    let tools = json!([{ "name": "get.Weather", "description": "Tomorrow's forecast." }, { "name": "sendMail" }, { "title": "x" }]);
    for listing in
        [json!({ "tools": tools }), json!({ "id": 1, "result": { "tools": tools } }), tools]
    {
        sandbox.write("tools.json", format!("\u{feff}{listing}"));
        let queries = "\u{feff}forecasts\r\n\r\n send some mail \r\nzebra";
        let run =
            piped(&sandbox, &["tools", "search", "-", "--from", "tools.json", "--json"], queries)
                .exits(0)
                .says("skipped 1 item");
        let lines: Vec<Value> =
            run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let found: Vec<_> = lines
            .iter()
            .map(|line| (line["query"].as_str().unwrap(), each(&line["tools"], "name")))
            .collect();
        assert_eq!(
            found,
            [
                ("forecasts", vec!["get.Weather"]),
                ("send some mail", vec!["sendMail"]),
                ("zebra", vec![])
            ]
        );
    }
    assert!(!sandbox.home().exists());
    sandbox.write("tools.json", r#"{"tools": {"a": "b"}}"#);
    sandbox.run(&["tools", "search", "a", "--from", "tools.json"]).exits(1).says("no list `tools`");
}
