//! A project that is connected once, and then used in a work tree and by a teammate.

use plugwright_tests::Run;

use super::checks::Checks;
use crate::rig::{Host, User};

test_each_host!(a_project_serves_a_work_tree_and_a_teammate);

fn a_project_serves_a_work_tree_and_a_teammate(host: &'static dyn Host) {
    let mut checks = Checks::default();
    let mut author = User::new(&[host]);
    let teammate = User::new(&[host]);
    author.publish(&["signs", "workshop"]);
    author.sandbox.commit("market");
    author.plugwright(&["marketplace", "add", &author.sandbox.url("market")]);
    author.plugwright(&["add", "--project", "signs", "workshop", "--trust"]);
    author.plugwright(&["connect", host.key(), "--project", "--write"]);
    author.sandbox.commit("project");
    assert_no_machine_path_is_committed(&author);
    checks.stage = "in the project";
    check_conversation(&author, host, &mut checks);

    checks.stage = "for a teammate";
    teammate.sandbox.git("project", &["pull", "--quiet", &author.sandbox.url("project"), "main"]);
    teammate.plugwright(&["sync", "--locked", "--trust"]);
    let changes = teammate.sandbox.git("project", &["status", "--porcelain"]);
    assert_eq!(changes, "", "`sync` leaves nothing to commit");
    check_conversation(&teammate, host, &mut checks);

    checks.stage = "in a work tree";
    author.sandbox.git("project", &["worktree", "add", "--quiet", "../work-tree"]);
    author.folder = author.sandbox.path("work-tree");
    author.plugwright(&["sync", "--locked"]);
    check_conversation(&author, host, &mut checks);
    checks.assert_all_passed();
}

fn assert_no_machine_path_is_committed(user: &User) {
    let mut search = user.command("git");
    search.args(["grep", "--fixed-strings"]);
    for folder in [&user.home, &user.folder, &user.sandbox.path("bin"), &User::binary()] {
        search.arg("-e").arg(folder);
    }
    // `git grep` exits with 1 when nothing matches.
    Run::of(search.arg("HEAD")).exits(1);
}

fn check_conversation(user: &User, host: &'static dyn Host, checks: &mut Checks) {
    let mut conversation = user.talk_to(host);
    let names = conversation.skills_ending("measure");
    checks.equal(&conversation, "copies of the skill", names.len(), 1);
    if let Some(name) = names.first() {
        let script = conversation.load_skill(name).join("scripts/measure.sh");
        let is_run = conversation.shell_shows(&format!("'{}'", script.display()), "SHARED_FILE");
        checks.equal(&conversation, "the script runs", is_run, true);
    }
    checks.workshop_works(&mut conversation, 1);
    conversation.finish();
}
