//! The commands that people know from other package managers, and what a screen shows of them.

use plugwright_tests::{Sandbox, hook, sandbox, skill};
use serde_json::json;

/// The marketplace `m` from git, with the plugin `p`. Also returns the short commit.
fn with_git_marketplace() -> (Sandbox, String) {
    let sandbox = sandbox!();
    let long =
        format!("{}{}", skill("Files a note where the team will find it."), "Go on. ".repeat(400));
    sandbox.publish("p", "1.0.0", &[("skills/s/SKILL.md", &long)]);
    let commit = sandbox.commit("market");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    (sandbox, commit[..7].to_owned())
}

#[test]
fn a_plugin_from_git_shows_its_commit() {
    let (sandbox, commit) = with_git_marketplace();
    for command in [&["info", "p"][..], &["add", "p"], &["list"], &["info", "p"]] {
        sandbox.ok(command).says(&format!("1.0.0 ({commit})"));
    }
    sandbox.write("alone/SKILL.md", skill("S."));
    let commit = sandbox.commit("alone");
    let expected = format!("Installed alone@alone {}: 1 skill", &commit[..7]);
    sandbox.ok(&["add", &sandbox.url("alone")]).says(&expected);
}

#[test]
fn info_costs_a_plugin_alike_before_and_after_it_is_installed() {
    let (sandbox, _) = with_git_marketplace();
    let offered = sandbox.ok(&["info", "p", "--json"]).json();
    assert_eq!(offered["status"], "available");
    assert_eq!(sandbox.names_in(sandbox.home().join("plugins/cache")), [""; 0]);
    sandbox.ok(&["add", "p"]);
    let installed = sandbox.ok(&["info", "p", "--json"]).json();
    assert_eq!(
        [&installed["parts"], &installed["source"]],
        [&offered["parts"], &offered["source"]]
    );

    // The body has 2,800 characters, and is paid for only when the skill is used.
    let tokens = |key: &str| installed["tokens"][key].as_u64().unwrap();
    assert!((10..60).contains(&tokens("always")) && (600..1300).contains(&tokens("onUse")));
    sandbox.run(&["info", "absent"]).exits(1);
    sandbox.run(&["info", "owner/repo"]).exits(2).says("--list");
}

#[test]
fn info_counts_a_servers_tools_once_they_are_known_and_starts_nothing() {
    let sandbox = sandbox!();
    sandbox.ok(&["mcp", "add", "s", "--", env!("CARGO_BIN_EXE_plugwright-test-server")]);
    sandbox.ok(&["info", "s"]).says("Without its tools");
    assert!(!sandbox.ok(&["logs"]).mentions("starting"));
    sandbox.ok(&["tools", "list"]);
    sandbox.ok(&["logs"]).says("starting an MCP server");
    let tokens = &sandbox.ok(&["info", "s", "--json"]).json()["tokens"];
    assert!(tokens["always"].as_u64().unwrap() + tokens["onUse"].as_u64().unwrap() > 50);
    assert!(!sandbox.ok(&["info", "s"]).mentions("Without its tools"));
}

#[test]
fn outdated_lists_updates_and_installs_none() {
    let (sandbox, old) = with_git_marketplace();
    sandbox.ok(&["add", "p"]);
    assert_eq!(sandbox.ok(&["outdated"]).says("Up to date: 1 plugin").stdout, "");
    sandbox.publish("p", "2.0.0", &[("hooks/hooks.json", &hook("Stop", "true"))]);
    let new = sandbox.commit("market");
    sandbox.ok(&["outdated"]).says(&format!("1.0.0 ({old})  2.0.0 ({})", &new[..7]));
    let listed = &sandbox.ok(&["outdated", "p", "--json"]).json()["plugins"][0];
    assert_eq!([&listed["version"], &listed["canUpdate"]], [&json!("2.0.0"), &json!(true)]);
    assert_eq!(sandbox.plugin("p@m")["version"], "1.0.0");
}

#[test]
fn install_adds_what_is_named_or_else_syncs_the_project() {
    let (sandbox, _) = with_git_marketplace();
    sandbox.run(&["install"]).exits(2).says("no `plugwright.toml`");
    sandbox.run(&["install", "p", "--locked"]).exits(2);
    sandbox.ok(&["install", "p"]).says("Installed p@m");
    sandbox.ok(&["uninstall", "p"]).says("Removed p@m");
    assert!(sandbox.plugin("p@m").is_null());

    sandbox.ok(&["install", "p", "--project"]);
    std::fs::remove_dir_all(sandbox.home()).unwrap();
    sandbox.ok(&["install", "--locked"]);
    assert_eq!(sandbox.plugin("p@m")["version"], "1.0.0");
}

