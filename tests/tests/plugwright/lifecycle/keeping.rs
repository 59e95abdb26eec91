//! What is the user's, or may still be needed, survives every command that deletes.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use plugwright_tests::{Sandbox, sandbox, skill};

use super::support::{Person, release, with_folder_market, with_git_market};

/// Writes a file that is surely newer than those beside it, however coarse the clock is.
fn edit_later(sandbox: &Sandbox, path: &Path) {
    sandbox.write(path, "mine");
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(5)).unwrap();
}

/// The project `team/app` pins `p` 1.0.0, which nothing else holds.
fn with_pinned_revision(sandbox: &Sandbox) -> Person<'_> {
    let me = with_folder_market(sandbox);
    release(sandbox, "p", "1.0.0", "pinned");
    me.within("team/app").ok("add p --project");
    release(sandbox, "p", "2.0.0", "own");
    me.ok("add p");
    me
}

#[test]
fn a_clone_of_the_users_in_the_home_is_never_replaced_or_deleted() {
    let sandbox = sandbox!();
    release(&sandbox, "p", "1.0.0", "one");
    sandbox.commit("market");
    let me = Person::new(&sandbox);
    let clone = me.home.join("marketplaces/m");
    sandbox.git(".", &["clone", "--quiet", "market", clone.to_str().unwrap()]);
    sandbox.write(clone.join("unpushed.txt"), "mine");
    sandbox.ok(&["marketplace", "add", clone.to_str().unwrap()]);
    for line in ["marketplace update", "gc", "marketplace remove m", "gc"] {
        me.ok(line);
    }
    let url = sandbox.url("market");
    sandbox.run(&["marketplace", "add", &url]).exits(1).says("did not write");
    sandbox.configure(&format!("[marketplaces.m]\nsource_type = 'git'\nsource = '{url}'"));
    me.fails("marketplace update").says("did not write");
    me.ok("marketplace remove m");
    assert_eq!(sandbox.read(clone.join("unpushed.txt")), "mine");
}

#[test]
fn a_fetched_copy_stays_once_the_user_works_in_it() {
    let sandbox = sandbox!();
    release(&sandbox, "p", "1.0.0", "one");
    let me = with_git_market(&sandbox);
    let plugin = me.home.join("marketplaces/m/plugins/p");
    sandbox.ok(&["add", "--link", plugin.to_str().unwrap()]);
    me.ok("marketplace update");
    edit_later(&sandbox, &plugin.join("data.txt"));
    me.fails("marketplace update").says("did not write");
    for line in ["marketplace remove m", "remove p@link --purge", "gc"] {
        me.ok(line);
    }
    assert_eq!(sandbox.read(plugin.join("data.txt")), "mine");
}

#[test]
fn a_copy_without_a_mark_is_known_by_its_refs() {
    let sandbox = sandbox!();
    release(&sandbox, "p", "1.0.0", "one");
    let me = with_git_market(&sandbox);
    let mark = me.home.join("marketplaces/m/.git/plugwright-copy");
    fs::remove_file(&mark).unwrap();
    me.ok("marketplace update");
    fs::remove_file(&mark).unwrap();
    sandbox.write(me.home.join("config.toml"), "marketplaces = 3");
    me.ok("gc").says("Nothing to free");
    sandbox.write(me.home.join("config.toml"), "");
    me.ok("gc").says("the copy of the marketplace m");
}

#[test]
fn pins_that_cannot_be_read_keep_every_revision_until_a_sync() {
    for damage in [Some(""), Some("{\"format\":1,\"proj"), None] {
        let sandbox = sandbox!();
        let me = with_pinned_revision(&sandbox);
        let pins = me.manager().store().project_state(&sandbox.path("team/app")).join("pins.json");
        match damage {
            Some(text) => sandbox.write(&pins, text),
            None => fs::remove_file(&pins).unwrap(),
        }
        me.ok("gc").says("pins.json").says("Nothing to free");
        release(&sandbox, "p", "3.0.0", "newer");
        me.ok("update");
        me.ok("remove p");
        me.within("team/app").ok("sync --offline");
        assert_eq!(me.ok("gc").stderr, "");
        assert_eq!(me.revisions("p@m"), ["1.0.0"]);
        assert_eq!(me.within("team/app").mark("p@m"), "pinned");
    }
}

