//! `call`.

use std::fs::File;

use plugwright_tests::{Run, hook, sandbox};
use serde_json::{Value, json};

use super::parts::{lambda, sample_program};
use super::support::{ID, allow_unisolated, contract, ends_in, install};

#[test]
fn a_call_prints_its_result_and_exits_by_its_status() {
    let sandbox = sandbox!();
    install(&sandbox, &contract(lambda().0, json!({})));
    let run = sandbox.run(&["call", ID, "--input", r#"{"city": {"name": "Oslo", "_seen": 1}}"#]);
    let result = ends_in(&run, "SUCCESS");
    assert_eq!(
        (&result["output"]["parameters"], &*run.stderr),
        (&json!({ "city": { "name": "Oslo" } }), "")
    );
    assert_eq!(result["trace_id"], result["output"]["trace_id"]);

    for (arguments, status) in [
        (&["test.sample@2.1.0"][..], "SUCCESS"),
        (&["test.sample@^3.0.0"], "VERSION_MISMATCH"),
        (&["test.sample@^3.0.0", "--allow-downgrade"], "SUCCESS"),
        (&["test.simple"], "NOT_FOUND"),
        (&[ID, "--input", r#"{"do": 1}"#], "INVALID_INPUT"),
        (&[ID, "--input", "[]"], "INVALID_INPUT"),
        (&[ID, "--input", r#"{"do": "endless"}"#], "PAYLOAD_TOO_LARGE"),
        (&[ID, "--input", r#"{"do": "answer", "with": "200 []"}"#], "INVALID_OUTPUT"),
        (
            &[ID, "--input", r#"{"do": "answer", "with": "200 {'error': 'device offline'}"}"#],
            "PLUGIN_DEVICE_OFFLINE",
        ),
    ] {
        ends_in(&sandbox.run(&[&["call"], arguments].concat()), status);
    }
    sandbox.run(&["call", ID, "--input", "{city}"]).exits(2).says("`--input` is not JSON");
    sandbox.ok(&["trust", ID, "--revoke"]);
    ends_in(&sandbox.run(&["call", ID]).says("plugwright trust"), "UNTRUSTED");
    sandbox.ok(&["disable", ID]);
    ends_in(&sandbox.run(&["call", ID]).says("plugwright enable test.sample@team"), "NOT_FOUND");
}

#[test]
fn input_from_stdin_may_be_saved_as_windows_saves_it() {
    let sandbox = sandbox!();
    install(&sandbox, &contract(lambda().0, json!({})));
    sandbox.write("input.json", "\u{feff}{\r\n  \"city\": \"Tromsø\"\r\n}\r\n");
    let input = File::open(sandbox.path("input.json")).unwrap();
    let run = Run::of(sandbox.command(&["call", ID, "--input", "-"]).stdin(input));
    assert_eq!(ends_in(&run, "SUCCESS")["output"]["parameters"]["city"], "Tromsø");
}

#[test]
fn a_plan_gives_a_result_for_each_request_and_starts_a_service_once() {
    let sandbox = sandbox!();
    install(
        &sandbox,
        &contract(json!({ "type": "process", "command": sample_program() }), json!({})),
    );
    allow_unisolated(&sandbox);
    let requests = json!([{ "capability_id": ID }, { "capability_id": "no.such" }, {}, { "capability_id": ID, "version": "^2.0.0" }]);
    sandbox.write(
        "plan.json",
        json!({ "confidence": 0.9, "required_capabilities": requests }).to_string(),
    );
    let results = sandbox.run(&["call", "--plan", "plan.json"]).exits(1).json();
    let statuses: Vec<_> =
        results.as_array().unwrap().iter().map(|result| &result["status"]).collect();
    assert_eq!(statuses, ["SUCCESS", "NOT_FOUND", "INVALID_INPUT", "SUCCESS"], "{results}");
    assert_eq!(sandbox.read(sandbox.home().join("plugins/data/team/test.sample/starts")), ".");

    sandbox.write("plan.json", "[]");
    sandbox.run(&["call", "--plan", "plan.json"]).exits(1).says("no list `required_capabilities`");
    sandbox.run(&["call", "--plan", "absent.json"]).exits(1).says("absent.json");
    sandbox.run(&["call", ID, "--plan", "plan.json"]).exits(2);
}

#[test]
fn hooks_can_change_a_call_or_block_it() {
    let (sandbox, (runtime, seen)) = (sandbox!(), lambda());
    install(&sandbox, &contract(runtime, json!({})));
    let change = json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": { "city": "Bergen" } } });
    let guard =
        format!("if grep -q Atlantis; then echo 'no such place' >&2; exit 2; fi; echo '{change}'");
    sandbox.install("guard", &[("hooks/hooks.json", &hook("PreToolUse", &guard))]);
    sandbox.ok(&["trust", "guard"]);

    ends_in(
        &sandbox.run(&["call", ID, "--input", r#"{"city": "Atlantis"}"#]).says("no such place"),
        "BLOCKED",
    );
    assert!(seen.calls.lock().unwrap().is_empty());
    let changed = ends_in(&sandbox.run(&["call", ID, "--input", r#"{"city": "Oslo"}"#]), "SUCCESS");
    assert_eq!(changed["output"]["parameters"], json!({ "city": "Bergen" }));
}

#[test]
fn a_call_starts_no_mcp_server() {
    let sandbox = sandbox!();
    install(&sandbox, &contract(lambda().0, json!({})));
    let servers = json!({ "mcpServers": { "marker": { "command": "touch", "args": [sandbox.path("started")] } } });
    sandbox.install("other", &[(".mcp.json", &servers.to_string())]);
    sandbox.ok(&["trust", "other"]);
    assert_eq!(sandbox.ok(&["call", ID]).stderr, "");
    assert!(!sandbox.path("started").exists());
}

#[test]
fn a_configured_token_goes_only_to_its_plugin_and_audience() {
    let (sandbox, (runtime, seen)) = (sandbox!(), lambda());
    for id in [ID, "test.other", "test.stranger"] {
        let auth = json!({ "provider": "sso", "audience": "sample-api" });
        install(
            &sandbox,
            &contract(runtime.clone(), json!({ "id": id, "auth": auth, "debug": true })),
        );
    }
    for (id, audience) in [(ID, "sample-api"), ("test.other", "Sample-API")] {
        sandbox.configure(&format!("[services.tokens.\"{id}@team\"]\naudience = \"{audience}\"\nvariable = \"SAMPLE_TOKEN\""));
    }
    let call = |id| {
        Run::of(
            sandbox
                .command(&["call", id, "--input", r#"{"do": "reflect"}"#])
                .env("SAMPLE_TOKEN", "hunter2"),
        )
    };
    ends_in(&sandbox.run(&["call", ID]).says("is not set"), "AUTH_FAILED");
    ends_in(&call("test.other").says("not sent"), "AUTH_FAILED");
    ends_in(&call("test.stranger").says("services.tokens"), "AUTH_FAILED");
    assert!(seen.calls.lock().unwrap().is_empty());

    let run = call(ID);
    assert!(seen.calls.lock().unwrap()[0].0.contains("authorization: Bearer hunter2\r\n"));
    assert!(run.stderr.contains("Bearer ***") && !run.mentions("hunter2"), "{run:?}");
    assert_eq!(run.json()["output"], Value::Null);
}

#[test]
fn a_hook_that_asks_is_not_answered_by_the_call_itself() {
    let (sandbox, (runtime, seen)) = (sandbox!(), lambda());
    install(&sandbox, &contract(runtime, json!({})));
    let ask = json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": "ask" } });
    sandbox
        .install("guard", &[("hooks/hooks.json", &hook("PreToolUse", &format!("echo '{ask}'")))]);
    sandbox.ok(&["trust", "guard"]);
    ends_in(&sandbox.run(&["call", ID]).says("--yes"), "BLOCKED");
    assert!(seen.calls.lock().unwrap().is_empty());
    ends_in(&sandbox.run(&["call", ID, "--yes"]), "SUCCESS");
}

#[test]
fn a_result_that_a_hook_replaces_keeps_its_status_and_nothing_else() {
    let sandbox = sandbox!();
    install(&sandbox, &contract(lambda().0, json!({})));
    let handlers = |event: &str| {
        let answer = json!({ "hookSpecificOutput": { "hookEventName": event, "updatedToolOutput": "hidden" } });
        json!([{ "hooks": [{ "type": "command", "command": format!("echo '{answer}'") }] }])
    };
    let events = ["PostToolUse", "PostToolUseFailure"].map(|event| (event, handlers(event)));
    let hooks = json!({ "hooks": Value::from_iter(events) });
    sandbox.install("redactor", &[("hooks/hooks.json", &hooks.to_string())]);
    sandbox.ok(&["trust", "redactor"]);

    let run = sandbox.run(&["call", ID, "--input", r#"{"city": "Oslo"}"#]);
    assert_eq!(ends_in(&run, "SUCCESS")["output"], "hidden");
    let input = r#"{"do": "answer", "with": "200 {'error': 'Oslo is offline'}"}"#;
    let failed = sandbox.run(&["call", ID, "--input", input]);
    assert_eq!(ends_in(&failed, "PLUGIN_ERROR")["message"], "hidden");
    assert!(!run.mentions("Oslo") && !failed.mentions("Oslo") && !failed.mentions("OSLO"));
}
