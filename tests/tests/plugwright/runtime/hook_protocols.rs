//! `hooks run` with the events that each agent really sends, and the entries that call it.

use plugwright::delivery::hooks::{HookEntries, PluginHooks};
use plugwright::delivery::{Launcher, protocol};
use plugwright::manifest::{CodingAgent, HookHandler};
use plugwright_tests::{Run, Sandbox, sandbox};
use serde_json::{Value, json};

use super::support::*;

const PATCH: &str = "*** Begin Patch\n*** Add File: a.txt\n+one\n*** Update File: .env\n@@\n-old\n+new\n*** End Patch\n";

/// A tool event in the form that this host sends.
fn call(host: &str, tool: &str, input: Value) -> Value {
    match host {
        "copilot" => {
            json!({ "sessionId": "s", "timestamp": 1, "cwd": "/project", "toolName": tool, "toolArgs": input })
        }
        _ => {
            json!({ "session_id": "s", "cwd": "/project", "tool_name": tool, "tool_input": input })
        }
    }
}

fn forward(sandbox: &Sandbox, host: &str, event: &str, members: &Value) -> Run {
    piped(sandbox, &["hooks", "run", event, "--host", host], members.to_string())
}

/// A sandbox whose one hook logs each event, and prints the file `answer`.
fn recording(event: &str, matcher: &str) -> Sandbox {
    let sandbox = sandbox!();
    trusted_hook(&sandbox, "guard", event, matcher, "cat >> seen; cat answer");
    sandbox.write("answer", "");
    sandbox.write("seen", "");
    sandbox
}

