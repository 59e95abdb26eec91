//! One home among many processes, and a home that cannot be written.

use std::sync::atomic::{AtomicBool, Ordering};

use plugwright_tests::sandbox;

use super::support::{mark_of, release, with_folder_market};

#[test]
fn a_running_host_keeps_its_files_through_two_updates_and_a_removal() {
    for flag in ["", " --project"] {
        let sandbox = sandbox!();
        let me = with_folder_market(&sandbox).within("app");
        release(&sandbox, "p", "1.0.0", "one");
        me.ok(&format!("add p{flag}"));
        let host = me.manager().leased_snapshot().unwrap();
        for version in ["2.0.0", "3.0.0"] {
            release(&sandbox, "p", version, version);
            me.ok("update");
        }
        me.ok(&format!("remove p{flag}"));
        me.ok("gc");
        assert_eq!(mark_of(host.outcome().plugin("p@m").unwrap()), "one");
        assert_eq!((me.revisions("p@m"), me.mark("p@m")), (vec!["1.0.0".into()], "-".into()));
        drop(host);
        me.ok("gc").says("p@m 1.0.0");
        me.has_left_nothing();
    }
}

#[test]
fn writers_at_once_lose_nothing_of_a_project() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox).within("app");
    let names: Vec<_> = (0..8).map(|number| format!("p{number}")).collect();
    names.iter().for_each(|name| release(&sandbox, name, "1.0.0", name));
    std::thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| me.ok(&format!("add --project {}", *name)));
            scope.spawn(|| me.ok("gc"));
        }
    });
    let teammate = me.with_home("theirs");
    teammate.ok("sync --locked");
    for name in &names {
        assert_eq!(
            [me.mark(&format!("{name}@m")), teammate.mark(&format!("{name}@m"))],
            [name.as_str(); 2]
        );
    }
}

#[test]
fn readers_see_whole_plugins_while_writers_move_them() {
    let sandbox = sandbox!();
    let outside = with_folder_market(&sandbox);
    let inside = outside.within("app");
    ["own", "pinned", "undone"].iter().for_each(|name| release(&sandbox, name, "1.0.0", "first"));
    outside.ok("add own undone");
    inside.ok("add --project pinned");
    release(&sandbox, "undone", "2.0.0", "second");
    outside.ok("update undone");
    let is_over = AtomicBool::new(false);
    let until_over = |action: &dyn Fn()| {
        while !is_over.load(Ordering::SeqCst) {
            action();
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until_over(&|| {
                let host = inside.manager().leased_snapshot().unwrap();
                assert_eq!(host.outcome().plugins().iter().map(mark_of).count(), 3);
            });
        });
        scope.spawn(|| until_over(&|| drop(inside.ok("verify"))));
        scope.spawn(|| until_over(&|| drop((outside.ok("rollback undone"), outside.ok("gc")))));
        let writer = scope.spawn(|| {
            for round in 0..8 {
                let mark = format!("round {round}");
                ["own", "pinned"].iter().for_each(|name| release(&sandbox, name, "1.0.0", &mark));
                inside.ok("update own pinned");
            }
        });
        let ended = writer.join();
        is_over.store(true, Ordering::SeqCst);
        ended.unwrap();
    });
    assert_eq!([inside.mark("own@m"), inside.mark("pinned@m")], ["round 7"; 2]);
}

#[cfg(unix)]
#[test]
fn a_read_only_home_is_read_and_every_change_says_why_it_fails() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    use plugwright_tests::{Run, Sandbox};

    // Permissions do not bind root, who must become a user that can reach the program.
    let shelf = sandbox!();
    std::fs::copy(env!("CARGO_BIN_EXE_plugwright-test"), shelf.path("plugwright")).unwrap();
    let sandbox = Sandbox::new(shelf.path("plugwright"));
    let is_root = sandbox.path("").metadata().unwrap().uid() == 0;
    let chmod = |mode: &str| {
        let mut chmod = std::process::Command::new("chmod");
        Run::of(chmod.args(["-R", mode]).args([shelf.path(""), sandbox.path("")])).exits(0);
    };
    let me = with_folder_market(&sandbox).within("app");
    ["own", "pinned"].iter().for_each(|name| release(&sandbox, name, "1.0.0", "one"));
    me.ok("add own");
    me.ok("add --project pinned");
    release(&sandbox, "own", "2.0.0", "two");
    me.ok("update own");
    chmod("a+rX,a-w");
    let run = |line: &str| {
        let mut command = me.command(line);
        Run::of(if is_root { command.uid(65534) } else { &mut command })
    };
    let reads = ["list", "verify", "sync --locked"].map(run);
    let writes = ["update", "rollback own", "gc", "remove own", "disable pinned"].map(run);
    chmod("u+w");
    reads
        .into_iter()
        .zip(["pinned@m", "Verified 2", "Up to date"])
        .for_each(|(run, text)| drop(run.exits(0).says(text)));
    writes.into_iter().for_each(|run| drop(run.exits(1).says("check the permissions")));
    assert_eq!([me.mark("own@m"), me.mark("pinned@m")], ["two", "one"]);
}
