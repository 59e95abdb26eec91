//! A kill or a full disk at any write leaves the old state or the new, and the next run goes through.

use plugwright_tests::{FAULT_MARK, FAULT_VARIABLE, Run, Sandbox, sandbox};

use super::support::{Person, mark_of, release, with_folder_market};

/// Runs `line` in the folder `app` with a fault at each write in turn, each time from the state
/// that `prepare` made. `marks` are those of `p` before and after, there and outside.
fn at_every_step(prepare: fn(&Sandbox, &Person<'_>), line: &str, marks: [&str; 3]) {
    let [old, new, outside] = marks;
    let try_kind = |kind: &str| {
        // Pins know their project's path, so the state is put back in the same place.
        let (sandbox, saved) = (sandbox!(), sandbox!());
        let me = with_folder_market(&sandbox).within("app");
        prepare(&sandbox, &me);
        saved.copy(sandbox.path(""), "");
        let mut faults = 0;
        for step in 0.. {
            for folder in [me.home.clone(), sandbox.path("app")] {
                std::fs::remove_dir_all(&folder).unwrap();
                sandbox.copy(saved.path(folder.file_name().unwrap()), folder);
            }
            let run = Run::of(me.command(line).env(FAULT_VARIABLE, format!("{kind}:{step}")));
            if !run.mentions(FAULT_MARK) {
                run.exits(0);
                break;
            }
            faults += 1;
            let (plugin, at) = (me.plugin("p@m").unwrap(), format!("{kind} at {step}"));
            let now = mark_of(&plugin);
            assert!(plugin.trusted, "{at}: the guard hook is off");
            assert!(now == new || (now == old && run.code != Some(0)), "{at}: {now}, {run:?}");
            assert!(
                kind == "kill" || run.code == Some(0) || run.mentions("disk space"),
                "{at}: {run:?}"
            );
            assert_eq!(me.within("").mark("p@m"), outside.replace('=', &now), "{at}");
            // A rollback that has happened would be undone by another.
            if now != new || !line.starts_with("rollback") {
                me.ok(line);
            }
            assert_eq!(me.mark("p@m"), new, "{at}");
            me.manager().collect_garbage().unwrap();
            // The revision in use, the one before it, and the user's own if a project has another.
            let most = 2 + usize::from(!["=", "-"].contains(&outside) && old != new);
            assert!(me.revisions("p@m").len() <= most, "{at}: {:?}", me.revisions("p@m"));
            assert_eq!(sandbox.names_in(me.home.join("state/staging")), [""; 0]);
        }
        assert!(faults > 4, "{kind}: only {faults} writes");
    };
    // Most of the time goes on waiting for the disk.
    std::thread::scope(|scope| {
        for kind in ["kill", "full"] {
            scope.spawn(|| try_kind(kind));
        }
    });
}

fn install(sandbox: &Sandbox, me: &Person<'_>, version: &str, flags: &str) {
    release(sandbox, "p", version, version);
    me.ok(&format!("add p --trust{flags}"));
}

#[test]
fn update() {
    let prepare = |sandbox: &Sandbox, me: &Person<'_>| {
        install(sandbox, me, "v1", "");
        install(sandbox, me, "v2", "");
        release(sandbox, "p", "v3", "v3");
    };
    at_every_step(prepare, "update --trust", ["v2", "v3", "="]);
}

#[test]
fn update_in_a_project() {
    let prepare = |sandbox: &Sandbox, me: &Person<'_>| {
        install(sandbox, me, "v1", "");
        install(sandbox, me, "v2", " --project");
        release(sandbox, "p", "v3", "v3");
    };
    at_every_step(prepare, "update --trust", ["v2", "v3", "v1"]);
}

#[test]
fn sync() {
    let prepare = |sandbox: &Sandbox, me: &Person<'_>| {
        install(sandbox, me, "v1", " --project");
        release(sandbox, "p", "v2", "v2");
        me.with_home("theirs").ok("add p --project");
    };
    at_every_step(prepare, "sync --locked --trust", ["v1", "v2", "-"]);
}

#[test]
fn rollback() {
    let prepare = |sandbox: &Sandbox, me: &Person<'_>| {
        install(sandbox, me, "v1", "");
        install(sandbox, me, "v2", "");
    };
    at_every_step(prepare, "rollback p", ["v2", "v1", "="]);
}

#[test]
fn gc() {
    let prepare = |sandbox: &Sandbox, me: &Person<'_>| {
        install(sandbox, &me.within("gone"), "v1", " --project");
        install(sandbox, me, "v2", "");
        install(sandbox, me, "v3", " --project");
        std::fs::remove_dir_all(sandbox.path("gone")).unwrap();
    };
    at_every_step(prepare, "gc", ["v3", "v3", "v2"]);
}
