//! A client of `plugwright serve` that writes its lines by hand, and plugins to try it on.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use plugwright_tests::{Sandbox, eventually};
use serde_json::{Value, json};

pub(super) const SERVER: &str = env!("CARGO_BIN_EXE_plugwright-test-server");
/// It only ends a test that would otherwise hang.
const TIMEOUT: Duration = Duration::from_secs(90);

/// A hook that blocks a call with the word "secret" in it, and logs what it is sent.
pub(super) const GUARD: &str = r#"event=$(cat); echo "$event" >> "$CLAUDE_PROJECT_DIR/hook.log"
case "$event" in *secret*) echo "no secrets here" >&2; exit 2;; esac"#;

pub(super) struct Client {
    pub(super) child: Child,
    input: Option<ChildStdin>,
    output: Receiver<String>,
    /// What has come and has not been waited for.
    pub(super) unread: Vec<Value>,
    last_id: u64,
}

impl Client {
    /// Starts the gateway, whose stderr goes to `serve.log`.
    pub(super) fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        let mut command = sandbox.command(&[&["serve"], options].concat());
        Self::of(command.stderr(std::fs::File::create(sandbox.path("serve.log")).unwrap()))
    }

    pub(super) fn of(command: &mut std::process::Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, output)) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { input: child.stdin.take(), child, output, unread: Vec::new(), last_id: 0 }
    }

    pub(super) fn connect(sandbox: &Sandbox, options: &[&str]) -> Self {
        let mut client = Self::start(sandbox, options);
        client.initialize("2025-11-25");
        client
    }

    pub(super) fn initialize(&mut self, version: &str) -> Value {
        self.shake_hands(version, json!({}))
    }

    pub(super) fn initialize_with(&mut self, capabilities: Value) -> Value {
        self.shake_hands("2025-11-25", capabilities)
    }

    fn shake_hands(&mut self, version: &str, capabilities: Value) -> Value {
        let client = json!({ "name": "test", "version": "1" });
        let result = self.ask(
            "initialize",
            json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": client }),
        );
        self.notify("notifications/initialized", json!({}));
        result
    }

    /// Answers the gateway's next request of this method, and returns its parameters.
    pub(super) fn answer(&mut self, method: &str, result: Value) -> Value {
        let mut request = self.wait_for(|message| message["method"] == method);
        self.write(format!(
            "{}\n",
            json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })
        ));
        request["params"].take()
    }

    pub(super) fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub(super) fn notify(&mut self, method: &str, parameters: Value) {
        self.write(format!(
            "{}\n",
            json!({ "jsonrpc": "2.0", "method": method, "params": parameters })
        ));
    }

    pub(super) fn send(&mut self, method: &str, parameters: Value) -> u64 {
        self.last_id += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": parameters });
        self.write(format!("{request}\n"));
        self.last_id
    }

    pub(super) fn wait_for(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(position) = self.unread.iter().position(&fits) {
                return self.unread.remove(position);
            }
            let line = self
                .output
                .recv_timeout(TIMEOUT)
                .unwrap_or_else(|why| panic!("{why}: {:?}", self.unread));
            self.unread.push(serde_json::from_str(&line).expect("stdout has only messages"));
        }
    }

    pub(super) fn reply(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    pub(super) fn notification(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == format!("notifications/{method}"))["params"]
            .take()
    }

    #[track_caller]
    pub(super) fn ask(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.send(method, parameters);
        let mut reply = self.reply(id);
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    pub(super) fn refusal(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.send(method, parameters);
        self.reply(id)["error"].take()
    }

    /// Calls a tool of the menu.
    #[track_caller]
    pub(super) fn tool(&mut self, name: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({ "name": name, "arguments": arguments }))
    }

    /// Calls a tool through `call_tool`.
    #[track_caller]
    pub(super) fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.tool("call_tool", json!({ "name": name, "arguments": arguments }))
    }

    pub(super) fn echo(&mut self, server: &str, message: &str) -> String {
        text(&self.call(&format!("{server}__echo"), json!({ "message": message })))
    }

    pub(super) fn search(&mut self, query: &str) -> Value {
        self.tool("tool_search", json!({ "query": query }))["structuredContent"].take()
    }

    pub(super) fn menu(&mut self) -> Vec<String> {
        names(&self.ask("tools/list", json!({}))["tools"])
    }

    pub(super) fn close(&mut self) {
        self.input = None;
    }

    pub(super) fn exit_code(&mut self) -> Option<i32> {
        eventually("it exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A `.mcp.json` with the test server, which logs to `<name>.log`.
pub(super) fn server(sandbox: &Sandbox, name: &str, options: &[&str]) -> String {
    let log = sandbox.path(format!("{name}.log"));
    json!({ name: { "command": SERVER, "args": ([&["--log", log.to_str().unwrap()], options].concat()) } }).to_string()
}

/// Installs and trusts a plugin.
pub(super) fn install(sandbox: &Sandbox, name: &str, files: &[(&str, &str)]) {
    sandbox.publish(name, "1.0.0", files);
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", &format!("{name}@m"), "--trust"]);
}

/// Installs and trusts a plugin with the test server under the same name.
pub(super) fn install_server(sandbox: &Sandbox, name: &str, options: &[&str]) {
    install(sandbox, name, &[(".mcp.json", &server(sandbox, name, options))]);
}

/// Tools that the official TypeScript SDK refuses.
pub(super) fn malformed_tools() -> Value {
    let members = json!({ "properties": { "a": true, "b": false }, "required": ["a", 1] });
    let kinds = json!({ "type": ["object", "null"], "properties": [], "required": null });
    let dangling = json!({ "type": "object", "properties": { "a": { "$ref": "#/$defs/absent" } } });
    json!([
        { "name": "odd_text", "inputSchema": { "type": "string" } },
        { "name": "odd_members", "inputSchema": members, "outputSchema": dangling },
        { "name": "odd_kinds", "inputSchema": kinds, "outputSchema": { "description": "anything" } },
        { "name": "odd_details", "title": 1, "icons": [{}], "annotations": { "readOnlyHint": "yes" } },
    ])
}

pub(super) fn log(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(format!("{name}.log"))).unwrap_or_default()
}

/// The ids of the processes that a test server has had.
pub(super) fn starts(sandbox: &Sandbox, name: &str) -> Vec<String> {
    log(sandbox, name)
        .lines()
        .filter_map(|line| Some(line.strip_prefix("start ")?.to_owned()))
        .collect()
}

/// A process that has ended and awaits its parent counts as gone.
pub(super) fn is_alive(pid: &str) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .unwrap()
        .stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

pub(super) fn text(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap().iter();
    Vec::from_iter(blocks.filter_map(|block| block["text"].as_str())).join("\n")
}

pub(super) fn names(items: &Value) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
pub(super) fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no `{part}` in: {}", text.as_ref());
}
