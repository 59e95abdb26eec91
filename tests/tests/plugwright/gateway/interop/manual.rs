//! Runs the hosts that the manual shows in Python and TypeScript, with a scripted model and user.

use std::process::Command;

use plugwright_tests::{Run, Sandbox, hook, sandbox, skill};

use super::super::client::*;
use super::super::http::Endpoint;
use super::peer;

const PAGE: &str = include_str!("../../../../../docs/other-languages.md");
const HOOK: &str = r#"case "$(cat)" in
*secret*) echo "no secrets here" >&2; exit 2;;
*risky*) echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}';;
esac"#;

fn code_in(language: &str) -> &'static str {
    let (_, rest) = PAGE.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

/// Runs a host against a gateway. Its last two arguments are the address and the token's file.
fn check(sandbox: &Sandbox, host: &mut Command) {
    let files = [
        (".mcp.json", &*server(sandbox, "notes", &[])),
        ("hooks/hooks.json", &hook("PreToolUse", HOOK)),
        ("skills/filing/SKILL.md", &skill("Files a note.")),
    ];
    install(sandbox, "notes", &files);
    sandbox.configure("[mcp]\nlisting_wait_sec = 80");
    let endpoint = Endpoint::start(sandbox, &[]);
    host.arg(&endpoint.url).arg(sandbox.home().join("state/gateway-token"));
    let seen = Run::of(host.env("HOME", sandbox.path(""))).exits(0).json();
    assert_has(seen["instructions"].to_string(), "Files a note.");
    let expected = ["hello", "no secrets here", "risky but approved", "did not approve"];
    for (position, text) in expected.into_iter().enumerate() {
        assert_has(seen["results"][position]["text"].to_string(), text);
        assert_eq!(seen["results"][position]["isError"], position % 2 == 1, "{seen}");
    }
}

#[test]
#[ignore = "needs PLUGWRIGHT_PYTHON"]
fn the_python_host_finds_calls_is_blocked_and_asks_its_user() {
    let sandbox = sandbox!();
    sandbox.write("host/host.py", code_in("python"));
    sandbox.write("host/driver.py", include_str!("driver.py"));
    check(&sandbox, Command::new(peer("PLUGWRIGHT_PYTHON")).arg(sandbox.path("host/driver.py")));
}

#[test]
#[ignore = "needs PLUGWRIGHT_TYPESCRIPT_SDK and PLUGWRIGHT_TSC"]
fn the_typescript_host_finds_calls_is_blocked_and_asks_its_user() {
    let sandbox = sandbox!();
    sandbox.write("host/host.mts", code_in("typescript"));
    sandbox.write("host/driver.mjs", include_str!("driver.mjs"));
    let modules = format!("{}/node_modules", peer("PLUGWRIGHT_TYPESCRIPT_SDK"));
    std::os::unix::fs::symlink(modules, sandbox.path("host/node_modules")).unwrap();
    let mut tsc = Command::new(peer("PLUGWRIGHT_TSC"));
    tsc.args(["--strict", "--skipLibCheck", "--module", "nodenext", "host.mts"]);
    Run::of(tsc.current_dir(sandbox.path("host"))).exits(0);
    check(&sandbox, Command::new("node").arg(sandbox.path("host/driver.mjs")));
}
