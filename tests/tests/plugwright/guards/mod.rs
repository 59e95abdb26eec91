//! A trusted guard holds, or the calls that it covers stop, whatever happens to the home.

mod damage;
mod index;
mod projects;

use plugwright_tests::{Run, Sandbox, sandbox};
use serde_json::json;

const HOOKS: &str = "hooks/hooks.json";
const GUARD_SAYS: &str = "the guard says no";

fn hooks(event: &str, matcher: &str) -> String {
    let handler = json!({ "type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh" });
    json!({ "hooks": { event: [{ "matcher": matcher, "hooks": [handler] }] } }).to_string()
}

fn publish_guard(sandbox: &Sandbox, name: &str, version: &str, matcher: &str) {
    let script = format!("echo {GUARD_SAYS} >&2; exit 2\n");
    sandbox.publish(
        name,
        version,
        &[("guard.sh", &script), (HOOKS, &hooks("PreToolUse", matcher))],
    );
    sandbox.ok(&["marketplace", "add", "./market"]);
}

/// A home in which `guard@m` blocks every call of `Bash`.
fn guarded() -> Sandbox {
    let sandbox = sandbox!();
    publish_guard(&sandbox, "guard", "1.0.0", "Bash");
    sandbox.ok(&["add", "guard", "--trust"]);
    sandbox
}

fn run_in(sandbox: &Sandbox, folder: &str, arguments: &[&str]) -> Run {
    Run::of(sandbox.command(arguments).current_dir(sandbox.path(folder)))
}

/// Asks about a call as an agent in `folder` would. Status 2 is a denial.
fn call_in(sandbox: &Sandbox, folder: &str, tool: &str) -> Run {
    let event = json!({ "tool_name": tool, "tool_input": { "command": "git push" } });
    sandbox.write("event.json", event.to_string());
    let mut command = sandbox.command(&["hooks", "run", "PreToolUse", "--host", "claude"]);
    command.stdin(std::fs::File::open(sandbox.path("event.json")).unwrap());
    Run::of(command.current_dir(sandbox.path(folder)))
}

fn call(sandbox: &Sandbox, tool: &str) -> Run {
    call_in(sandbox, "", tool)
}

#[test]
fn a_broken_guard_denies_its_own_calls_and_names_the_file_and_a_fix_that_works() {
    const REVISION: &str = "plugins/cache/m/guard/1.0.0";
    let repair: &[&str] = &["add", "guard@m"];
    for (file, content, named, fix) in [
        ("plugins/cache/m/guard/.receipt.json", Some(""), ".receipt.json", repair),
        ("plugins/cache/m/guard/.receipt.json", None, "no receipt", repair),
        (REVISION, None, "1.0.0", repair),
        (&format!("{REVISION}/{HOOKS}"), Some("{"), "hooks.json", repair),
        (&format!("{REVISION}/{HOOKS}"), None, "hooks.json", repair),
        (&format!("{REVISION}/guard.sh"), Some(""), "guard.sh", repair),
        ("state/trust.json", Some(""), "trust.json", &["trust", "guard@m"]),
        ("state/trust.json", None, "trust.json", &["trust", "guard@m"]),
    ] {
        let sandbox = guarded();
        let path = sandbox.home().join(file);
        match content {
            Some(content) => sandbox.write(&path, content),
            None if path.is_dir() => std::fs::remove_dir_all(&path).unwrap(),
            None => std::fs::remove_file(&path).unwrap(),
        }
        std::fs::remove_dir_all(sandbox.home().join("state/cache")).unwrap();
        let hint = format!("plugwright {}", fix.join(" "));
        call(&sandbox, "Bash").exits(2).says(named).says(&hint);
        call(&sandbox, "Read").exits(0);
        sandbox.run(&["doctor"]).exits(1).says("the guards of `guard@m` cannot run");
        sandbox.ok(fix);
        call(&sandbox, "Bash").exits(2).says(GUARD_SAYS);
    }
}

#[test]
fn a_broken_guard_denies_under_each_name_of_its_plugin() {
    let sandbox = guarded();
    sandbox.write(sandbox.home().join("plugins/cache/m/guard/.receipt.json"), "");
    for (name, status) in [("guard@m", 2), ("guard", 2), ("other", 0)] {
        let event = r#"{"tool_name": "Bash"}"#;
        let run = ["hooks", "run", "PreToolUse", "--plugin", name, "--input", event];
        sandbox.run(&run).exits(status);
    }
}

#[test]
fn broken_settings_deny_only_guarded_calls() {
    for (file, content) in [
        ("requirements.toml", "[x"),
        ("config.toml", "[x"),
        ("config.toml", ""),
        ("config.toml", "plugins = 5"),
        ("config.toml", "[plugins.\"guard@m\"]\nversion = 1.1"),
    ] {
        let sandbox = guarded();
        sandbox.write(sandbox.home().join(file), content);
        call(&sandbox, "Bash").exits(2).says(file);
        call(&sandbox, "Read").exits(0);
    }
}

