use plugwright_registry::HookEvent;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::plugin::*;

async fn runs(rule: &str, tool: &str, input: Value) -> bool {
    let plugin = Plugin::new();
    let context = plugin
        .context([with(shell("PreToolUse", "exit 2"), |hook| hook.condition = Some(rule.into()))]);
    let outcome = context
        .fire(&HookEvent::new(
            "PreToolUse",
            json!({ "tool_name": tool, "tool_input": input, "cwd": "/no/project" }),
        ))
        .await;
    assert_eq!(reports(&context), "", "{rule}");
    outcome.blocks()
}

#[tokio::test]
async fn command_rules_see_every_command_of_a_line() {
    for (line, expected) in [
        ("git push", true),
        ("git   push origin", true),
        ("A=1 B='x y' git push", true),
        ("cd a && git push 2>&1 | tail", true),
        ("ls\r\ngit push\r\n", true),
        ("if true; then git 'push'; fi", true),
        ("echo \"$(git push)\"", true),
        ("echo `git push`", true),
        ("(git push)&", true),
        ("cat <(git push)", true),
        ("sudo -u me timeout 5 /usr/bin/git push", true),
        ("bash -lc 'ls; git push'", true),
        ("$GIT push", true),
        ("cat <<EOF\nx\nEOF\ngit push", true),
        ("git pushy", false),
        ("git status", false),
        ("echo 'a; git push'", false),
        ("echo a\\; git push", false),
        ("ls # ; git push", false),
        ("echo $((1 << 2)) $HOME", false),
        ("git commit -m \"$(cat <<'EOF'\nit's done\ngit push\nEOF\n)\"", false),
    ] {
        for rule in ["Bash(git push *)", "Bash(git push:*)"] {
            assert_eq!(
                runs(rule, "Bash", json!({ "command": line })).await,
                expected,
                "{rule} on {line}"
            );
        }
    }
    assert!(runs("Bash(git push *)", "Bash", json!({ "command": "$(".repeat(100_000) })).await);
}

#[tokio::test]
async fn other_rules_follow_the_permission_syntax() {
    let file = |path| json!({ "file_path": path });
    for (rule, tool, input, expected) in [
        ("Bash(git * main)", "Bash", json!({ "command": "git push origin main" }), true),
        ("Bash(git status)", "Bash", json!({ "command": "git status -s" }), false),
        ("Bash(git status)", "Bash", json!({ "command": "git status 2>/dev/null" }), true),
        ("Bash(git *)", "Bash", json!({ "command": ["bash", "-lc", "git log"] }), true),
        ("Bash(git *)", "Read", json!({ "command": "git log" }), false),
        (" bash ", "Bash", json!({}), true),
        ("Edit(*.ts)", "Edit", file("/no/project/src/a.ts"), true),
        ("Edit(*.ts)", "Write", file("/elsewhere/a.ts"), true),
        ("Edit(*.ts)", "Edit", file("a.tsx"), false),
        ("Edit(*.ts)", "Read", file("a.ts"), false),
        ("Edit(src/**)", "Edit", file("docs/../src/a/b.rs"), true),
        ("Edit(/src/*.rs)", "Edit", file("src/a/b.rs"), false),
        ("Read(./.env)", "Read", file("/no/project/.env"), true),
        ("Read(secrets/)", "Read", file("a/secrets/key"), true),
        ("Read(//etc/**)", "Read", file("../../etc/hosts"), true),
        (
            "Edit(*.ts)",
            "apply_patch",
            json!({ "command": "*** Begin Patch\n*** Update File: a.ts\n" }),
            true,
        ),
        (
            "WebFetch(domain:tides.example)",
            "WebFetch",
            json!({ "url": "https://Tides.example/a" }),
            true,
        ),
        (
            "WebFetch(domain:tides.example)",
            "WebFetch",
            json!({ "url": "https://tides.example@other.example" }),
            false,
        ),
        (
            "WebFetch(domain:*.tides.example)",
            "WebFetch",
            json!({ "url": "https://a.tides.example" }),
            true,
        ),
        ("mcp__notes__*", "mcp__notes__add", json!({}), true),
        ("mcp__notes", "mcp__notes__add", json!({}), true),
        ("mcp__notes", "mcp__notes2__add", json!({}), false),
        ("Agent(Explore)", "Task", json!({ "subagent_type": "Explore" }), true),
    ] {
        assert_eq!(runs(rule, tool, input.clone()).await, expected, "{rule} on {input}");
    }
}

#[tokio::test]
async fn a_condition_that_cannot_be_honoured_skips_its_handler() {
    for (event, rule) in [
        ("PreToolUse", "Bash(ls) || Bash(git *)"),
        ("PreToolUse", "Bash(ls"),
        ("PreToolUse", "tool == 'Bash'"),
        ("PreToolUse", "Other(x)"),
        ("PreToolUse", "Edit([)"),
        ("Stop", "Bash"),
    ] {
        let (outcome, reports) = Plugin::new()
            .run(with(shell(event, "exit 2"), |hook| hook.condition = Some(rule.into())))
            .await;
        assert!(
            !outcome.blocks() && reports.starts_with("hook-unsupported") && reports.contains(rule),
            "{rule}: {reports}"
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    /// The plugin has no launcher, so a handler that is chosen fails to start and nothing is run.
    #[test]
    fn nothing_after_a_command_hides_it(noise in r#"([ '"`$(){}<>&|;#\\\né2-]|<<|sh -c |eval |\$\{PLUGIN_ROOT\}){0,24}"#) {
        let mut plugin = Plugin::new();
        plugin.origin.launcher = None;
        let context = plugin.context([with(shell("PreToolUse", &noise), |hook| hook.condition = Some("Bash(git push)".into()))]);
        let event = HookEvent::new("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": format!("git push\n{noise}") } }));
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(context.fire(&event));
        let reports = reports(&context);
        prop_assert!(reports.contains("hook of `guard@test` failed"), "{}", reports);
    }
}
