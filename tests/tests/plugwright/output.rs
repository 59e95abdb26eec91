//! What is printed, where, and with which exit status.

use std::process::Stdio;

use plugwright_tests::{Run, sandbox, skill};
use serde_json::json;

#[test]
fn wrong_usage_exits_with_two() {
    let sandbox = sandbox!();
    for arguments in [
        &["add"][..],
        &["add", "--all"],
        &["enable"],
        &["disable", "a", "b", "--skill", "s"],
        &["lsit"],
    ] {
        assert_eq!(sandbox.run(arguments).exits(2).stdout, "");
    }
}

#[test]
fn reading_an_empty_home_creates_nothing() {
    let sandbox = sandbox!();
    let outcome = sandbox.ok(&["outcome", "--json"]).json();
    assert_eq!(
        outcome["effective"],
        json!({ "skillRoots": [], "mcpServers": {}, "apps": [], "hooks": [] })
    );
    sandbox.ok(&["list"]);
    sandbox.ok(&["marketplace", "list"]);
    assert!(!sandbox.home().exists());
}

#[test]
fn every_command_prints_one_json_value() {
    let sandbox = sandbox!();
    sandbox.publish("p", "1.0.0", &[]);
    for (line, key) in [
        ("marketplace add ./market", "marketplaces"),
        ("marketplace list", "marketplaces"),
        ("marketplace update", "marketplaces"),
        ("add p nope", "plugins"),
        ("list", "plugins"),
        ("list --available", "plugins"),
        ("trust p", "plugins"),
        ("trust --revoke p", "plugins"),
        ("disable p", "switches"),
        ("explain p", "explanations"),
        ("explain nope", "error"),
        ("remove p", "plugins"),
        ("marketplace remove m", "marketplaces"),
    ] {
        let arguments: Vec<_> = line.split(' ').chain(["--json"]).collect();
        let result = sandbox.run(&arguments).exits(i32::from(line.ends_with("nope"))).json();
        assert!(result[key][0].is_object() || result[key]["code"].is_string(), "{line}: {result}");
    }
}

#[test]
fn a_syntax_error_in_the_config_names_its_line_and_changes_nothing() {
    let sandbox = sandbox!();
    let (file, text) = (sandbox.home().join("config.toml"), "# mine\napi_key = sk-secret\n");
    sandbox.write(&file, text);
    for arguments in [&["outcome"][..], &["add", "p@m"], &["remove", "p@m"]] {
        assert!(!sandbox.run(arguments).exits(1).says("config.toml:2").mentions("sk-secret"));
    }
    assert_eq!(sandbox.read(&file), text);
}

#[test]
fn plugin_text_cannot_steer_the_terminal() {
    let sandbox = sandbox!();
    let server = r#"{"s": {"command": "x\u001b[2J"}, "bad\u001b[2J": {}}"#;
    sandbox.install(
        "p",
        &[("skills/s/SKILL.md", &skill(r#""Red \e[31m text""#)), (".mcp.json", server)],
    );
    for arguments in [&["outcome"][..], &["trust", "p"], &["explain", "p"], &["add", "p"]] {
        assert!(
            !Run::of(sandbox.command(arguments).env("CLICOLOR_FORCE", "1"))
                .exits(0)
                .says("[2J")
                .mentions("\u{1b}[2J")
        );
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = sandbox!();
    sandbox.install("p", &[]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Run::of(sandbox.command(&["outcome"]).stdout(Stdio::from(writer))).exits(0).stderr,
        ""
    );
}

#[test]
fn explain_names_the_stage_that_stops_a_thing() {
    let sandbox = sandbox!();
    sandbox.publish("offered", "1.0.0", &[]);
    sandbox.install("off", &[("skills/s/SKILL.md", &skill("S."))]);
    sandbox.install(
        "p",
        &[
            ("skills/broken/SKILL.md", "---\nname: broken\n"),
            (".mcp.json", r#"{"db": {"command": "db"}}"#),
        ],
    );
    sandbox.ok(&["disable", "off"]);
    for (name, stage) in [
        ("offered", "installed"),
        ("off:s", "enabled"),
        ("p:broken", "declared"),
        ("db", "trusted"),
    ] {
        let explained = sandbox.ok(&["explain", name, "--json"]).json();
        let last =
            explained["explanations"][0]["stages"].as_array().unwrap().last().unwrap().clone();
        assert_eq!((&last["name"], &last["passed"]), (&json!(stage), &json!(false)), "{name}");
    }
    sandbox.run(&["explain", "oferred"]).exits(1);
    sandbox.run(&["explain", "offerd"]).exits(1).says("did you mean `offered@m`?");
}
