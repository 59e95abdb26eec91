//! A home and a project in format 1, which every later release must still open.

use plugwright_tests::{Sandbox, sandbox};
use serde_json::json;

use super::support::Person;

fn unpacked(sandbox: &Sandbox) -> Person<'_> {
    sandbox.copy(concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/format-1"), "");
    let me = Person::new(sandbox).with_home("home");
    // Pins belong to a project's path, so they move to where the project is now.
    let (projects, project) = (me.home.join("state/projects"), sandbox.path("project"));
    let old = projects.join(&sandbox.names_in(&projects)[0]);
    let pins = sandbox
        .read(old.join("pins.json"))
        .replace(r#""/srv/project""#, &json!(project).to_string());
    std::fs::remove_dir_all(old).unwrap();
    sandbox.write(me.manager().store().project_state(&project).join("pins.json"), pins);
    me
}

#[test]
fn the_home_loads_verifies_and_rolls_back_with_its_trust() {
    let sandbox = sandbox!();
    let me = unpacked(&sandbox);
    me.ok("verify").says("Verified 1 plugin");
    me.ok("gc").says("Nothing to free");
    for expected in ["second", "first"] {
        assert_eq!(
            (me.mark("notes@team"), me.plugin("notes@team").unwrap().trusted),
            (expected.into(), true)
        );
        me.ok("rollback notes");
    }
}

#[test]
fn the_project_is_in_sync_and_its_lock_gives_the_same_identities_afresh() {
    let sandbox = sandbox!();
    let me = unpacked(&sandbox).within("project");
    assert_eq!(me.manager().synced_plugins().unwrap().map(|plugins| plugins.len()), Some(2));
    assert_eq!([me.mark("notes@team"), me.mark("style@own")], ["first", "in the project"]);
    let lock = sandbox.read("project/plugwright.lock");
    for folder in ["state/projects", "plugins/cache/own"] {
        std::fs::remove_dir_all(me.home.join(folder)).unwrap();
    }
    me.ok("sync --locked --offline");
    me.ok("update style");
    assert_eq!([me.mark("notes@team"), me.mark("style@own")], ["first", "in the project"]);
    assert_eq!(sandbox.read("project/plugwright.lock"), lock);
}
