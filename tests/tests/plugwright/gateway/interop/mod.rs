//! Real clients in front of the gateway, and real servers behind it.

mod manual;
mod protocol;

use std::net::TcpListener;
use std::process::{Command, Stdio};

use plugwright::Host;
use plugwright::executor::{Environment, ExecServer};
use plugwright::manifest::SelectedCapabilityRoot;
use plugwright::registry::{Approval, Trust};
use plugwright_tests::{Run, Sandbox, eventually, hook, sandbox};
use serde_json::{Value, json};

use super::client::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_plugwright-test");

fn peer(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}"))
}

/// The words that start Codex with a throw-away home and, where this user may arrange it, no network.
fn codex(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    std::fs::create_dir_all(sandbox.path("codex")).unwrap();
    let can_unshare =
        Command::new("unshare").args(["-n", "true"]).output().is_ok_and(|run| run.status.success());
    let homes = [("CODEX_HOME", "codex"), ("HOME", "")]
        .map(|(name, folder)| format!("{name}={}", sandbox.path(folder).display()));
    let offline = ["unshare", "-n"].into_iter().filter(|_| can_unshare);
    let program = peer("PLUGWRIGHT_CODEX");
    homes
        .into_iter()
        .chain(offline.chain([&*program]).chain(arguments.iter().copied()).map(str::to_owned))
        .collect()
}

/// Codex's app server with what `connect` prints. Its model is a port of ours that never answers.
fn connected_codex(sandbox: &Sandbox) -> (Client, TcpListener) {
    let settings = sandbox.ok(&["connect", "codex", "--json"]).json();
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let provider = format!("name = 'mute'\nbase_url = 'http://{}'", model.local_addr().unwrap());
    let server = settings["mcp"]["text"].as_str().unwrap();
    sandbox.write(
        "codex/config.toml",
        format!("model_provider = 'mute'\n[model_providers.mute]\n{provider}\n{server}"),
    );
    sandbox.write("codex/hooks.json", settings["hooks"]["text"].as_str().unwrap());
    let mut command = Command::new("env");
    command.args(codex(sandbox, &["app-server"])).current_dir(sandbox.path(""));
    let mut codex = Client::of(command.stderr(Stdio::null()));
    let client = json!({ "name": "test", "version": "1" });
    codex.ask(
        "initialize",
        json!({ "clientInfo": client, "capabilities": { "experimentalApi": true } }),
    );
    codex.notify("initialized", Value::Null);
    (codex, model)
}

fn everything() -> String {
    json!({ "notes": { "command": peer("PLUGWRIGHT_MCP_EVERYTHING"), "startup_timeout_sec": 80 } })
        .to_string()
}

/// `notes` has server-everything, a guard and a command. `later` is on offer.
fn home() -> Sandbox {
    let sandbox = sandbox!();
    let files = [
        (".mcp.json", &*everything()),
        ("hooks/hooks.json", &hook("PreToolUse", GUARD)),
        ("commands/file.md", "File $ARGUMENTS."),
    ];
    install(&sandbox, "notes", &files);
    sandbox.publish("later", "1.0.0", &[(".mcp.json", &server(&sandbox, "later", &[]))]);
    sandbox.configure("[mcp]\nlisting_wait_sec = 80");
    sandbox
}

#[test]
#[ignore = "needs PLUGWRIGHT_PYTHON and PLUGWRIGHT_MCP_EVERYTHING"]
fn the_python_sdk_finds_calls_is_blocked_and_sees_an_install() {
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let (sandbox, mut python) = (home(), Command::new(peer("PLUGWRIGHT_PYTHON")));
        python.args(["-c", include_str!("client.py"), mode, PROGRAM]).arg(sandbox.home());
        Run::of(python.current_dir(sandbox.path("")).env("HOME", sandbox.path("")))
            .exits(0)
            .says(&format!("spoke {version}"));
    }
}

#[test]
#[ignore = "needs PLUGWRIGHT_CODEX and PLUGWRIGHT_MCP_EVERYTHING"]
fn codex_takes_the_settings_finds_calls_is_blocked_and_sees_an_install() {
    let sandbox = home();
    let (mut codex, _model) = connected_codex(&sandbox);
    let thread =
        codex.ask("thread/start", json!({ "cwd": sandbox.path("") }))["thread"]["id"].take();
    let status = codex
        .ask("mcpServerStatus/list", json!({ "threadId": thread, "serverName": "plugwright" }));
    assert_eq!(status["data"][0]["tools"].as_object().unwrap().len(), 5, "{status}");

    let mut call = |tool: &str, arguments: Value| {
        codex.ask(
            "mcpServer/tool/call",
            json!({
                "threadId": thread,
                "server": "plugwright",
                "tool": tool,
                "arguments": arguments,
            }),
        )
    };
    let name =
        call("tool_search", json!({ "query": "echo a message" }))["structuredContent"]["tools"][0]
            ["name"]
            .take();
    assert_eq!(
        text(&call("call_tool", json!({ "name": name, "arguments": { "message": "hello" } }))),
        "Echo: hello"
    );
    let blocked =
        call("call_tool", json!({ "name": name, "arguments": { "message": "a secret" } }));
    assert!(blocked["isError"] == true && text(&blocked).contains("no secrets here"), "{blocked}");
    sandbox.ok(&["add", "later", "--trust"]);
    assert_has(
        text(&call("tool_search", json!({ "query": "add a tool to the list" }))),
        "later__grow",
    );
}

