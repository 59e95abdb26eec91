//! Scripts through the program: `tools call` and `serve`.

use plugwright_tests::{Sandbox, eventually, hook, sandbox};
use serde_json::{Value, json};

use super::client::*;
use super::fixture::{accept, install_fixture, stateless};

/// The guard's word is put together by the script, so only the inner call shows it.
const SAYS_SECRET: &str = "await tools.notes__echo({ message: 'sec' + 'ret' }); return 'passed'";
const SAYS_HELLO: &str = "return (await tools.notes__echo({ message: 'hello' })).toUpperCase()";

/// The tools of `notes` are for scripts alone, and a guard watches them.
fn home(settings: &str) -> Sandbox {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    install(&sandbox, "guard", &[("hooks/hooks.json", &hook("PreToolUse", GUARD))]);
    sandbox.configure(&format!(
        "[mcp]\nlisting_wait_sec = 80\n[code_mode]\ncompute_sec = 80\n\
        [plugins.\"notes@m\".mcp_servers.notes]\nomit_tools_from = ['direct', 'deferred']\n{settings}"
    ));
    sandbox.ok(&["config", "set", "features.code_mode", "true"]);
    sandbox
}

fn script(code: &str) -> Value {
    json!({ "name": "run_code", "arguments": { "code": code } })
}

fn calls_in_log(sandbox: &Sandbox) -> usize {
    log(sandbox, "notes").matches("tools/call").count()
}

#[test]
fn a_script_calls_a_tool_that_nothing_else_can_and_a_guard_stops_another() {
    let sandbox = home("");
    let run = |code: &str| {
        sandbox.run(&["tools", "call", "run_code", "--input", &json!({ "code": code }).to_string()])
    };
    assert_eq!(run(SAYS_HELLO).exits(0).stdout, "HELLO\n");
    run(SAYS_SECRET).exits(1).says("no secrets here");
    assert_eq!(calls_in_log(&sandbox), 1);
    sandbox.run(&["tools", "call", "mcp__notes__echo"]).exits(1).says("There is no tool");
    sandbox.ok(&["explain", "mcp__notes__echo"]).says("code mode only");

    sandbox.ok(&["config", "unset", "features.code_mode"]);
    run(SAYS_HELLO).exits(1).says("There is no tool `run_code`");
    sandbox.run(&["explain", "mcp__notes__echo"]).says("`code_mode = true` under `[features]`");
    assert!(!Client::connect(&sandbox, &[]).menu().contains(&"run_code".to_owned()));
}

#[test]
fn the_gateway_offers_it_and_guards_hold_there() {
    let sandbox = home("");
    let mut client = Client::connect(&sandbox, &["--expose", "all"]);
    assert_eq!(client.menu().iter().filter(|name| *name == "run_code").count(), 1);
    assert_eq!(text(&client.ask("tools/call", script(SAYS_HELLO))), "HELLO");
    let blocked = client.ask("tools/call", script(SAYS_SECRET));
    assert!(blocked["isError"] == true && text(&blocked).contains("no secrets here"), "{blocked}");
    assert_has(text(&client.tool("read_tool", script(SAYS_HELLO))), "not read-only");
    assert_eq!(calls_in_log(&sandbox), 1);
    assert!(
        !Client::connect(&sandbox, &["--server", "notes"]).menu().contains(&"run_code".to_owned())
    );
}

#[test]
fn the_clients_user_approves_each_inner_call() {
    let sandbox = home("default_tools_approval_mode = 'prompt'");
    let mut client = Client::start(&sandbox, &[]);
    client.initialize_with(json!({ "elicitation": {} }));
    for (approve, said) in [(false, "did not approve"), (true, "HELLO")] {
        let id = client.send("tools/call", script(SAYS_HELLO));
        let question = client.answer("elicitation/create", accept(json!({ "approve": approve })));
        assert_has(question["message"].to_string(), "mcp__notes__echo");
        assert_has(text(&client.reply(id)["result"]), said);
        assert_eq!(calls_in_log(&sandbox), usize::from(approve));
    }

    let mut client = Client::start(&sandbox, &[]);
    let mut call = stateless(json!({ "elicitation": {} }), script(SAYS_HELLO));
    call["requestState"] = client.ask("tools/call", call.clone())["requestState"].take();
    call["inputResponses"] = json!({ "question-1": accept(json!({ "approve": true })) });
    assert_eq!(text(&client.ask("tools/call", call)), "HELLO");
}

#[test]
fn progress_only_grows_and_cancelling_reaches_the_server() {
    let sandbox = home("");
    let mut client = Client::connect(&sandbox, &[]);
    let mut call =
        script("await tools.notes__sleep({ ms: 1 }); await tools.notes__sleep({ ms: 600000 })");
    call["_meta"] = json!({ "progressToken": "p" });
    let id = client.send("tools/call", call);
    for expected in [1.0, 2.0, 3.0, 4.0] {
        assert_eq!(client.notification("progress")["progress"].as_f64(), Some(expected));
    }
    client.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("the server hears of it", || {
        log(&sandbox, "notes").contains("notifications/cancelled")
    });
}

#[test]
fn a_script_cannot_call_what_is_meant_for_a_person() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "kit");
    sandbox.configure("[features]\ncode_mode = true\n[code_mode]\ncompute_sec = 80");
    let mut client = Client::connect(&sandbox, &[]);
    let allowed = client.ask("tools/call", script("return tools.kit__test_tool_with_progress()"));
    assert_eq!(text(&allowed), "Finished.");
    for tool in ["poll", "launch"] {
        let refused = client.ask("tools/call", script(&format!("await tools.mcp__kit__{tool}()")));
        assert_has(text(&refused), "There is no tool");
    }
}

#[test]
fn explain_names_the_setting_that_offers_run_code() {
    sandbox!().run(&["explain", "run_code"]).says("`code_mode = true` under `[features]`");
}
