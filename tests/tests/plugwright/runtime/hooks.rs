//! `hooks run` and `hooks list`.

use plugwright_tests::{Run, Sandbox, sandbox};
use serde_json::{Value, json};

use super::support::*;

/// A sandbox whose one hook prints the file `answer`.
fn answering(event: &str) -> Sandbox {
    let sandbox = sandbox!();
    trusted_hook(&sandbox, "guard", event, "", "cat answer");
    sandbox
}

/// Forwards an event with the member by which `host` is known.
fn forward(sandbox: &Sandbox, host: &str, event: &str, answer: &Value) -> Run {
    sandbox.write("answer", answer.to_string());
    let members = match host {
        "codex" => json!({ "turn_id": "1" }),
        "cursor" => json!({ "conversation_id": "1" }),
        _ => json!({ "session_id": "1" }),
    };
    piped(sandbox, &["hooks", "run", event], members.to_string())
}

fn pre_tool_use(mut members: Value) -> Value {
    members["hookEventName"] = json!("PreToolUse");
    json!({ "hookSpecificOutput": members })
}

#[test]
fn a_denial_blocks_in_every_host_and_other_calls_pass() {
    let sandbox = sandbox!();
    trusted_hook(
        &sandbox,
        "guard",
        "PreToolUse",
        "Bash",
        "grep -q 'rm -rf' || exit 0; echo too risky >&2; exit 2",
    );
    sandbox
        .install("shady", &[("hooks/hooks.json", &plugwright_tests::hook("PreToolUse", "true"))]);
    let call = |tool: &str, command: &str| {
        json!({ "tool_name": tool, "tool_input": { "command": command } }).to_string()
    };
    let denied = pre_tool_use(
        json!({ "permissionDecision": "deny", "permissionDecisionReason": "too risky" }),
    );
    let for_cursor =
        json!({ "permission": "deny", "user_message": "too risky", "agent_message": "too risky" });
    for (host, event, tool, answer) in [
        ("claude", "PreToolUse", "Bash", &denied),
        ("codex", "PreToolUse", "Bash", &denied),
        ("cursor", "preToolUse", "Shell", &for_cursor),
    ] {
        let arguments = ["hooks", "run", event, "--host", host];
        let run =
            piped(&sandbox, &arguments, format!("\u{feff}{}\r\n", call(tool, "rm -rf x"))).exits(2);
        assert_eq!((&run.json(), &*run.stderr), (answer, "too risky\n"), "{host}");
        assert_eq!(piped(&sandbox, &arguments, call(tool, "ls")).exits(0).json(), json!({}));
        piped(&sandbox, &arguments, call("Read", "rm -rf x"))
            .exits(0)
            .says("`shady@m` is not trusted");
    }
    let run = sandbox
        .run(&["hooks", "run", "pretooluse", "--json", "--input", &call("Bash", "rm -rf x")])
        .exits(2)
        .json();
    assert_eq!((&run["event"], &run["decision"]), (&json!("PreToolUse"), &json!("deny")));
}

#[test]
fn no_host_gets_an_answer_that_it_would_take_for_consent() {
    let sandbox = answering("PreToolUse");
    let ask =
        pre_tool_use(json!({ "permissionDecision": "ask", "permissionDecisionReason": "sure?" }));
    assert_eq!(forward(&sandbox, "claude", "PreToolUse", &ask).exits(0).json(), ask);
    for host in ["codex", "cursor"] {
        forward(&sandbox, host, "PreToolUse", &ask).exits(2).says("sure?");
    }
    let stop = json!({ "continue": false, "stopReason": "enough" });
    assert_eq!(forward(&sandbox, "claude", "PreToolUse", &stop).exits(2).json()["continue"], false);
    assert_eq!(
        forward(&sandbox, "codex", "PreToolUse", &stop)
            .exits(2)
            .says("enough")
            .json()
            .get("continue"),
        None
    );

    let (allow, input) = (
        pre_tool_use(json!({ "permissionDecision": "allow" })),
        json!({ "command": "ls", "cwd": null }),
    );
    assert_eq!(forward(&sandbox, "claude", "PreToolUse", &allow).exits(0).json(), allow);
    assert_eq!(forward(&sandbox, "codex", "PreToolUse", &allow).exits(0).json(), json!({}));
    let change = pre_tool_use(json!({ "updatedInput": input }));
    assert_eq!(forward(&sandbox, "claude", "PreToolUse", &change).exits(0).json(), change);
    let allowed_change =
        pre_tool_use(json!({ "updatedInput": input, "permissionDecision": "allow" }));
    assert_eq!(forward(&sandbox, "codex", "PreToolUse", &change).exits(0).json(), allowed_change);
}

