//! A fault at any write leaves the old state or the new one, and the next command cleans up.

use plugwright_tests::{Sandbox, hook, sandbox, skill};

const KINDS: [&str; 3] = ["fail", "full", "kill"];

fn publish(sandbox: &Sandbox, version: &str) {
    let (skill, hook) = (skill(version), hook("Stop", version));
    sandbox.publish(
        "p",
        version,
        &[("skills/s/SKILL.md", &skill), ("hooks/hooks.json", &hook), ("data.txt", version)],
    );
}

/// The version that is loaded, after checking that all of the plugin is of that version.
fn whole_version(sandbox: &Sandbox) -> Option<String> {
    let manager = sandbox.manager();
    let snapshot = manager.snapshot().unwrap();
    let plugin = snapshot.outcome().plugin("p@m")?;
    assert_eq!(plugin.error, None);
    let version = plugin.version.clone().unwrap();
    assert_eq!(plugin.skills[0].declaration.description, version);
    assert_eq!(sandbox.read(plugin.root.as_ref().unwrap().join("data.txt")), version);
    assert!(plugin.trusted, "the guard hook of {version} is off");
    Some(version)
}

/// Runs `command` with a fault at each write in turn, on a home that has had `versions` installed.
fn at_every_step(versions: &[&str], command: &[&str], after: Option<&str>) {
    let template = sandbox!();
    template.configure("[marketplaces.m]\nsource_type = 'local'\nsource = '../market'");
    for version in versions {
        publish(&template, version);
        template.ok(&["add", "p@m", "--trust"]);
    }
    publish(&template, "9.0.0");
    let try_kind = |kind: &str| {
        let (mut kept_old, mut reached_new) = (0, 0);
        for step in 0.. {
            let sandbox = sandbox!();
            sandbox.copy(template.path(""), "");
            let Some(run) = sandbox.run_with_fault(kind, step, command) else { break };
            match whole_version(&sandbox).as_deref() {
                now if now == after => reached_new += 1,
                now => {
                    assert_eq!(now, versions.last().copied(), "{kind} at {step}");
                    assert_ne!(run.code, Some(0), "{kind} at {step} claimed success");
                    kept_old += 1;
                }
            }
            assert!(kind == "kill" || run.code == Some(0) || run.exits(1).mentions("disk space"));
            sandbox.ok(&["add", "p@m", "--trust"]);
            assert_eq!(whole_version(&sandbox).as_deref(), Some("9.0.0"));
            assert_eq!(sandbox.names_in(sandbox.home().join("state/staging")), [""; 0]);
            let names = sandbox.names_in(sandbox.home().join("plugins/cache/m/p"));
            assert!(
                names.iter().filter(|name| !name.starts_with('.')).count() <= 2,
                "{kind} at {step}: {names:?}"
            );
        }
        assert!(kept_old > 3 && reached_new > 0, "{kind}: {kept_old} old, {reached_new} new");
    };
    // Most of the time goes on waiting for the disk.
    std::thread::scope(|scope| {
        for kind in KINDS {
            scope.spawn(|| try_kind(kind));
        }
    });
}

#[test]
fn a_first_install_is_all_or_nothing() {
    at_every_step(&[], &["add", "p@m", "--trust"], Some("9.0.0"));
}

#[test]
fn an_update_leaves_the_old_revision_or_the_new() {
    at_every_step(&["1.0.0", "2.0.0"], &["add", "p@m", "--trust"], Some("9.0.0"));
}

#[test]
fn a_removal_leaves_the_plugin_whole_or_gone() {
    at_every_step(&["1.0.0", "2.0.0"], &["remove", "p@m"], None);
}

#[test]
fn a_killed_marketplace_update_leaves_a_catalog_and_its_clone_is_swept() {
    let sandbox = sandbox!();
    publish(&sandbox, "1.0.0");
    sandbox.commit("market");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    for step in 0.. {
        if sandbox.run_with_fault("kill", step, &["marketplace", "update"]).is_none() {
            break;
        }
        assert_eq!(
            sandbox.ok(&["marketplace", "list", "--json"]).json()["marketplaces"][0]["plugins"],
            1
        );
    }
    assert_eq!(sandbox.names_in(sandbox.home().join("state/staging")), [""; 0]);
}

#[test]
fn writers_at_once_lose_nothing() {
    let sandbox = sandbox!();
    let names: Vec<_> = (0..12).map(|number| format!("p{number}")).collect();
    names.iter().for_each(|name| sandbox.publish(name, "1.0.0", &[]));
    sandbox.ok(&["marketplace", "add", "./market"]);
    std::thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| sandbox.ok(&["add", name, "--trust"]));
        }
    });
    let snapshot = sandbox.manager().snapshot().unwrap();
    assert_eq!(
        snapshot.outcome().active_plugins().filter(|plugin| plugin.trusted).count(),
        names.len()
    );
}
