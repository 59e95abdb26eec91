//! Which plugins are sandboxed, and with which permissions. Nothing here needs a backend.

use plugwright_tests::{Run, Sandbox, hook, sandbox};
use serde_json::{Value, json};

const MANIFEST: &str = ".claude-plugin/plugin.json";
const HOOKS: &str = "hooks/hooks.json";

/// Publishes `p` with one hook. With `Null`, it declares no permissions.
fn publish(sandbox: &Sandbox, version: &str, event: &str, permissions: Value) {
    let manifest = json!({ "name": "p", "version": version, "permissions": permissions });
    let hooks = hook(event, "echo > ran");
    sandbox.publish("p", version, &[(MANIFEST, &manifest.to_string()), (HOOKS, &hooks)]);
    sandbox.ok(&["marketplace", "add", "./market"]);
}

fn published(permissions: Value) -> Sandbox {
    let sandbox = sandbox!();
    publish(&sandbox, "1.0.0", "SessionStart", permissions);
    sandbox
}

/// The permissions that are in force in `folder`, or `None` outside the sandbox.
fn granted_in(sandbox: &Sandbox, folder: &str) -> Option<Vec<String>> {
    let plugin =
        sandbox.manager().with_working_folder(sandbox.path(folder)).installed("p").unwrap();
    assert!(plugin.trusted);
    Some(plugin.sandbox?.iter().map(ToString::to_string).collect())
}

#[track_caller]
fn assert_granted(sandbox: &Sandbox, expected: &[&str]) {
    assert_eq!(granted_in(sandbox, "").expect("it is sandboxed"), expected);
}

fn run_in_project(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    Run::of(sandbox.command(arguments).current_dir(sandbox.path("project")))
}

#[test]
fn the_choice_lasts_through_updates_and_rollbacks_until_it_is_changed() {
    let sandbox = published(Value::Null);
    sandbox.ok(&["add", "p", "--trust"]);
    publish(&sandbox, "2.0.0", "SessionStart", Value::Null);
    sandbox.ok(&["update", "--trust"]);
    assert_eq!(granted_in(&sandbox, ""), None);

    sandbox.ok(&["trust", "p", "--sandbox"]).says("Trusted p@m in the sandbox");
    assert_granted(&sandbox, &[]);
    sandbox.ok(&["rollback", "p"]);
    assert_granted(&sandbox, &[]);
    publish(&sandbox, "3.0.0", "SessionStart", Value::Null);
    sandbox.ok(&["update", "--trust"]);
    sandbox.ok(&["trust", "p"]);
    assert_granted(&sandbox, &[]);

    sandbox.ok(&["trust", "p", "--no-sandbox"]).says("see every variable");
    publish(&sandbox, "4.0.0", "SessionStart", json!({}));
    sandbox.ok(&["update", "--trust"]);
    assert_eq!(granted_in(&sandbox, ""), None);
}

#[test]
fn no_loss_of_one_record_lets_a_plugin_out() {
    let sandbox = published(Value::Null);
    sandbox.ok(&["add", "p", "--sandbox"]).says("in the sandbox");
    let trust = sandbox.home().join("state/trust.json");
    let identity = sandbox.manager().review("p").unwrap().identity().to_owned();
    let entries: Value = serde_json::from_str(&sandbox.read(&trust)).unwrap();
    assert_eq!(
        entries,
        json!({ "format": 1, "trusted": { "p@m": [format!("sandboxed:{identity}")] } })
    );

    sandbox.write(&trust, "{");
    assert_eq!(sandbox.plugin("p@m")["trusted"], false);
    sandbox.ok(&["trust", "p"]);
    assert_granted(&sandbox, &[]);

    let config = sandbox.home().join("config.toml");
    let text = sandbox.read(&config);
    for edited in ["", "sandbox = false"] {
        sandbox.write(&config, text.replace("sandbox = true", edited));
        assert_granted(&sandbox, &[]);
    }
    sandbox.ok(&["remove", "p"]);
    sandbox.ok(&["add", "p"]);
    assert_granted(&sandbox, &[]);
}

#[test]
fn declared_permissions_sandbox_by_default_and_new_ones_lead_the_diff() {
    let sandbox = published(json!({ "hosts": ["example.com"] }));
    sandbox.ok(&["add", "p"]);
    sandbox.ok(&["info", "p"]).says("Asks    host example.com");
    sandbox.ok(&["trust", "p"]).says("sandbox  host");
    sandbox.ok(&["explain", "p"]).says("in the sandbox, with `host example.com`");
    assert_granted(&sandbox, &["host example.com"]);

    publish(&sandbox, "2.0.0", "Stop", json!({ "write": ["project"] }));
    let refused = sandbox.run(&["update", "--yes"]).exits(1);
    let first_change = refused.stdout.lines().find(|line| line.starts_with("  ")).unwrap();
    assert_eq!(
        first_change.split_whitespace().collect::<Vec<_>>(),
        ["+", "sandbox", "write", "project"]
    );
    assert_granted(&sandbox, &["host example.com"]);
    sandbox.ok(&["update", "--trust"]);
    assert_granted(&sandbox, &["write project"]);
}

