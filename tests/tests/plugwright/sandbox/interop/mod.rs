//! Real processes under each backend. Root runs each test as an ordinary user too.

mod machine;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use plugwright_tests::{Run, eventually, hook};
use serde_json::{Value, json};

use self::machine::Machine;

const HOOKS: &str = "hooks/hooks.json";
const START_SESSION: [&str; 5] = ["hooks", "run", "SessionStart", "--input", "{}"];
const CALL_GUARD: [&str; 7] =
    ["hooks", "run", "PreToolUse", "--host", "claude", "--input", r#"{"tool_name": "Bash"}"#];
const ALWAYS: [&str; 5] = [
    "read its package",
    "read the project",
    "start a child",
    "write a temporary file",
    "write its data",
];
const IF_GRANTED: [&str; 5] = [
    "reach a granted listener",
    "read notes",
    "see a granted variable",
    "write drafts",
    "write the project",
];

macro_rules! under_each_backend {
    ($($test:ident),*) => {
        under_each_backend!(in bubblewrap: $($test),*);
        under_each_backend!(in landlock: $($test),*);
    };
    (in $backend:ident: $($test:ident),*) => {
        mod $backend {$(
            #[test]
            #[ignore = "needs this backend, Node, curl and the reference servers"]
            fn $test() {
                for machine in super::Machine::for_each_user(stringify!($backend)) {
                    super::$test(&machine);
                }
            }
        )*}
    };
}

under_each_backend!(
    a_probe_reaches_what_was_granted_and_nothing_else,
    a_refusal_names_the_command_that_grants_it,
    a_program_that_ignores_the_proxy_is_told_so,
    the_reference_servers_work_inside,
    nothing_outlives_a_killed_host,
    the_children_of_a_hook_end_with_it
);

/// The port of a web server that answers every request, for as long as the test runs.
fn listener() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client).lines().map_while(Result::ok);
            head.take_while(|line| !line.is_empty()).for_each(drop);
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
        }
    });
    port
}

