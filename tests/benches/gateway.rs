//! What `plugwright serve` adds to a call, and what it takes to answer `initialize`.
//!
//! With `PLUGWRIGHT_MCP_EVERYTHING`, that server is measured as well as the test server. With
//! `PLUGWRIGHT_BENCH_HOME`, that home is opened in place of a generated one; none of its servers starts.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use plugwright_tests::{Sandbox, sandbox, skill};
use serde_json::{Value, json};

const SERVER: &str = env!("CARGO_BIN_EXE_plugwright-test-server");
const WARM_UP: usize = 500;
const CALLS: usize = 3000;
const PLUGINS: usize = 316;
const STARTS: usize = 11;

/// The leanest client that there can be, so that it hides none of the gateway's share.
struct Peer {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    id: u64,
}

impl Peer {
    fn start(command: &mut Command) -> Self {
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

    fn time_echo(&mut self, call: &Value) -> Duration {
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
    fn footprint(&self) -> Option<(f64, usize)> {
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

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Plugins with skills and commands, and untrusted servers among them.
fn fill(sandbox: &Sandbox) {
    let text =
        skill(&"Does one kind of task, and says at some length when it should be used. ".repeat(4));
    let servers = json!({ "idle": { "command": SERVER } }).to_string();
    for number in 0..PLUGINS {
        let mut files = vec![
            ("skills/a/SKILL.md", &*text),
            ("skills/b/SKILL.md", &text),
            ("commands/c.md", &text),
        ];
        files.extend((number % 16 == 0).then_some((".mcp.json", &*servers)));
        sandbox.publish(&format!("plugin-{number}"), "1.0.0", &files);
    }
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "--all", "-m", "m"]);
}

fn initialize(sandbox: &Sandbox) {
    let mut command = sandbox.command(&["serve"]);
    let home = std::env::var_os("PLUGWRIGHT_BENCH_HOME")
        .inspect(|home| _ = command.env("PLUGWRIGHT_HOME", home));
    let start = |_| {
        let start = Instant::now();
        let peer = Peer::start(&mut command);
        (start.elapsed(), peer.footprint())
    };
    let (times, footprints): (Vec<_>, Vec<_>) = (0..STARTS).map(start).unzip();
    let what =
        home.map_or(format!("{PLUGINS} generated plugins"), |home| home.display().to_string());
    print!("initialize over {what}: {:.1?}", median(times));
    match footprints.into_iter().flatten().max_by(|one, other| one.0.total_cmp(&other.0)) {
        Some((size, children)) => println!(
            ", at most {size:.1} MB (target: 50), {children} processes started (target: 0)"
        ),
        None => println!(),
    }
}

/// The kinds of call take turns, so that the machine's load falls on both.
fn echo(sandbox: &Sandbox, name: &str, program: &str) {
    sandbox.publish(
        name,
        "1.0.0",
        &[(".mcp.json", &json!({ name: { "command": program } }).to_string())],
    );
    sandbox.ok(&["add", name, "--trust"]);
    let (mut server, mut gateway) =
        (Peer::start(&mut Command::new(program)), Peer::start(&mut sandbox.command(&["serve"])));
    let call = |name: &str, arguments| json!({ "name": name, "arguments": arguments });
    let arguments = json!({ "message": "hello" });
    let (direct, routed) = (
        call("echo", arguments.clone()),
        call("call_tool", call(&format!("{name}__echo"), arguments)),
    );
    // Two `cat`s do no work, so this is the least that any process in between can cost.
    let mut relay = cfg!(unix)
        .then(|| Peer::start(Command::new("sh").args(["-c", r#"cat | "$0" | cat"#, program])));
    let (mut bare, mut served, mut relayed) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..WARM_UP + CALLS {
        bare.push(server.time_echo(&direct));
        served.push(gateway.time_echo(&routed));
        relayed.extend(relay.as_mut().map(|relay| relay.time_echo(&direct)));
    }
    let (bare, served) = (median(bare.split_off(WARM_UP)), median(served.split_off(WARM_UP)));
    let ratio = served.div_duration_f64(bare);
    print!(
        "echo on {name}: {served:.1?} through serve, {bare:.1?} directly, {ratio:.2} times (target: 1.5)"
    );
    match relay {
        Some(_) => println!(
            "; a bare relay takes {:.2} times",
            median(relayed.split_off(WARM_UP)).div_duration_f64(bare)
        ),
        None => println!(),
    }
}

fn main() {
    let sandbox = sandbox!();
    fill(&sandbox);
    initialize(&sandbox);
    echo(&sandbox, "test-server", SERVER);
    match std::env::var("PLUGWRIGHT_MCP_EVERYTHING") {
        Ok(program) => echo(&sandbox, "server-everything", &program),
        Err(_) => println!("set PLUGWRIGHT_MCP_EVERYTHING to measure that server too"),
    }
}