#[test]
fn a_broken_plugin_without_a_trusted_guard_blocks_nothing() {
    let sandbox = sandbox!();
    sandbox.install("notifier", &[("guard.sh", "exit 2"), (HOOKS, &hooks("Stop", ""))]);
    sandbox.ok(&["trust", "notifier"]);
    sandbox.install("stranger", &[("guard.sh", "exit 2"), (HOOKS, &hooks("PreToolUse", ""))]);
    sandbox.write(sandbox.home().join("state/trust.json"), "");
    call(&sandbox, "Bash").exits(0);
    for name in ["notifier", "stranger"] {
        sandbox.write(sandbox.home().join(format!("plugins/cache/m/{name}/.receipt.json")), "");
    }
    call(&sandbox, "Bash").exits(0);
}

#[test]
fn the_user_can_let_go_of_a_guard_whether_or_not_it_is_broken() {
    for is_broken in [false, true] {
        for command in ["disable guard@m", "remove guard@m", "trust --revoke guard@m"] {
            let sandbox = guarded();
            if is_broken {
                sandbox.write(sandbox.home().join("plugins/cache/m/guard/.receipt.json"), "");
            }
            sandbox.ok(&command.split(' ').collect::<Vec<_>>());
            call(&sandbox, "Bash").exits(0);
        }
    }
}

#[test]
fn the_record_follows_an_update_and_a_rollback() {
    let sandbox = guarded();
    publish_guard(&sandbox, "guard", "2.0.0", "Edit");
    let policy = sandbox.home().join("requirements.toml");
    for (command, denied, allowed) in
        [(["update", "--trust"], "Edit", "Bash"), (["rollback", "guard"], "Bash", "Edit")]
    {
        sandbox.write(&policy, "");
        sandbox.ok(&command);
        sandbox.write(&policy, "[x");
        call(&sandbox, denied).exits(2);
        call(&sandbox, allowed).exits(0);
    }
}

#[test]
fn a_linked_guard_denies_while_its_file_is_broken_or_changed() {
    let sandbox = sandbox!();
    publish_guard(&sandbox, "guard", "1.0.0", "Bash");
    sandbox.ok(&["add", "--link", "market/plugins/guard", "--trust"]);
    let file = format!("market/plugins/guard/{HOOKS}");
    sandbox.write(&file, "{,}");
    call(&sandbox, "Bash").exits(2).says("hooks.json");
    sandbox.write(&file, hooks("PreToolUse", "Edit"));
    call(&sandbox, "Bash").exits(2).says("plugwright trust guard@link");
    sandbox.ok(&["trust", "guard@link"]);
    call(&sandbox, "Bash").exits(0);
}

#[test]
fn repairing_the_trust_file_names_the_plugins_that_lost_their_trust() {
    let sandbox = guarded();
    sandbox.install("other", &[(HOOKS, &hooks("Stop", ""))]);
    sandbox.write(sandbox.home().join("state/trust.json"), "{");
    sandbox.ok(&["trust", "other"]).says("your trust in `guard@m` is lost");
    call(&sandbox, "Bash").exits(2).says("plugwright trust guard@m");
}

#[test]
fn a_home_without_a_record_of_guards_holds_and_gets_one_at_its_first_use() {
    let sandbox = guarded();
    let (record, policy) = ("state/guards.json", sandbox.home().join("requirements.toml"));
    std::fs::remove_file(sandbox.home().join(record)).unwrap();
    sandbox.write(&policy, "[x");
    call(&sandbox, "Bash").exits(2);
    call(&sandbox, "Read").exits(0);

    sandbox.write(&policy, "");
    call(&sandbox, "Bash").exits(2).says(GUARD_SAYS);
    std::fs::remove_file(sandbox.home().join("state/trust.json")).unwrap();
    call(&sandbox, "Bash").exits(2).says("trust.json");
}

#[test]
fn a_trusted_root_with_unreadable_hooks_denies() {
    let sandbox = sandbox!();
    sandbox.publish("root", "1.0.0", &[(HOOKS, "{")]);
    let event = r#"{"tool_name": "Bash"}"#;
    let fire = ["hooks", "run", "PreToolUse", "--input", event, "--root", "market/plugins/root"];
    sandbox.ok(&fire);
    sandbox.run(&[&fire[..], &["--trust"]].concat()).exits(2).says("hooks.json");
}

#[test]
fn a_failed_lease_is_reported() {
    let sandbox = guarded();
    let leases = sandbox.home().join("state/leases");
    let _ = std::fs::remove_dir_all(&leases);
    sandbox.write(&leases, "");
    sandbox.ok(&["turn", "hello"]).says("may delete the files of running plugins");
    sandbox.run(&["doctor"]).says("may delete the files of running plugins");
}