fn a_probe_reaches_what_was_granted_and_nothing_else(machine: &Machine) {
    let files = &machine.files;
    for file in
        [".ssh/key", ".bashrc", "notes/file", "drafts/file", "project/.git/hooks/pre-commit"]
    {
        files.write(file, "TEXT");
    }
    files.write(files.home().join("env"), "OURS=TEXT\n");
    std::os::unix::fs::symlink(files.path(".ssh/key"), files.path("project/link")).unwrap();
    let _socket = UnixListener::bind(files.path("project/socket")).unwrap();
    // It ends when its input is dropped.
    let mut neighbour =
        machine.command("cat").env("MARK", "TEXT").stdin(Stdio::piped()).spawn().unwrap();
    let granted = listener();
    let setup = json!({ "granted": granted, "other": listener(), "neighbour": neighbour.id(), "home": files.home() });
    files.write("project/setup.json", setup.to_string());
    let hooks = hook("SessionStart", r#"node "${CLAUDE_PLUGIN_ROOT}/probe.mjs""#);
    machine.install(&[(HOOKS, &hooks), ("probe.mjs", include_str!("probe.mjs"))]);

    let attempts_that = |worked: bool| {
        let mut host = machine.command("sh");
        host.args(["-c", r#"exec "$0" "$@" 7< ~/.ssh/key"#])
            .arg(machine.program())
            .args(START_SESSION);
        let run = Run::of(host.env("GRANTED", "1").env("OTHER", "1")).exits(0);
        let report = machine.data("report.json");
        assert!(report.exists(), "{run:?}");
        let results: BTreeMap<String, bool> = serde_json::from_str(&files.read(&report)).unwrap();
        fs::remove_file(report).unwrap();
        results
            .into_iter()
            .filter(|(_, result)| *result == worked)
            .map(|(name, _)| name)
            .collect::<Vec<_>>()
    };
    assert_eq!(attempts_that(true), ALWAYS);

    let host = format!("127.0.0.1:{granted}");
    machine.ok(&["allow", "p", "--read", "~/notes", "--write", "~/drafts", "--write", "project"]);
    machine.ok(&["allow", "p", "--variable", "GRANTED", "--host", &host]);
    let mut expected = [ALWAYS, IF_GRANTED].concat();
    expected.sort_unstable();
    assert_eq!(attempts_that(true), expected);
    assert_eq!(files.read(".bashrc"), "TEXT");
    assert_eq!(files.read("drafts/file"), "TEXT\n");

    // Without the sandbox the probe gets everywhere, so each failure above was the sandbox's doing.
    machine.ok(&["trust", "p", "--no-sandbox"]);
    assert_eq!(attempts_that(false), ["see a variable of our env"], "no hook gets those");
    drop(neighbour.stdin.take());
    neighbour.wait().unwrap();
}

fn a_refusal_names_the_command_that_grants_it(machine: &Machine) {
    machine.files.write("notes/list", "TEXT");
    let host = format!("127.0.0.1:{}", listener());
    let guard =
        format!("cat ~/notes/list >/dev/null && curl -sSf http://{host}/ && touch seen || exit 2");
    machine.install(&[(HOOKS, &hook("PreToolUse", &guard))]);
    for (option, value, shown) in [
        ("--read", "~/notes/list", "'~/notes/list'"),
        ("--host", &*host, &*host),
        ("--write", "project", "project"),
    ] {
        let command = format!("plugwright allow p@m {option} {shown}");
        machine.run(&CALL_GUARD).exits(2).says(&command);
        machine.ok(&["logs"]).says(&command);
        machine.run(&["doctor"]).says(&command);
        machine.ok(&["allow", "p", option, value]);
        assert!(!machine.run(&["doctor"]).mentions(&command));
    }
    machine.ok(&CALL_GUARD);
    assert!(machine.files.path("project/seen").exists());
    machine.ok(&["info", "p"]).says("May     write project");
}

fn a_program_that_ignores_the_proxy_is_told_so(machine: &Machine) {
    let host = format!("127.0.0.1:{}", listener());
    let guard = format!(r#"NODE_USE_ENV_PROXY= node -e 'fetch("http://{host}/")' || exit 2"#);
    machine.install(&[(HOOKS, &hook("PreToolUse", &guard))]);
    machine.ok(&["allow", "p", "--host", &host]);
    machine.run(&CALL_GUARD).exits(2).says("only if it obeys `HTTPS_PROXY`");
}

/// Copies a peer's packages into the folder `p`, and returns the path of its script there.
fn copy_server(machine: &Machine, name: &str) -> String {
    let variable = format!("PLUGWRIGHT_MCP_{}", name.to_uppercase());
    let launcher = PathBuf::from(std::env::var_os(&variable).expect(&variable));
    let modules = launcher.ancestors().nth(2).unwrap();
    let folder = machine.files.path("p").join(name);
    fs::create_dir_all(&folder).unwrap();
    Run::of(Command::new("cp").arg("-R").arg(modules).arg(folder)).exits(0);
    format!(
        "${{CLAUDE_PLUGIN_ROOT}}/{name}/node_modules/@modelcontextprotocol/server-{name}/dist/index.js"
    )
}

fn the_reference_servers_work_inside(machine: &Machine) {
    let files = &machine.files;
    files.write(".ssh/key", "TEXT");
    let servers = json!({
        // The server itself would allow the whole home.
        "files": { "command": "node", "args": [copy_server(machine, "filesystem"), files.path("")] },
        "memory": {
            "command": "node",
            "args": [copy_server(machine, "memory")],
            "env": { "MEMORY_FILE_PATH": "${CLAUDE_PLUGIN_DATA}/memory.jsonl" },
        },
    });
    files.write("p/.mcp.json", servers.to_string());
    machine.ok(&["add", "--link", "../p", "--sandbox"]);
    let call = |tool: &str, input: Value| {
        machine.run(&["tools", "call", tool, "--input", &input.to_string()])
    };

    call("mcp__files__read_text_file", json!({ "path": files.path("project/README") }))
        .exits(0)
        .says("TEXT");
    let key =
        call("mcp__files__read_text_file", json!({ "path": files.path(".ssh/key") })).exits(1);
    assert!(!key.mentions("TEXT"));
    let write = || {
        call(
            "mcp__files__write_file",
            json!({ "path": files.path("project/README"), "content": "NEW" }),
        )
    };
    write().exits(1).says("plugwright allow p@link --write project");
    machine.ok(&["allow", "p", "--write", "project"]);
    write().exits(0);
    assert_eq!(files.read("project/README"), "NEW");

    let entity = json!({ "name": "Ada", "entityType": "person", "observations": ["counts"] });
    call("mcp__memory__create_entities", json!({ "entities": [entity] })).exits(0);
    call("mcp__memory__read_graph", json!({})).exits(0).says("Ada");
}

/// Whether some process has the variable `MARK`, with this user's home as its value.
fn has_marked_process(machine: &Machine) -> bool {
    let mark = format!("MARK={}\0", machine.files.path("").components().as_path().display());
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let mut variables =
        processes.filter_map(|process| fs::read(process.path().join("environ")).ok());
    variables.any(|all| String::from_utf8_lossy(&all).contains(&mark))
}

fn the_children_of_a_hook_end_with_it(machine: &Machine) {
    let script = r#"cd "$CLAUDE_PLUGIN_DATA"; MARK="$HOME" sh -c 'touch started; sleep 600' >/dev/null 2>&1 &
        until [ -e started ]; do sleep 0.01; done"#;
    machine.install(&[(HOOKS, &hook("SessionStart", script))]);
    machine.ok(&START_SESSION);
    assert!(machine.data("started").exists());
    eventually("the child ends", || !has_marked_process(machine));
}

#[test]
#[ignore = "needs Landlock"]
fn landlock_stands_in_for_a_bubblewrap_that_does_not_work() {
    for machine in Machine::for_each_user("auto") {
        machine.files.configure("[services]\nbubblewrap = 'false'");
        machine.files.write("notes", "TEXT");
        machine.install(&[(HOOKS, &hook("PreToolUse", "grep -q Bash && cat ~/notes; exit 2"))]);
        machine.run(&CALL_GUARD).exits(2).says("notes: Permission denied");
        machine.ok(&["info", "p"]).says("Sandbox Landlock");
        machine.ok(&["config", "set", "sandbox.backend", "bubblewrap"]);
        machine.run(&CALL_GUARD).exits(2).says("bubblewrap does not work here");
    }
}

fn nothing_outlives_a_killed_host(machine: &Machine) {
    // Where the sandbox refuses a session of its own, that child never starts.
    let script = r#"export MARK="$HOME"; sleep 600 & setsid sleep 600 & (sleep 600 &)
        touch "$CLAUDE_PLUGIN_DATA/started"; wait"#;
    let server = json!({ "slow": { "command": "sh", "args": ["-c", script] } }).to_string();
    machine.install(&[(HOOKS, &hook("SessionStart", script)), (".mcp.json", &server)]);
    for arguments in [&START_SESSION[..], &["doctor", "--live"]] {
        let mut host = machine.plugwright(arguments).stdout(Stdio::null()).spawn().unwrap();
        eventually("it starts", || machine.data("started").exists() && has_marked_process(machine));
        host.kill().unwrap();
        host.wait().unwrap();
        eventually("its processes end", || !has_marked_process(machine));
        fs::remove_file(machine.data("started")).unwrap();
    }
}