#[test]
fn a_linked_plugin_gains_no_permission_by_an_edit() {
    let sandbox = published(json!({ "read": ["~/notes"] }));
    sandbox.ok(&["add", "--link", "market/plugins/p", "--trust"]);
    publish(&sandbox, "1.0.0", "SessionStart", json!({ "read": ["~/notes/a", "~/mail"] }));
    assert_granted(&sandbox, &["read ~/notes/a"]);
    sandbox.run(&["doctor"]).says("asks for `read ~/mail`");
    sandbox.ok(&["trust", "p"]);
    assert_granted(&sandbox, &["read ~/mail", "read ~/notes/a"]);
    publish(&sandbox, "1.0.0", "SessionStart", Value::Null);
    assert_granted(&sandbox, &[]);
}

#[test]
fn trust_from_before_the_sandbox_still_runs_a_plugin_that_declares_permissions() {
    let sandbox = published(json!({ "hosts": ["example.com"] }));
    sandbox.ok(&["add", "p"]);
    let identity = sandbox.manager().review("p").unwrap().identity().to_owned();
    let record = json!({ "format": 1, "trusted": { "p@m": [identity] } });
    sandbox.write(sandbox.home().join("state/trust.json"), record.to_string());
    assert_eq!(granted_in(&sandbox, ""), None);
    assert!(sandbox.manager().review("p").unwrap().is_trusted());
}

#[test]
fn policy_holds_every_plugin_and_a_rule_that_cannot_be_read_does_too() {
    let sandbox = published(json!({ "hosts": ["example.com"] }));
    sandbox.ok(&["add", "p", "--no-sandbox"]);
    let file = sandbox.home().join("requirements.toml");
    for rule in [
        "[sandbox]\nrequired = true",
        "\u{feff}[Sandbox]\r\nREQUIRED = true\r\n",
        "[sandbox]\nrequierd = true",
        "[sandbx]\nrequired = true",
        "[sandbox]\nrequired = 'always'",
        "sandbox = true",
        "[sandbox",
    ] {
        sandbox.write(&file, rule);
        assert!(sandbox.manager().requires_sandbox(), "{rule}");
    }
    sandbox.write(&file, "[sandbox]\nrequired = false");
    assert_eq!(granted_in(&sandbox, ""), None);
    sandbox.write(&file, "[sandbox]\nrequired = true");
    assert_granted(&sandbox, &[]);
    sandbox.run(&["trust", "p", "--no-sandbox"]).exits(1).says("only in the sandbox");
    sandbox.ok(&["trust", "p"]);
    assert_granted(&sandbox, &["host example.com"]);
}

#[test]
fn allow_adds_permissions_and_takes_them_back() {
    let sandbox = published(json!({ "hosts": ["example.com"] }));
    sandbox.ok(&["add", "p", "--trust"]);
    sandbox.ok(&["allow", "p", "--host", "API.example.org:8443", "--variable", "KEY"]);
    let notes = sandbox.path("notes");
    sandbox.ok(&["allow", "p", "--write", notes.to_str().unwrap(), "--read", "./docs"]);
    let paths = ["read ~/docs", "write ~/notes"];
    let rest = ["host api.example.org:8443", "host example.com", "variable KEY"];
    assert_granted(&sandbox, &[&paths[..], &rest].concat());
    assert_eq!(
        sandbox.ok(&["info", "p", "--json"]).json()["sandbox"]["permissions"]["write"],
        json!(["~/notes"])
    );

    sandbox.ok(&["allow", "p", "--revoke", "--read", "~/docs", "--write", "~/notes"]);
    sandbox.ok(&["allow", "p", "--revoke", "--host", "example.com"]).says("by its manifest");
    assert_granted(&sandbox, &rest);
    for bad in
        [&["--host", "https://example.com"][..], &["--read", "/"], &["--write", "~/../x"], &[]]
    {
        sandbox.run(&[&["allow", "p"], bad].concat()).exits(2);
    }
    sandbox.run(&["allow", "q", "--variable", "KEY"]).exits(1);
    sandbox.ok(&["trust", "p", "--no-sandbox"]);
    sandbox.ok(&["allow", "p", "--variable", "KEY"]).says("is not sandboxed");
}

#[test]
fn a_project_narrows_and_never_widens() {
    let sandbox = published(
        json!({ "hosts": ["*.example.com"], "write": ["project"], "variables": ["KEY"] }),
    );
    sandbox.ok(&["add", "p", "--trust"]);
    let limits = "permissions = { hosts = ['a.example.com', 'example.org'], write = ['project/out', '~'], read = ['~'] }";
    sandbox.write("project/plugwright.toml", format!("[plugins.'p@m']\n{limits}"));
    run_in_project(&sandbox, &["sync"]).exits(0);
    let narrowed = ["write project/out", "host a.example.com", "variable KEY"];
    assert_eq!(granted_in(&sandbox, "project").unwrap(), narrowed);
    assert_granted(&sandbox, &["write project", "host *.example.com", "variable KEY"]);
    run_in_project(&sandbox, &["allow", "p", "--host", "b.example.com"])
        .says("keeps `host b.example.com`");

    for (table, error) in [
        ("sandbox = false", "cannot take a plugin out"),
        ("permissions = { host = [] }", "`hosts`"),
        ("permissions = { hosts = ['a b'] }", "not a host"),
    ] {
        sandbox.write("project/plugwright.toml", format!("[plugins.'p@m']\n{table}"));
        run_in_project(&sandbox, &["sync"]).exits(1).says(error);
    }
}

