//! `connect --project`.

use plugwright_tests::{Run, sandbox, skill};

use super::*;

fn run_in(sandbox: &Sandbox, folder: &str, arguments: &[&str]) -> Run {
    Run::of(sandbox.command(arguments).current_dir(sandbox.path(folder)))
}

fn project() -> Sandbox {
    let sandbox = sandbox!();
    publish_kitchen(&sandbox, "kitchen", "1.0.0");
    sandbox.commit("market");
    sandbox.write("app/README", "");
    sandbox.commit("app");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    run_in(&sandbox, "app", &["add", "--project", "kitchen@m", "--trust"]).exits(0);
    sandbox
}

#[test]
fn what_is_committed_has_no_path_of_this_machine_and_sync_repeats_the_rest() {
    let sandbox = project();
    sandbox.write("own/skills/own/SKILL.md", skill("The user's."));
    sandbox.ok(&["add", "--link", "./own"]);
    run_in(&sandbox, "app", &[&["connect", "--project", "--write"], &AGENTS[..]].concat()).exits(0);
    assert_eq!(agent_files(&sandbox), BTreeMap::new());
    assert_eq!(sandbox.names_in("app/.codex/skills"), ["cook", "ship"]);
    assert!(!sandbox.path("app/.claude/skills/kitchen").is_symlink());
    sandbox.commit("app");
    let committed = sandbox.git("app", &["ls-files"]);
    assert!(committed.contains(".codex/config.toml") && committed.contains("plugwright.agents"));
    for file in committed.lines().filter(|file| !file.starts_with("plugwright.")) {
        let text = sandbox.read(Path::new("app").join(file));
        assert!(
            !text.contains(sandbox.path("").to_str().unwrap()) && !text.contains("plugwright-test"),
            "{file}"
        );
    }

    sandbox.git("", &["clone", "--quiet", "app", "teammate"]);
    sandbox.git("app", &["worktree", "add", "--quiet", "../tree"]);
    let other_home = sandbox.path("other home");
    for (folder, home) in [("teammate", other_home), ("tree", sandbox.home())] {
        run_in(&sandbox, folder, &["sync", "--trust", "--home", home.to_str().unwrap()]).exits(0);
        assert!(sandbox.read(format!("{folder}/.github/skills/cook/SKILL.md")).contains("Cooks"));
        assert_eq!(sandbox.git(folder, &["status", "--porcelain"]), "");
    }

    run_in(&sandbox, "app", &["disconnect", "--all", "--project"]).exits(0);
    assert_eq!(sandbox.names_in("app"), [".git", "README", "plugwright.lock", "plugwright.toml"]);
    assert!(sandbox.path("tree/.codex/skills/cook/SKILL.md").exists());
}

#[test]
fn a_plugin_of_both_the_user_and_the_project_arrives_once() {
    let sandbox = project();
    sandbox.ok(&["add", "kitchen@m", "--trust"]);
    run_in(&sandbox, "app", &["connect", "claude", "--project", "--write"]).exits(0);
    let places = || {
        [".claude/skills/kitchen", "app/.claude/skills/kitchen"].map(|it| sandbox.path(it).exists())
    };
    assert_eq!(places(), [false, true]);
    sandbox.ok(&["connect", "claude", "--write"]);
    assert_eq!(places(), [true, false]);
    sandbox.ok(&["disconnect", "claude"]);
    assert_eq!(places(), [false, true]);
}

#[test]
fn a_link_in_a_checkout_does_not_steer_a_write_out_of_it() {
    let sandbox = project();
    sandbox.write("elsewhere/README", "");
    std::os::unix::fs::symlink("../elsewhere", sandbox.path("app/.codex")).unwrap();
    run_in(&sandbox, "app", &["connect", "codex", "--project", "--write"])
        .exits(1)
        .says("leads out of the project");
    assert_eq!(sandbox.names_in("elsewhere"), ["README"]);
    sandbox.run(&["connect", "codex", "--project", "--write"]).exits(1).says("add --project");
}

#[test]
fn a_delivered_skill_does_not_come_back_as_a_standalone_one() {
    let sandbox = project();
    run_in(&sandbox, "app", &["trust", "kitchen", "--revoke"]).exits(0);
    sandbox.write("app/.cursor/skills/own/SKILL.md", skill("The project's own."));
    run_in(&sandbox, "app", &[&["connect", "--project", "--write"], &AGENTS[..]].concat()).exits(0);
    let turn = run_in(&sandbox, "app", &["turn", "Hello"]).exits(0).says("The project's own.");
    assert_eq!(turn.stdout.matches("Cooks by kitchen").count(), 1, "{turn:?}");
    assert!(!turn.mentions("gives way"), "{turn:?}");
}
