//! Guards in projects: work trees, copies, and what a project's files may switch off.

use plugwright_tests::{Sandbox, sandbox};

use super::{GUARD_SAYS, call_in, guarded, publish_guard, run_in};

/// A repository whose project, in `folder`, pins a trusted guard.
fn project_in(folder: &str) -> Sandbox {
    let sandbox = sandbox!();
    publish_guard(&sandbox, "guard", "1.0.0", "Bash");
    sandbox.write(format!("{folder}/README.md"), "");
    run_in(&sandbox, folder, &["add", "--project", "guard", "--trust"]).exits(0);
    sandbox.commit("repo");
    sandbox
}

#[test]
fn a_work_tree_uses_the_pins_of_its_repository() {
    for (project, in_work_tree) in [("repo", "tree"), ("repo/app", "tree/app")] {
        let sandbox = project_in(project);
        sandbox.git("repo", &["worktree", "add", "--quiet", "../tree"]);
        let denied = call_in(&sandbox, in_work_tree, "Bash").exits(2).says(GUARD_SAYS);
        assert!(!denied.mentions("sync"), "{denied:?}");
    }
}

#[test]
fn a_sync_in_a_work_tree_leaves_the_repository_as_it_is() {
    let sandbox = project_in("repo");
    sandbox.git("repo", &["worktree", "add", "--quiet", "../tree"]);
    run_in(&sandbox, "tree", &["remove", "--project", "guard"]).exits(0);
    call_in(&sandbox, "tree", "Bash").exits(0);
    call_in(&sandbox, "repo", "Bash").exits(2).says(GUARD_SAYS);
}

#[test]
fn a_copy_says_that_it_is_not_synced_even_with_the_git_file_of_a_work_tree() {
    let sandbox = project_in("repo");
    sandbox.git("repo", &["worktree", "add", "--quiet", "../tree"]);
    sandbox.copy("tree", "copy");
    let warning = "until it is synced, so its guards are off";
    call_in(&sandbox, "copy", "Bash").exits(0).says(warning);
    for command in [&["turn", "hello"][..], &["doctor"], &["serve"]] {
        run_in(&sandbox, "copy", command).says(warning);
    }
}

#[test]
fn damaged_pins_deny_until_a_sync() {
    let sandbox = project_in("repo");
    let pins = sandbox.manager().store().project_state(&sandbox.path("repo")).join("pins.json");
    sandbox.write(pins, "{");
    call_in(&sandbox, "repo", "Bash").exits(2).says("plugwright sync");
    call_in(&sandbox, "repo", "Read").exits(0);
    run_in(&sandbox, "repo", &["sync"]).exits(0);
    call_in(&sandbox, "repo", "Bash").exits(2).says(GUARD_SAYS);
}

#[test]
fn a_project_turns_off_a_trusted_guard_only_with_consent() {
    let sandbox = guarded();
    sandbox.write("clone/plugwright.toml", "[plugins.\"guard@m\"]\nenabled = false\n");
    run_in(&sandbox, "clone", &["sync"]).exits(0).says("plugwright disable guard@m");
    for (switch, status) in [("enable", 2), ("disable", 0), ("enable", 2), ("disable", 0)] {
        run_in(&sandbox, "clone", &[switch, "guard@m"]).exits(0);
        call_in(&sandbox, "clone", "Bash").exits(status);
        call_in(&sandbox, "", "Bash").exits(2);
    }
}

#[test]
fn a_project_pins_an_earlier_revision_without_the_guard_only_with_consent() {
    let sandbox = sandbox!();
    publish_guard(&sandbox, "guard", "1.0.0", "Edit");
    sandbox.write("first/README.md", "");
    run_in(&sandbox, "first", &["add", "--project", "guard", "--trust"]).exits(0);
    publish_guard(&sandbox, "guard", "2.0.0", "Bash");
    sandbox.ok(&["add", "guard", "--trust"]);
    call_in(&sandbox, "first", "Bash").exits(0);

    sandbox.copy("first", "clone");
    run_in(&sandbox, "clone", &["sync"]).exits(0);
    call_in(&sandbox, "clone", "Bash").exits(2).says("plugwright trust guard@m");
    run_in(&sandbox, "clone", &["trust", "guard@m"]).exits(0);
    call_in(&sandbox, "clone", "Bash").exits(0);
}
