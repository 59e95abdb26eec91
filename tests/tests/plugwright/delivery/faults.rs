//! A kill at any write is repaired by the next command, and another program's write is not lost.

use std::sync::atomic::{AtomicBool, Ordering};

use plugwright_tests::sandbox;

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

#[test]
fn an_agent_s_own_write_to_its_settings_is_not_lost() {
    let sandbox = sandbox!();
    sandbox.write(".gemini/settings.json", SETTINGS);
    install_kitchen(&sandbox, "kitchen");
    let file = sandbox.path(".gemini/settings.json");
    let is_done = AtomicBool::new(false);
    let count = std::thread::scope(|scope| {
        let agent = scope.spawn(|| {
            // It appends a comment, which leaves the file valid at every moment.
            let mut count = 0;
            while !is_done.load(Ordering::Relaxed) {
                let mut settings = fs::File::options().append(true).open(&file).unwrap();
                std::io::Write::write_all(&mut settings, format!("\n// {count}").as_bytes())
                    .unwrap();
                count += 1;
                std::thread::sleep(std::time::Duration::from_millis(15));
            }
            count
        });
        for _ in 0..5 {
            sandbox.run(&["connect", "gemini", "--write"]);
            sandbox.run(&["disconnect", "gemini"]);
        }
        is_done.store(true, Ordering::Relaxed);
        agent.join().unwrap()
    });
    sandbox.ok(&["connect", "gemini", "--write"]);
    let text = sandbox.read(&file);
    assert_eq!(text.matches("\n// ").count(), count);
    assert!(text.contains("pantry"));
}