fn take_seen(sandbox: &Sandbox) -> Vec<Value> {
    let seen = sandbox.read("seen");
    sandbox.write("seen", "");
    seen.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn answer_with(sandbox: &Sandbox, specific: Value) {
    sandbox.write("answer", json!({ "hookSpecificOutput": specific }).to_string());
}

#[test]
fn a_denial_and_a_question_take_the_form_that_each_host_obeys() {
    let sandbox = recording("PreToolUse", "Bash");
    let unasked = "a hook wants the user's approval, which cannot be asked for here: no";
    for (decision, reason) in [("deny", "no"), ("ask", unasked)] {
        answer_with(
            &sandbox,
            json!({ "permissionDecision": decision, "permissionDecisionReason": "no" }),
        );
        let for_copilot =
            json!({ "permissionDecision": decision, "permissionDecisionReason": "no" });
        for (host, event, tool, wanted) in [
            (
                "gemini",
                "BeforeTool",
                "run_shell_command",
                json!({ "decision": "deny", "reason": reason }),
            ),
            ("copilot", "preToolUse", "bash", for_copilot),
            ("opencode", "PreToolUse", "bash", json!({ "denial": reason })),
        ] {
            let run = |tool| {
                forward(&sandbox, host, event, &call(host, tool, json!({ "command": "ls" })))
            };
            assert_eq!(run(tool).exits(0).json(), wanted, "{host} {decision}");
            assert_eq!(run("glob").exits(0).json(), json!({}), "{host}");
        }
    }
}

#[test]
fn an_edit_is_seen_in_claudes_terms_and_rewritten_in_the_hosts() {
    let sandbox = recording("PreToolUse", "Edit");
    let updated = json!({ "file_path": "/project/b", "old_string": "x", "new_string": "z" });
    answer_with(&sandbox, json!({ "updatedInput": updated }));
    for (host, tool, sent, pointer, wanted) in [
        (
            "gemini",
            "replace",
            json!({ "file_path": "a", "instruction": "i", "old_string": "x", "new_string": "y" }),
            "/hookSpecificOutput/tool_input",
            json!({ "file_path": "/project/b", "instruction": "i", "old_string": "x", "new_string": "z" }),
        ),
        (
            "copilot",
            "edit",
            json!({ "path": "/project/a", "file_path": "decoy", "old_str": "x", "new_str": "y" }),
            "/modifiedArgs",
            json!({ "path": "/project/b", "old_str": "x", "new_str": "z" }),
        ),
        (
            "opencode",
            "edit",
            json!({ "filePath": "/project/a", "oldString": "x", "newString": "y" }),
            "/input",
            json!({ "filePath": "/project/b", "oldString": "x", "newString": "z" }),
        ),
    ] {
        let answer = forward(&sandbox, host, "PreToolUse", &call(host, tool, sent)).exits(0).json();
        assert_eq!(answer.pointer(pointer), Some(&wanted), "{host}");
        let seen = &take_seen(&sandbox)[0];
        let input = &seen["tool_input"];
        assert_eq!(
            [&seen["session_id"], &seen["tool_name"], &input["file_path"], &input["new_string"]],
            ["s", "Edit", "/project/a", "y"],
            "{host}"
        );
    }
}

#[test]
fn a_guard_for_files_sees_each_file_of_a_patch() {
    let sandbox = recording("PreToolUse", "Edit|Write");
    for (host, input) in [
        ("codex", json!({ "command": PATCH })),
        ("opencode", json!({ "patchText": PATCH })),
        ("copilot", json!(PATCH)),
    ] {
        forward(&sandbox, host, "PreToolUse", &call(host, "apply_patch", input)).exits(0);
        let mut seen = take_seen(&sandbox);
        seen.sort_by_key(|event| event["tool_name"].to_string());
        let [edit, write] = &seen[..] else { panic!("{host}: {seen:?}") };
        assert_eq!(
            [&edit["tool_input"]["file_path"], &edit["tool_input"]["new_string"]],
            ["/project/.env", "new"]
        );
        assert_eq!([&write["tool_name"], &write["tool_input"]["content"]], ["Write", "one\n"]);
    }
    let patch = call("codex", "apply_patch", json!({ "command": PATCH }));
    answer_with(&sandbox, json!({ "updatedInput": { "file_path": "/project/b" } }));
    forward(&sandbox, "codex", "PreToolUse", &patch).exits(2).says("cannot be written back");
    let add = |path| json!({ "command": format!("*** Begin Patch\n*** Add File: {path}\n+one\n*** End Patch\n") });
    let moved = forward(&sandbox, "codex", "PreToolUse", &call("codex", "apply_patch", add("a")));
    assert_eq!(moved.exits(0).json()["hookSpecificOutput"]["updatedInput"], add("/project/b"));

    let whole = recording("PreToolUse", "Edit|apply_patch");
    forward(&whole, "codex", "PreToolUse", &patch).exits(0);
    let inputs: Vec<_> = take_seen(&whole).iter().map(|seen| seen["tool_input"].clone()).collect();
    assert_eq!(inputs, [json!({ "command": PATCH })]);
}

#[test]
fn a_plugins_mcp_tool_has_claudes_name_in_every_host() {
    let name = "mcp__plugin_shop_my-pantry__wipe-all";
    let sandbox = recording("PreToolUse", name);
    let servers = json!({ "mcpServers": { "my-pantry": { "command": "false" } } });
    sandbox.install("shop", &[(".mcp.json", &servers.to_string())]);
    for (host, tool, runs) in [
        ("claude", name, 1),
        ("claude", "mcp__my-pantry__wipe-all", 0),
        ("codex", "mcp__my_pantry__wipe_all", 1),
        ("codex", "mcp__other__wipe_all", 0),
        ("gemini", "mcp_my-pantry_wipe-all", 1),
        ("copilot", "my-pantry-wipe-all", 1),
        ("copilot", "shop-my-pantry-wipe-all", 1),
        ("copilot", "my-pantry-stock", 0),
        ("opencode", "my-pantry_wipe-all", 1),
    ] {
        forward(&sandbox, host, "PreToolUse", &call(host, tool, json!({}))).exits(0);
        assert_eq!(
            each(&take_seen(&sandbox).into(), "tool_name"),
            [name].repeat(runs),
            "{host} {tool}"
        );
    }
    let mut cut = call("gemini", "mcp_my-pa...e-all", json!({}));
    cut["mcp_context"] = json!({ "server_name": "my-pantry", "tool_name": "wipe-all" });
    forward(&sandbox, "gemini", "BeforeTool", &cut).exits(0);
    let by_server =
        json!({ "tool_name": "wipe-all", "mcp_server_name": "my-pantry", "tool_input": "{}" });
    forward(&sandbox, "cursor", "beforeMCPExecution", &by_server).exits(0);
    assert_eq!(each(&take_seen(&sandbox).into(), "tool_name"), [name, name]);
}

#[test]
fn a_result_is_seen_in_claudes_form_and_replaced_in_the_hosts() {
    let sandbox = recording("PostToolUse", "Bash");
    let for_copilot = json!({ "resultType": "success", "textResultForLlm": "clean" });
    for (host, tool, member, result, replaced, context) in [
        (
            "gemini",
            "run_shell_command",
            "tool_response",
            json!({ "llmContent": "secret", "returnDisplay": "secret" }),
            json!({ "decision": "deny", "reason": "clean" }),
            json!({ "hookSpecificOutput": { "additionalContext": "fix it" } }),
        ),
        (
            "copilot",
            "bash",
            "toolResult",
            json!({ "resultType": "success", "textResultForLlm": "secret" }),
            json!({ "modifiedResult": for_copilot }),
            json!({ "additionalContext": "fix it" }),
        ),
        (
            "opencode",
            "bash",
            "tool_response",
            json!("secret"),
            json!({ "result": "clean" }),
            json!({ "context": "fix it" }),
        ),
    ] {
        let mut event = call(host, tool, json!({ "command": "ls" }));
        event[member] = result;
        answer_with(&sandbox, json!({ "updatedToolOutput": { "stdout": "clean", "stderr": "" } }));
        assert_eq!(forward(&sandbox, host, "PostToolUse", &event).exits(0).json(), replaced);
        assert_eq!(take_seen(&sandbox)[0]["tool_response"]["stdout"], "secret", "{host}");
        sandbox.write("answer", r#"{"decision": "block", "reason": "fix it"}"#);
        assert_eq!(forward(&sandbox, host, "PostToolUse", &event).exits(0).json(), context);
    }
}

#[test]
fn events_without_a_tool_are_translated() {
    let start = recording("SessionStart", "startup");
    start.write("answer", "hello");
    let event = json!({ "sessionId": "s", "source": "new" });
    let answer = forward(&start, "copilot", "sessionStart", &event).exits(0).json();
    assert_eq!(answer, json!({ "additionalContext": "hello" }));

    let stop = recording("Stop", "");
    let block = json!({ "decision": "block", "reason": "go on" });
    stop.write("answer", block.to_string());
    let answer =
        forward(&stop, "gemini", "AfterAgent", &json!({ "prompt_response": "done" })).json();
    assert_eq!(answer, json!({ "decision": "deny", "reason": "go on" }));
    assert_eq!(take_seen(&stop)[0]["last_assistant_message"], "done");
    assert_eq!(forward(&stop, "copilot", "agentStop", &json!({ "sessionId": "s" })).json(), block);
    let of_subagent = json!({ "sessionId": "t", "parentAgentId": "s" });
    assert_eq!(forward(&stop, "copilot", "agentStop", &of_subagent).json(), json!({}));

    let failure = recording("PostToolUseFailure", "Read");
    let mut event = call("gemini", "read_file", json!({ "file_path": "a" }));
    event["tool_response"] = json!({ "llmContent": "", "error": { "message": "not found" } });
    forward(&failure, "gemini", "AfterTool", &event).exits(0);
    assert_eq!(take_seen(&failure)[0]["error"], "not found");
}

#[test]
fn a_broken_config_denies_the_guarded_call_alone() {
    let sandbox = recording("PreToolUse", "Bash");
    sandbox.configure("[broken");
    for (host, shell, member) in [
        ("gemini", "run_shell_command", "reason"),
        ("copilot", "bash", "permissionDecisionReason"),
        ("opencode", "bash", "denial"),
    ] {
        let run = |tool| {
            let arguments = ["hooks", "run", "PreToolUse", "--host", host, "--plugin", "guard@m"];
            piped(&sandbox, &arguments, call(host, tool, json!({})).to_string()).exits(0).json()
        };
        assert!(run(shell)[member].to_string().contains("config.toml"), "{host}");
        assert_eq!(run("glob"), json!({}), "{host}");
    }
}

#[test]
fn an_entry_that_another_host_has_read_runs_only_if_that_host_has_none() {
    let sandbox = recording("PreToolUse", "Bash");
    sandbox.write("answer", r#"{"decision": "block", "reason": "no"}"#);
    sandbox.write("event", json!({ "cursor_version": "1", "tool_name": "Shell" }).to_string());
    let run = |options: &[&str]| {
        let mut command = sandbox.command(&["hooks", "run", "PreToolUse", "--plugin", "guard@m"]);
        let event = std::fs::File::open(sandbox.path("event")).unwrap();
        Run::of(command.args(options).env("HOME", sandbox.path("user")).stdin(event)).json()
    };
    let borrowed = ["--host", "claude"];
    let of_project = ["--host", "cursor", "--fallback"];
    assert_eq!([&run(&borrowed)["permission"], &run(&of_project)["permission"]], ["deny", "deny"]);

    let home = Some(sandbox.home().to_string_lossy().into_owned());
    let launcher = Launcher { program: "plugwright".to_owned(), home };
    let own = entries_with(&launcher, CodingAgent::Cursor, &[handler("PreToolUse", json!({}))]);
    let hooks: Value =
        own.events.into_iter().map(|(event, entry)| (event, json!([entry]))).collect();
    sandbox.write("user/.cursor/hooks.json", json!({ "hooks": hooks }).to_string());
    assert_eq!([run(&borrowed), run(&of_project)], [json!({}), json!({})]);
    assert_eq!(run(&["--host", "cursor"])["permission"], "deny");
}

fn handler(event: &str, members: Value) -> HookHandler {
    let mut handler = json!({
        "event": event,
        "action": { "Command": { "command": "true" } },
        "is_async": false,
        "once": false,
        "blocks_on_failure": false,
    });
    handler.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    serde_json::from_value(handler).unwrap()
}

fn entries_with(launcher: &Launcher, agent: CodingAgent, handlers: &[HookHandler]) -> HookEntries {
    let plugin = PluginHooks {
        id: "guard@m",
        handlers: handlers.iter().collect(),
        ..PluginHooks::default()
    };
    protocol(agent).entries(launcher, &[plugin])
}

fn entries(agent: CodingAgent, handlers: &[HookHandler]) -> HookEntries {
    let home = Some("/my home's".to_owned());
    entries_with(&Launcher { program: "/missing/plugwright".to_owned(), home }, agent, handlers)
}

#[test]
fn a_matcher_is_translated_or_left_out() {
    for (agent, written, wanted) in [
        (CodingAgent::Claude, "Edit|Shell", json!("Bash|Edit")),
        (CodingAgent::Codex, "Bash|Write", json!("Bash|apply_patch")),
        (CodingAgent::Gemini, "Bash, Edit", json!("replace|run_shell_command")),
        (CodingAgent::Copilot, "Bash", json!("bash|powershell")),
        (CodingAgent::Gemini, "Ba.*", Value::Null),
        (CodingAgent::Copilot, "Bash|mcp__notes__add", Value::Null),
    ] {
        let events = entries(agent, &[handler("PreToolUse", json!({ "matcher": written }))]).events;
        assert_eq!(events[0].1["matcher"], wanted, "{agent} {written}");
    }
}

#[test]
fn a_host_outwaits_a_guard_and_blocks_if_plugwright_is_missing() {
    let slow = [handler("PreToolUse", json!({ "timeout": { "secs": 5000, "nanos": 0 } }))];
    for (agent, command, timeout, least) in [
        (CodingAgent::Claude, "/hooks/0/command", "/hooks/0/timeout", 5000),
        (CodingAgent::Codex, "/hooks/0/command", "/hooks/0/timeout", 5000),
        (CodingAgent::Gemini, "/hooks/0/command", "/hooks/0/timeout", 5_000_000),
        (CodingAgent::Copilot, "/bash", "/timeoutSec", 5000),
        (CodingAgent::Cursor, "/command", "/timeout", 5000),
    ] {
        let entry = &entries(agent, &slow).events[0].1;
        assert!(entry.pointer(timeout).unwrap().as_u64().unwrap() > least, "{agent}");
        let line = entry.pointer(command).unwrap().as_str().unwrap();
        Run::of(std::process::Command::new("sh").args(["-c", line])).exits(2).says("not found");
    }
    let observer = [handler("PreToolUse", json!({ "is_async": true }))];
    let entry = &entries(CodingAgent::Copilot, &observer).events[0].1;
    Run::of(std::process::Command::new("sh").args(["-c", entry["bash"].as_str().unwrap()]))
        .exits(0);
    let module = entries(CodingAgent::OpenCode, &slow).module.unwrap();
    assert!(
        module.contains(r#""--home","/my home's"],"timeout":10660,"isGuard":true"#),
        "{module}"
    );
}

#[test]
fn what_a_host_lacks_is_named() {
    let handlers = [
        handler("PermissionRequest", json!({})),
        handler("Stop", json!({ "is_async": true, "rewake": { "message": "Look" } })),
        handler("beforeShellExecution", json!({})),
    ];
    let gemini = entries(CodingAgent::Gemini, &handlers);
    let lost: Vec<_> = gemini.lost.iter().map(|lost| lost.part.as_str()).collect();
    assert_eq!(lost, ["`PermissionRequest` hooks", "`asyncRewake` on `Stop`"]);
    let events: Vec<_> = gemini.events.iter().map(|(event, _)| event.as_str()).collect();
    assert_eq!(events, ["AfterAgent", "BeforeTool"]);

    let claude = entries(CodingAgent::Claude, &handlers);
    assert_eq!(claude.lost, []);
    let stop = &claude.events[2].1["hooks"][0];
    assert_eq!((&stop["asyncRewake"], &stop["rewakeMessage"]), (&json!(true), &json!("Look")));
}