#[test]
#[ignore = "needs PLUGWRIGHT_CODEX"]
fn a_plugin_s_hook_blocks_a_prompt_in_codex() {
    let sandbox = sandbox!();
    install(&sandbox, "guard", &[("hooks/hooks.json", &hook("UserPromptSubmit", GUARD))]);
    let (mut codex, _model) = connected_codex(&sandbox);
    let hooks =
        codex.ask("hooks/list", json!({ "cwds": [sandbox.path("")] }))["data"][0]["hooks"].take();
    assert_eq!(hooks.as_array().unwrap().len(), 11, "Codex knows every event");
    let reviewed = hooks.as_array().unwrap().iter().map(|hook| {
        format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"])
    });
    sandbox.write(
        "codex/config.toml",
        sandbox.read("codex/config.toml") + &String::from_iter(reviewed),
    );

    let thread =
        codex.ask("thread/start", json!({ "cwd": sandbox.path("") }))["thread"]["id"].take();
    codex.ask(
        "turn/start",
        json!({ "threadId": thread, "input": [{ "type": "text", "text": "tell a secret" }] }),
    );
    let is_ours = |said: &Value| {
        said["method"] == "hook/completed"
            && said["params"]["run"]["eventName"] == "userPromptSubmit"
    };
    let run = codex.wait_for(is_ours)["params"]["run"].take();
    assert!(run["status"] == "blocked" && run.to_string().contains("no secrets here"), "{run}");
}

#[test]
#[ignore = "needs PLUGWRIGHT_PYTHON"]
fn a_real_server_gives_an_app_s_tools_and_orchestrator_skills() {
    let (sandbox, port) =
        (sandbox!(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let mut python = Command::new(peer("PLUGWRIGHT_PYTHON"));
    let _server = Client::of(
        python.args(["-c", include_str!("apps.py"), &port.to_string()]).stderr(Stdio::null()),
    );
    eventually("it listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    sandbox
        .install("sailing", &[(".app.json", r#"{"apps": {"tides": {"id": "connector_tides"}}}"#)]);
    sandbox.configure(&format!("[apps]\nurl = \"http://127.0.0.1:{port}/mcp\"\n[skills]\ntimeout_sec = 80\n[mcp]\nlisting_wait_sec = 80"));

    let mut client = Client::start(&sandbox, &[]);
    assert_has(client.initialize("2025-11-25").to_string(), "harbour:moor: Moors a boat.");
    assert_has(
        text(&client.tool("skill_read", json!({ "skill": "harbour:moor" }))),
        "Tie up at both ends.",
    );
    assert_eq!(names(&client.search("sailing")["tools"]), ["tides__high_water"]);
    assert_eq!(
        text(&client.call("tides__high_water", json!({ "port": "Brest" }))),
        "Brest at noon"
    );
    assert_eq!(log(&sandbox, "serve"), "");
}

#[tokio::test]
#[ignore = "needs PLUGWRIGHT_CODEX and PLUGWRIGHT_MCP_EVERYTHING"]
async fn a_remote_root_s_server_runs_in_its_environment() {
    let sandbox = sandbox!();
    sandbox.publish("notes", "1.0.0", &[(".mcp.json", &everything())]);
    sandbox.configure("[mcp]\nlisting_wait_sec = 80");
    let remote = Environment::exec_server(ExecServer::new(
        "env",
        codex(&sandbox, &["exec-server", "--listen", "stdio"]),
    ));
    let host = Host::builder(sandbox.home())
        .with_environment("box", remote)
        .with_approval(|_| Approval::Once)
        .build()
        .unwrap();
    let root = SelectedCapabilityRoot::new(
        "notes",
        "box",
        sandbox.path("market/plugins/notes").to_str().unwrap(),
    );

    let untrusted = host
        .threads()
        .start(host.thread_settings().with_root(root.clone(), Trust::Untrusted))
        .await;
    assert!(untrusted.router().await.tool("mcp__notes__echo").is_none());
    let router = host
        .threads()
        .start(host.thread_settings().with_root(root, Trust::Trusted))
        .await
        .router()
        .await;
    let long = "é".repeat(20_000);
    assert!(
        router.call("mcp__notes__echo", json!({ "message": long })).await.output.to_text()
            == format!("Echo: {long}")
    );
    let variables: Value = serde_json::from_str(
        &router.call("mcp__notes__get-env", Value::Null).await.output.to_text(),
    )
    .unwrap();
    assert_eq!(
        variables["HOME"],
        json!(sandbox.path("")),
        "it has the variables of the exec-server, not ours"
    );
    host.shut_down().await;
}
