//! What outlasts one `hooks run`: a session's memory, and work in the background.

use plugwright_tests::{Run, Sandbox, eventually, sandbox};
use serde_json::{Value, json};

use super::support::*;

/// Goes on once the test has written `go`, and gives up if the test's folder is gone.
const AWAIT_GO: &str = r#"until [ -e go ]; do [ -d "$PLUGIN_ROOT" ] || exit; sleep 0.05; done"#;

fn install(sandbox: &Sandbox, plugin: &str, event: &str, handlers: Value) {
    let hooks = json!({ "hooks": { event: [{ "hooks": handlers }] } });
    sandbox.install(plugin, &[("hooks/hooks.json", &hooks.to_string())]);
    sandbox.ok(&["trust", plugin]);
}

fn fire(sandbox: &Sandbox, session: &str, arguments: &[&str]) -> Run {
    let arguments = [&["hooks", "run"], arguments].concat();
    piped(sandbox, &arguments, json!({ "session_id": session }).to_string())
}

#[test]
fn once_holds_for_a_session() {
    let sandbox = sandbox!();
    install(&sandbox, "p", "UserPromptSubmit", json!([{ "command": "echo hi", "once": true }]));
    let has_run =
        |session| fire(&sandbox, session, &["UserPromptSubmit"]).exits(0).json() != json!({});
    assert_eq!(["a", "a", "../b", "../b", "a"].map(has_run), [true, false, true, false, false]);
}

#[test]
fn blocked_stops_are_counted_for_a_session() {
    let sandbox = sandbox!();
    install(&sandbox, "p", "Stop", json!([{ "command": "exit 2" }]));
    for _ in 0..8 {
        fire(&sandbox, "a", &["Stop"]).exits(2);
    }
    fire(&sandbox, "b", &["Stop"]).exits(2);
    fire(&sandbox, "a", &["Stop"]).exits(0).says("8 times in a row");
    fire(&sandbox, "a", &["Stop"]).exits(2);
}

#[test]
fn an_entry_gives_one_plugins_text() {
    let sandbox = sandbox!();
    for plugin in ["one", "two"] {
        install(&sandbox, plugin, "SessionStart", json!([{ "command": format!("echo {plugin}") }]));
    }
    sandbox.write("rules.md", "\u{feff}Be brief.\n");
    let text = |options: &[&str]| {
        let run = fire(&sandbox, "a", &[&["SessionStart", "--plugin", "two@m"], options].concat());
        run.exits(0).json()["hookSpecificOutput"]["additionalContext"].clone()
    };
    assert_eq!(text(&[]), "two");
    assert_eq!(text(&["--context", "rules.md"]), "Be brief.");
    assert_eq!(text(&["--context", "missing.md"]), Value::Null);
}

#[test]
fn detached_work_lives_on_even_if_it_writes_to_the_hooks_output() {
    let sandbox = sandbox!();
    let command = format!("nohup sh -c '{AWAIT_GO}; echo late && echo late >&2 && touch done' &");
    install(&sandbox, "p", "SessionStart", json!([{ "command": command }]));
    fire(&sandbox, "a", &["SessionStart"]).exits(0);
    sandbox.write("go", "");
    eventually("the work ends", || sandbox.path("done").exists());
}

#[test]
fn a_hook_that_times_out_loses_its_tree() {
    let sandbox = sandbox!();
    let child = format!("trap \"touch ended; exit\" TERM; {AWAIT_GO}");
    let command = format!("nohup sh -c '{child}' >/dev/null 2>&1 & sleep 600");
    install(&sandbox, "p", "SessionStart", json!([{ "command": command, "timeout": 2 }]));
    fire(&sandbox, "a", &["SessionStart"]).exits(0).says("it was ended after");
    eventually("the child is ended", || sandbox.path("ended").exists());
}

#[test]
fn an_async_hook_runs_on_after_the_answer() {
    let sandbox = sandbox!();
    let background = format!("{AWAIT_GO}; cat > event; mv event done");
    let handlers =
        json!([{ "command": background, "async": true }, { "command": "echo ran >> log" }]);
    install(&sandbox, "p", "SessionEnd", handlers);
    fire(&sandbox, "mine", &["SessionEnd"]).exits(0);
    sandbox.write("go", "");
    eventually("the hook ends", || sandbox.path("done").exists());
    assert!(sandbox.read("done").contains(r#""session_id":"mine""#));
    assert_eq!(sandbox.read("log"), "ran\n");
}

#[test]
fn a_rewake_hook_answers_only_the_entry_that_can_wake_the_agent() {
    let sandbox = sandbox!();
    let handlers = json!([{ "command": "echo look >&2; exit 2", "asyncRewake": true }]);
    install(&sandbox, "p", "SessionStart", handlers);
    fire(&sandbox, "a", &["SessionStart", "--handlers", "rewake"]).exits(2).says("look");
    let others = fire(&sandbox, "a", &["SessionStart", "--handlers", "blocking,async"]);
    assert_eq!(others.exits(0).json(), json!({}));
}
