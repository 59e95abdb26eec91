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
async fn a_guard_runs_for_every_line_that_may_run_its_command() {
    for line in [
        "eval git push",
        "sh <<END\ngit push\nEND",
        "sh <<< 'git push'",
        "cat <<END\n$(git push)\nEND",
        "echo Z2l0IHB1c2g= | base64 -d |\n sudo -s",
        "dash -c -- 'git push'",
        "sudo --user me git push",
        "unheard-of-wrapper --flag git push",
        "ssh box 'cd a;git push'",
        "watch 'g?t push'",
        "(( n = 1 << 2 ))\ngit push",
        "echo $(( $(git push) ))",
        "function go { git push; }; go",
        "go() { git push; }; go",
        "case a in a) git push;; esac",
        "alias g=git\ng push",
        "git -C repo push",
        "git --no-pager -c a=b push",
        "git -c alias.p=push p",
        "git rebase -x 'git push' main",
        "git submodule foreach git push",
        "git-push origin",
        "env -iS'git push'",
        "sed 's/a/git push/e' notes",
        "ln -s /usr/bin/git ~/bin/g && g push",
        "GIT push",
        "git.exe push",
        "g\\it pu\"\"sh",
        "git pu\\\nsh",
        "$'\\x67it' push",
        "git {push,origin}",
        "/usr/bin/g?t push",
        "git $VERB",
        "git${IFS}push",
        "echo ${X:-$(git push)}",
        "echo push | xargs git",
        "find . -name git -exec '{}' push ';'",
        "python3.12 -c 'import os'",
        "uv run python release.py",
        ". release",
        "./release.sh",
        "timeout 5 ./release.sh",
        "PATH=. ls",
        "GIT_EDITOR='git push #' git commit",
        "printf -v 'a[$(git push)]' x",
        "echo 'all:;git push' > Makefile; make",
        "echo a\r# ; git push",
        "echo a#; git push",
        "echo &>log git push",
        ">log git push",
        "echo \"$(cat <<'END'\nEND)\"; git push; echo \"\nEND\n)\"",
        "echo 'open",
    ] {
        assert!(runs("Bash(git push *)", "Bash", json!({ "command": line })).await, "{line}");
    }
    assert!(runs("Bash(rm -rf *)", "Bash", json!({ "command": "rm $FLAGS a" })).await);
    assert!(runs("Bash(git push *)", "Bash", json!({ "script": "git push" })).await);
}

#[tokio::test]
async fn a_guard_is_skipped_for_ordinary_lines() {
    for line in [
        "",
        "ls -la",
        "cargo test && git status",
        "cargo test 2>&1 | tail -n 20",
        "RUST_LOG=debug timeout 60 cargo run > log",
        "git add . *.rs && git commit -m 'Prepare for git push'",
        "git -C repo log --oneline",
        "git stash push",
        "ls | sort | uniq",
        "grep -rn 'git push' docs | wc -l",
        "find . -name '*.rs'",
        "cd \"$HOME/a b\"; /bin/ls ~",
        "git status && docker push image",
        "npm test\r\n",
    ] {
        assert!(!runs("Bash(git push *)", "Bash", json!({ "command": line })).await, "{line}");
    }
    assert!(!runs("Bash(npm test)", "Bash", json!({ "command": "npm test --watch" })).await);
}

#[tokio::test]
async fn path_rules_hold_wherever_the_agent_is_and_through_links() {
    let plugin = Plugin::new();
    let project = &plugin.settings.working_folder;
    std::fs::create_dir(project.join("secrets")).unwrap();
    std::os::unix::fs::symlink("secrets", project.join("link")).unwrap();
    for (rule, folder, path, expected) in [
        ("Edit(/secrets/**)", "src", "../secrets/key", true),
        ("Edit(/secrets/**)", "secrets", "key", true),
        ("Edit(/secrets/**)", "", "link/new/key", true),
        ("Edit(/secrets/**)", "src", "secrets/key", false),
        ("Edit(secrets/**)", "secrets", "key", true),
        ("Edit(secrets/**)", "src", "secrets/key", true),
        ("Edit(./.env)", "src", "../.env", true),
        ("Edit(secrets)", "secrets", "key", true),
        ("Edit(project)", "", "key", false),
    ] {
        let hook = with(shell("PreToolUse", "exit 2"), |hook| hook.condition = Some(rule.into()));
        let fields = json!({ "tool_name": "Edit", "tool_input": { "file_path": path }, "cwd": project.join(folder) });
        let outcome = plugin.context([hook]).fire(&HookEvent::new("PreToolUse", fields)).await;
        assert_eq!(outcome.blocks(), expected, "{rule} on {path} in {folder}");
    }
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
