//! A kill at any write is repaired by the next command, and another program's write is not lost.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use plugwright_tests::{FAULT_MARK, FAULT_VARIABLE, sandbox};

use super::*;

const SETTINGS: &str = "{\"mine\":1}";

/// Kills `command` at each write in turn, and lets `check` judge the state after one more command.
fn at_every_write(prepare: impl Fn(&Sandbox), command: &[&str], check: impl Fn(&Sandbox)) {
    let sandbox = sandbox!();
    sandbox.write(".gemini/settings.json", SETTINGS);
    let before = agent_files(&sandbox);
    install_kitchen(&sandbox, "kitchen");
    for step in 0.. {
        prepare(&sandbox);
        let is_killed = sandbox.run_with_fault("kill", step, command).is_some();
        serde_json::from_str::<Value>(&sandbox.read(".gemini/settings.json")).unwrap();
        sandbox.ok(&["list"]);
        assert_up_to_date(&sandbox);
        check(&sandbox);
        sandbox.ok(&["disconnect", "--all"]);
        assert_eq!(agent_files(&sandbox), before, "killed at write {step}");
        if !is_killed {
            return assert!(step > 10, "only {step} writes");
        }
    }
}

fn is_connected_or_absent(sandbox: &Sandbox) {
    let is_connected = sandbox.ok(&["status"]).mentions("Gemini CLI");
    assert_eq!(sandbox.path(".gemini/skills/cook/SKILL.md").exists(), is_connected);
    assert_eq!(sandbox.read(".gemini/settings.json").contains("pantry"), is_connected);
}

#[test]
fn a_killed_connect_is_finished() {
    at_every_write(|_| {}, &["connect", "gemini", "--write"], is_connected_or_absent);
}

#[test]
fn a_killed_disconnect_is_finished() {
    let connect = |sandbox: &Sandbox| drop(sandbox.ok(&["connect", "gemini", "cursor", "--write"]));
    at_every_write(connect, &["disconnect", "gemini", "cursor"], is_connected_or_absent);
}

#[test]
fn a_killed_change_of_the_home_reaches_the_agent() {
    let prepare = |sandbox: &Sandbox| {
        if sandbox.plugin("kitchen@m")["version"] == "1.0.0" {
            publish_kitchen(sandbox, "kitchen", "2.0.0");
            sandbox.ok(&["update", "--trust"]);
        }
        sandbox.ok(&["connect", "cursor", "--write"]);
    };
    at_every_write(prepare, &["rollback", "kitchen"], |sandbox| {
        let version = sandbox.plugin("kitchen@m")["version"].as_str().unwrap().to_owned();
        assert_eq!(sandbox.names_in(".cursor/skills/cook/notes"), [format!("{version}.md")]);
    });
}

/// Runs `command`, and does `meanwhile` just before its write number `step`, if it has so many.
fn pause_at(sandbox: &Sandbox, step: usize, command: &[&str], meanwhile: impl Fn()) -> bool {
    let mut command = sandbox.command(command);
    command.env(FAULT_VARIABLE, format!("pause:{step}"));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut process = command.spawn().unwrap();
    let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
    let is_paused = lines.any(|line| line.unwrap() == FAULT_MARK);
    if is_paused {
        meanwhile();
    }
    drop(process.stdin.take());
    let rest: Vec<_> = lines.collect();
    assert!(process.wait().unwrap().success(), "at write {step}: {rest:?}");
    is_paused
}

#[test]
fn an_agent_s_own_write_to_its_settings_is_not_lost() {
    const FILE: &str = ".gemini/settings.json";
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    let set = |key: &str| {
        let mut settings = json_in(&sandbox, FILE);
        settings[key] = true.into();
        sandbox.write(FILE, settings.to_string());
    };
    for step in 0.. {
        sandbox.write(FILE, SETTINGS);
        let was_connecting =
            pause_at(&sandbox, step, &["connect", "gemini", "--write"], || set("a"));
        assert!(json_in(&sandbox, FILE)["mcpServers"]["pantry"].is_object(), "at write {step}");
        let was_leaving = pause_at(&sandbox, step, &["disconnect", "gemini"], || set("b"));

        let mut expected: Value = serde_json::from_str(SETTINGS).unwrap();
        for (key, was_set) in [("a", was_connecting), ("b", was_leaving)] {
            if was_set {
                expected[key] = true.into();
            }
        }
        assert_eq!(json_in(&sandbox, FILE), expected, "at write {step}");
        if !was_connecting && !was_leaving {
            return assert!(step > 10, "only {step} writes");
        }
    }
}
