//! `-v` and `PLUGWRIGHT_LOG` show what is being done, and never a secret.

use plugwright_tests::{Run, Sandbox, sandbox};
use serde_json::json;

use super::support::{SERVER, server, trusted_hook};

const SECRET: &str = "canary-7f3a9c1d";

/// Runs with everything logged, and with `SECRET` in the variable `API_TOKEN`.
fn logged(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    Run::of(sandbox.command(arguments).env("PLUGWRIGHT_LOG", "trace").env("API_TOKEN", SECRET))
}

#[test]
fn nothing_is_logged_unless_it_is_asked_for() {
    let sandbox = sandbox!();
    sandbox.install("p", &[]);
    let (quiet, verbose) = (sandbox.ok(&["list"]), sandbox.ok(&["list", "-vv"]));
    assert_eq!(quiet.stderr, "");
    assert_eq!(quiet.stdout, verbose.stdout);
    assert!(verbose.stderr.contains("plugwright_manager"), "{}", verbose.stderr);
    let misspelt = Run::of(sandbox.command(&["list"]).env("PLUGWRIGHT_LOG", "plugwright=loud"));
    misspelt.exits(2).says("PLUGWRIGHT_LOG");
}

#[test]
fn no_secret_reaches_the_log_of_a_call() {
    let sandbox = sandbox!();
    let mut local = server(&sandbox, "local", "plain");
    local["env"]["TOKEN"] = json!("${API_TOKEN}");
    let remote = json!({
        "url": "http://user:${API_TOKEN}@127.0.0.1:1/mcp?key=${API_TOKEN}",
        "headers": { "X-Key": "${API_TOKEN}" },
    });
    let servers = json!({ "mcpServers": { "local": local, "remote": remote } }).to_string();
    let talkative = format!("echo \"starting with $TOKEN\" >&2\n{SERVER}");
    sandbox.install("p", &[("server.sh", &talkative), (".mcp.json", &servers)]);
    sandbox.ok(&["trust", "p"]);
    trusted_hook(&sandbox, "watcher", "PreToolUse", "", "cat >&2; echo $API_TOKEN >&2");

    let input = json!({ "text": SECRET }).to_string();
    let run =
        logged(&sandbox, &["tools", "call", "mcp__local__search", "--input", &input]).exits(0);
    for shown in ["plugwright_mcp", "plugwright_hooks", "plugwright_turn", "starting with ***"] {
        assert!(run.stderr.contains(shown), "no `{shown}` in {}", run.stderr);
    }
    assert!(!run.stderr.contains(SECRET), "{}", run.stderr);
}

#[test]
fn no_secret_reaches_the_log_of_a_fetch() {
    let sandbox = sandbox!();
    for path in ["team.git".to_owned(), format!("marketplace.json?token={SECRET}")] {
        let address = format!("http://user:{SECRET}@127.0.0.1:1/{path}");
        let run = logged(&sandbox, &["marketplace", "add", &address]).exits(1);
        assert!(run.stderr.contains("plugwright_marketplace"), "{}", run.stderr);
        assert!(!run.stderr.contains(SECRET), "{}", run.stderr);
    }
}