#[test]
fn each_event_is_answered_in_the_form_that_its_host_heeds() {
    let block = json!({ "decision": "block", "reason": "no" });
    let halt = json!({ "continue": false, "stopReason": "no" });
    let refusal = json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": { "behavior": "deny", "message": "no" } } });
    let context = json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": "hi" }, "systemMessage": "fyi" });
    for (host, event, answer, code, wanted) in [
        ("claude", "Stop", &block, 2, &block),
        (
            "claude",
            "Stop",
            &json!({ "decision": "block", "continue": false, "stopReason": "no" }),
            0,
            &halt,
        ),
        ("cursor", "stop", &block, 0, &json!({ "followup_message": "no" })),
        ("codex", "UserPromptSubmit", &block, 2, &block),
        (
            "cursor",
            "beforeSubmitPrompt",
            &block,
            2,
            &json!({ "continue": false, "user_message": "no" }),
        ),
        ("claude", "PermissionRequest", &refusal, 0, &refusal),
        ("codex", "SessionStart", &context, 0, &context),
        (
            "cursor",
            "sessionStart",
            &context,
            0,
            &json!({ "additional_context": "hi", "user_message": "fyi" }),
        ),
    ] {
        assert_eq!(
            &forward(&answering(event), host, event, answer).exits(code).json(),
            wanted,
            "{host} {event}"
        );
    }
}

#[test]
fn a_guarded_call_is_denied_when_hooks_cannot_run_and_other_events_only_fail() {
    let sandbox = answering("PreToolUse");
    piped(&sandbox, &["hooks", "run", "PreToolUse"], "{ cut").exits(2).says("not valid JSON");
    piped(&sandbox, &["hooks", "run", "Stop"], "[]").exits(1).says("not a JSON object");
    sandbox.run(&["hooks", "run", "PreToolUse", "--input", "{ cut"]).exits(1);
    sandbox.run(&["hooks", "run", "PreTolUse"]).exits(1).says("did you mean `PreToolUse`?");
    sandbox.configure("[broken");
    piped(&sandbox, &["hooks", "run", "PreToolUse"], "{}").exits(2).says("config.toml");
    piped(&sandbox, &["hooks", "run", "Stop"], "{}").exits(1);
}

#[test]
fn a_hook_that_ignores_a_large_event_is_ended_at_its_time_out() {
    let sandbox = sandbox!();
    let hooks = json!({ "hooks": { "PostToolUse": [{ "hooks": [{ "type": "command", "command": "sleep 3600", "timeout": 1 }] }] } });
    sandbox.install("deaf", &[("hooks/hooks.json", &hooks.to_string())]);
    sandbox.ok(&["trust", "deaf"]);
    let event = json!({ "tool_name": "Read", "tool_response": "x".repeat(2 << 20) });
    piped(&sandbox, &["hooks", "run", "PostToolUse"], event.to_string())
        .exits(0)
        .says("it was ended after");
}

#[test]
fn the_list_says_which_hooks_would_run() {
    let sandbox = answering("Stop");
    sandbox.install(
        "lacking",
        &[("hooks/hooks.json", &plugwright_tests::hook("SessionStart", "no-such-program"))],
    );
    sandbox.ok(&["trust", "lacking"]);
    sandbox
        .ok(&["hooks", "list"])
        .says("ready")
        .says("skipped")
        .says("`no-such-program` is not on the PATH");
    let listed = sandbox.ok(&["hooks", "list", "stop", "--json"]).json();
    assert_eq!(
        (each(&listed["hooks"], "plugin"), &listed["hooks"][0]["ready"]),
        (vec!["guard@m"], &json!(true))
    );
}

#[test]
fn hooks_run_in_the_project_that_the_sender_names() {
    let sandbox = sandbox!();
    trusted_hook(&sandbox, "where", "SessionStart", "", "cat place \"$CLAUDE_PROJECT_DIR/place\"");
    sandbox.write("project/place", "here ");
    let event = json!({ "conversation_id": "1", "workspace_roots": [sandbox.path("project")] });
    let run = piped(&sandbox, &["hooks", "run", "sessionStart"], event.to_string()).exits(0);
    assert_eq!(run.json(), json!({ "additional_context": "here here" }));
}

