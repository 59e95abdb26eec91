//! `doctor`, and the options and secrets that it asks for.

use std::os::unix::fs::PermissionsExt;

use plugwright_tests::{hook, sandbox};
use serde_json::json;

use super::support::*;

#[test]
fn each_thing_that_is_lacking_is_named_once_with_a_fix() {
    let sandbox = sandbox!();
    sandbox.ok(&["doctor"]).says("No problems found");
    let servers = json!({
        "a": { "command": "no-such-program" },
        "b": { "command": "sh", "env": { "KEY": "${TIDES_KEY}" } },
        "c": { "type": "http", "url": "http://127.0.0.1:9/mcp" },
    });
    install_servers(&sandbox, "needy", servers);
    sandbox.ok(&["trust", "needy"]);
    let apps = r#"{"apps": {"mail": {"id": "connector_mail"}}}"#;
    sandbox.install(
        "shy",
        &[
            ("hooks/hooks.json", &hook("Stop", "true")),
            (".app.json", apps),
            ("skills/bad/SKILL.md", "---\nname: [\n"),
        ],
    );
    sandbox.configure("[plugins.\"gone@m\"]\nenabled = true");

    let report = sandbox
        .run(&["doctor", "--json"])
        .exits(1)
        .says("no-such-program")
        .says("TIDES_KEY")
        .json();
    let codes = each(&report["findings"], "code");
    let wanted = [
        "process-failed",
        "variable-missing",
        "parts-skipped",
        "untrusted",
        "apps-unrouted",
        "hooks-not-forwarded",
        "login-absent",
    ];
    assert_eq!((&report["findings"][0]["plugin"], &codes[1..]), (&json!("gone@m"), &wanted[..]));
    assert!(each(&report["findings"], "hint").iter().all(|fix| !fix.is_empty()));
}

#[test]
fn only_a_live_check_starts_a_server() {
    let sandbox = sandbox!();
    trusted_server(&sandbox, "tides", "crash");
    sandbox.ok(&["doctor"]);
    assert_eq!(marks(&sandbox, "tides"), "");
    sandbox.run(&["doctor", "--live"]).exits(1).says("out of cheese");
}

#[test]
fn following_the_fixes_gets_an_option_and_a_secret_to_the_server() {
    let sandbox = sandbox!();
    let mut declared = server(&sandbox, "tides", "");
    declared["env"]["SUFFIX"] = json!("${user_config.port} with ${user_config.api_key}");
    let options = json!({ "port": { "type": "string", "required": true }, "api_key": { "type": "string", "required": true, "sensitive": true } });
    let manifest =
        json!({ "name": "tides", "userConfig": options, "mcpServers": { "tides": declared } });
    sandbox.install(
        "tides",
        &[("server.sh", SERVER), (".claude-plugin/plugin.json", &manifest.to_string())],
    );
    sandbox.ok(&["trust", "tides"]);
    sandbox
        .run(&["doctor"])
        .exits(1)
        .says("run `plugwright config set plugins.tides@m.options.api_key`, which asks")
        .says("2 errors");

    sandbox.configure(
        "[plugins.\"tides@m\".options]\nport = \"Dover\"\napi_key = \"${API_KEY}\"\nprot = 1",
    );
    sandbox
        .run(&["doctor"])
        .exits(1)
        .says("the variable `API_KEY`")
        .says("did you mean `port`?")
        .says("1 error,");
    let env = sandbox.home().join("env");
    sandbox.write(&env, "API_KEY=hunter22\r\n");
    std::fs::set_permissions(&env, PermissionsExt::from_mode(0o644)).unwrap();
    sandbox.run(&["doctor"]).exits(1).says("chmod 600");
    std::fs::set_permissions(&env, PermissionsExt::from_mode(0o600)).unwrap();

    assert_eq!(
        sandbox.ok(&["tools", "call", "mcp__tides__search"]).stdout,
        "tides found Dover with hunter22\n"
    );
    for command in
        [&["doctor", "--live"][..], &["outcome"], &["explain", "tides"], &["tools", "list"]]
    {
        assert!(!sandbox.ok(&[command, &["--json"]].concat()).mentions("hunter22"), "{command:?}");
    }
    let config = sandbox.home().join("config.toml");
    sandbox.write(&config, sandbox.read(&config).replace("${API_KEY}", "hunter22"));
    assert!(!sandbox.ok(&["doctor"]).says("is written in `config.toml`").mentions("hunter22"));
}
