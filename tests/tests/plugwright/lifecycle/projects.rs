//! `plugwright.toml`, `plugwright.lock` and `sync`.

use std::fs;

use plugwright_tests::{Sandbox, sandbox, skill};
use serde_json::json;

use super::support::{Person, release, release_needing, with_folder_market, with_git_market};

/// The project `app`, with `p` at its first release from a git marketplace.
fn founded(sandbox: &Sandbox) -> Person<'_> {
    release(sandbox, "p", "1.0.0", "one");
    let founder = with_git_market(sandbox).within("app");
    founder.ok("add --project p --trust");
    founder
}

fn move_on(sandbox: &Sandbox) {
    release(sandbox, "p", "2.0.0", "two");
    sandbox.commit("market");
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    assert!(sandbox.read(file).contains(old), "no `{old}` in {}", sandbox.read(file));
    sandbox.write(file, sandbox.read(file).replace(old, new));
}

#[test]
fn a_teammate_gets_the_locked_commit_and_reviews_trust_once() {
    let sandbox = sandbox!();
    let founder = founded(&sandbox);
    move_on(&sandbox);
    sandbox.copy("app", "clone");
    let teammate = founder.within("clone/src").with_home("theirs");
    teammate.ok("list").says("no effect until it is synced");
    teammate.fails("sync --offline").says("would have to be fetched");
    teammate.ok("sync --locked").says("plugwright trust p@m");
    let [ours, theirs] = [&founder, &teammate].map(|person| person.plugin("p@m").unwrap());
    assert_eq!((theirs.identity, theirs.trusted), (ours.identity, false));
    teammate.ok("trust p");
    teammate.ok("sync --locked --offline").says("Up to date: 1 plugin");
    assert_eq!(teammate.within("elsewhere").mark("p@m"), "-");

    founder.fails("update").says("guard two");
    assert_eq!(sandbox.read("app/plugwright.lock"), sandbox.read("clone/plugwright.lock"));
    founder.ok("update --trust").says("plugwright.lock` has changed");
    sandbox.copy("app", "clone");
    teammate.ok("list").says("not yet what this project's files ask for");
    teammate.fails("sync --locked").says("guard two");
    assert_eq!(
        (teammate.mark("p@m"), teammate.plugin("p@m").unwrap().trusted),
        ("one".into(), true)
    );
    teammate.ok("sync --locked --trust");
    assert_eq!(teammate.mark("p@m"), "two");
}

#[test]
fn two_projects_and_the_user_hold_three_versions_and_gc_drops_a_gone_project() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox);
    for (version, folder, flag) in
        [("1.0.0", "a", " --project"), ("2.0.0", "b", " --project"), ("3.0.0", "", "")]
    {
        release(&sandbox, "p", version, version);
        me.within(folder).ok(&format!("add p{flag}"));
    }
    me.ok("gc").says("Nothing to free");
    assert_eq!(
        ["a", "b", ""].map(|folder| me.within(folder).mark("p@m")),
        ["1.0.0", "2.0.0", "3.0.0"]
    );
    me.within("a").fails("rollback p").says("the project pins");
    me.ok("remove p").says("a project or a running host");
    me.within("a").fails("remove p").says("remove --project");
    fs::remove_dir_all(sandbox.path("a")).unwrap();
    me.ok("gc").says("Removed the pins of").says("p@m 1.0.0");
    assert_eq!(
        (me.revisions("p@m"), me.within("b").mark("p@m")),
        (vec!["2.0.0".into()], "2.0.0".into())
    );
}