#[test]
fn a_replaced_result_reaches_each_host_in_its_own_form() {
    let sandbox = answering("PostToolUse");
    let blocks = json!([{ "type": "text", "text": "clean" }]);
    let run = |host: &str, tool: &str, response: &Value| {
        let event = json!({ "tool_name": tool, "tool_response": response });
        piped(&sandbox, &["hooks", "run", "PostToolUse", "--host", host], event.to_string())
            .exits(0)
            .json()
    };
    let secret = json!([{ "type": "text", "text": "secret" }]);
    for answer in [
        json!({ "hookSpecificOutput": { "updatedToolOutput": "clean" } }),
        json!({ "hookSpecificOutput": { "updatedMCPToolOutput": blocks } }),
        json!({ "updated_mcp_tool_output": { "content": blocks } }),
    ] {
        sandbox.write("answer", answer.to_string());
        let claude = run("claude", "mcp__s__echo", &secret);
        assert_eq!(claude["hookSpecificOutput"]["updatedToolOutput"], blocks);
        let output = json!({ "stdout": "secret", "stderr": "secret", "interrupted": false });
        assert_eq!(
            run("claude", "Bash", &output)["hookSpecificOutput"]["updatedToolOutput"],
            json!({ "stdout": "clean", "stderr": "", "interrupted": false })
        );
        assert_eq!(
            run("codex", "Bash", &secret),
            json!({ "decision": "block", "reason": "clean" })
        );
        assert_eq!(
            run("cursor", "MCP:echo", &secret)["updated_mcp_tool_output"]["content"],
            blocks
        );
        let warning = run("cursor", "Shell", &secret)["user_message"].to_string();
        assert!(warning.contains("cannot hide the original"), "{warning}");
    }
}

#[test]
fn an_event_with_half_an_emoji_reaches_the_hooks() {
    let sandbox = sandbox!();
    trusted_hook(&sandbox, "guard", "PreToolUse", "Bash", "exit 2");
    for (tool, code) in [("Bash", 2), ("Read", 0)] {
        let event = format!(r#"{{"tool_name":"{tool}","tool_input":{{"text":"\ud83d"}}}}"#);
        piped(&sandbox, &["hooks", "run", "PreToolUse"], event).exits(code);
    }
}

#[cfg(unix)]
#[test]
fn a_call_that_cursor_reports_twice_runs_each_handler_once() {
    let sandbox = sandbox!();
    let log = |word: &str| format!("echo {word} >> \"$CLAUDE_PROJECT_DIR/log\"");
    trusted_hook(&sandbox, "common", "PreToolUse", "Bash|mcp__s__.*", &log("common"));
    trusted_hook(&sandbox, "native", "beforeShellExecution", "", &log("native"));
    let fire = |events: &[(&str, &Value)]| {
        sandbox.write("log", "");
        for (name, members) in events {
            let arguments = ["hooks", "run", name, "--host", "cursor"];
            let mut command = sandbox.command(&arguments);
            sandbox.write("event", members.to_string());
            let event = std::fs::File::open(sandbox.path("event")).unwrap();
            Run::of(command.env("HOME", sandbox.path("user")).stdin(event)).exits(0);
        }
        let mut words: Vec<_> = sandbox.read("log").lines().map(str::to_owned).collect();
        words.sort();
        words.join(" ")
    };
    let tool_use = json!({ "tool_name": "Shell", "tool_input": { "command": "ls" } });
    let shell = [("preToolUse", &tool_use), ("beforeShellExecution", &json!({ "command": "ls" }))];
    assert_eq!(fire(&shell[..1]), "common native");
    assert_eq!(fire(&shell[1..]), "common native");

    let entry =
        |event| json!([{ "command": format!("plugwright hooks run {event} --host cursor") }]);
    let events = ["preToolUse", "beforeShellExecution", "beforeMCPExecution"];
    let hooks: Value = events.into_iter().map(|event| (event, entry(event))).collect();
    sandbox.write("user/.cursor/hooks.json", json!({ "hooks": hooks }).to_string());
    assert_eq!(fire(&shell), "common native");
    let mcp = [
        ("preToolUse", &json!({ "tool_name": "MCP:echo" })),
        ("beforeMCPExecution", &json!({ "tool_name": "echo", "mcp_server_name": "s" })),
    ];
    assert_eq!(fire(&mcp), "common");
}

#[cfg(unix)]
#[test]
fn more_hooks_than_descriptors_all_get_their_turn() {
    let sandbox = sandbox!();
    let handler = |n| json!({ "command": format!("echo {n} >> log") });
    let hooks = json!({ "PreToolUse": (0..100).map(handler).collect::<Vec<_>>() });
    sandbox.install("crowd", &[("hooks/hooks.json", &hooks.to_string())]);
    sandbox.ok(&["trust", "crowd"]);
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "ulimit -n 64; exec \"$0\" hooks run PreToolUse --input {}"]);
    let plain = sandbox.command(&[]);
    limited.arg(plain.get_program()).current_dir(sandbox.path(""));
    limited.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Run::of(limited.env_remove("CLAUDE_PROJECT_DIR")).exits(0);
    assert_eq!(sandbox.read("log").lines().count(), 100);
}
