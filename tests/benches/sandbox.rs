//! What the sandbox adds to the start of a hook, and to a warm call of a server.
//!
//! `PLUGWRIGHT_SANDBOX_RUNTIME` names the `srt` of `@anthropic-ai/sandbox-runtime`, which then starts
//! the same command. `PLUGWRIGHT_BENCH_BINARY` names a `plugwright` to measure in place of the one
//! that is built. The routes take turns, so that the machine's load falls on all alike.

use std::process::Command;
use std::time::{Duration, Instant};

use plugwright_tests::{Peer, Run, Sandbox, hook, median};
use serde_json::json;

const SERVER: &str = env!("CARGO_BIN_EXE_plugwright-test-server");
const BACKENDS: &[&str] =
    if cfg!(target_os = "linux") { &["bubblewrap", "landlock"] } else { &["seatbelt"] };
const HOOK: &str = "cat README || exit 2";
const STARTS: usize = 21;
const WARM_UP: usize = 500;
const CALLS: usize = 5000;

/// A home with one plugin, and a project to run it in.
struct Setup {
    label: &'static str,
    files: Sandbox,
}

impl Setup {
    fn new(backend: Option<&'static str>) -> Self {
        let binary = std::env::var_os("PLUGWRIGHT_BENCH_BINARY");
        let files = Sandbox::new(binary.unwrap_or(env!("CARGO_BIN_EXE_plugwright-test").into()));
        let servers = json!({ "test": { "command": SERVER } }).to_string();
        files.write("project/README", "");
        files.install(
            "p",
            &[("hooks/hooks.json", &hook("PreToolUse", HOOK)), (".mcp.json", &servers)],
        );
        files.configure(&format!("[sandbox]\nbackend = '{}'", backend.unwrap_or("auto")));
        files.ok(&["trust", "p", if backend.is_some() { "--sandbox" } else { "--no-sandbox" }]);
        Self { label: backend.unwrap_or("unconfined"), files }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.files.command(arguments);
        command.current_dir(self.files.path("project"));
        command
    }
}

/// The median time of each route, after `warm_up` rounds that do not count.
fn in_turns<Route>(
    routes: &mut [Route],
    warm_up: usize,
    rounds: usize,
    time: impl Fn(&mut Route) -> Duration,
) -> Vec<Duration> {
    let mut times = vec![Vec::new(); routes.len()];
    for _ in 0..warm_up + rounds {
        for (route, times) in routes.iter_mut().zip(&mut times) {
            times.push(time(route));
        }
    }
    times.into_iter().map(|mut times| median(times.split_off(warm_up))).collect()
}

fn start_a_hook(setups: &[Setup]) {
    let fire =
        ["hooks", "run", "PreToolUse", "--host", "claude", "--input", r#"{"tool_name": "Bash"}"#];
    let mut commands: Vec<_> = setups.iter().map(|setup| setup.command(&fire)).collect();
    if let Some(program) = std::env::var_os("PLUGWRIGHT_SANDBOX_RUNTIME") {
        let files = &setups[0].files;
        let mut runtime = Command::new(program);
        runtime.args(["-c", HOOK]).env("HOME", files.path("")).current_dir(files.path("project"));
        commands.push(runtime);
    }
    let times = in_turns(&mut commands, 1, STARTS, |command| {
        let start = Instant::now();
        Run::of(command).exits(0);
        start.elapsed()
    });
    println!("a whole `hooks run` with one hook (target: 20 times as fast as sandbox-runtime)");
    let runtime = times.get(setups.len());
    for (setup, time) in setups.iter().zip(&times) {
        let ratio =
            runtime.map(|other| format!(", {:.1} times as fast", other.div_duration_f64(*time)));
        println!("  {}: {time:.1?}{}", setup.label, ratio.unwrap_or_default());
    }
    match runtime {
        Some(time) => println!("  sandbox-runtime: {time:.1?}"),
        None => println!("  set PLUGWRIGHT_SANDBOX_RUNTIME to measure that too"),
    }
}

fn call_a_server(setups: &[Setup]) {
    let start = |setup: &Setup| {
        Peer::start(&mut setup.command(&["serve", "--server", "test", "--no-hooks"]))
    };
    let mut peers: Vec<_> = setups.iter().map(start).collect();
    let call = json!({ "name": "echo", "arguments": { "message": "hello" } });
    let times = in_turns(&mut peers, WARM_UP, CALLS, |peer| peer.time_echo(&call));
    println!("a warm call through `serve --server` (target: 1.1 times an unconfined one)");
    for (setup, time) in setups.iter().zip(&times) {
        println!("  {}: {time:.1?}, {:.2} times", setup.label, time.div_duration_f64(times[0]));
    }
}

fn main() {
    let backends = [None].into_iter().chain(BACKENDS.iter().copied().map(Some));
    let setups: Vec<_> = backends.map(Setup::new).collect();
    start_a_hook(&setups);
    call_a_server(&setups);
}
