//! `min_age` under `[updates]`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use plugwright_tests::{Sandbox, sandbox};
use serde_json::json;

use super::sources::npm_document;
use super::support::{Person, release, release_needing, with_folder_market, with_git_market};
use super::web::Web;

fn days_ago(days: u64) -> SystemTime {
    SystemTime::now() - Duration::from_secs(days * 86_400)
}

/// Commits a release to the marketplace, with a committer's date that lies `days` back.
fn commit_release(sandbox: &Sandbox, version: &str, days: u64) {
    release(sandbox, "p", version, version);
    sandbox.commit("market");
    let seconds = days_ago(days).duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs();
    let tree = sandbox.git("market", &["rev-parse", "HEAD^{tree}"]);
    let person = format!("Test <test@example.com> {seconds} +0000");
    sandbox
        .write("commit", format!("tree {tree}\nauthor {person}\ncommitter {person}\n\nChange\n"));
    let commit = sandbox.git("market", &["hash-object", "-w", "-t", "commit", "../commit"]);
    sandbox.git("market", &["update-ref", "HEAD", &commit]);
}

/// Someone who installed 1.0.0 from git a month ago, and waits three days for an update.
fn installed_long_ago(sandbox: &Sandbox) -> Person<'_> {
    release(sandbox, "p", "1.0.0", "1.0.0");
    let me = with_git_market(sandbox);
    me.ok("add p");
    let root = me.plugin("p@m").unwrap().root.unwrap();
    File::open(root).unwrap().set_modified(days_ago(30)).unwrap();
    me.ok("config set updates.min_age 3d");
    me
}

#[test]
fn a_folders_revision_waits_from_when_it_is_first_seen() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    me.ok("config set updates.min_age 3d");
    release(&sandbox, "p", "1.0.0", "one");
    me.ok("add p");
    release(&sandbox, "p", "2.0.0", "two");
    me.ok("update")
        .says("2.0.0 was first seen here just now, so `min_age` holds it back for 3 days")
        .says("Held back: 1 plugin");
    me.ok("update --dry-run").says("Would update 0 plugins; 0 up to date; 1 held back");
    assert_eq!(me.mark("p@m"), "one");

    // Any time that has passed is enough now, but only for what has been seen before.
    me.ok("config set updates.min_age 1ns");
    me.ok("update");
    assert_eq!(me.mark("p@m"), "two");
    release(&sandbox, "p", "2.0.0", "three");
    let held = me.ok("update --json").json();
    assert!(held["plugins"][0]["heldBack"].as_str().unwrap().starts_with("a new revision"));
    release(&sandbox, "p", "2.0.0", "four");
    me.ok("update --ignore-min-age");
    assert_eq!(me.mark("p@m"), "four");
}

#[test]
fn a_commit_counts_from_its_date_unless_the_last_look_refutes_that() {
    let sandbox = sandbox!();
    let me = installed_long_ago(&sandbox);
    commit_release(&sandbox, "1.1.0", 2);
    me.ok("update").says("1.1.0 was committed 2 days ago, so `min_age` holds it back for 24 hours");
    commit_release(&sandbox, "1.2.0", 10);
    me.ok("update").says("1.2.0 was first seen here");
    assert_eq!(me.mark("p@m"), "1.0.0");

    let sandbox = sandbox!();
    let me = installed_long_ago(&sandbox);
    commit_release(&sandbox, "1.2.0", 10);
    assert!(!me.ok("update").mentions("min_age"));
    assert_eq!(me.mark("p@m"), "1.2.0");
}

#[test]
fn an_older_tagged_version_is_taken_instead() {
    let sandbox = sandbox!();
    let me = installed_long_ago(&sandbox);
    for (version, days) in [("1.1.0", 10), ("1.2.0", 1), ("2.0.0", 0)] {
        commit_release(&sandbox, version, days);
        sandbox.git("market", &["tag", &format!("p--v{version}")]);
    }
    me.ok("update").says("2.0.0 was committed");
    assert_eq!(me.mark("p@m"), "1.1.0");
}

#[test]
fn npm_gives_the_newest_release_that_is_old_enough() {
    let (sandbox, web) = (sandbox!(), Web::start());
    let me = with_folder_market(&sandbox);
    let source =
        json!({ "source": "npm", "package": "p", "registry": format!("http://{}", web.authority) });
    sandbox.catalog("market", "m", json!([{ "name": "p", "source": source }]));
    web.serve("/p", npm_document(&web, &["1.0.0"]).to_string());
    me.ok("add p");
    me.ok("config set updates.min_age 3d");
    let mut document = npm_document(&web, &["1.0.0", "1.1.0", "1.2.0", "2.0.0"]);
    let (old, new) = ("2001-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z");
    document["time"] = json!({ "1.0.0": old, "1.1.0": old, "1.2.0": old, "2.0.0": new });
    document["versions"]["1.2.0"]["deprecated"] = json!("It leaks.");
    web.serve("/p", document.to_string());
    me.ok("update").says("2.0.0 was").says("`min_age` holds it back");
    assert_eq!(me.mark("p@m"), "1.1.0");
    me.ok("update");
    assert_eq!(me.mark("p@m"), "1.1.0");
}

#[test]
fn plugins_that_need_each_others_new_versions_wait_together() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    release(&sandbox, "base", "1.0.0", "1.0.0");
    release_needing(&sandbox, "p", "1.0.0", &[("base", "^1")]);
    me.ok("add p");
    me.ok("config set updates.min_age 1ns");
    release(&sandbox, "base", "2.0.0", "2.0.0");
    release_needing(&sandbox, "p", "2.0.0", &[("base", "^2")]);
    me.ok("update");
    release(&sandbox, "base", "2.0.0", "changed");
    me.ok("update").says("base@m: 2.0.0 was first seen here");
    assert_eq!([me.mark("p@m"), me.mark("base@m")], ["1.0.0", "1.0.0"]);
    me.ok("update");
    assert_eq!([me.mark("p@m"), me.mark("base@m")], ["2.0.0", "changed"]);
}

#[test]
fn a_projects_update_waits_and_a_lock_does_not() {
    let sandbox = sandbox!();
    release(&sandbox, "p", "1.0.0", "one");
    let me = with_git_market(&sandbox).within("project");
    me.ok("add --project p");
    me.ok("config set updates.min_age 3d");
    let lock = sandbox.read("project/plugwright.lock");
    release(&sandbox, "p", "2.0.0", "two");
    sandbox.commit("market");
    me.ok("update").says("`min_age` holds it back");
    assert_eq!(sandbox.read("project/plugwright.lock"), lock);

    let mate = me.with_home("theirs");
    mate.ok("sync --locked");
    mate.ok("update");
    me.ok("sync --locked");
    assert_eq!(me.mark("p@m"), "two");
}

#[test]
fn an_age_that_cannot_be_read_stops_the_update() {
    let sandbox = sandbox!();
    sandbox.install("p", &[]);
    sandbox.configure("[updates]\nmin_age = 3");
    sandbox.run(&["update"]).exits(1).says("a duration with its unit");
    sandbox.ok(&["config", "set", "updates.min_age", "3d"]);
    sandbox.ok(&["update"]);
}
