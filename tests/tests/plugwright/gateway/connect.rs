//! The settings that `connect` prints, used as a host would use them.

use std::fs::File;
use std::process::Command;

use plugwright_tests::{Run, hook, sandbox};
use serde_json::{Value, json};

use super::client::*;

fn bare(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command
}

#[test]
fn the_server_entry_starts_this_home_s_gateway_from_anywhere() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    sandbox.write("elsewhere/README", "");
    for host in ["claude", "Codex", "cursor", "generic"] {
        let settings =
            sandbox.ok(&["connect", host, "--expose", "all", "--json"]).json()["mcp"]["settings"]
                .take();
        let server =
            &settings[if host == "Codex" { "mcp_servers" } else { "mcpServers" }]["plugwright"];
        let arguments = server["args"].as_array().unwrap().iter();
        let mut command = bare(server["command"].as_str().unwrap());
        command
            .args(arguments.map(|word| word.as_str().unwrap().replace("${workspaceFolder}", ".")));
        let mut client = Client::of(
            command.current_dir(sandbox.path("elsewhere")).env("HOME", sandbox.path("elsewhere")),
        );
        assert!(client.menu().contains(&"notes__echo".to_owned()), "{host}");
    }
}

#[test]
fn the_hook_entries_bring_a_host_s_own_calls_to_the_plugins() {
    let sandbox = sandbox!();
    install(&sandbox, "guard", &[("hooks/hooks.json", &hook("PreToolUse", GUARD))]);
    for (host, pointer) in [
        ("claude", "/PreToolUse/0/hooks/0/command"),
        ("codex", "/PreToolUse/0/hooks/0/command"),
        ("cursor", "/preToolUse/0/command"),
    ] {
        let hooks =
            sandbox.ok(&["connect", host, "--json"]).json()["hooks"]["settings"]["hooks"].take();
        for (command, is_blocked) in [("ls", false), ("cat secret", true)] {
            sandbox.write(
                "event",
                json!({ "tool_name": "Bash", "tool_input": { "command": command } }).to_string(),
            );
            let mut shell = bare("sh");
            shell
                .args(["-c", hooks.pointer(pointer).unwrap().as_str().unwrap()])
                .current_dir(sandbox.path(""));
            let run = Run::of(
                shell
                    .env("HOME", sandbox.path(""))
                    .stdin(File::open(sandbox.path("event")).unwrap()),
            );
            let denies = run.code == Some(2) || run.stdout.contains("deny");
            assert_eq!(
                (denies, run.mentions("no secrets here")),
                (is_blocked, is_blocked),
                "{host}: {run:?}"
            );
        }
    }
}

#[test]
fn a_rare_event_is_forwarded_only_where_it_is_fired_and_handled() {
    let sandbox = sandbox!();
    let forwards =
        |host, event: &str| sandbox.ok(&["connect", host]).stdout.contains(&format!("\"{event}\""));
    assert!(forwards("claude", "Stop") && !forwards("claude", "Notification"));
    sandbox.install("bell", &[("hooks/hooks.json", &hook("Notification", "true"))]);
    sandbox.install("tree", &[("hooks/hooks.json", &hook("WorktreeCreate", "true"))]);
    assert!(
        forwards("claude", "Notification")
            && !forwards("codex", "Notification")
            && !forwards("claude", "WorktreeCreate")
    );
}

#[test]
fn the_text_is_the_settings() {
    let sandbox = sandbox!();
    let home = ["--home", "it's \"a\" $home\\"];
    let connect = |words: &[&str]| sandbox.ok(&[&["connect"], words, &home].concat());
    assert_eq!(
        connect(&["generic"]).json(),
        connect(&["generic", "--json"]).json()["mcp"]["settings"]
    );
    let (shown, parts) = (connect(&["claude"]).stdout, connect(&["claude", "--json"]).json());
    for part in [&parts["mcp"], &parts["hooks"]] {
        let text = part["text"].as_str().unwrap();
        assert_has(&shown, &format!("{}:\n\n{text}", part["file"].as_str().unwrap()));
        assert_eq!(serde_json::from_str::<Value>(text).unwrap(), part["settings"]);
    }
    let codex = connect(&["codex", "--json"]).json()["mcp"].take();
    sandbox.configure(codex["text"].as_str().unwrap());
    assert_eq!(
        sandbox.manager().config().unwrap().json()["mcp_servers"],
        codex["settings"]["mcp_servers"]
    );
    sandbox.run(&["connect", "emacs"]).exits(2).says("generic");
}