#[test]
fn no_error_names_a_staging_folder() {
    let sandbox = sandbox!();
    for (name, file, content) in [
        ("catalog", ".claude-plugin/marketplace.json", "{"),
        ("manifest", ".claude-plugin/plugin.json", "{"),
        ("extension", "gemini-extension.json", "[]"),
        ("nothing", "README.md", ""),
    ] {
        sandbox.write(format!("{name}/{file}"), content);
        sandbox.commit(name);
        let archive = format!("{name}.zip");
        sandbox.git(name, &["archive", &format!("--output=../{archive}"), "HEAD"]);
        for source in [sandbox.url(name), format!("./{name}"), archive] {
            for command in [&["add", &source][..], &["add", &source, "--json"]] {
                let run = sandbox.run(command).exits(1);
                assert!(!run.mentions("staging"), "{run:?}");
            }
        }
    }
}

#[test]
fn config_sets_and_unsets_a_key_and_keeps_secrets_out() {
    let sandbox = sandbox!();
    let options = json!({ "region": { "required": true }, "token": { "sensitive": true } });
    let manifest = json!({ "name": "p", "userConfig": options }).to_string();
    sandbox.install("p", &[(".claude-plugin/plugin.json", &manifest)]);
    sandbox.configure("# Mine.");
    sandbox.ok(&["add", "p"]).says("`plugwright config set plugins.p@m.options.region VALUE`");
    sandbox.ok(&["config", "set", "plugins.p@m.options.region", "north"]);
    assert!(!sandbox.ok(&["add", "p"]).mentions("needs a value"));
    assert_eq!(sandbox.ok(&["config", "get", "plugins.p.options.region"]).stdout, "north\n");

    let refused = sandbox.run(&["config", "set", "plugins.p.options.token", "hunter2"]).exits(1);
    assert!(!refused.mentions("hunter2"));
    sandbox.run(&["config", "set", "plugins.p.options.token"]).exits(2).says("no terminal");
    sandbox.run(&["config", "set", "updates.min_age"]).exits(2);
    sandbox.run(&["config", "set", "updates.min_age", "soon"]).exits(1);
    sandbox.run(&["config", "set", "updates.minage", "3d"]).exits(1).says("`updates.min_age`");
    sandbox.ok(&["config", "unset", "plugins.p.options.region"]);
    sandbox.run(&["config", "get", "plugins.p.options.region"]).exits(1);
    let config = sandbox.read(sandbox.home().join("config.toml"));
    assert!(config.contains("# Mine.") && !config.contains("hunter2"), "{config}");
}

#[cfg(target_os = "linux")]
mod interop {
    use super::super::terminal::{converse, converse_at_width};
    use super::*;

    #[test]
    #[ignore = "needs `script` from util-linux"]
    fn tables_and_help_fit_the_screen() {
        let (sandbox, _) = with_git_marketplace();
        sandbox.ok(&["add", "p"]);
        for columns in [40, 60, 80] {
            for command in ["list", "list --available", "search note", "--help"] {
                let screen = converse_at_width(&sandbox, columns, command, &[]);
                let widest = screen.lines().max_by_key(|line| line.chars().count()).unwrap();
                assert!(widest.chars().count() <= columns, "{columns}: {widest}");
            }
        }
    }

    #[test]
    #[ignore = "needs `script` from util-linux"]
    fn an_extensions_settings_are_asked_for_once_and_can_be_typed_again() {
        let sandbox = sandbox!();
        let settings = json!([{ "envVar": "HOST" }, { "envVar": "DB_PASSWORD" }]);
        let manifest = json!({ "name": "db", "version": "1.0.0", "settings": settings });
        sandbox.write("db/gemini-extension.json", manifest.to_string());
        let secret = "DB_PASSWORD (not shown; Enter skips): ";
        converse(&sandbox, "add ./db", &[("HOST (Enter skips): ", ""), (secret, "first")]);
        assert!(!sandbox.ok(&["add", "./db"]).mentions("no value"));

        let set = "config set plugins.db.options.DB_PASSWORD";
        assert!(!converse(&sandbox, set, &[(secret, "hunter2")]).contains("hunter2"));
        let saved = sandbox.read(sandbox.home().join("env"));
        assert!(saved.ends_with("_DB_PASSWORD='hunter2'\n") && !saved.contains("first"));
    }
}
