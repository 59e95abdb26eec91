//! The status, stdout and stderr of everyday commands, so that no change of layout or stream goes unseen.
//!
//! `INSTA_UPDATE=always` rewrites the snapshots. Review the difference before committing it.

#![cfg(unix)]

use insta_cmd::Spawn;
use plugwright_tests::{Sandbox, hook, sandbox, skill};

const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/marketplace");

/// Runs each command line in turn. Its words are separated by single spaces.
fn snapshot_all(sandbox: &Sandbox, commands: &[(&str, &str)]) {
    let mut settings = insta::Settings::clone_current();
    let root = sandbox.path("").to_string_lossy().trim_end_matches('/').replace('.', r"\.");
    settings.add_filter(&root, "[ROOT]");
    settings.add_filter("plugwright-test", "plugwright");
    settings.set_snapshot_path("expected");
    settings.set_prepend_module_to_snapshot(false);
    settings.bind(|| {
        for (name, line) in commands {
            let mut command = sandbox.command(&line.split(' ').collect::<Vec<_>>());
            // `assert_cmd_snapshot!` would also store the environment, with this machine's paths.
            let (_, output) = command.spawn_with_info(None);
            let shown = format!(
                "exit code: {}\n----- stdout -----\n{}----- stderr -----\n{}",
                output.status.code().unwrap(),
                String::from_utf8_lossy(&output.stdout),
                String::from_utf8_lossy(&output.stderr),
            );
            insta::assert_snapshot!(*name, shown, line);
        }
    });
}

fn with_demo_marketplace() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.copy(DEMO, "demo");
    sandbox
}

fn with_demo_installed() -> Sandbox {
    let sandbox = with_demo_marketplace();
    sandbox.ok(&["marketplace", "add", "./demo"]);
    sandbox.ok(&["add", "--all", "-m", "demo"]);
    sandbox
}

#[test]
fn installing() {
    snapshot_all(
        &with_demo_marketplace(),
        &[
            ("list-empty", "list"),
            ("marketplace-add", "marketplace add ./demo"),
            ("marketplace-list", "marketplace list"),
            ("list-available", "list --available"),
            ("search", "search review"),
            ("add-misspelt", "add code-reviw"),
            ("add-all", "add --all -m demo"),
            ("add-again-json", "add sql-helper --json"),
            ("trust", "trust code-review"),
            ("disable-skill", "disable --skill draft"),
            ("list", "list"),
            ("verify", "verify"),
            ("remove", "remove runbooks"),
            ("gc", "gc"),
        ],
    );
}

#[test]
fn looking_at_what_is_loaded() {
    snapshot_all(
        &with_demo_installed(),
        &[
            ("outcome", "outcome"),
            ("outcome-json", "outcome --json"),
            ("explain-plugin", "explain code-review"),
            ("explain-skill", "explain draft"),
            ("explain-hook", "explain PreToolUse"),
            ("explain-unknown", "explain nothing-at-all"),
            ("inspect", "inspect demo/plugins/release-notes"),
            ("turn", "turn $draft"),
            ("tools-list", "tools list"),
            ("hooks-list", "hooks list"),
            ("doctor", "doctor"),
        ],
    );
}

#[test]
fn updating_a_guard() {
    let sandbox = sandbox!();
    let guard = hook("PreToolUse", "echo not today >&2; exit 2");
    sandbox.install("guard", &[("hooks/hooks.json", &guard)]);
    sandbox.ok(&["trust", "guard"]);
    let files = [("hooks/hooks.json", &*hook("Stop", "true")), ("skills/s/SKILL.md", &skill("S."))];
    sandbox.publish("guard", "2.0.0", &files);
    snapshot_all(
        &sandbox,
        &[
            ("hooks-run-denied", r#"hooks run PreToolUse --input {"tool_name":"Bash"}"#),
            ("update-dry-run", "update --dry-run"),
            ("update-without-consent", "update"),
            ("update", "update --trust"),
            ("rollback", "rollback guard"),
            ("add-to-project", "add --project guard"),
            ("sync", "sync --locked"),
        ],
    );
}

#[test]
fn authoring() {
    snapshot_all(
        &with_demo_marketplace(),
        &[
            ("new", "new notes --with mcp,hooks"),
            ("validate-marketplace", "validate demo"),
            ("validate-for-codex", "validate demo/plugins/code-review --host codex"),
            ("validate-for-cursor", "validate demo/plugins/release-notes --host cursor"),
            ("manifests", "manifests demo/plugins/code-review --write"),
            ("wrong-usage", "add"),
        ],
    );
}