#[test]
fn a_project_sandboxes_a_plugin_unless_it_is_the_users_own_guard() {
    for (event, expected) in [("SessionStart", Some(Vec::new())), ("PreToolUse", None)] {
        let sandbox = sandbox!();
        publish(&sandbox, "1.0.0", event, Value::Null);
        sandbox.ok(&["add", "p", "--trust"]);
        sandbox.write("project/plugwright.toml", "[plugins.'p@m']\nsandbox = true");
        run_in_project(&sandbox, &["sync"]).exits(0);
        assert_eq!(granted_in(&sandbox, "project"), expected);
        assert_eq!(
            run_in_project(&sandbox, &["doctor"]).mentions("does not apply"),
            expected.is_none()
        );
    }
}

#[test]
fn a_guard_that_the_sandbox_cannot_start_denies_and_runs_nothing() {
    let sandbox = sandbox!();
    publish(&sandbox, "1.0.0", "PreToolUse", Value::Null);
    sandbox.ok(&["add", "p", "--sandbox"]);
    sandbox.configure(
        "[sandbox]\nbackend = 'bubblewrap'\n[services]\nbubblewrap = 'no-such-bubblewrap'",
    );
    let call =
        ["hooks", "run", "PreToolUse", "--host", "claude", "--input", r#"{"tool_name": "Bash"}"#];
    sandbox.run(&call).exits(2).says("may run only in the sandbox").says("bubblewrap");
    assert!(!sandbox.path("ran").exists());
    sandbox.run(&["doctor"]).exits(1).says("may run only in the sandbox");
    sandbox.ok(&["info", "p"]).says("Sandbox unavailable");
}

#[test]
#[cfg(unix)]
fn an_agent_gets_nothing_that_it_would_run_outside_the_sandbox() {
    let sandbox = sandbox!();
    let skill = "---\ndescription: D.\nallowed-tools: Bash\n---\nNow !`date`\n";
    let files = [
        ("skills/s/SKILL.md", skill),
        ("bin/tool", "#!/bin/sh\n"),
        (".lsp.json", r#"{"go": {"command": "gopls"}}"#),
        (".mcp.json", r#"{"db": {"command": "db"}}"#),
    ];
    sandbox.install("p", &files);
    sandbox.ok(&["trust", "p"]);
    sandbox.ok(&["connect", "claude", "codex", "--write"]);
    let running_parts = || {
        let mut grep = std::process::Command::new("grep");
        grep.args([
            "-Rs",
            "--include=SKILL.md",
            "--include=.lsp.json",
            "-e",
            "allowed-tools",
            "-e",
            "!`date`",
        ]);
        let found = Run::of(grep.arg(sandbox.path(".claude"))).stdout;
        found.lines().count()
    };
    assert!(running_parts() > 0);

    sandbox.ok(&["trust", "p", "--sandbox"]).says("stay off");
    assert_eq!(running_parts(), 0);
    let status =
        sandbox.ok(&["connect", "claude", "--dry-run"]).says("outside the plugin's sandbox");
    for part in ["language server `go`", "program `bin/tool`", "shell commands in skill `s`"] {
        assert!(status.mentions(part), "{part}: {status:?}");
    }
    sandbox.ok(&["allow", "p", "--variable", "DB_KEY"]);
    assert!(sandbox.read(".codex/config.toml").contains("DB_KEY"));
}

#[cfg(target_os = "linux")]
mod interop {
    use super::*;
    use crate::lifecycle::terminal::converse;

    #[test]
    #[ignore = "needs `script`"]
    fn the_question_offers_the_sandbox() {
        let sandbox = published(Value::Null);
        converse(&sandbox, "add p", &[("[y/s/N] ", "s")]);
        assert_granted(&sandbox, &[]);
        let declined = converse(&sandbox, "trust p --no-sandbox", &[("[y/s/N] ", "n")]);
        assert!(declined.contains("stays as it was"), "{declined}");
        assert_granted(&sandbox, &[]);
        converse(&sandbox, "trust p --no-sandbox", &[("[y/s/N] ", "y")]);
        assert_eq!(granted_in(&sandbox, ""), None);

        let sandbox = published(json!({ "read": ["~/mail"] }));
        let screen = converse(&sandbox, "add p --sandbox", &[("[y/N] ", "y")]);
        assert!(screen.contains("~/mail"), "{screen}");
        assert_granted(&sandbox, &["read ~/mail"]);
    }
}