#[test]
fn a_project_on_a_drive_that_is_not_mounted_keeps_its_pins() {
    let sandbox = sandbox!();
    let me = with_pinned_revision(&sandbox);
    fs::rename(sandbox.path("team"), sandbox.path("away")).unwrap();
    // The mount point may be missing, above the project, or the project itself.
    for mount_point in ["", "team", "team/app"] {
        fs::create_dir_all(sandbox.path(mount_point)).unwrap();
        me.ok("gc").says("cannot be reached").says("Nothing to free");
    }
    sandbox.write("team/app/README.md", "");
    me.ok("gc").says("p@m 1.0.0");
}

#[test]
fn repairing_a_receipt_keeps_pinned_and_hand_placed_folders() {
    let sandbox = sandbox!();
    let me = with_pinned_revision(&sandbox);
    let folder = me.home.join("plugins/cache/m/p");
    sandbox.write(folder.join("local/skills/s/SKILL.md"), skill("Mine."));
    sandbox.write(folder.join(".receipt.json"), "");
    me.ok("gc").says("Nothing to free");
    for version in ["3.0.0", "4.0.0"] {
        release(&sandbox, "p", version, version);
        me.ok("add p");
    }
    assert!(folder.join("1.0.0/data.txt").exists() && folder.join("local").exists());
}

#[test]
fn removal_leaves_and_names_what_was_placed_by_hand() {
    let sandbox = sandbox!();
    sandbox.install("p", &[]);
    let folder = sandbox.home().join("plugins/cache/m/p");
    sandbox.write(folder.join("local/draft.txt"), "mine");
    sandbox.write(folder.join("my notes.txt"), "mine");
    sandbox.ok(&["remove", "p", "--purge"]).says("local` is kept").says("notes.txt` is kept");
    sandbox.ok(&["gc"]);
    assert_eq!(sandbox.names_in(&folder), [".receipt.json", "local", "my notes.txt"]);
}

#[test]
fn a_linked_plugin_inside_the_home_survives_a_purge() {
    for place in ["plugins/data/link/p", "plugins/cache/link/p/draft"] {
        let sandbox = sandbox!();
        let folder = sandbox.home().join(place);
        sandbox.write(folder.join(".claude-plugin/plugin.json"), r#"{"name": "p"}"#);
        sandbox.ok(&["add", "--link", folder.to_str().unwrap()]);
        sandbox.ok(&["remove", "--purge", "p"]);
        sandbox.ok(&["gc"]);
        assert!(folder.join(".claude-plugin/plugin.json").exists(), "{place}");
    }
}

#[cfg(unix)]
#[test]
fn a_purge_deletes_nothing_through_a_link() {
    for link in ["plugins/data/m", "plugins/data/m/p", "plugins/cache/m/p"] {
        let sandbox = sandbox!();
        sandbox.configure("[plugins.\"p@m\"]");
        sandbox.write("work/p/draft.txt", "mine");
        let path = sandbox.home().join(link);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(sandbox.path("work"), path).unwrap();
        sandbox.ok(&["remove", "--purge", "p"]);
        assert_eq!(sandbox.names_in("work"), ["p"], "{link}");
        assert_eq!(sandbox.read("work/p/draft.txt"), "mine");
    }
}

#[test]
fn an_edit_that_is_saved_during_a_command_is_kept() {
    let sandbox = sandbox!();
    let me = with_pinned_revision(&sandbox);
    // The manager loads the plugins after it has read the config, and before it writes it.
    let config = me.home.join("config.toml");
    let edited = config.clone();
    let manager = me.manager().with_progress(move |progress| {
        if progress == plugwright::manager::Progress::Loading {
            fs::write(&edited, fs::read_to_string(&edited).unwrap() + "# By hand.\n").unwrap();
        }
    });
    manager.set_skill_enabled(None, "p:s", false).unwrap();
    let text = sandbox.read(config);
    assert!(text.contains("# By hand.") && text.contains("name = \"p:s\""), "{text}");
}