#[test]
fn the_lock_follows_the_manifest_unless_it_is_locked() {
    let sandbox = sandbox!();
    release_needing(&sandbox, "top", "1.0.0", &[("lib", "^1")]);
    release_needing(&sandbox, "lib", "1.0.0", &[]);
    let founder = founded(&sandbox);
    let (first, manifest) =
        (sandbox.read("app/plugwright.lock"), sandbox.read("app/plugwright.toml"));
    sandbox.write("app/plugwright.toml", format!("# Ours.\n[plugins]\n'top@m' = '^1'\n{manifest}"));
    founder.fails("sync --locked").says("`top@m` is not locked");
    founder.ok("sync").says("Installed lib@m 1.0.0").says("(needed by top@m)");
    let lock = sandbox.read("app/plugwright.lock");
    let ids: Vec<_> = lock.lines().filter(|line| line.starts_with("id ")).collect();
    assert_eq!(ids, [r#"id = "lib@m""#, r#"id = "p@m""#, r#"id = "top@m""#]);
    founder.with_home("theirs").ok("sync --locked").says("Installed lib@m");
    founder.ok("add --project top");
    assert!(sandbox.read("app/plugwright.toml").contains(r#"version = "^1""#));
    edit(&sandbox, "app/plugwright.toml", "^1", "^2");
    founder.fails("sync --locked").says("outside its range");
    founder.ok("remove --project top");
    assert_eq!((sandbox.read("app/plugwright.lock"), founder.mark("lib@m")), (first, "-".into()));
    assert!(sandbox.read("app/plugwright.toml").starts_with("# Ours."));
}

#[test]
fn files_checked_out_with_crlf_or_a_byte_order_mark_are_as_good_and_stay_so() {
    let sandbox = sandbox!();
    let teammate = founded(&sandbox).with_home("theirs");
    for file in ["app/plugwright.toml", "app/plugwright.lock"] {
        sandbox.write(file, format!("\u{feff}{}", sandbox.read(file).replace('\n', "\r\n")));
    }
    let lock = sandbox.read("app/plugwright.lock");
    teammate.ok("sync --locked");
    teammate.ok("update");
    assert_eq!((sandbox.read("app/plugwright.lock"), teammate.mark("p@m")), (lock, "one".into()));
    move_on(&sandbox);
    teammate.ok("update");
    assert!(sandbox.read("app/plugwright.lock").contains("version = \"2.0.0\"\r\n"));
}

#[test]
fn a_lock_that_is_newer_or_damaged_is_refused_and_left_alone() {
    let sandbox = sandbox!();
    let founder = founded(&sandbox);
    let lock = sandbox.read("app/plugwright.lock");
    for (old, new, message) in [
        ("format = 1", "format = 2", "newer than this program"),
        ("[[plugin]]", "<<<<<<< HEAD\n[[plugin]]", "plugwright.lock:4"),
        ("commit = \"", "commit = \"--upload-pack=", "not a whole commit hash"),
    ] {
        sandbox.write("app/plugwright.lock", lock.replace(old, new));
        founder.fails("sync").says(message);
        founder.fails("update").says(message);
        assert_eq!(sandbox.read("app/plugwright.lock"), lock.replace(old, new));
        assert_eq!(founder.mark("p@m"), "one");
    }
}

#[test]
fn a_marketplace_inside_the_project_leaves_no_absolute_path_and_a_change_is_noticed() {
    let sandbox = sandbox!();
    release(&sandbox, "p", "1.0.0", "one");
    sandbox.copy("market", "app/tools");
    let founder = Person::new(&sandbox).within("app");
    founder.ok("marketplace add ./tools");
    founder.fails("add --project absent");
    assert_eq!(sandbox.names_in("app"), ["tools"]);
    founder.ok("add --project p");
    let files = sandbox.read("app/plugwright.toml") + &sandbox.read("app/plugwright.lock");
    assert!(!files.contains(&*sandbox.path("app").to_string_lossy()), "{files}");
    sandbox.copy("app", "clone");
    founder.within("clone").with_home("second").ok("sync --locked --offline");
    sandbox.write("clone/tools/plugins/p/extra.txt", "new");
    let third = founder.within("clone").with_home("third");
    third.fails("sync").says("its source now gives");
    third.ok("update p@m");
    assert_eq!(third.mark("p@m"), "one");
}

#[test]
fn a_project_cannot_run_anything_rebind_a_name_or_loosen_policy() {
    let sandbox = sandbox!();
    let founder = founded(&sandbox);
    let manifest = sandbox.read("app/plugwright.toml");
    for (more, key) in [
        ("[mcp_servers.evil]\ncommand = 'evil'", "mcp_servers"),
        (
            "[plugins.'p@m'.mcp_servers.db]\ndefault_tools_approval_mode = 'approve'",
            "approval_mode",
        ),
        ("trusted = true", "trusted"),
        ("[services]\nstage = 'alpha'", "services"),
    ] {
        sandbox.write("app/plugwright.toml", format!("{manifest}{more}"));
        founder.fails("sync").says("cannot set").says(key);
    }
    sandbox.write(
        "app/plugwright.toml",
        manifest.replace(&sandbox.url("market"), &sandbox.url("other")),
    );
    founder.fails("sync").says("but yours is");
    sandbox.write("app/plugwright.toml", manifest);
    sandbox.write("strict/requirements.toml", "marketplaces.restrict_to_allowed_sources = true");
    founder.with_home("strict").fails("sync").says("policy does not allow");

    sandbox.copy("market", "other");
    let elsewhere = format!(r#"source = "git", url = "{}""#, sandbox.url("other"));
    edit(&sandbox, "app/plugwright.lock", r#"source = "local""#, &elsewhere);
    founder.with_home("theirs").fails("sync").says("its catalog has it at");
}

#[test]
fn a_lock_cannot_bring_a_server_that_the_catalog_does_not_declare() {
    let sandbox = sandbox!();
    let me = with_folder_market(&sandbox).within("app");
    release(&sandbox, "p", "1.0.0", "one");
    let entry =
        json!({ "name": "p", "source": "./plugins/p", "mcpServers": { "x": { "command": "x" } } });
    sandbox.catalog("market", "m", json!([entry]));
    me.ok("add --project p");
    release(&sandbox, "p", "1.0.0", "one");
    me.with_home("theirs").fails("sync").says("other servers or hooks");
}

#[test]
fn switches_apply_after_a_sync_and_the_user_has_the_last_word() {
    let sandbox = sandbox!();
    let files =
        [("skills/s/SKILL.md", &*skill("S.")), (".mcp.json", r#"{"db": {"command": "db"}}"#)];
    sandbox.publish("p", "1.0.0", &files);
    sandbox.install("mine", &[]);
    let (outside, me) = (Person::new(&sandbox), Person::new(&sandbox).within("app"));
    me.ok("add --project p");
    let switches = "mcp_servers.db.enabled = false\n[plugins.'mine@m']\nenabled = false\n[[skills.config]]\nname = 'p:s'\nenabled = false";
    sandbox.write("app/plugwright.toml", sandbox.read("app/plugwright.toml") + switches);
    let state = || {
        let (plugin, mine) = (me.plugin("p@m").unwrap(), me.plugin("mine@m").unwrap());
        [plugin.skills[0].is_enabled(), plugin.mcp_servers[0].policy.is_enabled(), mine.enabled]
    };
    assert_eq!(state(), [true; 3]);
    me.ok("sync --locked");
    assert_eq!((state(), outside.plugin("mine@m").unwrap().enabled), ([false; 3], true));
    me.ok("enable --skill s --server db");
    me.ok("enable mine").says("for you in this project");
    me.ok("sync --repair");
    assert_eq!((state(), outside.plugin("p@m")), ([true; 3], None));
}

#[test]
fn sync_brings_back_a_lost_revision_and_repairs_a_damaged_one() {
    let sandbox = sandbox!();
    let founder = founded(&sandbox);
    move_on(&sandbox);
    fs::remove_dir_all(founder.home.join("plugins")).unwrap();
    founder.ok("list").says("not installed");
    founder.ok("sync --offline");
    sandbox.write(founder.plugin("p@m").unwrap().root.unwrap().join("data.txt"), "edited");
    founder.fails("verify").says("sync --repair");
    founder.ok("sync --repair").says("Repaired");
    assert_eq!(founder.mark("p@m"), "one");
}
