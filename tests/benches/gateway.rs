//! What `plugwright serve` adds to a call, and what it takes to answer `initialize`.
//!
//! With `PLUGWRIGHT_MCP_EVERYTHING`, that server is measured as well as the test server. With
//! `PLUGWRIGHT_BENCH_HOME`, that home is opened in place of a generated one; none of its servers starts.
//! `PLUGWRIGHT_FASTMCP_PYTHON` names a Python with FastMCP, whose proxy is then measured beside ours.
//! `PLUGWRIGHT_BENCH_BINARY` names a `plugwright` to measure in place of the one that is built.

use std::process::Command;
use std::time::{Duration, Instant};

use plugwright_tests::{Peer, Sandbox, median, skill};
use serde_json::{Value, json};

const SERVER: &str = env!("CARGO_BIN_EXE_plugwright-test-server");
const WARM_UP: usize = 500;
const CALLS: usize = 3000;
const PLUGINS: usize = 316;
const STARTS: usize = 11;
const FASTMCP_PROXY: &str = "import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
create_proxy(StdioTransport(sys.argv[1], [])).run(show_banner=False)";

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

/// One way to a server's echo tool.
struct Route {
    label: &'static str,
    peer: Peer,
    call: Value,
    times: Vec<Duration>,
}

impl Route {
    fn new(label: &'static str, command: &mut Command, call: &Value) -> Self {
        Self { label, peer: Peer::start(command), call: call.clone(), times: Vec::new() }
    }
}

/// The routes take turns, so that the machine's load falls on all alike.
fn echo(sandbox: &Sandbox, name: &str, program: &str, fastmcp: Option<String>) {
    let servers = json!({ name: { "command": program } }).to_string();
    sandbox.publish(name, "1.0.0", &[(".mcp.json", &servers)]);
    sandbox.ok(&["add", name, "--trust"]);
    let call = |name: &str, arguments| json!({ "name": name, "arguments": arguments });
    let arguments = json!({ "message": "hello" });
    let direct = call("echo", arguments.clone());
    let indirect = call("call_tool", call(&format!("{name}__echo"), arguments));
    let mut routes = vec![
        Route::new("directly", &mut Command::new(program), &direct),
        Route::new("serve --server", &mut sandbox.command(&["serve", "--server", name]), &direct),
        Route::new("serve", &mut sandbox.command(&["serve"]), &indirect),
    ];
    if cfg!(unix) {
        // Two `cat`s do no work, so this is the least that any process in between can cost.
        let script = ["-c", r#"cat | "$0" | cat"#, program];
        routes.push(Route::new("a bare relay", Command::new("sh").args(script), &direct));
    }
    if let Some(python) = fastmcp {
        let mut proxy = Command::new(python);
        proxy.args(["-c", FASTMCP_PROXY, program]).env("HOME", sandbox.path(""));
        routes.push(Route::new("FastMCP's proxy", &mut proxy, &direct));
    }
    for round in 0..WARM_UP + CALLS {
        for route in &mut routes {
            let time = route.peer.time_echo(&route.call);
            if round >= WARM_UP {
                route.times.push(time);
            }
        }
    }
    println!("echo on {name} (target for serve --server on server-everything: 2 times, 40 MB)");
    let direct_time = median(routes[0].times.clone());
    for Route { label, peer, times, .. } in routes {
        let time = median(times);
        print!("  {label}: {time:.1?}, {:.2} times", time.div_duration_f64(direct_time));
        match peer.footprint() {
            Some((size, _)) => println!(", {size:.1} MB"),
            None => println!(),
        }
    }
}

fn main() {
    let binary = std::env::var_os("PLUGWRIGHT_BENCH_BINARY");
    let sandbox = Sandbox::new(binary.unwrap_or(env!("CARGO_BIN_EXE_plugwright-test").into()));
    fill(&sandbox);
    initialize(&sandbox);
    echo(&sandbox, "test-server", SERVER, None);
    match std::env::var("PLUGWRIGHT_MCP_EVERYTHING") {
        Ok(program) => {
            let fastmcp = std::env::var("PLUGWRIGHT_FASTMCP_PYTHON").ok();
            echo(&sandbox, "server-everything", &program, fastmcp);
        }
        Err(_) => println!("set PLUGWRIGHT_MCP_EVERYTHING to measure that server too"),
    }
}
