//! The index of hooks spares an unhandled event the load, and never hides a guard.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use plugwright_tests::{Sandbox, eventually, sandbox};

use super::{GUARD_SAYS, HOOKS, call, guarded, hooks, publish_guard};

const RECEIPT: &str = "plugins/cache/m/guard/.receipt.json";

fn index_path(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join("state/cache/hooks-claude")
}

/// Fires `event` with the log on, and returns how many plugins were loaded for it, if any were.
fn plugins_loaded(sandbox: &Sandbox, event: &str) -> Option<usize> {
    let run = sandbox.run(&["-v", "hooks", "run", event, "--host", "claude", "--input", "{}"]);
    let (_, rest) = run.stderr.rsplit_once("loaded plugins plugins=")?;
    Some(rest.split(' ').next().unwrap().parse().unwrap())
}

/// Leaves a current index. None is made from files that were changed a moment ago.
fn make_index(sandbox: &Sandbox) {
    eventually("an event without hooks loads nothing", || {
        plugins_loaded(sandbox, "Notification").is_none() && index_path(sandbox).exists()
    });
}

#[test]
fn an_event_loads_only_the_plugins_that_have_a_hook_on_it() {
    let sandbox = guarded();
    sandbox.install("quiet", &[("skills/s/SKILL.md", "---\ndescription: S\n---\n")]);
    sandbox.install("stranger", &[("guard.sh", "exit 2"), (HOOKS, &hooks("Stop", ""))]);
    make_index(&sandbox);

    assert_eq!(plugins_loaded(&sandbox, "PostToolUse"), None);
    assert_eq!(plugins_loaded(&sandbox, "PreToolUse"), Some(1));
    assert_eq!(plugins_loaded(&sandbox, "beforeShellExecution"), Some(1));
    assert_eq!(plugins_loaded(&sandbox, "Stop"), None);
    call(&sandbox, "Bash").exits(2).says(GUARD_SAYS);
    let stop = ["hooks", "run", "Stop", "--host", "claude", "--input", "{}"];
    sandbox.run(&stop).exits(0).says("`stranger@m` is not trusted");
}

#[test]
fn a_guard_that_arrives_after_the_index_is_asked() {
    type Change = fn(&Sandbox);
    let turn_off: Change = |sandbox| drop(sandbox.ok(&["disable", "guard"]));
    let revoke: Change = |sandbox| drop(sandbox.ok(&["trust", "--revoke", "guard"]));
    let turn_off_by_hand: Change = |sandbox| {
        let config = sandbox.home().join("config.toml");
        let text = fs::read_to_string(&config).unwrap();
        fs::write(config, text + "[features]\nhooks = false\n").unwrap();
    };
    for (change, file) in
        [(turn_off, "config.toml"), (revoke, "state/trust.json"), (turn_off_by_hand, "config.toml")]
    {
        let sandbox = guarded();
        let path = sandbox.home().join(file);
        let with_guard = fs::read(&path).unwrap();
        change(&sandbox);
        make_index(&sandbox);
        call(&sandbox, "Bash").exits(0);
        // As from a backup: no writer renews the stamp.
        fs::write(&path, with_guard).unwrap();
        call(&sandbox, "Bash").exits(2).says(GUARD_SAYS);
    }
}

#[test]
fn a_rollback_that_was_killed_before_it_renewed_anything_brings_its_guard_back() {
    let sandbox = guarded();
    let script = ("guard.sh", "exit 0");
    sandbox.publish("guard", "2.0.0", &[script, (HOOKS, &hooks("Stop", ""))]);
    sandbox.ok(&["update", "--trust"]);
    make_index(&sandbox);
    assert_eq!(plugins_loaded(&sandbox, "PreToolUse"), None);

    let receipt = sandbox.home().join(RECEIPT);
    let text = fs::read_to_string(&receipt).unwrap();
    let rolled_back = text.replace(
        r#""active":"2.0.0","previous":"1.0.0""#,
        r#""active":"1.0.0","previous":"2.0.0""#,
    );
    assert_ne!(rolled_back, text);
    fs::write(&receipt, rolled_back).unwrap();
    call(&sandbox, "Bash").exits(2).says(GUARD_SAYS);
}

#[test]
fn a_guard_that_breaks_after_the_index_still_denies() {
    for file in [RECEIPT, "plugins/cache/m/guard/1.0.0/guard.sh", "state/trust.json", "config.toml"]
    {
        let sandbox = guarded();
        make_index(&sandbox);
        sandbox.write(sandbox.home().join(file), "");
        for _ in 0..2 {
            call(&sandbox, "Bash").exits(2).says("cannot");
            std::thread::sleep(Duration::from_millis(30));
        }
    }
}

#[test]
fn a_damaged_index_is_not_believed() {
    let sandbox = guarded();
    make_index(&sandbox);
    let sound = fs::read(index_path(&sandbox)).unwrap();
    let event = sound.windows(10).position(|bytes| bytes == b"PreToolUse").unwrap();
    let mut renamed = sound.clone();
    renamed[event] = b'X';
    let cut = sound[..event].to_vec();
    for damaged in [renamed, cut, Vec::new(), vec![0; sound.len()], vec![0xff; sound.len()]] {
        fs::write(index_path(&sandbox), damaged).unwrap();
        call(&sandbox, "Bash").exits(2).says(GUARD_SAYS);
    }
}

#[test]
fn a_linked_plugin_is_read_for_every_event() {
    let sandbox = sandbox!();
    sandbox.install("quiet", &[("skills/s/SKILL.md", "---\ndescription: S\n---\n")]);
    publish_guard(&sandbox, "guard", "1.0.0", "Bash");
    sandbox.ok(&["add", "--link", "market/plugins/guard", "--trust"]);
    eventually("the linked plugin alone is loaded", || {
        plugins_loaded(&sandbox, "Notification") == Some(1)
    });
    call(&sandbox, "Bash").exits(2).says(GUARD_SAYS);
    sandbox.write(format!("market/plugins/guard/{HOOKS}"), hooks("PreToolUse", "Edit"));
    call(&sandbox, "Bash").exits(2).says("has changed since it was trusted");
}

#[test]
fn a_project_has_an_index_of_its_own() {
    let sandbox = sandbox!();
    sandbox.install("quiet", &[("skills/s/SKILL.md", "---\ndescription: S\n---\n")]);
    publish_guard(&sandbox, "guard", "1.0.0", "Bash");
    make_index(&sandbox);
    sandbox.write("project/README", "");
    super::run_in(&sandbox, "project", &["add", "guard", "--project", "--trust"]).exits(0);
    make_index(&sandbox);
    call(&sandbox, "Bash").exits(0);
    for _ in 0..2 {
        super::call_in(&sandbox, "project", "Bash").exits(2).says(GUARD_SAYS);
    }
}
