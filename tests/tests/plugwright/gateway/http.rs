//! `serve --http`: who gets in, and what each client sees.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use plugwright_tests::{Sandbox, eventually, sandbox};
use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use super::client::*;
use super::fixture::*;

const TOKEN_FILE: &str = "state/gateway-token";

pub(super) struct Endpoint {
    pub(super) url: String,
    http: reqwest::blocking::Client,
    _process: Client,
}

struct Session<'a> {
    endpoint: &'a Endpoint,
    id: String,
}

impl Endpoint {
    /// Starts the gateway on a free port.
    pub(super) fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        let process = Client::start(sandbox, &[&["--http", "0"], options].concat());
        eventually("it listens", || log(sandbox, "serve").contains("/mcp"));
        let output = log(sandbox, "serve");
        let url = output.split_whitespace().find(|word| word.ends_with("/mcp")).unwrap().to_owned();
        let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        Self { url, http, _process: process }
    }

    fn post(&self, mut message: Value) -> RequestBuilder {
        message["jsonrpc"] = "2.0".into();
        self.http
            .post(&self.url)
            .header("accept", "application/json, text/event-stream")
            .json(&message)
    }

    fn initialize(&self, capabilities: Value) -> RequestBuilder {
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities });
        self.post(json!({ "id": 0, "method": "initialize", "params": params }))
    }

    fn session(&self, capabilities: Value) -> Session<'_> {
        let response = self.initialize(capabilities).send().unwrap();
        let id = response.headers()["mcp-session-id"].to_str().unwrap().to_owned();
        Session { endpoint: self, id }
    }

    fn stateless_call(&self, header_name: &str, params: Value) -> Response {
        self.post(
            json!({ "id": 1, "method": "tools/call", "params": stateless(json!({}), params) }),
        )
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "tools/call")
        .header("mcp-name", header_name)
        .send()
        .unwrap()
    }
}

impl Session<'_> {
    fn send(&self, message: Value) -> Response {
        self.endpoint.post(message).header("mcp-session-id", &self.id).send().unwrap()
    }

    /// The messages on the request's stream.
    fn request(&self, id: u64, method: &str, params: Value) -> impl Iterator<Item = Value> + use<> {
        let response = self.send(json!({ "id": id, "method": method, "params": params }));
        let lines = BufReader::new(response).lines().map(Result::unwrap);
        lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
    }

    fn reply(&self, method: &str, params: Value) -> Value {
        self.request(1, method, params).next().unwrap()
    }
}

#[test]
fn a_request_needs_the_token_and_a_local_host_and_origin() {
    let sandbox = sandbox!();
    let endpoint = Endpoint::start(&sandbox, &["-vv"]);
    let path = sandbox.home().join(TOKEN_FILE);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let token = sandbox.read(&path).trim().to_owned();
    let request = || endpoint.initialize(json!({}));
    let own_origin = endpoint.url.trim_end_matches("/mcp");
    for (request, status) in [
        (request(), 401),
        (request().bearer_auth(&token[1..]), 401),
        (endpoint.http.get(&endpoint.url), 401),
        (request().bearer_auth(&token).header("host", "example.invalid"), 403),
        (request().bearer_auth(&token).header("origin", "https://example.invalid"), 403),
        (request().bearer_auth(&token).header("origin", "null"), 403),
        (request().bearer_auth(&token).body("{"), 400),
        (request().bearer_auth(&token).body(format!("[{}0]", "0,".repeat(500_000))), 400),
        (request().bearer_auth(&token).header("origin", own_origin), 200),
    ] {
        assert_eq!(request.send().unwrap().status(), status);
    }
    assert!(!log(&sandbox, "serve").contains(&token));

    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    sandbox.run(&["serve", "--http", "0"]).exits(1).says("other users have access");
}

#[test]
fn only_loopback_goes_without_a_token() {
    let sandbox = sandbox!();
    let mut command = sandbox.command(&["serve", "--http", "0.0.0.0:0", "--no-token"]);
    plugwright_tests::Run::of(command.stdin(Stdio::null())).exits(2).says("loopback");
    sandbox.run(&["serve", "--http", "harbour"]).exits(2).says("127.0.0.1:");
    let endpoint = Endpoint::start(&sandbox, &["--no-token"]);
    assert!(endpoint.url.starts_with("http://127.0.0.1:"));
    assert_eq!(endpoint.initialize(json!({})).send().unwrap().status(), 200);
    assert!(!sandbox.home().join(TOKEN_FILE).exists());
}

#[test]
fn clients_share_a_process_and_nothing_else() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    let endpoint = Endpoint::start(&sandbox, &["--no-token", "--server", "tides"]);
    let asked = endpoint.session(json!({ "elicitation": {} }));
    let other = endpoint.session(json!({ "sampling": {} }));

    let mut waiting = asked.request(7, "tools/call", json!({ "name": "test_elicitation" }));
    let question = waiting.next().unwrap();
    assert_eq!(question["method"], "elicitation/create");
    let call = json!({ "name": "test_tool_with_progress", "_meta": { "progressToken": 1 } });
    let working = other.request(7, "tools/call", call);
    other.send(json!({ "id": question["id"], "result": accept(json!({ "username": "other" })) }));
    asked.send(json!({ "id": question["id"], "result": accept(json!({ "username": "asked" })) }));
    assert_has(text(&waiting.next().unwrap()["result"]), "asked");
    let methods = Vec::from_iter(working.map(|message| message["method"].clone()));
    let progress = json!("notifications/progress");
    assert_eq!(methods, [progress.clone(), progress.clone(), progress, Value::Null]);

    let task =
        asked.reply("tools/call", json!({ "name": "survey", "task": {} }))["result"]["task"].take();
    other.reply("tools/call", json!({ "name": "survey", "task": {} }));
    assert_eq!(asked.reply("tasks/list", json!({}))["result"]["tasks"], json!([task]));
    assert_eq!(
        other.reply("tasks/get", json!({ "taskId": task["taskId"] }))["error"]["code"],
        -32602
    );

    let result: Value =
        endpoint.stateless_call("inspect", json!({ "name": "inspect" })).json().unwrap();
    assert_eq!(result["result"]["unknownMember"], 2);
    assert_eq!(endpoint.stateless_call("show", json!({ "name": "inspect" })).status(), 400);
    assert_eq!(starts(&sandbox, "tides").len(), 1);
}

#[test]
fn one_client_s_approval_is_not_another_s() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    sandbox.configure(
        "[plugins.\"notes@m\".mcp_servers.notes]\ndefault_tools_approval_mode = \"prompt\"",
    );
    let endpoint = Endpoint::start(&sandbox, &["--no-token"]);
    let approving = endpoint.session(json!({ "elicitation": {} }));
    let call = json!({ "name": "notes__echo", "arguments": { "message": "hello" } });
    let mut waiting = approving.request(1, "tools/call", call.clone());
    let question = waiting.next().unwrap();
    approving.send(json!({ "id": question["id"], "result": accept(json!({ "approve": true })) }));
    assert_eq!(text(&waiting.next().unwrap()["result"]), "hello");
    assert_has(
        text(&endpoint.session(json!({})).reply("tools/call", call)["result"]),
        "was denied",
    );
}
