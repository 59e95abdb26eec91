//! An MCP server on stdio, as a benchmark talks to it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// The leanest client that there can be, so that it hides none of the gateway's share.
pub struct Peer {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    id: u64,
}

impl Peer {
    /// Starts a server, and shakes hands with it.
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("it starts");
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("it has pipes");
        let mut peer = Self { child, input, output: BufReader::new(output), id: 0 };
        let client = json!({ "name": "bench", "version": "1" });
        peer.ask(
            "initialize",
            &json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        writeln!(peer.input, "{initialized}").expect("it reads");
        peer
    }

    fn ask(&mut self, method: &str, parameters: &Value) -> Value {
        self.id += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": self.id, "method": method, "params": parameters });
        self.input.write_all(format!("{request}\n").as_bytes()).expect("it reads");
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).expect("it writes");
            let mut message: Value = serde_json::from_str(&line).expect("it writes a message");
            if message["id"] == self.id {
                return message["result"].take();
            }
        }
    }

    /// How long one call of an echo tool with the message `hello` takes.
    pub fn time_echo(&mut self, call: &Value) -> Duration {
        let start = Instant::now();
        let result = self.ask("tools/call", call);
        let time = start.elapsed();
        assert!(
            result["content"][0]["text"].as_str().is_some_and(|text| text.ends_with("hello")),
            "{result}"
        );
        time
    }

    /// Its highest resident size in MB, and its number of children, where the system tells.
    pub fn footprint(&self) -> Option<(f64, usize)> {
        let read =
            |name: &str| std::fs::read_to_string(format!("/proc/{}/{name}", self.child.id())).ok();
        let status = read("status")?;
        let kibibytes: f64 =
            status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
        let children =
            Command::new("pgrep").args(["-P", &self.child.id().to_string()]).output().ok()?.stdout;
        Some((kibibytes * 1024.0 / 1e6, children.lines().count()))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
